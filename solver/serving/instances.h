/* The instances that a serving job can be made of, and where one lies. */
#ifndef SOLVER_SERVING_INSTANCES_H
#define SOLVER_SERVING_INSTANCES_H

#include "costmodel/serving/pools.h"
#include "solver/placement/problem.h"

typedef struct {
    ParallelConfig *configs; /* each of one instance; they last as long as the context */
    int count;
} Instances;

/* Those that the model, the engine and `pins`, one for each key, allow. Where every instance does
 * both phases on a fixed number of devices, only those that divide it. */
Instances list_instances(Context *context, const Choice *pins);

/* So many copies of an instance. */
ParallelConfig replicated(const ParallelConfig *instance, int copies);

/* Each flow at its cheapest on the placement space: no placement there has a shorter window. */
double least_windows(Context *context, const PlacementSpace *space, const Graph *graph,
                     WindowTime times[MAX_WINDOWS]);

Workload instance_workload(const Instance *instance);

#endif
