#!/bin/bash
# Written by meshplan for MaxText, at commit e591f30c (2026-08-22)
# Job: llama3-8b on 64 devices of tpu-v5p, 64 sequences of 8192 tokens a step, bf16
# Options: zero 3, shard 64, micro_batch 1, recompute none
# Degrees: dp 64
# Placement: dp on ici.x 4 x ici.y 4 x ici.z 4
# Predicted step time: 1.32 s (1.13 s to 1.55 s), MFU 69.5%; peak memory: 40.6 GiB of 95.0 GiB
#
# Run it on each host, in a checkout of MaxText. Give it the keys for your data, tokenizer,
#   learning rate and checkpoints, and what the model has besides its shape. With none, it times 20
#   steps on synthetic data.
#
# meshplan: model=llama3-8b
# meshplan: cluster=v5p-128
# meshplan: memory_margin=25%
# meshplan: devices=64
# meshplan: layout.per_domain=64
# meshplan: layout.order=["tp", "cp", "dp", "pp"]
# meshplan: layout.placement={"tp": {}, "cp": {}, "dp": {"ici.x": 4, "ici.y": 4, "ici.z": 4}, "pp": {}, "shard": {"ici.x": 4, "ici.y": 4, "ici.z": 4}}
# meshplan: layout.strides={}
set -euo pipefail

ARGS=(
    # The model
    decoder_block=llama2
    base_num_decoder_layers=32
    base_emb_dim=4096
    base_mlp_dim=14336
    mlp_activations='["silu","linear"]'
    base_num_query_heads=32
    base_num_kv_heads=8
    head_dim=128
    vocab_size=128256
    logits_via_embedding=false
    enable_dropout=false
    # The mesh, for slices of 4x4x4
    hardware=tpu
    num_slices=1
    ici_data_parallelism=1
    ici_pipeline_parallelism=1
    ici_fsdp_parallelism=64
    ici_context_parallelism=1
    ici_tensor_parallelism=1
    ici_expert_parallelism=1
    dcn_data_parallelism=1
    dcn_pipeline_parallelism=1
    dcn_fsdp_parallelism=1
    dcn_context_parallelism=1
    dcn_tensor_parallelism=1
    dcn_expert_parallelism=1
    mesh_axes='["diloco","data","stage","fsdp","fsdp_transpose","context","context_usp_ulysses","context_autoregressive","tensor","tensor_sequence","expert","autoregressive"]'
    # The batch
    max_target_length=8192
    per_device_batch_size=1
    gradient_accumulation_steps=1
    # Precision and memory
    dtype=bfloat16
    weight_dtype=float32
    grad_dtype=float32
    opt_type=adamw
    remat_policy=none
    # Kernels
    attention=flash
    packing=false
)
if (($# == 0)); then
    set -- run_name=meshplan base_output_directory=/tmp/maxtext dataset_type=synthetic \
        steps=20 enable_checkpointing=false
fi

exec python3 -m maxtext.trainers.pre_train.train src/maxtext/configs/base.yml "${ARGS[@]}" "$@"
