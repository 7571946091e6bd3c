# Five nodes with four to a leaf: one leaf is full, and the other holds a single node.
model: llama3-8b
cluster: parts/our-cluster.yaml
devices: 40
training: {sequence: 4096, global_batch: 120}
