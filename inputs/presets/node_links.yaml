# The one-way speeds that `calibrate` gives the links in `nvidia-smi topo -m`, which names none.
# Source: stas00/ml-engineering (network).
nvlink: 25 GB/s # one link, V100 to H200
nvlink_with_nvfp4: 50 GB/s # B200 and later: Blackwell is the first generation with 4-bit arithmetic
pcie: 31 GB/s # Gen4 x16, where the cluster gives no host link
fastest_pcie: 128 GB/s # Gen6 x16; a faster host link is not PCIe
