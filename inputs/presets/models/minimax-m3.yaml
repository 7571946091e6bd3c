# MiniMax-M3: experts, and attention to chosen blocks of keys
# Source: the sizes in its config.json.
name: minimax-m3
layers: 60
hidden: 6144
heads: 64
kv_heads: 4
head_dim: 128
ffn: 12288
vocab: 200064
mtp_layers: 1
gated: true
tied_embeddings: false
qk_norm: true
rope_base: 5000000
rotary_share: 0.5
activation: swigluoai
norm: rms
norm_epsilon: 1e-06
moe:
  experts: 128
  top_k: 4
  expert_ffn: 3072
  shared_experts: 1
  scoring: sigmoid
  route_scale: 2
  expert_bias: true
blocks:
  sparse: {kind: sparse_attention, indexer: {heads: 4, dim: 128, top_k: 2048, block: 128}}
pattern: [3 x attention + mlp, 57 x sparse + moe]
