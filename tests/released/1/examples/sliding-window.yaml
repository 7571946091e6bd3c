# Three layers in four look back 4,096 tokens; the fourth sees the whole sequence.
model:
  base: llama3-8b
  name: llama3-8b-windowed
  window: {size: 4K, full_every: 4}
cluster: dgx-h100
devices: 16
training: {sequence: 32K, global_batch: 16}
