# Google TPU v4, one chip of two cores
# Sources: Google Cloud's TPU pages, jax-ml/scaling-book. The kernel curves are the v5p's.
name: tpu-v4-chip
base: tpu-v5p-chip
measured: false
year: 2021
memory: 32 GiB
memory_bandwidth: 1.2 TB/s
power: 192 W # the most that Google measured
peak: # dense
  bf16: 275 TFLOP/s
  fp8: null
  int8: 275 TFLOP/s
xla: # from MaxText's configs/tpu/v4
  flags:
    - --xla_enable_async_all_gather=true
  forward: {queries: 512, keys: 512, computed_keys: 512}
  backward: {queries: 512, keys: 512, computed_keys: 512}
