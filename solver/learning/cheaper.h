/* A trial that costs less than the job: the same layout, with fewer replicas or micro-batches. */
#ifndef SOLVER_LEARNING_CHEAPER_H
#define SOLVER_LEARNING_CHEAPER_H

#include "solver/search.h"

/* The most that a trial may have; 0 for the job's own. */
typedef struct {
    int devices;
    int micro_batches;
} TrialLimits;

/* Finds the trial of a plan that comes nearest to the limits and still fits. Returns false if none
 * is cheaper than the plan itself. */
bool find_cheaper_trial(const Job *job, const Plan *plan, TrialLimits limits, Plan *trial);

/* The job's own plan that a cheaper run was a trial of. Returns false if it has none. */
bool find_full_plan(const Job *job, const ParallelConfig *trial, Plan *plan);

/* Whether the configs differ in nothing; or in nothing but their replicas and micro-batches. */
bool same_config(const ParallelConfig *a, const ParallelConfig *b);
bool same_but_for_size(const ParallelConfig *a, const ParallelConfig *b);

#endif
