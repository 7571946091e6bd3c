/* Says in words why a serving layout cannot be launched, does not fit or is too slow. */
#ifndef PLANNER_ANALYSIS_ANSWER_SERVING_REFUSAL_H
#define PLANNER_ANALYSIS_ANSWER_SERVING_REFUSAL_H

#include "costmodel/estimate.h"
#include "planner/report/figures.h"

/* Empty where a training job's words serve too. */
Phrase about_serving_rejection(const Job *job, Rejection reason, const ParallelConfig *config);

/* For a plan that overflows, or else misses the limits on latency. */
Phrase about_serving_miss(const Job *job, const Plan *plan);

#endif
