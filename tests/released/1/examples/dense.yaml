# A dense model on four DGX nodes, with every choice left to the search.
model: llama3-8b
cluster: dgx-h100
devices: 32
training:
  sequence: 8192
  global_batch: 1M tokens # 128 sequences
  total_tokens: 100B
