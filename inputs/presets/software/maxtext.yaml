# MaxText, on JAX and XLA
# Source: maxtext 0.2.7 (configs/types.py, layers/, models/, utils/maxtext_utils.py).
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
  # Each name is a decoder_block. None passes a sliding window to every layer. One that is built a
  # cycle at a time would put a whole cycle in the place of a stage's layer or a prediction layer.
  # Qwen's layers fail to build as prediction layers.
  models:
    - {name: qwen2, has: [dense_layers], limits: {biases: [qkv]}}
    - {name: llama2, has: [dense_layers], may_have: [ungated_mlp, sinks, prediction_layers, muon]}
    - {name: llama2, has: [dense_layers, window, chunked_window], may_have: [muon]}
    - {name: qwen3, has: [dense_layers, qk_norm], may_have: [sinks, muon]}
    - {name: gemma, has: [dense_layers, other_gate]}
    - name: gemma2
      has: [dense_layers, window, alternating_window]
      may_have: [other_gate]
      limits: {cycle: 2, whole_cycles: true}
    - name: gemma3
      has: [dense_layers, window, alternating_window, qk_norm]
      may_have: [other_gate, muon]
      limits: {cycle: 6}
      lacks_axes: [pp]
    - name: gemma4
      has: [window, qk_norm]
      may_have: [dense_layers, alternating_window, mixed_shapes, shared_kv, partial_rotary,
                 other_gate, experts, shared_experts]
      limits: {cycle: 6}
      lacks_axes: [pp]
    - name: olmo3
      has: [dense_layers, window, alternating_window, qk_norm]
      limits: {cycle: 4, whole_cycles: true}
      lacks_axes: [pp]
    - {name: gpt3, has: [dense_layers, learned_positions, ungated_mlp], may_have: [layer_norm]}
    - {name: mixtral, has: [experts], may_have: [other_gate, capacity_factor, prediction_layers]}
    - name: qwen3_moe
      has: [experts, qk_norm]
      may_have: [other_gate, capacity_factor, muon]
    - name: gpt_oss
      has: [experts, window, alternating_window]
      may_have: [sinks, muon]
      limits: {cycle: 2, whole_cycles: true}
      lacks_axes: [pp]
    - name: llama4
      has: [experts, shared_experts, window, alternating_window, chunked_window]
      may_have: [dense_layers, interleaved_experts, qk_norm]
      limits: {top_k: 1, whole_cycles: true}
      lacks_axes: [pp]
    - name: deepseek # its pipeline holds only the layers with experts
      has: [latent_attention, experts]
      may_have: [dense_layers, shared_experts, capacity_factor, prediction_layers, muon]
      limits: {dense_first: true}
      lacks_axes: [pp]
    - name: deepseek
      has: [latent_attention, dense_layers]
      may_have: [muon]
      lacks_axes: [pp]
    - name: deepseek
      has: [latent_attention, experts, sparse_attention]
      may_have: [dense_layers, shared_experts, capacity_factor, prediction_layers, muon]
      limits: {dense_first: true, torus_only: true}
      lacks_axes: [pp]
    - name: qwen3_5
      has: [gated_deltanet, output_gate, qk_norm]
      may_have: [partial_rotary, dense_layers, experts, shared_experts, capacity_factor]
      limits: {shared_experts: 1}
      lacks_axes: [pp]
    - name: qwen3_next
      has: [gated_deltanet, output_gate, qk_norm, experts]
      may_have: [partial_rotary, shared_experts, capacity_factor, muon]
      limits: {shared_experts: 1}
      lacks_axes: [pp]
  listed_layers: false
  precisions: [bf16, fp16, fp8, int8, mxfp8, nvfp4]
  lora_precisions: []
  optimizers: [adam, muon]
  cp_limits: # on a torus attention is Splash's, and elsewhere Transformer Engine's
    - {network: torus, has: [window], modes: [all_gather]}
    - {network: torus, has: [sinks], modes: [all_gather]}
    - {network: torus, dropout: true, modes: [all_gather]}
    - {network: torus, has: [latent_attention], packing: true, modes: [all_gather]}
    - {network: switches, has: [window], modes: []}
    - {network: switches, has: [sinks], modes: []}
    - {network: switches, packing: true, modes: [ring]} # and a balanced one, which these two cannot have
    - {network: switches, has: [prediction_layers], packing: true, modes: []}
    - {network: switches, has: [gated_deltanet], packing: true, modes: []}
  torus_attention_tokens: 128
  chunks_cut_cycles: false
  uneven_loss_chunks: false
  zero_with_cp: [3] # the context axis shards the weights
  recompute_with_offloaded_activations: [selective, full]
  recompute_with_pipeline: [selective, full]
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
