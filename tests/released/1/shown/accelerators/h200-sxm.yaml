# NVIDIA H200 SXM, 141 GB
# Sources: stas00/ml-engineering (compute/accelerator), ai-dynamo/aiconfigurator (systems). Memory
# is what the driver reports. `kernels` is fitted; see docs/accuracy.md.
name: h200-sxm
base: h100-sxm
memory: 143771 MiB
memory_bandwidth: 4.8 TB/s
