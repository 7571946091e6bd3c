/* From the times that a run logged to the time of its steady step. */
#ifndef INPUTS_MEASUREMENTS_STEADY_STEP_H
#define INPUTS_MEASUREMENTS_STEADY_STEP_H

#include "inputs/syntax/lists.h"

typedef struct {
    int step;
    double time_s; /* the mean since the last line */
    bool paused;   /* in that time, to evaluate or to save */
} StepTime;

/* In any order, with repeats. All zero is an empty list. */
typedef struct {
    StepTime *items;
    int count;
    int room;
} StepTimes;

void step_times_add(Reader *reader, StepTimes *times, StepTime time);

/* Steps go by the numbers of the lines that timed them. */
typedef struct {
    double step_s;         /* the median of those that count; 0 if none does */
    double quartiles_s[2]; /* of those */
    int logged;            /* lines, with those of the warm-up */
    int counted;
    int first, last; /* that counted */
    Numbers paused;  /* those between that did not */
} SteadyStep;

/* At least the first `warm_up` lines are left out. Each reorders the list. */
SteadyStep steady_step(Reader *reader, StepTimes *times, int warm_up);

/* For times that are readings of a clock, which may be one of the day. */
SteadyStep steady_step_by_clock(Reader *reader, StepTimes *readings);

/* The value at this share of the way through the values, which it sorts. There is at least one. */
double quantile(double *values, int count, double share);

#endif
