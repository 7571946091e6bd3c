/* For one set of degrees, the least cost of each ZeRO stage over the shard sizes whose state
 * fits. */
#ifndef SOLVER_BOUNDS_ZERO_STAGES_H
#define SOLVER_BOUNDS_ZERO_STAGES_H

#include "solver/bounds/memory_bound.h"
#include "solver/bounds/terms.h"

typedef struct {
    int zero;
    StateTerm state;
} ZeroStage;

typedef struct {
    int count;
    ZeroStage of[MOST_ZERO + 1];
} ZeroStages;

/* For a config at DEPTH_EXCHANGES, of a job that pins no placement. */
const ZeroStages *zero_stages(Context *context, const Workload *work);

#endif
