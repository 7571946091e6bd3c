# 1.03B parameters, 1.03B active for each token
name: 'tiny-llama'
layers: 20
hidden: 2048
heads: 16
kv_heads: 4
head_dim: 128
ffn: 5632
vocab: 32000
gated: true
tied_embeddings: false
