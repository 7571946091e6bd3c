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
  chunked_loss: null # fused_norm and chunked_loss are Liger's kernels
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
