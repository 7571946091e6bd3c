# TPU 7x (Ironwood): 3-D torus, slices of up to 9,216 chips
# Sources: jax-ml/scaling-book (tpus), Google Cloud's TPU pages, AI-Hypercomputer/xpk for the
# slices. The host's memory and link are illustrative.
name: tpu-v7
accelerator: tpu-v7-chip
levels:
  - name: ici # give it a size or a shape to fix the slice
    kind: torus
    bandwidth: 100 GB/s per link
    links: ici
    slices:
      dimensions: 3
      listed: [[1, 1, 1], [2, 2, 1], [2, 2, 2], [2, 2, 4], [2, 4, 4]] # these do not wrap
      block_side: 4 # any box of whole 4x4x4 cubes can be had, and wraps on every side
      max_chips: 9216
  - {name: dcn, kind: switch, bandwidth: 12.5 GB/s, links: dcn} # grows to hold the job
host: {devices: 4, memory: 960 GB, link: 63 GB/s}
slice_names: {v7: 2, v7x: 2, tpu7x: 2} # what a slice's name counts in one chip
