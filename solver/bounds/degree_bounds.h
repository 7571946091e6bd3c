/* Bounds for the branches down to the micro-batch, from the blocks and the pipeline alone. */
#ifndef SOLVER_BOUNDS_DEGREE_BOUNDS_H
#define SOLVER_BOUNDS_DEGREE_BOUNDS_H

#include "solver/space/configs.h"

/* From DEPTH_DENSE to DEPTH_MICRO_BATCH; see branch_bound(). */
double degrees_bound(Context *context, const ParallelConfig *config, Depth depth, bool close);

#endif
