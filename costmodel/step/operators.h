/* Adds single operators to a block's cost, at the speed that they have in a training step. */
#ifndef COSTMODEL_STEP_OPERATORS_H
#define COSTMODEL_STEP_OPERATORS_H

#include "costmodel/hardware/kernels.h"
#include "costmodel/model/blocks.h"

typedef struct {
    const Job *job;
    BlockCost *cost;
} Tally;

/* `count` weight matrices, each applied to `tokens` tokens. */
typedef struct {
    double tokens, inputs, outputs;
    double count;
    Precision precision;
    bool cut_by_tp;
    bool grouped; /* one matrix for each expert */
} Projection;

/* Each adds both passes, and returns the seconds that it added to the forward pass. */
double add_projection(Tally tally, Projection projection);
double add_elementwise(Tally tally, double forward_bytes, double backward_bytes, double kernels);
double add_flash_attention(Tally tally, Attention attention, double calls);

/* Attention as two batched matmuls around a softmax over every score, masked or not. */
double add_plain_attention(Tally tally, Attention attention);

/* Sorting tokens by expert and back: so many least possible bytes in each pass. */
void add_routing_passes(Tally tally, double bytes, double kernels);

/* No operator of the job runs faster than this. */
double best_flops_per_s(const Job *job);

#endif
