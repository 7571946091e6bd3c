# Nodes with two 200 Gb/s NICs for their eight GPUs, and no rails.
model: llama3-8b
cluster:
  base: dgx-a100
  name: two-nics
  levels:
    - {name: leaf, nics: 2, bandwidth: 200 Gb/s per link, rails: false}
devices: 32
training: {sequence: 4096, global_batch: 128}
