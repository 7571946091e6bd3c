/* The best candidates of a serving search so far, and the cutoffs that they give for pruning. */
#ifndef SOLVER_SERVING_SELECTION_H
#define SOLVER_SERVING_SELECTION_H

#include "costmodel/serving/batching.h"
#include "solver/deadline.h"
#include "solver/ranking.h"
#include "solver/serving/search.h"

typedef enum {
    GOAL_THROUGHPUT, /* the score is device-seconds for each output token */
    GOAL_NEAREST,    /* the same if the job has no latency limits; otherwise latency_overrun() */
    GOAL_FRONT       /* the Pareto front of TPOT against device-seconds */
} Goal;

typedef struct {
    Context *context;
    Goal goal;
    double overflow;       /* the highest ratio of peak memory to its limit that is accepted */
    double least_overflow; /* the lowest such ratio among the rejected */
    Ranking ranking;
    Front *front;
    Deadline deadline;
    double unseen_bound; /* the best score among the candidates that the time limit left untried */
} Selection;

static inline bool selection_is_exhaustive(const Selection *selection)
{
    return selection->context->options->solver == SOLVER_EXHAUSTIVE;
}

bool selection_minimises_latency(const Selection *selection);

/* The worst useful score for a candidate with these degrees and at least this TPOT. */
double selection_cutoff(const Selection *selection, const ParallelConfig *config, double tpot_s);

void selection_offer(Selection *selection, const Entry *entry, const FrontPoint *point);

/* Whether the time limit ends the search. If so, `bound` is recorded for the optimality gap. */
bool selection_stops(Selection *selection, double bound);

/* The requests of an attention group to try: those within `wanted` that fit. If none does, the
 * config is rejected and min exceeds max. */
Range selection_requests(Selection *selection, const Instance *instance, Range wanted);

/* A branch and bound over the number of requests in an attention group. Only the range's ends and
 * numbers with at most `bits` significant bits are tried. */
typedef struct {
    int bits;
    bool (*promising)(void *subject, Range range); /* NULL prunes nothing */
    void (*evaluate)(void *subject, int requests);
    void *subject;
} RequestWalk;

enum { FRONT_BITS = 2, POOL_BITS = 4, ALL_BITS = 31 };

void walk_requests(const RequestWalk *walk, Range range);

#endif
