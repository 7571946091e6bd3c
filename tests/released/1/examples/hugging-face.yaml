# A model read from the folder that holds its config.json.
model: parts/tiny-llama
cluster: dgx-a100
devices: 8
training: {sequence: 2048, global_batch: 256}
