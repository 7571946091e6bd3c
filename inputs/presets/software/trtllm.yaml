# TensorRT-LLM, for serving
# Source: NVIDIA/TensorRT-LLM (mapping.py, llm_args.py).
name: trtllm
base: vllm
memory_fraction: 0.9 # free_gpu_memory_fraction
max_requests: 2048
prefill_hold: 50 # attention_dp_config.timeout_iters
engine:
  fraction_of: free
  order: tp-cp-dp-pp
  dispatchers: [allgather, alltoall, deepep]
  mixed_experts: true
  tp_with_attention_dp: false # enable_attention_dp gives each device a group of its own
  pads_experts: false
  profiles_at_start: false
  small_kernel: 4.45 us # fitted
  kernel_launch: 20.2 us # fitted
  request_time: 15.9 us # fitted
  network_call: 22.5 us # fitted
  admission_passes: 20.9 # fitted
