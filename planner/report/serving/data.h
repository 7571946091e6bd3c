/* What the JSON report says about a serving job. */
#ifndef PLANNER_REPORT_SERVING_DATA_H
#define PLANNER_REPORT_SERVING_DATA_H

#include "planner/report/json_values.h"
#include "planner/report/plan/report.h"

/* The keys of a layout that serving has; and with separate devices, those of both pools. */
json_t *json_serving_degrees(const Job *job, const Plan *plan);

void put_json_serving_plan(json_t **object, const Job *job, const Plan *plan);

/* Adds `serving`, `front`, and `disaggregated` or `together`. */
void put_json_serving_report(json_t **root, const Report *report);

#endif
