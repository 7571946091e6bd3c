# DGX B200: 8 to a node, 400 Gb/s InfiniBand for each GPU
# Sources: stas00/ml-engineering (network); jax-ml/scaling-book (gpus) for the SuperPOD's 32 nodes
# to a leaf at full bisection. The host's memory is a typical figure, and its link is one PCIe x16
# port.
name: dgx-b200
accelerator: b200
levels:
  - {name: node, kind: switch, size: 8, bandwidth: 1800 GB/s bidirectional, links: nvlink-blackwell}
  - {name: leaf, kind: switch, size: 32, bandwidth: 400 Gb/s, rails: true, links: infiniband}
  - {name: spine, kind: switch, oversubscription: 1} # without a size, it grows to hold the job
host: {memory: 2 TiB, link: 63 GB/s}
device_rdma: true
