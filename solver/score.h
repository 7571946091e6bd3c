/* A branch's score is its step time per sequence, times the correction learned from the user's
 * runs. A search for the simplest plan also multiplies it by 2^DOUBLINGS_FOR_A_PART for each moving
 * part, which outweighs any difference in speed. */
#ifndef SOLVER_SCORE_H
#define SOLVER_SCORE_H

#include "solver/space/configs.h"

typedef struct {
    double factor;
    int doublings;
    double most_s; /* for a sequence, after the factor: slower plans are not wanted */
} Weight;

enum { DOUBLINGS_FOR_A_PART = 16 };

/* The least weight of any config below a branch. */
Weight least_weight(const Context *context, const ParallelConfig *config, Depth depth);

/* The least score below a branch with this bound on its time; infinite if none is wanted. */
double least_score(const Context *context, const ParallelConfig *config, Depth depth, double bound);

#endif
