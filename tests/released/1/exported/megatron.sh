#!/bin/bash
# Written by meshplan for Megatron-LM, at commit d98e8a64 (2026-08-22)
# Job: small-moe on 16 devices of dgx-h100, 64 sequences of 4096 tokens a step, bf16
# Options: zero 1, shard 16, micro_batch 2, recompute none, moe_dispatcher hybridep
# Degrees: dp 16, ep 4
# Placement: dp8 | dp2
# Predicted step time: 300 ms (238 ms to 378 ms), MFU 29.4%; peak memory: 32.2 GiB of 79.6 GiB
#
# Run it on each host, in a checkout of Megatron-LM. Give it the options for your data, tokenizer,
#   learning rate and checkpoints, and what the model has besides its shape, such as a rotary base.
#   With none, it times 20 steps on mock data.
#
# meshplan: model={"name": "small-moe", "layers": 12, "hidden": 2048, "heads": 16, "kv_heads": 4, "ffn": 8192, "vocab": 65536, "moe": {"experts": 64, "top_k": 4, "expert_ffn": 1408, "shared_experts": 1, "dense_layers": 1, "imbalance": "1.3"}}
# meshplan: cluster=dgx-h100
# meshplan: memory_margin=25%
# meshplan: devices=16
# meshplan: layout.per_domain=8
# meshplan: layout.order=["tp", "cp", "dp", "pp"]
# meshplan: layout.placement={"tp": {}, "cp": {}, "dp": {"node": 8, "leaf": 2}, "pp": {}, "shard": {"node": 8, "leaf": 2}, "ep": {"node": 4}, "etp": {}, "edp": {"node": 2, "leaf": 2}}
set -euo pipefail

export CUDA_DEVICE_MAX_CONNECTIONS=32
export NCCL_GRAPH_REGISTER=0
export NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN=4 USE_MNNVL=0

ARGS=(
    # The model
    --num-layers 12
    --hidden-size 2048
    --ffn-hidden-size 8192
    --num-attention-heads 16
    --kv-channels 128
    --group-query-attention
    --num-query-groups 4
    --vocab-size 65536
    --make-vocab-size-divisible-by 128
    --position-embedding-type rope
    --max-position-embeddings 4096
    --swiglu
    --normalization RMSNorm
    --disable-bias-linear
    --untie-embeddings-and-output-weights
    --num-experts 64
    --moe-router-topk 4
    --moe-ffn-hidden-size 1408
    --moe-shared-expert-intermediate-size 1408
    --moe-layer-freq '([0]*1+[1]*11)'
    # The batch and the layout; the remaining devices give dp 16
    --seq-length 4096
    --micro-batch-size 2
    --global-batch-size 64
    --tensor-model-parallel-size 1
    --context-parallel-size 1
    --pipeline-model-parallel-size 1
    --expert-model-parallel-size 4
    --expert-tensor-parallel-size 1
    --moe-token-dispatcher-type flex
    --moe-flex-dispatcher-backend hybridep
    --moe-router-dtype fp32
    # Precision and memory
    --bf16
    --use-distributed-optimizer
    # Overlap and kernels
    --overlap-grad-reduce
    --overlap-param-gather
    --overlap-moe-expert-parallel-comm
    --transformer-impl transformer_engine
    --attention-dropout 0.0
    --hidden-dropout 0.0
    --no-create-attention-mask-in-dataloader
    --cross-entropy-loss-fusion
    --moe-grouped-gemm
    --moe-permute-fusion
    --cuda-graph-impl transformer_engine
    --cuda-graph-modules attn moe_router moe_preprocess
    --te-rng-tracker
)
if (($# == 0)); then
    set -- --mock-data --tokenizer-type NullTokenizer --lr 1e-5 --train-iters 20 \
        --eval-iters 0 --eval-interval 20 --log-interval 1 --log-throughput
fi

if [[ -n ${LOCAL_RANK:-} ]]; then # started once for each device, as by srun
    exec python3 pretrain_gpt.py "${ARGS[@]}" "$@"
fi
exec torchrun --nnodes 2 --nproc-per-node 8 \
    --node-rank "${NODE_RANK:?set it to the place of this host, from 0}" \
    --master-addr "${MASTER_ADDR:?set it to the first host}" --master-port "${MASTER_PORT:-29500}" \
    pretrain_gpt.py "${ARGS[@]}" "$@"
