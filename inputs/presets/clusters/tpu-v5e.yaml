# TPU v5e: 2-D torus, slices of up to 256 chips
# Sources: jax-ml/scaling-book (tpus), Google Cloud's TPU pages, AI-Hypercomputer/xpk for the
# slices. The host's memory and link are illustrative.
name: tpu-v5e
accelerator: tpu-v5e-chip
levels:
  - name: ici # give it a size or a shape to fix the slice
    kind: torus
    bandwidth: 45 GB/s per link
    links: ici
    slices:
      dimensions: 2
      listed: [[1, 1], [2, 2], [2, 4], [4, 4], [4, 8], [8, 8], [8, 16], [16, 16]]
      wrap_side: 16 # only a side of this length wraps
  - {name: dcn, kind: switch, bandwidth: 3.125 GB/s, links: dcn} # grows to hold the job
# A slice of more than one host comes as half-host VMs: ct5lp-hightpu-4t, with 192 GB each.
host: {devices: 8, vm_devices: 4, memory: 384 GB, link: 16 GB/s}
slice_names: {v5e: 1, v5litepod: 1} # what a slice's name counts in one chip
