/* What `plan`, `eval`, `place` and `export` share. */
#ifndef PLANNER_ANALYSIS_ANSWER_ANSWER_H
#define PLANNER_ANALYSIS_ANSWER_ANSWER_H

#include "planner/analysis/call.h"
#include "planner/report/plan/report.h"

/* Reads the job into a report without plans. `report_rank` is as in JobSource. */
Report *answer_open(Call *call, int report_rank);

/* For a search without plans. An impossible pinned layout is bad input. Anything else is no fit:
 * the report gets the reason and the advice. Returns the search for the nearest layout. */
const SearchResult *answer_empty_search(Call *call, Report *report);

/* Adds the cautions and the details of each plan, and makes the report the call's findings. */
void answer_finish(Call *call, Report *report);

/* For each of the plans. Only the first `pictured` get what pictures need. */
PlanDetails *detail_plans(Call *call, const Job *job, const Plan *plans, int count, int pictured);

#endif
