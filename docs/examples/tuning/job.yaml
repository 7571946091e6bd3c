# The job of docs/tuning.md. The logs beside it are made up, for a cluster whose NVLink is slow.
model: llama3-70b
cluster: dgx-h100
devices: 128
training: {sequence: 8192, global_batch: 256}
