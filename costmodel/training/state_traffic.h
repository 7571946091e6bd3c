/* The traffic of weights, gradients and offloaded tensors. */
#ifndef COSTMODEL_TRAINING_STATE_TRAFFIC_H
#define COSTMODEL_TRAINING_STATE_TRAFFIC_H

#include "costmodel/training/block_traffic.h"
#include "costmodel/training/state.h"

/* Each adds to the open window what one pass moves of a rank's state: for every micro-batch, or
 * `share` of what it moves once a step. */
void describe_pass_state(const Description *d, const Workload *work, const State *state, Pass pass);
void describe_step_state(const Description *d, const Workload *work, const State *state, Pass pass,
                         double share);

/* The update's own time and the host's, to the open window. */
void describe_optimizer(const Description *d, const State *state);

/* Adds what a step moves once, and the update, and returns their window. It lasts only as long
 * as they add to the step. They hide under the `mean` stage's passes. */
int describe_update(const Description *d, const Workload *work, const State *state,
                    const BlockCounts *mean);

/* The most compute that any schedule could hide one pass's once-a-step traffic under. */
double most_hiding_s(const Workload *work, const BlockCounts *mean, Pass pass);

#endif
