# One TPU slice by its name, which gives the devices: v5p-128 is 64 chips.
model: llama3-8b
cluster: v5p-128
training: {sequence: 8192, global_batch: 64}
