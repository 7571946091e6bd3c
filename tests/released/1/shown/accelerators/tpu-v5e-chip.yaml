# Google TPU v5e
# Sources: Google Cloud's TPU pages, jax-ml/scaling-book. The kernel curves are the v5p's.
name: tpu-v5e-chip
base: tpu-v5p-chip
memory: 16 GiB
memory_bandwidth: 819 GB/s
peak: # dense
  bf16: 197 TFLOP/s
  fp8: null
  int8: 393 TFLOP/s
cores: 4
