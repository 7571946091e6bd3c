# One more layer, and one more pass through the head, to predict a second token.
model: {base: llama3-8b, name: llama3-8b-mtp, mtp_layers: 1}
cluster: dgx-h100
devices: 16
training: {sequence: 4096, global_batch: 64}
