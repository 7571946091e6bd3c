/* A ranking has one plan for each set of degrees. These are others with the same degrees, which may
 * be worth a trial too. */
#ifndef SOLVER_LEARNING_NEIGHBOURS_H
#define SOLVER_LEARNING_NEIGHBOURS_H

#include "solver/search.h"

enum { MAX_NEIGHBOURS = 4 };

/* The fastest plans with the same degrees and another micro-batch, zero stage, schedule or
 * dispatcher, as far as the job's pins allow. Returns their number. */
int find_neighbours(const Job *job, const SearchOptions *options, const Plan *plan,
                    Plan found[MAX_NEIGHBOURS]);

#endif
