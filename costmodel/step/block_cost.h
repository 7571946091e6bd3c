/* Prices operators for training: what one micro-batch costs one device in each block, in time and
 * in memory. The operators that communicate are priced in training/block_traffic.c. */
#ifndef COSTMODEL_STEP_BLOCK_COST_H
#define COSTMODEL_STEP_BLOCK_COST_H

#include "costmodel/job.h"
#include "costmodel/model/operator.h"

typedef struct {
    double matmul_s;    /* matmuls that tensor parallelism cuts */
    double attention_s; /* scores and their weighted sum */
    double other_s;
    double uneven_s;     /* the part of that in which the mean expert rank waits for the busiest */
    double kernels;      /* launches */
    double expert_calls; /* of those, the ones for a single expert, which no graph holds */
    double expert_kernels; /* further ones, for each expert on its own */
    double routings;       /* passes through a router and its dispatcher */
    double host_syncs;     /* waits of the host for the device */
} PassCost;

static inline double pass_s(const PassCost *pass)
{
    return pass->matmul_s + pass->attention_s + pass->other_s;
}

typedef struct {
    double held;    /* by one device, before any sharding over dp */
    double trained; /* the same unless LoRA freezes the weights */
    double tables; /* of those held, the embedding, the head and all else that is never quantised */
} Parameters;

typedef struct {
    PassCost pass[PASS_COUNT];
    PassCost replay;             /* the forward pass, as full recomputation runs it again */
    double weight_gradient_s;    /* the part of the backward pass that nothing waits for */
    double replayed_share;       /* the time of `replay` over that of the forward pass */
    double selective_s;          /* run again under selective recomputation */
    PassCost selective_launches; /* its kernels and host syncs; the times are unset */
    double routed_s;             /* the part of both passes that is the routed experts' */
    double constant_bytes;       /* held all the time, beside the parameters */
    double kept_bytes;           /* saved for the backward pass */
    double selective_bytes;      /* the same under selective recomputation */
    /* The parts of those two that only the busiest expert rank holds. */
    double uneven_kept_bytes, uneven_selective_bytes;
    double working_bytes; /* alive only during the block's own backward pass */
    double logits;        /* of the head */
    Parameters dense;
    Parameters routed;
} BlockCost;

static inline double both_passes_s(const BlockCost *cost)
{
    return pass_s(&cost->pass[PASS_FORWARD]) + pass_s(&cost->pass[PASS_BACKWARD]);
}

typedef struct {
    BlockCost of[MAX_BLOCKS];
} BlockCosts;

/* All read tp, cp, ep, etp, micro_batch, sequence_parallel, cp_mode and dispatcher. */
Emitter training_emitter(const Job *job, const ParallelConfig *config);
BlockCost block_cost(const Job *job, const ParallelConfig *config, Block block);
BlockCosts block_costs(const Job *job, const ParallelConfig *config);

/* Rows on the busiest expert rank, over an even share of the tokens. Reads as block_cost() does. */
double expert_load(const Job *job, const ParallelConfig *config);

/* The routing imbalance that memory must have room for: `least`, or more if the usual `load` is
 * near it. */
double imbalance_to_spare(double least, double load);

/* The least compute of both passes through a block, with any ep, etp and dispatcher. */
double least_block_compute_s(const Job *job, const ParallelConfig *config, Block block);

/* No operator of the job runs faster than this. */
double best_flops_per_s(const Job *job);

/* Tokens of one micro-batch on one device: in the matmuls, and between blocks, where sequence
 * parallelism divides them by tp. */
static inline double device_tokens(const Job *job, const ParallelConfig *config)
{
    return (double)config->micro_batch * job->training.sequence / config->cp;
}

static inline double resident_tokens(const Job *job, const ParallelConfig *config)
{
    return device_tokens(job, config) / (config->sequence_parallel ? config->tp : 1);
}

#endif
