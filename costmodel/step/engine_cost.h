/* Prices operators for serving: the kernels of one forward pass, as an engine runs them. The
 * operators that communicate are priced in serving/pass.c. */
#ifndef COSTMODEL_STEP_ENGINE_COST_H
#define COSTMODEL_STEP_ENGINE_COST_H

#include "costmodel/job.h"
#include "costmodel/model/operator.h"
#include "costmodel/serving/figures.h"

/* What one micro-batch holds on the busiest attention group, and in all the groups, which meet at
 * the experts. */
typedef struct {
    double requests;      /* that decode */
    double prompt_tokens; /* that are prefilled beside them */
    double shared_requests;
    double shared_prompt_tokens;
    double micro_batches_in_flight; /* micro-batches in the pipeline, 1 to pp */
} Batch;

/* Seconds on a device, by what it waits for; the links' entries are 0. */
typedef struct {
    double wait_s[WAIT_COUNT];
    double kernels;
} DeviceTime;

/* A pass, as its operators are added. */
typedef struct {
    const Job *job;
    Batch batch;
    double queries;      /* tokens of each request that decodes: 1, and any that a draft guessed */
    double experts_read; /* by the busiest device */
    double repeats;      /* of the operators being added */
    DeviceTime time;
} EngineTally;

void add_engine_operator(EngineTally *t, const Operator *op);

/* Norms, casts and activations that move so many 16-bit values between them. */
void add_small_kernels(EngineTally *t, double kernels, double values);

/* The copies beyond one of each expert in a layer, over all `ep` ranks. */
int redundant_expert_count(const Job *job, int ep);

/* How many of its experts the busiest device reads for so many tokens. */
double experts_read(const Job *job, int ep, double tokens);

/* The rows of the busiest expert rank, over an even share. */
double served_expert_load(const Job *job, const ParallelConfig *config);

/* The format that a matmul computes in. Weights that the chip has no units for are widened. */
Precision serving_matmul_precision(const Job *job);

/* The format that an operator's weights are stored in. */
Precision stored_precision(const Job *job, const Operator *op);

/* The bytes stored for each of them, with scales and padding. */
double stored_weight_bytes(const Job *job, const Operator *op);

/* The width that a shard of weights in this format must be a multiple of; 1 for any. */
int quantised_block(const Job *job, Precision stored);

/* What an operator keeps for a request of so many tokens: a KV cache, or a recurrent state. */
double operator_cache_bytes(const Job *job, const Operator *op, double context_tokens);

#endif
