/* The instances (replicas of the model) that a serving job can be made of. */
#ifndef SOLVER_SERVING_INSTANCES_H
#define SOLVER_SERVING_INSTANCES_H

#include "costmodel/serving/pools.h"
#include "solver/placement/problem.h"

typedef struct {
    ParallelConfig *configs; /* each of one instance; they last as long as the context */
    int count;
} Instances;

/* Those that the model, the engine and `pins` (one for each key) allow. In a colocated job on a
 * fixed number of devices, only those whose size divides it. */
Instances list_instances(Context *context, const Choice *pins);

/* So many copies of an instance. */
ParallelConfig replicated(const ParallelConfig *instance, int copies);

/* Evaluates the graph with each flow at its cheapest in the space, which bounds every window. */
double least_windows(Context *context, const PlacementSpace *space, const Graph *graph,
                     WindowTime times[MAX_WINDOWS]);

Workload instance_workload(const Instance *instance);

#endif
