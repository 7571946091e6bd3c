# Programs that wrap Megatron, and change its defaults.
#
# signs:    what only its command has, at the start of a word or after a / or a +
# defaults: options that hold where the command is silent; without them, the wrapper is refused
# refuses:  values of its options that a job cannot be made from
# note:     what the job leaves out, or why it is refused
#
# Sources: THUDM/slime 624b824a (utils/arguments.py, backends/megatron_utils/arguments.py,
# utils/dp_schedule.py) and ms-swift 4.6.0 (megatron/arguments/, cli/main.py). The signs of the
# others are from public launch scripts.

wrappers:
  verl:
    signs: [verl.trainer., actor_rollout_ref.]
    note: lays its overrides over a Hydra config of its own
  NeMo RL:
    signs: [policy.megatron_cfg.]
    note: lays its overrides over a config of its own
  NeMo or Megatron Bridge:
    signs:
      - model.tensor_model_parallel_size=
      - model.pipeline_model_parallel_size=
      - model.micro_batch_size=
      - train.global_batch_size=
    note: lays its overrides over a config or a recipe of its own
  Primus:
    signs: [primus-cli, primus/cli/main.py]
    note: lays its options over a config of its own
  slime:
    signs: [--actor-num-nodes, --actor-num-gpus-per-node, --rollout-batch-size, slime_plugins.]
    defaults:
      use_distributed_optimizer: true
      bf16: true
      micro_batch_size: 1
      moe_token_dispatcher_type: alltoall
    refuses: {train_backend: [fsdp]}
    note: Only the actor's training step is priced, without rollouts or other models on its devices
  ms-swift:
    signs: [megatron sft, megatron pt, megatron rlhf, swift/cli/_megatron/, swift.cli._megatron.]
    defaults:
      use_distributed_optimizer: true
      bf16: true
      micro_batch_size: 1
      global_batch_size: 16
      recompute_granularity: selective
      attention_backend: flash
      attention_dropout: 0
      hidden_dropout: 0
      apply_rope_fusion: false
      expert_tensor_parallel_size: 1
      moe_token_dispatcher_type: alltoall
      moe_grouped_gemm: true
    refuses: {tuner_type: [lora, lora_llm], train_type: [lora], rlhf_type: [dpo, kto, grpo, gkd, rm]}
    note: They are those of release 4.6, and every sequence is priced at the greatest length
