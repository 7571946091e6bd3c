/* The same layout under other conditions. */
#ifndef COSTMODEL_RUN_REPRICE_H
#define COSTMODEL_RUN_REPRICE_H

#include "costmodel/estimate.h"

/* Prices the plan's layout and placement again, on a job with other speeds or switches. */
void reprice_plan(const Job *changed, const Plan *plan, Plan *repriced);

/* The same, for the step's time alone. */
double repriced_step_s(const Job *changed, const Plan *plan);

#endif
