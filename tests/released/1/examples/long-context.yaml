# Sequences of 131,072 tokens, split by context parallelism. The search picks the mode.
model: llama3-8b
cluster: dgx-h100
devices: 32
training: {sequence: 128K, global_batch: 8}
layout:
  cp: [4, 8, 16]
  cp_mode: [ring, all_gather, all_to_all]
