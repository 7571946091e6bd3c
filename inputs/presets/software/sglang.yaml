# SGLang, for serving
# Source: sgl-project/sglang 1.0 (server_args.py, arg_groups/, parallel_state.py).
name: sglang
base: vllm
memory_fraction: 0.88 # --mem-fraction-static
prefill_hold: 30 # --prefill-delayer-max-delay-passes
engine:
  fraction_of: static
  order: tp-cp-dp-pp
  mixed_experts: true
  mixes_prompts: false
  drafts_in_pipelines: false
  pads_experts: false
  profiles_at_start: false
  small_kernel: 5.68 us # fitted
  kernel_launch: 59.7 us # fitted
  admission_passes: 2.55 # fitted
