/* Turns a failure inside GLPK, which would abort the program, into an error. */
#ifndef SOLVER_GUARD_H
#define SOLVER_GUARD_H

#include "solver/store.h"

enum { MAX_FAULT = 256 };

/* Whether GLPK was built to keep each thread's state apart. If not, searches take turns. */
bool solver_runs_in_parallel(void);

/* Runs `work` with GLPK silent. `store` starts as all zero, and is freed. Returns false, with the
 * reason in `fault`, if GLPK failed or the store did. Problems that the thread already had in GLPK
 * survive unless that happens. One such run must not be inside another. */
bool run_guarded(Store *store, void (*work)(void *argument), void *argument, char fault[MAX_FAULT]);

#endif
