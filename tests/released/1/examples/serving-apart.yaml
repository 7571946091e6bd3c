# Wide expert parallelism on one rack, with prefill and decode on separate devices.
model: deepseek-v3
cluster: gb200-nvl72
devices: 72
serving:
  input_tokens: 2048
  output_tokens: 1024
  precision: fp8
  max_tpot: 50 ms
  disaggregated: true
