# AWS Trainium2
# Source: aws-neuron/aws-neuron-sdk (trainium2.rst). No kernel of it has been measured: the curves
# are those of the TPU v5p, whose matrix unit is the most alike.
name: trainium2
base: tpu-v5p-chip
measured: false
year: 2024
memory: 96 GiB
memory_bandwidth: 2.9 TB/s
peak: # dense
  bf16: 667 TFLOP/s
  fp8: 1299 TFLOP/s
  int8: null
xla: {flags: []} # those of its base are for libtpu
