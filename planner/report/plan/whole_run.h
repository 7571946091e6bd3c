/* A plan's whole run, on a page and as JSON. */
#ifndef PLANNER_REPORT_PLAN_WHOLE_RUN_H
#define PLANNER_REPORT_PLAN_WHOLE_RUN_H

#include "costmodel/run/run.h"
#include "planner/report/json_values.h"
#include "planner/report/page.h"

/* Writes nothing for a job that says nothing about its run. */
void put_whole_run(Page *page, const Job *job, const WholeRun *run);

/* Each returns a new reference, or NULL if memory ran out. */
json_t *json_whole_run(const Job *job, const WholeRun *run);
json_t *json_side_paths(const Cluster *cluster);

#endif
