# Transformers' Trainer, TRL and axolotl, under DeepSpeed's ZeRO
# DeepSpeed holds and moves the state, and the layers are those of the accelerate profile.
name: accelerate-deepspeed
base: deepspeed
since: {fused_norm: null, chunked_loss: 2026, fused_optimizer: 2025}
rules:
  axes: []
  offloads: [none, optimizer]
  selective_recompute: false
launch:
  framework: accelerate-deepspeed
  torus: false
  precisions: [bf16, fp16]
  lora_precisions_with_experts: [bf16, fp16] # bitsandbytes leaves Transformers' experts as they are
  lora_precisions: [bf16, fp16, nf4]
  optimizers: [adam]
  fp16_without_master_weights: false
  replicas_beside_shards: false
  zero_with_bf16_moments: [1, 2, 3]
  zero_with_quantised_base: [0, 1, 2] # Transformers loads the whole of it on each GPU
  zero_with_offloaded_optimizer: [1, 2, 3]
  uneven_hosts: false
behaviour:
  vocab_multiple: 1
  logit_bytes: 8
  eager_logit_bytes: 12
  loss_chunks: 32
  recompute_stops_early: true
  compiles_loss: false
  composite_norm: true
