# Matmuls in mxfp8, gradients in bf16, and optimizer moments in bf16.
model: llama3-8b
cluster: dgx-b200
devices: 8
training:
  sequence: 8192
  global_batch: 64
  precision: mxfp8
  grad_precision: bf16
  optimizer_precision: bf16
