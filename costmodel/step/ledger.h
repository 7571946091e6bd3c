/* Books every second of a step to a part or a line of traffic, for training and serving alike. */
#ifndef COSTMODEL_STEP_LEDGER_H
#define COSTMODEL_STEP_LEDGER_H

#include "costmodel/estimate.h"

/* Clears the plan, and fills in what follows from the placement alone. */
void begin_plan(const Job *job, const ParallelConfig *config, const Placement *placement,
                Plan *plan);

/* Prices the graph on the plan's spans: step_s, busiest_rank, part_s and the traffic. */
void record_step(const Cluster *cluster, const Graph *graph, Plan *plan);

/* Sums the plan's traffic over each cut. */
void record_cuts(const Cluster *cluster, Plan *plan);

#endif
