# NVIDIA A100 SXM, 40 GB
# Source: stas00/ml-engineering (compute/accelerator). The kernel curves are those of the 80 GB
# part.
name: a100-40gb
base: a100-80gb
memory: 40960 MiB
memory_bandwidth: 1.555 TB/s
