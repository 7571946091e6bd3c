# A mixture of experts with one shared expert, a leading dense layer and skewed routing.
model:
  name: small-moe
  layers: 12
  hidden: 2048
  heads: 16
  kv_heads: 4
  ffn: 8192
  vocab: 65536
  moe: {experts: 64, top_k: 4, expert_ffn: 1408, shared_experts: 1, dense_layers: 1, imbalance: 1.3}
cluster: dgx-h100
devices: 16
training: {sequence: 4096, global_batch: 64}
layout:
  tp: 1
  ep: [4, 8, 16]
