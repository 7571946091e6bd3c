/* What the framework's limits cost: a second search, for a faster plan under the generic rules. */
#ifndef PLANNER_ANALYSIS_ANSWER_LIMITS_SEARCH_H
#define PLANNER_ANALYSIS_ANSWER_LIMITS_SEARCH_H

#include "planner/analysis/answer/answer.h"
#include "planner/analysis/thread.h"

typedef struct {
    const Answer *answer;
    bool started;
    pthread_t thread;
    double best_tokens_per_s; /* that the thread set out to beat; 0 if it has no result */
    SearchResult result;
} LimitsSearch;

/* Where that saves time, starts it on another core. Call this before the ranking's search. */
void begin_limits_search(const Answer *answer, LimitsSearch *search);

/* Waits for that thread. If `wanted`, it also puts the faster plan, if any, in the report. */
Status end_limits_search(Answer *answer, LimitsSearch *search, bool wanted);

#endif
