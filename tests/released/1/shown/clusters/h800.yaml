# H800: 8 to a node on 400 GB/s NVLink, 400 Gb/s InfiniBand for each GPU
# Source: DeepSeek's hardware paper, arXiv 2505.09343. The 32 nodes to a leaf are illustrative. The
# host's memory is a typical figure, and its link is one PCIe x16 port.
name: h800
accelerator: h800-sxm
levels:
  - {name: node, kind: switch, size: 8, bandwidth: 400 GB/s bidirectional, links: nvlink-hopper}
  - {name: leaf, kind: switch, size: 32, bandwidth: 400 Gb/s, rails: true, links: infiniband}
  - {name: spine, kind: switch, oversubscription: 1} # without a size, it grows to hold the job
host: {memory: 2 TiB, link: 63 GB/s}
device_rdma: true
