# Source: pytorch/torchtitan b5bcd76c (models/NAME/__init__.py and config_registry.py).

# The options that each config function sets. A name that ends in _float8 or the like is the same
# config with that format.
configs:
  llama3_debugmodel:
    model: {name: llama3, flavor: debugmodel}
    training: {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 2048}
    activation_checkpoint: selective
    parallelism: {pipeline_parallel_schedule: Interleaved1F1B}
  llama3_8b:
    model: {name: llama3, flavor: 8B}
    training: {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 8192}
    activation_checkpoint: selective
  llama3_70b:
    model: {name: llama3, flavor: 70B}
    training: {num_tokens_per_microbatch_per_dp_rank: 65536, max_context_length: 8192}
    activation_checkpoint: full
    parallelism: {tensor_parallel_degree: 8}
  llama3_405b:
    model: {name: llama3, flavor: 405B, converters: float8}
    training: {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 8192}
    activation_checkpoint: full
    parallelism: {tensor_parallel_degree: 8}
    compile: {enable: true, enable_async_tensor_parallel: true}
  qwen3_0_6b:
    model: {name: qwen3, flavor: 0.6B}
    training: {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 4096}
    activation_checkpoint: selective
  qwen3_1_7b:
    model: {name: qwen3, flavor: 1.7B}
    training: {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 4096}
    activation_checkpoint: selective
  qwen3_14b:
    model: {name: qwen3, flavor: 14B}
    training: {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 4096}
    activation_checkpoint: full
  qwen3_32b:
    model: {name: qwen3, flavor: 32B}
    training: {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 4096}
    activation_checkpoint: full
  qwen3_30b_a3b:
    model: {name: qwen3, flavor: 30B-A3B}
    training: {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 4096}
    activation_checkpoint: full
  deepseek_v3_16b:
    model: {name: deepseek_v3, flavor: 16B}
    training:
      {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 4096,
       disable_cuda_graphs: true}
    activation_checkpoint: selective
    parallelism: {pipeline_parallel_schedule: Interleaved1F1B, expert_parallel_degree: 8}
    compile: {enable: true, components: loss}
  deepseek_v3_671b:
    model: {name: deepseek_v3, flavor: 671B}
    training:
      {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 4096,
       disable_cuda_graphs: true}
    activation_checkpoint: selective
    parallelism: {pipeline_parallel_schedule: Interleaved1F1B, expert_parallel_degree: 2}
    compile: {enable: true, components: loss}
  gpt_oss_20b:
    model: {name: gpt_oss, flavor: 20b}
    training: {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 8192}
    activation_checkpoint: full
  gpt_oss_120b:
    model: {name: gpt_oss, flavor: 120b}
    training: {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 8192}
    activation_checkpoint: full
