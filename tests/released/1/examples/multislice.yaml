# Two 4x8 slices of TPU v6e, joined by the data-centre network.
model: llama3-8b
cluster:
  base: tpu-v6e
  levels:
    - {name: ici, shape: [4, 8]}
devices: 64
training: {sequence: 4096, global_batch: 128}
