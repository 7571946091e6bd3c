# Pipeline schedules that Megatron lacks, under the profile that allows them all.
model: llama3-8b
cluster: dgx-h100
devices: 16
software: generic
training: {sequence: 4096, global_batch: 64}
layout:
  pp: [4, 8]
  cp: 1
  schedule: [zero_bubble, zero_bubble_v, dualpipe_v]
