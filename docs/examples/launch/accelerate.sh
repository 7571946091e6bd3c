#!/bin/bash
# QLoRA with TRL, on one host.
accelerate launch --config_file accelerate.yaml -m trl.scripts.sft \
    --model_name_or_path meta-llama/Meta-Llama-3-70B --dataset_name "$DATA" \
    --max_length 2048 --per_device_train_batch_size 2 --gradient_accumulation_steps 2 \
    --dtype bfloat16 --bf16 true --gradient_checkpointing true \
    --use_peft --lora_r 16 --lora_target_modules all-linear --load_in_4bit
