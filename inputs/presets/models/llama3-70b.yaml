# Llama 3 and 3.1 70B: dense, grouped-query attention
# Source: the config.json of meta-llama/Llama-3.1-70B on Hugging Face.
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
rope_base: 500000
rope_scaling: {kind: llama3, factor: 8, original_positions: 8192}
norm_epsilon: 1e-05
