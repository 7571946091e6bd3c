/* A plan as JSON. What returns a value returns a new reference, or NULL if memory ran out. */
#ifndef PLANNER_REPORT_PLAN_JSON_PLAN_H
#define PLANNER_REPORT_PLAN_JSON_PLAN_H

#include "costmodel/run/run.h"
#include "planner/report/json_values.h"
#include "planner/report/plan/report.h"

/* As a job's `layout` takes it, and complete: `eval` gives the same plan back. */
json_t *json_layout(const Job *job, const Plan *plan);

/* A rank of 0 is null. */
json_t *json_plan(const Job *job, const Plan *plan, const WholeRun *run, int rank);

#endif
