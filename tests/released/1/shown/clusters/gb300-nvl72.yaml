# GB300 NVL72: 72 GPUs in one NVLink domain, 800 Gb/s InfiniBand for each
# Sources: stas00/ml-engineering (network), ai-dynamo/aiconfigurator (systems), jax-ml/scaling-book
# (gpus). The racks to a leaf and the host's figures are illustrative.
name: gb300-nvl72
accelerator: gb300
levels:
  - {name: rack, kind: switch, size: 72, bandwidth: 1800 GB/s bidirectional, links: nvlink-rack}
  - {name: leaf, kind: switch, size: 8, bandwidth: 800 Gb/s, rails: true, links: infiniband}
  - {name: spine, kind: switch, oversubscription: 1} # without a size, it grows to hold the job
host: {devices: 4, memory: 960 GB, link: 225 GB/s} # two GPUs share a Grace CPU's link
device_rdma: true
