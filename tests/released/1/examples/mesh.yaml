# MI300X nodes, where each GPU has one link to each of its seven peers.
model: llama3-8b
cluster: mi300x
devices: 16
training: {sequence: 8192, global_batch: 64}
