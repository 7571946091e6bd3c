# Kimi K3: KDA, latent attention and latent experts, with a vision tower
# Source: the sizes in its config.json. Its attention residuals are not priced.
name: kimi-k3
layers: 93
hidden: 7168
heads: 96
kv_heads: 96
ffn: 33792
vocab: 163840
gated: true
tied_embeddings: false
activation: situ
norm: rms
norm_epsilon: 1e-05
mla: {q_rank: 1536, kv_rank: 512, rope_dim: 64, nope_dim: 128, v_dim: 128}
moe:
  experts: 896
  top_k: 16
  expert_ffn: 3072
  shared_experts: 2
  latent: 3584
  scoring: sigmoid
  route_scale: 1
  expert_bias: true
blocks:
  linear: {kind: kda, heads: 96, key_heads: 96, key_dim: 128, value_dim: 128, conv: 4}
  attention: {output_gate: true}
pattern: [linear + mlp, 2 x linear + moe, attention + moe, 3 x linear + moe, attention + moe,
  3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe,
  attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe,
  3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe,
  attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe,
  3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe,
  attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe,
  3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe,
  attention + moe, 3 x linear + moe, attention + moe, 3 x linear + moe, attention + moe,
  3 x linear + moe, 2 x attention + moe]
vision:
  layers: 27
  hidden: 1024
  heads: 12
  head_dim: 128
  ffn: 4096
  patch: 14
  positions: 4096
  merge: 2
  projector_ffn: 4096
