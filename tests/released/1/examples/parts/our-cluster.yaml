# 128 GPUs: 8 to a node, 4 nodes to a leaf, and 4 leaves under a busy 4:1 spine.
accelerator: h100-sxm
levels:
  - {name: node, size: 8, bandwidth: 900 GB/s bidirectional, links: nvlink-hopper}
  - {name: leaf, size: 4, bandwidth: 3200 Gb/s per node, latency: 5 us}
  - {name: spine, size: 4, oversubscription: "4:1", background_load: 20%}
host: {memory: 2 TiB, link: 63 GB/s}
price_per_device_hour: 2.5
