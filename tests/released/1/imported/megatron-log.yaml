# A Megatron job, imported from examples/launch/megatron.log.
model:
  name: mixtral-8x7b
  layers: 32
  hidden: 4096
  heads: 32
  kv_heads: 8
  head_dim: 128
  ffn: 14336
  vocab: 32000
  moe: {experts: 8, top_k: 2, expert_ffn: 14336}
  gated: true
  tied_embeddings: false
cluster: dgx-h100
devices: 64
software:
  base: megatron
  flash_attention: true      # attention_backend
  dp_overlap: true           # overlap_grad_reduce
  param_overlap: false       # overlap_param_gather
  tp_overlap: false          # tp_comm_overlap
  ep_overlap: false          # default
  cuda_graphs: false         # cuda_graph_impl
training:
  sequence: 4096             # seq_length
  global_batch: 256          # global_batch_size
  precision: bf16            # bf16
  grad_precision: fp32       # default
  optimizer: adam            # optimizer
layout:
  tp: 1                      # tensor_model_parallel_size
  cp: 1                      # context_parallel_size
  pp: 4                      # pipeline_model_parallel_size
  ep: 8                      # expert_model_parallel_size
  etp: 1                     # expert_tensor_parallel_size
  moe_dispatcher: alltoall   # moe_token_dispatcher_type
  sequence_parallel: false   # sequence_parallel
  order: [tp, cp, dp, pp]    # default
  micro_batch: 1             # micro_batch_size
  schedule: interleaved
  chunks: 2                  # num_virtual_stages_per_pipeline_rank
  zero: 1                    # use_distributed_optimizer
  shard: all
  recompute: none            # default
  offload: none              # default
# Ignored: the log's other 8 options.
