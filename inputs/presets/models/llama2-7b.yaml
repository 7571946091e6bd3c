# Llama 2 7B: dense
# Source: the config.json of meta-llama/Llama-2-7b-hf on Hugging Face.
name: llama2-7b
layers: 32
hidden: 4096
heads: 32
kv_heads: 32
head_dim: 128
ffn: 11008
vocab: 32000
gated: true
tied_embeddings: false
rope_base: 10000
norm_epsilon: 1e-05
