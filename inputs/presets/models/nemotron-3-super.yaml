# Nemotron 3 Super 120B-A12B: Mamba-2, attention and latent experts
# Source: the sizes in its config.json.
name: nemotron-3-super
layers: 88
hidden: 4096
heads: 32
kv_heads: 2
head_dim: 128
ffn: 2688
vocab: 131072
mtp_layers: 1
gated: false
tied_embeddings: false
activation: relu2
norm: rms
norm_epsilon: 1e-05
moe:
  experts: 512
  top_k: 22
  expert_ffn: 2688
  shared_experts: 2
  latent: 1024
  scoring: sigmoid
  route_scale: 5
  expert_bias: true
blocks:
  linear: {kind: mamba2, heads: 128, head_dim: 64, state_dim: 128, groups: 8, conv: 4}
pattern: [linear, moe, linear, moe, linear, moe, linear, attention, moe, linear, moe, linear, moe,
  linear, moe, linear, attention, moe, linear, moe, linear, moe, linear, moe, linear, attention,
  moe, linear, moe, linear, moe, linear, moe, linear, moe, linear, attention, moe, linear, moe,
  linear, moe, linear, moe, linear, moe, linear, attention, moe, linear, moe, linear, moe, linear,
  moe, linear, moe, linear, attention, moe, linear, moe, linear, moe, linear, moe, linear, moe,
  linear, attention, moe, linear, moe, linear, moe, linear, moe, linear, attention, moe, linear,
  moe, linear, moe, linear, moe, linear, moe]
