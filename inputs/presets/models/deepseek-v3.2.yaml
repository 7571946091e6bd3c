# DeepSeek-V3.2: experts, and sparse latent attention
# Source: the sizes in its config.json.
name: deepseek-v3.2
layers: 61
hidden: 7168
heads: 128
kv_heads: 128
ffn: 18432
vocab: 129280
mtp_layers: 1
gated: true
tied_embeddings: false
rope_base: 10000
rope_scaling: {kind: yarn, factor: 40, original_positions: 4096, beta_fast: 32, mscale: 1}
norm: rms
norm_epsilon: 1e-06
mla: {q_rank: 1536, kv_rank: 512, rope_dim: 64, nope_dim: 128, v_dim: 128}
moe:
  experts: 256
  top_k: 8
  expert_ffn: 2048
  shared_experts: 1
  groups: 8
  top_groups: 4
  scoring: sigmoid
  route_scale: 2.5
  expert_bias: true
blocks:
  sparse: {kind: sparse_attention, indexer: {heads: 64, dim: 128, top_k: 2048}}
pattern: [3 x sparse + mlp, 58 x sparse + moe]
