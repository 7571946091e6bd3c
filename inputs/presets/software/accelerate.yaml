# Transformers' Trainer, TRL and axolotl, under accelerate's DDP or FSDP
# Source: traces of Transformers, accelerate and PEFT; see docs/frameworks.md.
name: accelerate
base: torchtitan
since:
  tp_overlap: null
  deepep: null
  flash_3: null
  flash_4: null
  compile: null
  chunked_loss: 2026 # in TRL; before that it was Liger's, as fused_norm is
  grouped_gemm: 2026
  fused_optimizer: 2025
  fp8_param_gather: null
  fp8_rowwise: null
rules:
  axes: []
  offloads: [none, optimizer]
  dispatchers: [alltoall]
  features: [compile, fused_norm, chunked_loss, grouped_gemm, fused_optimizer]
  optimizer_states: [fp32, in_place_bf16]
  selective_recompute: false # gradient_checkpointing takes whole layers
  pipeline_rounds: false
launch:
  framework: accelerate
  torus: false
  precisions: [bf16, fp16]
  lora_precisions_with_experts: [bf16, fp16] # bitsandbytes leaves Transformers' experts as they are
  lora_precisions: [bf16, fp16, nf4]
  optimizers: [adam, adam_8bit, adafactor]
  gradients: as_weights
  fp16_without_master_weights: false
  zero_with_adafactor: [0] # Transformers' cannot update FSDP's sharded tensors
  zero_with_offloaded_optimizer: [2, 3]
  offloaded_optimizers: [adam]
  uneven_hosts: false
behaviour:
  reduction: bf16
  logit_bytes: 8 # in fp32, and their gradient
  cached_logit_bytes: 0
  recompute_stops_early: true
  loss_chunks: 32
  reduce_each_micro_batch: false
  defers_scatter: true
  upcasts_shards: true
  autocasts: true
  chunked_head_gathers: 1
  compiles_loss: false
  composite_norm: true
  fp32_routing: false
  rotary_tables: false
