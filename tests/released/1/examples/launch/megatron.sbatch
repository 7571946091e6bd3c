#!/bin/bash
#SBATCH --nodes=16
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8

TP=${TP:-8}
PP=${PP:-4}
LAYERS=80

MODEL=(
    --num-layers "$LAYERS" --hidden-size 8192 --ffn-hidden-size 28672
    --num-attention-heads 64 --group-query-attention --num-query-groups 8
    --swiglu --untie-embeddings-and-output-weights --position-embedding-type rope
    --vocab-size 128256
)
RUN="--seq-length 8192 --micro-batch-size 1 --global-batch-size $((SLURM_NNODES * 16)) --bf16"
LAYOUT=(
    --tensor-model-parallel-size "$TP" --sequence-parallel
    --pipeline-model-parallel-size "$PP"
    --use-distributed-optimizer # ZeRO-1
)
if [ "$PP" -gt 1 ]; then
    LAYOUT+=(--num-layers-per-virtual-pipeline-stage $((LAYERS / PP / 4)))
fi

# shellcheck disable=SC2086
srun torchrun --nnodes "$SLURM_NNODES" --nproc_per_node 8 \
    pretrain_gpt.py "${MODEL[@]}" $RUN "${LAYOUT[@]}" \
    --lr 1.5e-4 --data-path "$DATA" --save "$CHECKPOINTS"
