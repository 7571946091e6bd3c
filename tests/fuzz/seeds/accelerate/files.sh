cat >recipe.yaml <<Y
finetuning_type: lora
lora_rank: 8
quantization_bit: 4
Y
cat >zero.json <<J
{"zero_optimization": {"stage": 3}, "train_batch_size": "auto"}
J
torchrun --nnodes 2 --nproc_per_node 8 sft.py recipe.yaml --deepspeed zero.json --max_length 64 \
    --per_device_train_batch_size 2 --fsdp hybrid_shard --fsdp_config '{"cpu_offload": true}' \
    --accelerate_config zero3
