# Mixtral 8x7B: 8 experts, top 2
# Source: the config.json of mistralai/Mixtral-8x7B-v0.1 on Hugging Face.
name: mixtral-8x7b
layers: 32
hidden: 4096
heads: 32
kv_heads: 8
head_dim: 128
ffn: 14336
vocab: 32000
gated: true
tied_embeddings: false
moe: {experts: 8, top_k: 2, expert_ffn: 14336, aux_loss: 0.02}
rope_base: 1000000
norm_epsilon: 1e-05
