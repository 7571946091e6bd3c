# QLoRA of a 70B model on one node: adapters on attention, frozen weights in 4 bits.
model: llama3-70b
cluster: dgx-h100
devices: 8
training:
  sequence: 4096
  global_batch: 32
  lora: {rank: 16, targets: attention, base_precision: nf4}
