# Llama 3's cluster: H100 on RoCE, pods of 3,072 under a 1:7 top layer
# Source: the network section of the Llama 3 paper. The real cluster has 8 pods. The host's memory
# is a typical figure, and its link is one PCIe x16 port.
name: h100-roce-24k
accelerator: h100-sxm
levels:
  - {name: node, kind: switch, size: 8, bandwidth: 900 GB/s bidirectional, links: nvlink-hopper}
  - {name: leaf, kind: switch, size: 2, bandwidth: 400 Gb/s, links: infiniband} # a rack
  - {name: spine, kind: switch, size: 192, oversubscription: 1} # a pod
  - {name: core, kind: switch, oversubscription: "1:7"} # without a size, it grows to hold the job
host: {memory: 2 TiB, link: 63 GB/s}
storage: 2 TB/s aggregate # sustained, from the same paper; taken to be apart from the tensor fabric
device_rdma: true
