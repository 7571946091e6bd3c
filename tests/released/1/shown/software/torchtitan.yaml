# torchtitan, and PyTorch's FSDP
# Source: pytorch/torchtitan b5bcd76c (parallel_dims.py, pipeline_parallel.py, fsdp.py), and the
# schedules of torch 2.13.
name: torchtitan
base: megatron
since: {tp_overlap: 2024, ep_overlap: null, cuda_graphs: null, hybridep: null}
rules:
  zero: [0, 2, 3] # 2 is FSDP that never reshards after the forward pass
  schedules: [gpipe, 1f1b, interleaved, zero_bubble, zero_bubble_v, dualpipe_v]
  cp_modes: [all_gather]
  dispatchers: [alltoall, deepep]
  offloads: [none, optimizer]
  orders: [tp-cp-dp-pp]
  interleaving: rounds
  expert_tp: none
  experts_need_sequence_parallel: false
  tp_over_kv_heads: false
  partial_recompute: false
  tied_embeddings_with_pipeline: false
  mtp_with_pipeline_or_cp: false
  short_1f1b: false
  shard_holds_cp: true
behaviour:
  weights: fp32
  selective: alternate
  vocab_multiple: 1
  cached_logit_bytes: 8 # an fp32 copy of the logits, and its gradient
  recompute_stops_early: true
  fused_accumulation: false
  tp_backward_overlap: false
  regathers_inputs: false
  pipeline_keeps_weights: true
  reduce_each_micro_batch: true
tuning:
  memory_passes: 0.894 # fitted
  young_attention: 2.96 # fitted
  cast_passes: 2.65 # fitted
  yearly_fsdp: 0 # it has prefetched from the start
