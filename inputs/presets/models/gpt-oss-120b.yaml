# gpt-oss 120B: 128 experts, top 4; a sliding window in every other layer
# Source: the config.json of openai/gpt-oss-120b on Hugging Face.
name: gpt-oss-120b
layers: 36
hidden: 2880
heads: 64
kv_heads: 8
head_dim: 64
ffn: 2880
vocab: 201088
gated: true
tied_embeddings: false
moe: {experts: 128, top_k: 4, expert_ffn: 2880}
window: {size: 128, full_every: 2}
sinks: true
biases: all
rope_base: 150000
rope_scaling: {kind: yarn, factor: 32, original_positions: 4096, beta_fast: 32}
norm_epsilon: 1e-05
