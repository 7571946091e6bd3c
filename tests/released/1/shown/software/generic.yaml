# No framework's limits: any layout and any placement, at Megatron's speed
name: generic
base: megatron
rules:
  schedules: [gpipe, 1f1b, interleaved, zero_bubble, zero_bubble_v, dualpipe, dualpipe_v]
  any_placement: true
  experts_need_sequence_parallel: false
tuning:
  yearly_fusion: 0.304 # fitted: an older stack of one's own lacks Megatron's fused kernels
engine: # for serving, at vLLM's speed
  dispatchers: [allgather, alltoall, deepep]
  any_placement: true
  mixed_experts: true
