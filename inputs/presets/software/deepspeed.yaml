# DeepSpeed, alone or under Megatron-DeepSpeed
# Source: DeepSpeed 0.20.4 (runtime/config.py, engine.py, pipe/).
name: deepspeed
base: megatron
since: {tp_overlap: null, ep_overlap: null, cuda_graphs: null, flash_3: null, flash_4: null,
        grouped_gemm: 2026, fused_permute: null, fp8_param_gather: null}
rules:
  zero_with_pipeline: [0, 1]
  zero_with_experts: [0, 1, 2]
  zero_with_replicas: [3] # the MiCS of earlier releases
  schedules: [1f1b]
  cp_modes: [all_to_all] # Ulysses
  dispatchers: [alltoall]
  orders: [tp-cp-dp-pp]
  expert_tp: none
  experts_need_sequence_parallel: false
  tp_over_kv_heads: false
  sequence_parallel: false
  ep_and_tp_with_others: false
  partial_recompute: false
  all_to_all_cp_over_kv_heads: true
  features: [compile, fused_norm, chunked_loss, grouped_gemm, fused_optimizer]
  fp8_scalings: [tensorwise]
  optimizer_states: [fp32, in_place_bf16]
  recompute_modules: []
  partial_offload: false
launch:
  framework: deepspeed
  torus: false
  precisions: [bf16, fp16]
  lora_precisions_with_experts: [bf16, fp16] # bitsandbytes leaves Transformers' experts as they are
  fp16_without_master_weights: false
  # The mesh of Ulysses is dp x cp, and AutoEP finds no experts in a PipelineModule.
  exclusive_axes: [[tp, cp], [pp, cp, ep]]
  replicas_beside_shards: false # MiCS is gone
  zero_with_ep_and_tp: [0, 1, 2]
  zero_with_bf16_moments: [1, 2, 3]
  zero_with_offloaded_optimizer: [1, 2, 3]
  offloaded_optimizers: [adam] # DeepSpeedCPUAdam
  recompute_with_offloaded_activations: [full] # cpu_checkpointing moves the checkpoints' inputs
behaviour:
  gradients: bf16
  reduction: bf16
  fused_accumulation: false
  tp_backward_overlap: false
  pipeline_send_overlap: false
  pipeline_dp_overlap: false
  scatters_by_all_reduce: true # use_multi_rank_bucket_allreduce
  pipeline_fp32_gradients: true # BF16_Optimizer
  loops_over_experts: false # use_grouped_mm
  buckets: 2 GB # two of reduce_bucket_size, 500M values
tuning:
  allocator_slack: 0.12 # it copies gradients into buckets; BigScience's peaks suggest at least this
