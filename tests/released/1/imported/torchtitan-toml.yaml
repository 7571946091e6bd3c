# A torchtitan job, imported from examples/launch/torchtitan.toml.
model:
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
cluster: dgx-h100
devices: 256
software:
  base: torchtitan
  tp_overlap: true           # parallelism.enable_async_tensor_parallel
  cuda_graphs: false         # default
training:
  sequence: 8192             # training.seq_len
  global_batch: 64           # default
  precision: fp8             # model.converters
layout:
  tp: 8                      # parallelism.tensor_parallel_degree
  cp: 1                      # default
  pp: 4                      # parallelism.pipeline_parallel_degree
  zero: 3                    # default
  shard: 4                   # parallelism.data_parallel_replicate_degree
  sequence_parallel: true    # default
  order: [tp, cp, dp, pp]
  micro_batch: 1             # default
  schedule: interleaved      # parallelism.pipeline_parallel_schedule
  chunks: 2                  # default
  stage_layers: [10, 11, 10, 10, 10, 10, 10, 9] # default
  recompute: selective       # activation_checkpoint.mode
  offload: none              # default
# Ignored: training.steps
