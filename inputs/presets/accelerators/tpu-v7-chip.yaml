# Google TPU 7x (Ironwood), one chip of two devices
# Sources: Google Cloud's TPU pages, jax-ml/scaling-book. `kernels` is fitted; see docs/accuracy.md.
name: tpu-v7-chip
measured: true
year: 2025
memory: 192 GiB
memory_bandwidth: 7.38 TB/s
peak: # dense
  bf16: 2307 TFLOP/s
  fp8: 4614 TFLOP/s
runtime_memory: 0.75 GiB # the runtime and the compiled program; an estimate
group_memory: 0 B
devices_per_chip: 2 # as JAX counts them
cores: 4
tile: 256
head_multiple: 256 # the side of its systolic array
kernels:
  scan_cores: 132 # no scan has been timed on a TPU; taken to be as on an H100
  floor: 1.51 us # fitted
  memory_efficiency: 0.8
  matmul_efficiency: 0.99 # the largest reach 97% of the peak, and the ramp explains the rest
  matmul_efficiency_8bit: 0.99
  matmul_efficiency_4bit: 0.99
  matmul_ramp: 1900 B # fitted
  wave_loss: 0.5
  attention_forward: 0.8
  attention_backward: 0.8
  attention_ramp_keys: 478 # fitted to runs
  sustained_clock: 1 # its runs show no throttling
xla: # from AI-Hypercomputer/tpu-recipes (training/ironwood/llama3.1-70b)
  flags:
    - --xla_tpu_scoped_vmem_limit_kib=65536
    - --xla_tpu_bf16_emission_mode=NATIVE_EMISSION
    - --xla_tpu_enable_sparse_core_reduce_scatter_v2=true
    - --xla_tpu_enable_sparse_core_collective_offload_all_gather=true
    - --xla_tpu_enable_sparse_core_collective_offload_2d_all_gather=true
    - --xla_tpu_enable_sparse_core_collective_offload_3d_all_gather=true
    - --xla_tpu_enable_sparse_core_collective_offload_all_reduce=true
    - --xla_tpu_enable_sparse_core_collective_offload_reduce_scatter=true
    - --xla_tpu_use_single_sparse_core_for_all_gather_offload=true
    - --xla_tpu_enable_all_gather_offload_tracing=true
    - --xla_tpu_use_tc_device_shape_on_sc=true
    - --xla_sc_disable_megacore_partitioning=true
    - --xla_tpu_enable_async_collective_fusion_fuse_all_gather=false
    - --xla_enable_async_all_gather=true
    - --xla_tpu_prefer_async_allgather_to_allreduce=true
  forward: {queries: 2048, keys: 1024, computed_keys: 512}
  backward: {queries: 2048, keys: 2048, computed_keys: 256}
  fused_backward: true
  tokamax: true
