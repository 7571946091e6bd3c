# 128 GPUs on NVL72 racks: 64 of each rack's 72, or one full rack and part of another.
model: qwen3-32b
cluster: gb200-nvl72
devices: 128
training: {sequence: 4096, global_batch: 256}
layout: {cp: 1}
