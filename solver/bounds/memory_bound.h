/* What memory alone says about a branch: whether it can fit, and how much it must recompute to
 * fit. */
#ifndef SOLVER_BOUNDS_MEMORY_BOUND_H
#define SOLVER_BOUNDS_MEMORY_BOUND_H

#include "solver/space/configs.h"

enum { MOST_ZERO = 3 };

typedef struct {
    bool possible;
    bool plain;             /* it may fit without recomputation */
    bool selective;         /* or with selective */
    double replayed_layers; /* with full, the fewest on rank 0; infinite if that cannot fit */
    BlockCounts first;      /* the least that rank 0 holds */
} MemoryBound;

/* Judges rank 0, which holds the most micro-batches. Before DEPTH_SHARDING the state is taken to be
 * sharded as far as the job and `most_zero` allow. Counts the rejection if nothing can fit. */
MemoryBound memory_bound(Context *context, const Workload *work, Depth depth, int most_zero);

/* Rank 0 can be light: it may hold a model's dense layers, or fewer for its embedding. This judges
 * the rank with the most layers, as if it saved no activations. Counts the rejection if it cannot
 * fit. */
bool fullest_can_fit(Context *context, const Workload *work, Depth depth);

/* A quicker test for a config with its devices, its degrees or its sharding settled: whether the
 * weights, gradients and optimizer alone can fit. Counts the rejection if not. */
bool state_can_fit(Context *context, const ParallelConfig *config, Depth depth);

/* The memory limit for bounds. They leave out the correction learned from the user's runs, so the
 * limit is raised by the most that it could take off a peak. */
double bounds_limit_bytes(const Context *context, const ParallelConfig *config);

#endif
