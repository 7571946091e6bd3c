/* One forward pass through an instance: its kernels, and the traffic between them. Every time here
 * rises with the batch, which the search relies on. */
#ifndef COSTMODEL_SERVING_PASS_H
#define COSTMODEL_SERVING_PASS_H

#include "costmodel/serving/figures.h"
#include "costmodel/serving/instance.h"
#include "costmodel/step/graph.h"

/* What one micro-batch holds on the busiest attention group. */
typedef struct {
    double requests;                /* that each get one more token */
    double prompt_tokens;           /* that are prefilled beside them */
    double shared_tokens;           /* of all the attention groups, which meet at the experts */
    double micro_batches_in_flight; /* micro-batches in the pipeline, 1 to pp */
} Batch;

/* Seconds on a device, by what it waits for; the links' entries are 0. */
typedef struct {
    double wait_s[WAIT_COUNT];
    double kernels;
} DeviceTime;

/* Adds a window for an iteration: the time from one of a micro-batch's passes to its next. Returns
 * the window, and writes the time of its kernels unless `time` is NULL. */
int describe_iteration(const Instance *instance, Batch batch, Graph *graph, DeviceTime *time);

/* An iteration crosses every boundary, and in a full pipeline one of them carries every
 * micro-batch. */
static inline double iteration_sends(const ParallelConfig *config, Batch batch)
{
    return batch.micro_batches_in_flight > config->pp - 1 ? batch.micro_batches_in_flight
                                                          : config->pp - 1;
}

/* Tokens in each of the equal pieces that a prompt is prefilled in. */
double prompt_piece_tokens(const Job *job);

/* How many experts the busiest device reads for so many tokens. */
double experts_read(const Job *job, int ep, double tokens);

/* The format that a matmul computes in. Weights that the chip has no units for are widened. */
Precision serving_matmul_precision(const Job *job);

/* Whether the batch runs as two halves, so that one's dispatch hides under the other's kernels. */
bool overlaps_dispatch(const Job *job, const ParallelConfig *config);

#endif
