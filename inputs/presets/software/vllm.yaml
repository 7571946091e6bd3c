# vLLM, for serving
# Source: vllm-project/vllm 0.36 (arg_utils.py, config/). The other engines start from this one.
# docs/serving.md explains each key, and docs/accuracy.md the fit.
name: vllm
memory_fraction: 0.9 # --gpu-memory-utilization
prefill_tokens: 8192
max_requests: 1024
prefill_hold: 30 # --enable-prefill-hold sets its own length; this is SGLang's
engine:
  fraction_of: everything
  order: tp-cp-pp-dp
  dispatchers: [allgather, deepep]
  any_placement: false
  mixed_experts: false # expert parallelism is a switch
  tp_with_attention_dp: true
  mixes_prompts: true
  drafts_in_pipelines: true
  pads_experts: true
  profiles_at_start: true
  graph_memory: 2 MiB # as SGLang reserves it
  small_kernel: 5.92 us # fitted
  cast_kernel: 2.21 us # fitted
  routing_time: 8.59 us # fitted
  kernel_launch: 27 us # fitted
  request_time: 24.5 us # fitted
  network_call: 123 us # no serving run has it, so it is training's collective_launch
  attention_speed: 0.817 # fitted
  expert_speed: 1.34 # fitted
  popularity_variance: 0.92 # fitted
  load_variance: 0.305 # fitted
  ep_overlap_cost: 0.3 # as in training
  admission_passes: 6.58 # fitted
  handoff_passes: 13 # fitted
  bunching: 0.0922 # fitted
  spread: 1.2 # fitted to left-out runs
  spread_above: 1.29 # fitted to left-out runs
  pools_spread: 1.68 # fitted to left-out runs
  ttft_spread: 2.01 # fitted to left-out runs
  pools_ttft_spread: 2.55 # fitted to left-out runs
