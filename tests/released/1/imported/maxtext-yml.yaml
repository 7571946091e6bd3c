# A MaxText job, imported from examples/launch/maxtext.yml.
model:
  name: llama3-70b
  layers: 80
  hidden: 8192
  heads: 64
  kv_heads: 8
  head_dim: 128
  ffn: 28672
  vocab: 128256
  gated: true
  tied_embeddings: false
cluster: v5p-128             # given to meshplan
devices: 128
software:
  base: maxtext
  flash_attention: true      # default
training:
  sequence: 8192             # max_target_length
  global_batch: 256          # per_device_batch_size
  precision: bf16            # default
  optimizer: adam            # default
layout:
  tp: 4
  cp: 1
  pp: 1
  zero: 3
  shard: 16
  sequence_parallel: false
  placement: {tp: {ici.x: 4}, cp: {}, dp: {ici.y: 4, ici.z: 4, dcn: 2}, pp: {}, shard: {ici.y: 4, ici.z: 4}}
  strides: {tp: {}, cp: {}, dp: {}, pp: {}, shard: {}}
  micro_batch: 8             # per_device_batch_size
  recompute: full            # remat_policy
  offload: none              # default
# Ignored: steps
