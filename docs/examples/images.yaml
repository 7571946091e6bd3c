# Half of each sequence is images, seen through a frozen vision tower.
model: qwen3-vl-8b
cluster: dgx-h100
devices: 16
software: accelerate
training:
  sequence: 8192
  global_batch: 64
  image_tokens: 4096
  tokens_per_image: 1024
  vision_tower: frozen
