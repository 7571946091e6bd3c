/* What makes a layout harder to launch and to keep running, or less sure to run as predicted. */
#ifndef SOLVER_SPACE_MOVING_PARTS_H
#define SOLVER_SPACE_MOVING_PARTS_H

#include "solver/space/configs.h"

typedef enum {
    MOVING_TP,
    MOVING_CP,
    MOVING_PIPELINE,
    MOVING_EXPERT_TP,
    MOVING_GATHERED_EXPERTS, /* no ep, so each device runs every expert */
    MOVING_DISPATCHER,       /* one that needs a library of its own */
    MOVING_HYBRID_SHARDING,
    MOVING_OFFLOAD,
    MOVING_CHUNKS,
    MOVING_SPLIT_BACKWARD,
    MOVING_UNEVEN_STAGES,
    MOVING_HOST_ORDER,
    MOVING_PART_COUNT
} MovingPart;

/* A mask of those that a config has, as far as it is settled. The order of hosts is not among them,
 * as that comes with its placement. */
unsigned moving_parts(const Job *job, const ParallelConfig *config, Depth depth);

/* Most parts count once. Those that few measured runs have count twice, as does a pipeline. */
int moving_parts_count(unsigned parts);

#endif
