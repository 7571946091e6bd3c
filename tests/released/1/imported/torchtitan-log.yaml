# A torchtitan job, imported from examples/launch/torchtitan.log.
# The file does not compile the model; the profile is fitted mostly to runs that do.
model:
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
cluster: dgx-h100
devices: 32
software:
  base: torchtitan
  tp_overlap: false          # default
  cuda_graphs: false         # default
training:
  sequence: 8192             # training.max_context_length
  global_batch: 64           # training.num_tokens_per_train_step
  precision: bf16            # default
layout:
  tp: 2                      # parallelism.tensor_parallel_degree
  cp: 1                      # parallelism.context_parallel_degree
  pp: 2                      # parallelism.pipeline_parallel_degree
  zero: 3                    # default
  shard: all
  sequence_parallel: true    # default
  order: [tp, cp, dp, pp]
  micro_batch: 2             # default
  schedule: interleaved      # parallelism.pipeline_parallel_schedule
  chunks: 4                  # default
  stage_layers: [4, 5, 4, 4, 4, 4, 4, 3] # default
  recompute: full            # activation_checkpoint
  offload: none              # default
# Ignored: the log's other 1 options.
