torchrun --nproc_per_node 8 pretrain_hybrid.py --hybrid-layer-pattern 'M*-|GDE|WCH-/*E' --hidden-size 512 \
    --num-attention-heads 8 --vocab-size 1024 --seq-length 512 --micro-batch-size 1 --num-experts 8 \
    --pipeline-model-parallel-size 3 --window-size 63,0 --window-attn-skip-freq 2 --bf16
