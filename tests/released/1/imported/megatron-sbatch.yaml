# A Megatron job, imported from examples/launch/megatron.sbatch.
# Taken as unset, so that the script's defaults hold: $TP, $PP. --env NAME=VALUE sets one.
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
devices: 128
software:
  base: megatron
  flash_attention: true      # default
  dp_overlap: false          # default
  param_overlap: false       # default
  tp_overlap: false          # default
  cuda_graphs: false         # default
training:
  sequence: 8192             # --seq-length
  global_batch: 256          # --global-batch-size
  precision: bf16            # --bf16
  grad_precision: fp32       # default
  optimizer: adam            # default
layout:
  tp: 8                      # --tensor-model-parallel-size
  cp: 1                      # default
  pp: 4                      # --pipeline-model-parallel-size
  sequence_parallel: true    # --sequence-parallel
  order: [tp, cp, dp, pp]    # default
  micro_batch: 1             # --micro-batch-size
  schedule: interleaved
  chunks: 4                  # --num-layers-per-virtual-pipeline-stage
  zero: 1                    # --use-distributed-optimizer
  shard: all
  recompute: none            # default
  offload: none              # default
# Ignored: --lr, --data-path, --save
