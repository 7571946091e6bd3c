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
xla: # from MaxText's configs/tpu/v5e
  flags:
    - --xla_tpu_enable_data_parallel_all_reduce_opt=true
    - --xla_tpu_data_parallel_opt_different_sized_ops=true
    - --xla_tpu_enable_async_collective_fusion=true
    - --xla_tpu_enable_async_collective_fusion_fuse_all_gather=true
    - --xla_tpu_enable_async_collective_fusion_multiple_steps=true
    - --xla_tpu_overlap_compute_collective_tc=true
    - --xla_enable_async_all_gather=true
  forward: {queries: 512, keys: 512, computed_keys: 512}
  backward: {queries: 512, keys: 512, computed_keys: 512}
