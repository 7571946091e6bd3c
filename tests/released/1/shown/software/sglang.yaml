# SGLang, for serving
# Source: sgl-project/sglang (server_args.py, parallel_state.py).
name: sglang
base: vllm
memory_fraction: 0.88 # --mem-fraction-static
engine:
  fraction_of: static
  order: tp-cp-dp-pp
  mixed_experts: true
