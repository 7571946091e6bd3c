/* When a search must stop: at its time limit, or when it is interrupted. */
#ifndef SOLVER_DEADLINE_H
#define SOLVER_DEADLINE_H

#include "solver/search.h"

typedef struct {
    Stop *stop;
    double at_s; /* on the monotonic clock; infinite without a limit */
} Deadline;

double monotonic_s(void);

Deadline deadline_from_now(const SearchOptions *options);
bool deadline_passed(const Deadline *deadline);

/* The `time_limit_s` that ends a further search at the same deadline. */
double deadline_limit_s(const Deadline *deadline);

#endif
