# Multi-head latent attention: queries, keys and values pass through low-rank projections.
model:
  name: small-mla
  layers: 24
  hidden: 2048
  heads: 16
  ffn: 8192
  vocab: 102400
  mla: {q_rank: 768, kv_rank: 512, rope_dim: 64, nope_dim: 128, v_dim: 128}
cluster: h800
devices: 8
training: {sequence: 4096, global_batch: 64}
