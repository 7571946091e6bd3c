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
xla: # from MaxText's benchmarks
  flags:
    - --xla_tpu_scoped_vmem_limit_kib=98304
    - --xla_tpu_use_minor_sharding_for_major_trivial_input=true
    - --xla_tpu_relayout_group_size_threshold_for_reduce_scatter=1
    - --xla_tpu_assign_all_reduce_scatter_layout=true
    - --xla_tpu_enable_data_parallel_all_reduce_opt=true
    - --xla_tpu_data_parallel_opt_different_sized_ops=true
    - --xla_tpu_enable_async_collective_fusion=true
    - --xla_tpu_enable_async_collective_fusion_fuse_all_gather=true
    - --xla_tpu_enable_async_collective_fusion_multiple_steps=true
    - --xla_tpu_overlap_compute_collective_tc=true
    - --xla_enable_async_all_gather=true
  forward: {queries: 2048, keys: 2048, computed_keys: 2048}
  backward: {queries: 2048, keys: 2048, computed_keys: 2048}
  fused_backward: true
  tokamax: false
