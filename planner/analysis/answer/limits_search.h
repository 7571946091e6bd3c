/* What the framework's limits cost: a second search, for a faster plan under the generic rules. */
#ifndef PLANNER_ANALYSIS_ANSWER_LIMITS_SEARCH_H
#define PLANNER_ANALYSIS_ANSWER_LIMITS_SEARCH_H

#include "planner/analysis/answer/answer.h"

typedef struct {
    const Report *report;
    bool applies;
    bool started;
    Thread thread;
    double best_tokens_per_s; /* that the thread set out to beat; 0 if it has no result */
    SearchResult *result;
} LimitsSearch;

/* Where that saves time, starts it on another core. Call this before the ranking's search, and let
 * nothing end the call until the next has returned. */
void begin_limits_search(Call *call, const Report *report, LimitsSearch *search);

/* Waits for that thread. Returns a plan that is clearly faster than `best`; NULL without either. */
const Plan *end_limits_search(Call *call, LimitsSearch *search, const Plan *best);

#endif
