# A chat service: the most output that keeps each user above 33 tokens a second.
model: llama3-70b
cluster: dgx-h100
devices: 16
serving: {input_tokens: 2048, output_tokens: 512, precision: fp8, max_ttft: 1 s, max_tpot: 30 ms}
