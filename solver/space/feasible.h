/* A job's pinned keys, and whether they leave any config at all. The search would find that out
 * too, but only after it had bounded every branch, which takes minutes for a large job with
 * experts. */
#ifndef SOLVER_SPACE_FEASIBLE_H
#define SOLVER_SPACE_FEASIBLE_H

#include "solver/space/configs.h"

/* Sets of layout keys are masks. */
unsigned pinned_keys(const Job *job);
void unpin_keys(Job *job, unsigned keys);

/* Judges by the rules alone, without memory or placement. If it returns false, the result's
 * rejections say why; otherwise they are as they were. */
bool rules_leave_a_config(Context *context);

/* False if no pipeline can run on these dense degrees or with this micro-batch, or the pinned
 * sharding on these expert degrees. The search would find that out only at a greater depth. */
bool branch_has_configs(Context *context, const ParallelConfig *config, Depth depth);

#endif
