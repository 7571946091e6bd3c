# Google TPU v6e (Trillium)
# Sources: Google Cloud's TPU pages, jax-ml/scaling-book. The kernel curves are the 7x's, which has
# the same matrix unit.
name: tpu-v6e-chip
base: tpu-v7-chip
year: 2024
memory: 32 GiB
memory_bandwidth: 1.638 TB/s
peak: # dense
  bf16: 918 TFLOP/s
  fp8: 918 TFLOP/s
  int8: 1836 TFLOP/s
devices_per_chip: 1
cores: 2
