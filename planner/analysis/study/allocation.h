/* The numbers of devices that a cluster is really handed out in. */
#ifndef PLANNER_ANALYSIS_STUDY_ALLOCATION_H
#define PLANNER_ANALYSIS_STUDY_ALLOCATION_H

#include "costmodel/job.h"

/* Whole nodes or racks, or whole hosts within one. On a torus, one slice that is on offer, or
 * several that are each at least half the largest. */
bool is_real_allocation(const Job *job, int devices);

/* The largest that is at most, and the smallest that is at least, so many; 0 if there is none. */
int allocation_below(const Job *job, double devices);
int allocation_above(const Job *job, double devices);

/* The nearest by ratio, and the smaller of two that are as near. */
int nearest_allocation(const Job *job, double devices);

#endif
