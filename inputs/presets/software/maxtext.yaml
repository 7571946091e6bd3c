# MaxText, on JAX and XLA
# Source: AI-Hypercomputer/maxtext e591f30c (configs/base.yml, maxtext_utils.py, attentions.py).
# dp is data x fsdp x expert, and sequence parallelism is the tensor_sequence axis.
name: maxtext
base: megatron
since: {allgather: null, ep_overlap: null, cuda_graphs: null, deepep: null, hybridep: null,
        fused_permute: null, fp8_param_gather: null}
rules:
  zero: [0, 1, 3]
  zero_with_experts: [3] # the expert axis shards the dense weights too
  zero_with_replicas: [3]
  schedules: [gpipe, interleaved] # interleaved is the circular schedule
  dispatchers: [allgather, alltoall]
  any_placement: true # mesh_axes can be given in any order
  interleaving: circular
  expert_tp: same
  experts_need_sequence_parallel: false
  tp_over_kv_heads: false
  uneven_stages: false
  partial_recompute: false
  ring_needs_square: true
  ep_divides_dp: true
  all_to_all_cp_needs_torus: true
  features: [fused_norm, chunked_loss, grouped_gemm, fused_optimizer]
  fp8_scalings: [tensorwise]
  optimizer_states: [fp32, in_place_bf16]
  recompute_modules: []
  partial_offload: false
  pipeline_rounds: true # gradient_accumulation_steps
launch:
  framework: maxtext
  own_mesh: jax
  lora_precisions: []
  optimizers: [adam, muon]
  chunks_cut_cycles: false
  uneven_loss_chunks: false
  zero_with_cp: [3] # the context axis shards the weights
  meshes_by_axis_order: true
behaviour:
  weights: fp32
  reduction: bf16
  selective: elementwise
  vocab_multiple: 1
  logit_bytes: 4 # the logits and their gradient; the softmax is fused
  recompute_stops_early: true
  pipeline_keeps_weights: true
  reduce_each_micro_batch: true
  loops_over_experts: false
  pipeline_send_overlap: false # but with pipeline_delay_activation_forwarding
  pipeline_dp_overlap: false # pipeline_fsdp_ag_once gathers all the weights before the loop
  pool_share: 0.85 # XLA_PYTHON_CLIENT_MEM_FRACTION; JAX's own default is 0.75
  compiled: true
tuning:
  memory_passes: 1.11 # fitted
  expert_speed: 1.12 # fitted
  fsdp_overlap_cost: 0.666 # fitted
  routing_row: 147 kB # fitted
