# Nemotron 3 Nano 30B-A3B: Mamba-2, attention and experts
# Source: the sizes in its config.json.
name: nemotron-3-nano
layers: 52
hidden: 2688
heads: 32
kv_heads: 2
head_dim: 128
ffn: 1856
vocab: 131072
gated: false
tied_embeddings: false
activation: relu2
norm: rms
norm_epsilon: 1e-05
moe:
  experts: 128
  top_k: 6
  expert_ffn: 1856
  shared_experts: 2
  scoring: sigmoid
  route_scale: 2.5
  expert_bias: true
blocks:
  linear: {kind: mamba2, heads: 64, head_dim: 64, state_dim: 128, groups: 8, conv: 4}
pattern: [linear, moe, linear, moe, linear, attention, moe, linear, moe, linear, moe, linear,
  attention, moe, linear, moe, linear, moe, linear, attention, moe, linear, moe, linear, moe,
  linear, attention, moe, linear, moe, linear, moe, linear, attention, moe, linear, moe, linear,
  moe, linear, moe, linear, attention, moe, linear, moe, linear, moe, linear, moe, linear, moe]
