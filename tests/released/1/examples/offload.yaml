# An 8B model on one GPU, which fits only with the optimizer's state on the host.
model: llama3-8b
cluster: dgx-h100
devices: 1
training: {sequence: 4096, global_batch: 16}
layout:
  offload: [none, optimizer, all]
