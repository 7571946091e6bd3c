/* The same layout under other conditions. */
#ifndef COSTMODEL_RUN_REPRICE_H
#define COSTMODEL_RUN_REPRICE_H

#include "costmodel/estimate.h"

/* Prices the plan's layout, where it lies, on a job whose speeds or switches differ. */
void reprice_plan(const Job *changed, const Plan *plan, Plan *repriced);

/* The same, for the step's time alone. */
double repriced_step_s(const Job *changed, const Plan *plan);

#endif
