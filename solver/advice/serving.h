/* What else a serving job could do. Each is found by planning a changed job. */
#ifndef SOLVER_ADVICE_SERVING_H
#define SOLVER_ADVICE_SERVING_H

#include "solver/advice/advice.h"

typedef enum {
    SERVING_FREE_CONCURRENCY,
    SERVING_UNPIN,
    SERVING_MORE_DEVICES,
    SERVING_FP8,
    SERVING_LIFT_LIMITS,
} ServingChangeKind;

typedef struct {
    ServingChangeKind kind;
    int devices; /* that the changed job has */
    bool unpins; /* the layout, which the job pinned */
    Plan plan;   /* the best after the change */
} ServingChange;

typedef struct {
    ServingChange changes[MAX_CHANGES];
    int count;
} ServingAdvice;

/* For a job without a plan. `nearest` is the layout that comes nearest, or NULL. */
void advise_serving(const Job *job, const SearchOptions *options, const Plan *nearest,
                    ServingAdvice *advice);

/* The phases disaggregated if the job has them colocated, and the reverse. */
typedef struct {
    bool tried;
    bool found;
    Plan plan;
} OtherWay;

/* Pins are of one arrangement, so only a job without any is tried in the other. */
void try_other_way(const Job *job, const SearchOptions *options, OtherWay *other);

#endif
