/* Describes one training step as a graph:
 *
 *     step = m x slowest stage + bubble x mean stage + sends while filling + update */
#ifndef COSTMODEL_TRAINING_STEP_H
#define COSTMODEL_TRAINING_STEP_H

#include "costmodel/step/graph.h"
#include "costmodel/training/state.h"

void describe_step(const Workload *work, Graph *graph);

/* A step waits for its slowest device, for this share of its compute. */
double straggler_share(const Job *job, int devices);

#endif
