#!/bin/bash
# Written by meshplan for torchtitan, at commit b5bcd76c (2026-08-21)
# Job: llama3-8b on 16 devices of dgx-h100, 64 sequences of 4096 tokens a step, bf16
# Options: zero 2, shard 8, micro_batch 2, chunks 8, schedule zero_bubble, recompute none
# Degrees: pp 2, dp 8
# Layers in each chunk: 2 (13 times), 3, 3, 0
# Placement: dp8 | pp2
# Predicted step time: 1.68 s (1.38 s to 2.05 s), MFU 47.5%; peak memory: 77.3 GiB of 79.6 GiB
#
# Run it on each host, in a checkout of torchtitan. It passes on your own options, such as those
#   for the tokenizer's folder, the steps and checkpoints.
#
# meshplan: model=llama3-8b
# meshplan: cluster=dgx-h100
# meshplan: software=torchtitan
# meshplan: devices=16
# meshplan: layout.per_domain=8
# meshplan: layout.order=["tp", "cp", "dp", "pp"]
# meshplan: layout.placement={"tp": {}, "cp": {}, "dp": {"node": 8}, "pp": {"leaf": 2}, "shard": {"node": 8}}
set -euo pipefail

export PYTORCH_ALLOC_CONF=expandable_segments:True

ARGS=(
    --module llama3
    --config llama3_8b
    # The layout
    --parallelism.data_parallel_replicate_degree 1
    --parallelism.data_parallel_shard_degree 8
    --parallelism.fsdp_reshard_after_forward never
    --parallelism.tensor_parallel_degree 1
    --parallelism.context_parallel_degree 1
    --parallelism.expert_parallel_degree 1
    --parallelism.pipeline_parallel_degree 2
    --parallelism.pipeline_parallel_schedule InterleavedZeroBubble
    --parallelism.num_pp_microbatches 4
    --parallelism.module_fqns_per_model_part
        tok_embeddings,layers.0,layers.1
        layers.2,layers.3
        layers.4,layers.5
        layers.6,layers.7
        layers.8,layers.9
        layers.10,layers.11
        layers.12,layers.13
        layers.14,layers.15
        layers.16,layers.17
        layers.18,layers.19
        layers.20,layers.21
        layers.22,layers.23
        layers.24,layers.25
        layers.26,layers.27,layers.28
        layers.29,layers.30,layers.31
        norm,lm_head
    # The batch, precision and kernels
    --training.dtype float32
    --training.max_context_length 4096
    --training.num_tokens_per_microbatch_per_dp_rank 8192
    --training.num_tokens_per_train_step 262144
    --training.mixed_precision_param bfloat16
    --training.mixed_precision_reduce float32
    --training.disable_cuda_graphs
    --compile.enable
    --compile.components 'model,loss'
    --compile.no_enable_async_tensor_parallel
)

if [[ -n ${LOCAL_RANK:-} ]]; then # started once for each device, as by srun
    exec python3 -m torchtitan.train "${ARGS[@]}" "$@" activation-checkpoint:none
fi
exec torchrun --nnodes 2 --nproc-per-node 8 \
    --node-rank "${NODE_RANK:?set it to the place of this host, from 0}" \
    --master-addr "${MASTER_ADDR:?set it to the first host}" --master-port "${MASTER_PORT:-29500}" \
    -m torchtitan.train "${ARGS[@]}" "$@" activation-checkpoint:none
