# Megatron-LM and Megatron Core
# Source: NVIDIA/Megatron-LM d98e8a64 (arguments.py, parallel_state.py, transformer_config.py).
# The overlap switches are off by default there; plans assume that they are turned on.
# The other profiles start from this one. docs/software.md explains each key, and docs/accuracy.md
# how `tuning` is fitted.
name: megatron
newest_year: 2026
since: # the year from which a stack has each feature, and uses it unless told not to
  flash_attention: 2022
  flash_2: 2023
  flash_3: 2024 # and cuDNN's attention, which is as fast
  flash_4: 2025
  fused_norm: 2017
  fused_optimizer: 2017
  grouped_gemm: 2024
  fused_permute: 2025
  fp8_param_gather: 2025
  dp_overlap: 2017
  tp_overlap: 2023
  ep_overlap: 2025
  cuda_graphs: 2026
  allgather: 2017
  alltoall: 2017
  deepep: 2025
  hybridep: 2026
rules:
  zero: [0, 1, 2, 3]
  zero_with_pipeline: [0, 1, 2, 3]
  zero_with_experts: [0, 1, 2, 3]
  zero_with_replicas: [1, 2, 3]
  schedules: [1f1b, interleaved]
  cp_modes: [ring, all_gather, all_to_all]
  dispatchers: [allgather, alltoall, deepep, hybridep]
  offloads: [none, activations, optimizer, all]
  orders: [tp-cp-dp-pp, tp-cp-pp-dp] # the second with --use-tp-pp-dp-mapping
  any_placement: false
  interleaving: groups
  expert_tp: any
  tp_over_kv_heads: true
  sequence_parallel: true
  experts_need_sequence_parallel: true
  ep_and_tp_with_others: true
  ep_divides_dp: false
  all_to_all_cp_needs_torus: false
  uneven_stages: true
  partial_recompute: true
  tied_embeddings_with_pipeline: true
  mtp_with_pipeline_or_cp: true
  short_1f1b: true
  shard_holds_cp: false
  ring_needs_square: false
  all_to_all_cp_over_kv_heads: false
  axes: [tp, cp, pp, ep]
  features: [fused_norm, grouped_gemm, fused_permute, fused_optimizer, fp8_param_gather, fp8_attention]
  fp8_scalings: [tensorwise, blockwise]
  optimizer_states: [fp32, bf16]
  selective_recompute: true
  recompute_modules: [core_attn, layernorm, mla_up_proj, mlp, moe, moe_act, shared_experts]
  partial_offload: true
  pipeline_rounds: false
launch:
  framework: megatron # as released in megatron-core 0.21.0
  models:
    - name: grouped-query attention
      may_have: [output_gate, window, alternating_window, sinks, prediction_layers]
    - name: learned positions # which prediction layers cannot have
      may_have: [learned_positions, output_gate, window, alternating_window, sinks]
    - name: latent attention
      may_have: [latent_attention, window, alternating_window, sinks, prediction_layers]
    - name: latent attention with learned positions
      may_have: [latent_attention, learned_positions, window, alternating_window, sinks]
    - name: sparse attention
      has: [sparse_attention, latent_attention]
      may_have: [prediction_layers]
    - name: compressed attention
      has: [compressed_attention]
      may_have: [sinks, prediction_layers]
      lacks_axes: [tp, cp] # its cp takes only packed sequences
  all_models_may_have: [mamba2, gated_deltanet, residual_streams, mixed_shapes, lone_blocks, qk_norm,
                        partial_rotary, layer_norm, ungated_mlp, other_gate, dense_layers, experts,
                        interleaved_experts, shared_experts, latent_experts, capacity_factor, muon]
  unusual_blocks: false
  torus: false
  precisions: [bf16, fp16, fp8, mxfp8, nvfp4]
  lora_precisions: []
  optimizers: [adam, muon]
  optimizers_with_bf16_moments: [adam]
  gradients: fp32_or_half
  fp8_attention: false # Megatron Core has it, but no option sets it
  cp_limits:
    - {has: [sinks], modes: [all_to_all]}
    - {has: [window], modes: [all_gather, all_to_all]} # Transformer Engine's ring takes none
    - {has: [sparse_attention], modes: [all_gather]}
  cp_without_flash_attention: false
  splits_recurrence_by_heads: true
  sparse_attention_needs_sequence_parallel: true
  etp_with_biases: false
  zero_with_muon: [0, 1]
  zero_with_bf16_moments: [1, 2, 3]
  zero_with_offloaded_optimizer: [1, 2, 3]
  offloaded_optimizers: [adam]
  hybrids_lack_overlaps: true
  quantised_gather_needs_resident_adam: true
  sparse_prediction_needs_a_layer: true
  orders_kernels_for_tp: true
