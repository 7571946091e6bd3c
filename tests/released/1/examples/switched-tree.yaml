# A cluster of your own, kept in a file beside the job.
model: llama3-8b
cluster: parts/our-cluster.yaml
devices: 64
training: {sequence: 4096, global_batch: 128}
