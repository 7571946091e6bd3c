# Two halls of 32 GPUs, 20 km apart, that share 800 Gb/s.
model: llama3-8b
cluster:
  base: dgx-h100
  name: two-halls
  levels:
    - {name: leaf, size: 2}
    - {name: spine, size: 2}
    - {name: campus, size: 2, bandwidth: 800 Gb/s per spine, distance: 20 km}
devices: 64
training: {sequence: 4096, global_batch: 256}
