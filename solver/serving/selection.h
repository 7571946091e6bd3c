/* What a serving search keeps of the candidates that it meets, and so what it can skip. */
#ifndef SOLVER_SERVING_SELECTION_H
#define SOLVER_SERVING_SELECTION_H

#include "costmodel/serving/batching.h"
#include "solver/deadline.h"
#include "solver/ranking.h"
#include "solver/serving/search.h"

typedef enum {
    GOAL_THROUGHPUT, /* the score is device-seconds for each output token */
    GOAL_NEAREST,    /* the same without limits; with them, it is latency_overrun() */
    GOAL_FRONT
} Goal;

typedef struct {
    Context *context;
    Goal goal;
    double overflow;       /* a peak may be so many times its limit */
    double least_overflow; /* of those that were more */
    Ranking ranking;
    Front *front;
    Deadline deadline;
    double open_score; /* the least that a candidate which time left unseen could have */
} Selection;

bool selection_minimises_latency(const Selection *selection);

/* A candidate of these degrees, and at least this slow for a user, must score no more to count. */
double selection_cutoff(const Selection *selection, const ParallelConfig *config, double tpot_s);

void selection_offer(Selection *selection, const Entry *entry, const FrontPoint *point);

/* Whether the search must end. If so, a score of `bound` is noted as unseen. */
bool selection_stops(Selection *selection, double bound);

/* The requests of an attention group to try: those within `wanted` that fit. If none does, the
 * config is rejected and min exceeds max. */
Range selection_requests(Selection *selection, const Instance *instance, Range wanted);

/* A branch and bound over the requests of an attention group. Only numbers with at most `bits`
 * significant bits are tried, and the range's ends. */
typedef struct {
    int bits;
    bool (*promising)(void *subject, Range range);
    void (*settle)(void *subject, int requests);
    void *subject;
} RequestWalk;

enum { FRONT_BITS = 2, POOL_BITS = 4, ALL_BITS = 31 };

void walk_requests(const RequestWalk *walk, Range range);

#endif
