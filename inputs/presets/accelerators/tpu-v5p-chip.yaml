# Google TPU v5p, one chip of two cores
# Sources: Google Cloud's TPU pages, jax-ml/scaling-book. No kernel of it has been benchmarked: the
# matmul efficiency is the 7x's, attention is fitted to whole runs, and the rest are estimates.
name: tpu-v5p-chip
measured: true
year: 2023
memory: 95 GiB
memory_bandwidth: 2.765 TB/s
peak: # dense
  bf16: 459 TFLOP/s
  fp8: 459 TFLOP/s
  int8: 918 TFLOP/s
runtime_memory: 0.75 GiB # the runtime and the compiled program; an estimate
group_memory: 0 B
cores: 8
tile: 128
head_multiple: 128 # the side of its systolic array
kernels:
  scan_cores: 132 # no scan has been timed on a TPU; taken to be as on an H100
  floor: 1 us
  memory_efficiency: 0.8
  matmul_efficiency: 0.99
  matmul_efficiency_8bit: 0.99
  matmul_efficiency_4bit: 0.99
  matmul_ramp: 300 B
  wave_loss: 0.5
  attention_forward: 0.522 # fitted to runs
  attention_backward: 0.373 # fitted to runs
  attention_ramp_keys: 612 # fitted to runs
  sustained_clock: 1 # its runs show no throttling
xla: # from MaxText's benchmarks, where libtpu is said to refuse fused collectives on this chip
  flags:
    - --xla_tpu_scoped_vmem_limit_kib=81920
    - --xla_tpu_enable_data_parallel_all_reduce_opt=true
    - --xla_tpu_data_parallel_opt_different_sized_ops=true
    - --xla_tpu_enable_async_collective_fusion=false
    - --xla_tpu_overlap_compute_collective_tc=true
    - --xla_enable_async_all_gather=true
  forward: {queries: 2048, keys: 2048, computed_keys: 2048}
  backward: {queries: 2048, keys: 2048, computed_keys: 2048}
