# DeepSeek-V4-Pro: experts, compressed attention and hyper-connections
# Source: the sizes in its config.json.
name: deepseek-v4-pro
layers: 61
hidden: 7168
vocab: 129280
mtp_layers: 1
gated: true
tied_embeddings: false
residual_streams: 4
rope_base: 10000
rope_scaling: {kind: yarn, factor: 16, original_positions: 65536, beta_fast: 32}
norm: rms
norm_epsilon: 1e-06
sinks: true
moe:
  experts: 384
  top_k: 6
  expert_ffn: 3072
  shared_experts: 1
  scoring: sqrtsoftplus
  route_scale: 2.5
  expert_bias: true
blocks:
  heavy:
    {kind: compressed_attention, heads: 128, head_dim: 512, q_rank: 1536,
     output_groups: 16, output_rank: 1024, window: 128, ratio: 128}
  sparse:
    {kind: compressed_attention, heads: 128, head_dim: 512, q_rank: 1536,
     output_groups: 16, output_rank: 1024, window: 128, ratio: 4,
     indexer: {heads: 64, dim: 128, top_k: 1024}}
pattern: [2 x heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe,
  heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe,
  sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe,
  heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe,
  sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe,
  heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe,
  sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe,
  heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe, heavy + moe,
  sparse + moe, heavy + moe, sparse + moe, heavy + moe, sparse + moe]
