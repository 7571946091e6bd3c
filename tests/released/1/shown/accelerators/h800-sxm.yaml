# NVIDIA H800 SXM: an H100 with less NVLink
# Source: DeepSeek's hardware paper, arXiv 2505.09343, which names only NVLink and FP64 as cut.
# Its power is taken to be the H100's.
name: h800-sxm
base: h100-sxm

