# The job of docs/tuning.md. The logs beside it are simulated, with a spine that is 12 times slower.
model: llama3-8b
cluster:
  base: dgx-h100
  levels: [{name: leaf, size: 2}, {name: spine, oversubscription: 1}]
devices: 64
training: {sequence: 4096, global_batch: 128}
