# Llama 3 and 3.1 8B: dense, grouped-query attention
# Source: the config.json of meta-llama/Llama-3.1-8B on Hugging Face.
name: llama3-8b
layers: 32
hidden: 4096
heads: 32
kv_heads: 8
head_dim: 128
ffn: 14336
vocab: 128256
gated: true
tied_embeddings: false
rope_base: 500000
rope_scaling: {kind: llama3, factor: 8, original_positions: 8192}
norm_epsilon: 1e-05
