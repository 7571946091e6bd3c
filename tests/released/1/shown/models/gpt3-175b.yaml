# GPT-3 175B: dense, with an ungated MLP and learned positions
# Source: the shape that NVIDIA's Megatron-LM runs it with; GPT-2's vocabulary.
name: gpt3-175b
layers: 96
hidden: 12288
heads: 96
kv_heads: 96
head_dim: 128
ffn: 49152
vocab: 50257
positions: 2048
gated: false
tied_embeddings: true
