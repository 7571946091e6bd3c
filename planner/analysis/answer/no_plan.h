/* Says in words why a job has no plan. */
#ifndef PLANNER_ANALYSIS_ANSWER_NO_PLAN_H
#define PLANNER_ANALYSIS_ANSWER_NO_PLAN_H

#include "inputs/syntax/notes.h"
#include "solver/search.h"

/* Given the search for the job's nearest layout, writes the limit that this misses or, if there is
 * none, why nothing can be launched. Returns the pinned key to blame, or LAYOUT_KEY_COUNT. */
LayoutKey explain_no_plan(const Job *job, const SearchResult *nearest, char text[MAX_MESSAGE]);

#endif
