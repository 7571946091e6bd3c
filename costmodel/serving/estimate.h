/* Fills in the plan of a serving job. */
#ifndef COSTMODEL_SERVING_ESTIMATE_H
#define COSTMODEL_SERVING_ESTIMATE_H

#include "costmodel/estimate.h"

/* Every instance does both phases. config.global_batch is the requests in flight on all of them. */
void estimate_serving_plan(const Job *job, const ParallelConfig *config, const Placement *placement,
                           Plan *plan);

void estimate_disaggregated_plan(const Job *job, const Pool *prefill, const Pool *decode,
                                 Plan *plan);

#endif
