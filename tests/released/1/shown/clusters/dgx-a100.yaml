# DGX A100 80 GB: 8 to a node, 200 Gb/s InfiniBand for each GPU
# Sources: stas00/ml-engineering (network); jax-ml/scaling-book (gpus) for the SuperPOD's 32 nodes
# to a leaf at full bisection. The host's memory is a typical figure, and its link is one PCIe x16
# port.
name: dgx-a100
accelerator: a100-80gb
levels:
  - {name: node, kind: switch, size: 8, bandwidth: 600 GB/s bidirectional, links: nvlink-ampere}
  - {name: leaf, kind: switch, size: 32, bandwidth: 200 Gb/s, rails: true, links: infiniband}
  - {name: spine, kind: switch, oversubscription: 1} # without a size, it grows to hold the job
host: {memory: 2 TiB, link: 31 GB/s}
