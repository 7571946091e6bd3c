# No framework's limits: any layout and any placement, at Megatron's speed
name: generic
base: megatron
since: {fused_permute: 2017} # a stack of one's own for experts starts with its own kernels
rules:
  schedules: [gpipe, 1f1b, interleaved, zero_bubble, zero_bubble_v, dualpipe, dualpipe_v]
  any_placement: true
  experts_need_sequence_parallel: false
  all_to_all_cp_over_kv_heads: true
  features: [compile, fused_norm, chunked_loss, grouped_gemm, fused_permute, fused_optimizer,
             fp8_param_gather, fp8_attention, fp8_dispatch, fp8_activations]
  fp8_scalings: [tensorwise, rowwise, blockwise]
  optimizer_states: [fp32, bf16, in_place_fp32, in_place_bf16]
  recompute_modules: [core_attn, layernorm, mla_up_proj, mlp, mlp_act, moe, moe_act, shared_experts]
  partial_offload: true
  pipeline_rounds: true
launch: {framework: generic}
behaviour:
  selective: cheap
  pipeline_keeps_weights: true
engine: # for serving, at vLLM's speed
  dispatchers: [allgather, alltoall, deepep]
  any_placement: true
  mixed_experts: true
  admission_passes: 1.69 # fitted
