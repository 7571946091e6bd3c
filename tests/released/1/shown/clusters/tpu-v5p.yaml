# TPU v5p: 3-D torus, slices of up to 6,144 chips
# Sources: jax-ml/scaling-book (tpus), Google Cloud's TPU pages, AI-Hypercomputer/xpk for the
# slices. The host's memory and link are illustrative.
name: tpu-v5p
accelerator: tpu-v5p-chip
levels:
  - name: ici # give it a size or a shape to fix the slice
    kind: torus
    bandwidth: 90 GB/s per link
    links: ici
    slices:
      dimensions: 3
      listed: [[1, 1, 1], [2, 2, 1], [2, 2, 2], [2, 2, 4], [2, 4, 4]] # these do not wrap
      block_side: 4 # any box of whole 4x4x4 cubes can be had, and wraps on every side
      max_chips: 6144
  - {name: dcn, kind: switch, bandwidth: 6.25 GB/s, links: dcn} # grows to hold the job
host: {devices: 4, memory: 448 GB, link: 16 GB/s}
slice_names: {v5p: 2} # what a slice's name counts in one chip
