# torchtitan, and PyTorch's FSDP
# Source: torchtitan 0.3.0 (parallel_dims.py, pipeline_parallel.py, fsdp.py, models/), and the
# schedules of PyTorch 2.14.
name: torchtitan
base: megatron
since:
  tp_overlap: 2024
  ep_overlap: null
  cuda_graphs: null
  hybridep: null
  flash_2: 2024 # in PyTorch's own attention
  flash_3: 2026 # cuDNN's, which it then prefers
  flash_4: 2026
  compile: 2024
  fused_norm: null
  chunked_loss: 2026
  grouped_gemm: 2025
  fused_permute: null
  fp8_param_gather: 2024
  fp8_rowwise: 2026
rules:
  zero: [0, 2, 3] # 2 is FSDP that never reshards after the forward pass
  schedules: [gpipe, 1f1b, interleaved, zero_bubble, zero_bubble_v, dualpipe_v]
  cp_modes: [all_gather]
  dispatchers: [alltoall, deepep]
  offloads: [none, optimizer]
  orders: [tp-cp-dp-pp]
  interleaving: rounds
  expert_tp: none
  experts_need_sequence_parallel: false
  tp_over_kv_heads: false
  partial_recompute: false
  tied_embeddings_with_pipeline: false
  mtp_with_pipeline_or_cp: false
  short_1f1b: false
  shard_holds_cp: true
  features: [compile, chunked_loss, grouped_gemm, fused_optimizer]
  fp8_scalings: [rowwise] # v0.2 had tensorwise, and fp8_param_gather
  optimizer_states: [fp32, bf16, in_place_bf16]
  recompute_modules: []
  partial_offload: false
  pipeline_rounds: true
launch:
  framework: torchtitan
  models:
    - {name: llama3, may_have: [dense_layers]}
    - name: qwen3
      may_have: &usual [qk_norm, dense_layers, experts, interleaved_experts, shared_experts]
    # Only the varlen kernel gives these blocks a window, and it has no cp.
    - {name: qwen3, has: [window], may_have: *usual, lacks_axes: [cp]}
    - {name: qwen3, has: [window, alternating_window], may_have: *usual, lacks_axes: [cp]}
    - name: deepseek_v3
      has: [latent_attention]
      may_have: [dense_layers, experts, interleaved_experts, shared_experts, prediction_layers]
      lacks_lora: true
    - {name: gpt_oss, has: [sinks, experts], may_have: [window, alternating_window]}
    - name: qwen3_5
      has: [gated_deltanet, output_gate, qk_norm]
      may_have: [partial_rotary, dense_layers, experts, interleaved_experts, shared_experts]
      lacks_axes: [cp]
      lacks_lora: true
  torus: false
  precisions: [bf16, fp8, mxfp8, nvfp4]
  lora_precisions: [bf16]
  optimizers: [adam]
  gradients: as_weights
  bf16_moments_unfused: false
  cp_tokens_multiple: 128 # a block of FlexAttention's mask
  dispatchers_when_quantised: [alltoall]
  # The rest split the backward pass, which a compiled layer cannot do without running it twice.
  schedules_with_compile: [gpipe, 1f1b, interleaved]
  # Nor can a recomputed one: selective fails, and full runs forward again for each weight.
  schedules_with_recompute: [gpipe, 1f1b, interleaved]
  tp_overlap_needs_compile: true
  prediction_needs_whole_loss: true
behaviour:
  weights: fp32
  selective: alternate
  vocab_multiple: 1
  logit_bytes: 4 # the logits and their gradient
  eager_logit_bytes: 12 # three fp32 tensors
  cached_logit_bytes: 8 # an fp32 copy of the logits, and its gradient
  fused_accumulation: false
  tp_backward_overlap: false
  regathers_inputs: false
  pipeline_keeps_weights: true
  reduce_each_micro_batch: true
  pytorch_fsdp: true
  chunked_head_gathers: 3
  fp32_routing: true
  loops_over_experts: false
  keeps_gathered_keys: true
  rotary_tables: true
tuning:
  fsdp_overlap_cost: 0.283 # fitted
  cast_passes: 1.87 # fitted
