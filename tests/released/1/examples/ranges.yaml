# Up to five nodes, and any batch of 0.5M to 0.75M tokens. Plans rank by tokens per second.
model: llama3-8b
cluster: dgx-h100
devices: {min: 32, max: 40}
training:
  sequence: 4096
  global_batch: {min: 512K tokens, max: 768K tokens}
