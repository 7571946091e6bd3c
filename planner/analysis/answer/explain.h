/* Says in words why a job has no plan, or what is doubtful about the one that it has. */
#ifndef PLANNER_ANALYSIS_ANSWER_EXPLAIN_H
#define PLANNER_ANALYSIS_ANSWER_EXPLAIN_H

#include "costmodel/estimate.h"
#include "costmodel/software/rules.h"
#include "inputs/syntax/notes.h"
#include "planner/report/figures.h"
#include "solver/search.h"

/* Given the search for the job's nearest layout, writes the limit that this misses or, if there is
 * none, why nothing can be launched. Returns the pinned key to blame, or LAYOUT_KEY_COUNT. */
LayoutKey explain_no_plan(const Job *job, const SearchResult *nearest, char text[MAX_MESSAGE]);

/* Writes "what is wrong; what is expected" for a shape that was rejected. Returns the pinned key
 * to blame, or LAYOUT_KEY_COUNT if the job pins none. */
LayoutKey explain_rejection(const Job *job, Rejection reason, const ParallelConfig *config,
                            char text[MAX_MESSAGE]);

/* The same for a serving job. Empty where a training job's words serve too. */
Phrase about_serving_rejection(const Job *job, Rejection reason, const ParallelConfig *config);

/* For a plan that overflows, or else misses the limits on latency. */
Phrase about_serving_miss(const Job *job, const Plan *plan);

/* Warnings about the search, and the plan that was taken from it, to weigh before launching. */
void add_cautions(const Job *job, const SearchResult *result, const Plan *plan, Notes *notes);

#endif
