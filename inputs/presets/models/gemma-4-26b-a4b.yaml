# Gemma 4 26B-A4B: experts beside a dense MLP, with a vision tower
# Source: the sizes in its config.json.
name: gemma-4-26b-a4b
layers: 30
hidden: 2816
heads: 16
kv_heads: 8
head_dim: 256
ffn: 2112
vocab: 262144
gated: true
tied_embeddings: true
qk_norm: true
rope_base: 1000000
activation: gelu_pytorch_tanh
norm: rms
norm_epsilon: 1e-06
moe:
  experts: 128
  top_k: 8
  expert_ffn: 704
  shared_experts: 3
blocks:
  window: {kind: attention, window: 1024}
  attention: {kv_heads: 2, head_dim: 512, keys_as_values: true}
pattern: [5 x window + moe, attention + moe]
vision:
  layers: 27
  hidden: 1152
  heads: 16
  head_dim: 72
  ffn: 4304
  gated: true
  patch: 16
  positions: 20480
  merge: 3
  pooled: true
  tokens_per_image: 280
