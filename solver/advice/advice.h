/* Small changes to a job that would let it run, or run better. Each is found by planning the
 * changed job. */
#ifndef SOLVER_ADVICE_ADVICE_H
#define SOLVER_ADVICE_ADVICE_H

#include "solver/search.h"

/* Whether the job has a plan, which is then in `best`. A fault counts as none: advice is extra. */
bool find_best_plan(const Job *job, const SearchOptions *options, Plan *best);

typedef enum {
    CHANGE_UNPIN, /* the layout keys in `keys` */
    CHANGE_OFFLOAD,
    CHANGE_DEVICES,
    CHANGE_BATCH,
    CHANGE_SEQUENCE,
} ChangeKind;

typedef struct {
    ChangeKind kind;
    unsigned keys;         /* a mask of the LayoutKeys to unpin, whatever the kind */
    int value;             /* the new number of devices, sequences or tokens */
    ParallelConfig config; /* of the best plan after the change */
    double step_s;
    double tokens_per_s;
} Change;

enum { MAX_CHANGES = 3 };

typedef struct {
    Change changes[MAX_CHANGES]; /* the smallest first */
    int count;
    bool cut_short; /* by the time limit, so more changes may work */
} Advice;

/* For a job in which nothing fits, or nothing can be launched, for this reason. */
Advice advise_to_fit(const Job *job, const SearchOptions *options, Rejection reason);

/* For a job whose batch or device count factors badly: nearby ones that do clearly better. */
Advice advise_nearby(const Job *job, const SearchOptions *options, const Plan *best);

/* The fastest plan of a job with its framework's rules lifted, on the devices of `best`; none
 * unless it is more than 2% faster. Returns false on a fault; free the result either way. */
bool search_past_limits(const Job *unlimited, const SearchOptions *options, const Plan *best,
                        SearchResult *result);

#endif
