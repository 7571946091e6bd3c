base: tpu-v5p
levels:
  - {name: ici, size: 64}
