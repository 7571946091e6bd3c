#include "solver/deadline.h"

#include <float.h>
#include <math.h>
#include <time.h>

double monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

Deadline deadline_from_now(const SearchOptions *options)
{
    double limit_s = options->time_limit_s;
    return (Deadline){options->stop, limit_s > 0 ? monotonic_s() + limit_s : INFINITY};
}

bool deadline_passed(const Deadline *deadline)
{
    return stop_wanted(deadline->stop) ||
           (isfinite(deadline->at_s) && monotonic_s() > deadline->at_s);
}

/* A limit of 0 means none, so the least is just over it. */
double deadline_limit_s(const Deadline *deadline)
{
    return isfinite(deadline->at_s) ? fmax(deadline->at_s - monotonic_s(), DBL_MIN) : 0;
}
