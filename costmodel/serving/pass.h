/* One forward pass through an instance: its kernels, and the traffic between them. Every time here
 * rises with the batch, which the search relies on. */
#ifndef COSTMODEL_SERVING_PASS_H
#define COSTMODEL_SERVING_PASS_H

#include "costmodel/serving/instance.h"
#include "costmodel/step/graph.h"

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

/* Whether the batch runs as two halves, so that one's dispatch hides under the other's kernels. */
bool overlaps_dispatch(const Job *job, const ParallelConfig *config);

#endif
