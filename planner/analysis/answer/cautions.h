/* Warnings about a plan that the user should weigh before launching it. */
#ifndef PLANNER_ANALYSIS_ANSWER_CAUTIONS_H
#define PLANNER_ANALYSIS_ANSWER_CAUTIONS_H

#include "inputs/syntax/notes.h"
#include "solver/search.h"

/* About the search, and the plan that was taken from it. */
void add_cautions(const Job *job, const SearchResult *result, const Plan *plan, Notes *notes);

#endif
