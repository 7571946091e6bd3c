/* Plans as a framework would really run them, which may be slower than planned, or not at all. */
#ifndef SOLVER_ADVICE_LAUNCHABLE_H
#define SOLVER_ADVICE_LAUNCHABLE_H

#include "solver/search.h"

/* Changes the plan into what the framework would run. Returns false if it cannot run it. */
typedef bool (*Realise)(void *framework, const Job *job, Plan *plan);

/* Like search_plans(), but finds at most one: the fastest of the leading plans once realised. */
bool search_launchable(const Job *job, const SearchOptions *options, Realise realise,
                       void *framework, SearchResult *result);

/* Pins the plan's devices, batch and layout, so that a search prices that plan alone. */
void job_pin_plan(Job *job, const Plan *plan);

#endif
