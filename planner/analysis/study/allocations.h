/* The device counts in which a cluster is really handed out, such as whole racks or slices. */
#ifndef PLANNER_ANALYSIS_STUDY_ALLOCATIONS_H
#define PLANNER_ANALYSIS_STUDY_ALLOCATIONS_H

#include "costmodel/job.h"

bool is_real_allocation(const Job *job, int devices);

/* The largest count that is at most `devices`, and the smallest that is at least; 0 if none is. */
int allocation_below(const Job *job, double devices);
int allocation_above(const Job *job, double devices);

/* Whichever of those two is nearer by ratio; the smaller in a tie. */
int nearest_allocation(const Job *job, double devices);

#endif