behaviour:
  weights: bf16
  gradients: fp32
  reduction: fp32
  selective: modules
  vocab_multiple: 128
  logit_bytes: 6 # the logits in 16 bits, and their softmax in 32
  eager_logit_bytes: 6
  cached_logit_bytes: 0
  loss_chunks: 8
  recompute_stops_early: false
  fused_accumulation: true
  tp_backward_overlap: true
  regathers_inputs: true
  pipeline_send_overlap: true
  pipeline_dp_overlap: true
  pipeline_keeps_weights: false
  reduce_each_micro_batch: false
  scatters_by_all_reduce: false
  pytorch_fsdp: false
  defers_scatter: false
  upcasts_shards: false
  autocasts: false
  chunked_head_gathers: 1
  pipeline_fp32_gradients: false
  buckets: 0 B # they are views of its gradients
  pool_share: 1
  compiles_loss: true
  composite_norm: false
  fp32_routing: false
  loops_over_experts: true
  keeps_gathered_keys: false
  rotary_tables: false
  compiled: false
tuning:
  matmul_speed: 1
  quantised_speed: 1.3 # fitted
  fine_scaled_speed: 0.773 # fitted
  unaligned_speed: 0.3 # an estimate, as only one team ran such widths
  expert_speed: 1
  attention_speed: 1
  scan_speed: 1 # the Triton kernels of flash-linear-attention and mamba_ssm
  flash_lag: 1.71 # fitted
  memory_passes: 0.929 # fitted
  score_passes: 1.11 # fitted
  cast_passes: 1.73 # fitted
  routing_passes: 1.12 # fitted
  unfused_routing: 3.11 # fitted
  optimizer_passes: 1 # a fused update
  routing_draws: 83.2 # fitted
  kernel_launch: 43 us # fitted
  collective_launch: 123 us # fitted
  expert_launch: 9.76 us # fitted
  routing_launch: 4.17 ms # fitted
  routing_row: 0 B # a GPU gathers rows at full speed
  host_sync: 0.917 ms # fitted
  chunk_time: 0.387 ms # fitted
  step_time: 10.1 ms # fitted
  overlap_cost: 0.134 # fitted
  fsdp_overlap_cost: 0.504 # fitted
  tp_overlap_cost: 0.492 # fitted
  ep_overlap_cost: 0.5 # an estimate, near tp's, as only one team ran it
  deepep_overlap_cost: 0.182 # fitted
  straggler_spread: 0.0185 # fitted
  kernel_jitter: 0.0361 # fitted
  collective_gap: 33 us # fitted
  allocator_slack: 0.05 # SimuMax measured 4.0% and 5.6%
  matmul_spread: 0.0748 # fitted between teams
  attention_spread: 0.405 # fitted between teams
  experts_spread: 0.388 # fitted between teams
  memory_bound_spread: 0.247 # fitted between teams
  host_spread: 0.369 # fitted between teams
  scale_up_spread: 0.408 # fitted between teams
  scale_out_spread: 0.251 # fitted between teams
  bubble_spread: 0.183 # fitted between teams
  step_spread: 0.0744 # fitted between teams
  range_below: 1.04 # fitted between teams
  range_above: 1.74 # fitted between teams
