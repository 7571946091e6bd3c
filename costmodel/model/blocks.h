/* Blocks: the pieces that a model is made of, and what one micro-batch costs one device in each.
 * A layer is an attention block, then an MLP block or an experts block. */
#ifndef COSTMODEL_MODEL_BLOCKS_H
#define COSTMODEL_MODEL_BLOCKS_H

#include "costmodel/job.h"

typedef enum {
    BLOCK_ATTENTION,
    BLOCK_MLP,
    BLOCK_EXPERTS, /* the router, and the routed and shared experts */
    BLOCK_EMBEDDING,
    BLOCK_HEAD, /* the output projection and the loss */
    BLOCK_COUNT
} Block;

typedef enum { PASS_FORWARD, PASS_BACKWARD, PASS_COUNT } Pass;

typedef struct {
    double matmul_s;    /* matmuls that tensor parallelism cuts */
    double attention_s; /* scores and their weighted sum */
    double other_s;
    double kernels;        /* launches */
    double expert_kernels; /* further ones, for each expert on its own */
} PassCost;

static inline double pass_s(const PassCost *pass)
{
    return pass->matmul_s + pass->attention_s + pass->other_s;
}

typedef struct {
    double held;    /* by one device, before any sharding over dp */
    double trained; /* the same unless LoRA freezes the weights */
} Parameters;

typedef struct {
    PassCost pass[PASS_COUNT];
    double weight_gradient_s; /* the part of the backward pass that nothing waits for */
    double replayed_share;    /* of the forward pass, under full recomputation */
    double selective_s;       /* run again under selective recomputation */
    double kept_bytes;        /* saved for the backward pass */
    double selective_bytes;   /* the same under selective recomputation */
    double working_bytes;     /* alive only during the block's own backward pass */
    double logits;            /* of the head */
    Parameters dense;
    Parameters routed;
} BlockCost;

typedef struct {
    BlockCost of[BLOCK_COUNT];
} BlockCosts;

/* Reads tp, cp, ep, etp, micro_batch, sequence_parallel, cp_mode and dispatcher of the config. */
BlockCost block_cost(const Job *job, const ParallelConfig *config, Block block);
BlockCosts block_costs(const Job *job, const ParallelConfig *config);

/* The least compute of both passes through an experts block, with any ep, etp and dispatcher. */
double least_experts_s(const Job *job, const ParallelConfig *config);

/* Tokens of one micro-batch on one device: in the matmuls, and between blocks, where sequence
 * parallelism divides them by tp. */
double device_tokens(const Job *job, const ParallelConfig *config);
double resident_tokens(const Job *job, const ParallelConfig *config);

/* Keys and values of one token on one device, in elements. */
double device_key_value_width(const Model *model, const ParallelConfig *config);

/* Load on the busiest expert rank over the mean. */
double expert_imbalance(const Model *model, const ParallelConfig *config);

#endif
