# Gemma 4 31B: windows with heads of their own, and a vision tower
# Source: the sizes in its config.json.
name: gemma-4-31b
layers: 60
hidden: 5376
heads: 32
kv_heads: 16
head_dim: 256
ffn: 21504
vocab: 262144
gated: true
tied_embeddings: true
qk_norm: true
rope_base: 1000000
activation: gelu_pytorch_tanh
norm: rms
norm_epsilon: 1e-06
blocks:
  window: {kind: attention, window: 1024}
  attention: {kv_heads: 4, head_dim: 512, keys_as_values: true}
pattern: [5 x window + mlp, attention + mlp]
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
