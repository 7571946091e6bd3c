# Days, energy and cost, with checkpoints and failures
model: llama3-70b
devices: 1024
cluster:
  base: dgx-h100
  price_per_device_hour: 2.5
  storage: {bandwidth: 200 Gb/s per host, total_bandwidth: 40 GB/s}
  failures: {device_mtbf: 50000 h, restart: 10 min}
training:
  sequence: 8192
  global_batch: 512
  total_tokens: 2T
