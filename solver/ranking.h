/* The best layouts so far: one for each distinct (tp, cp, pp, dp, ep). */
#ifndef SOLVER_RANKING_H
#define SOLVER_RANKING_H

#include "solver/context.h"

/* Scores closer than this share are ties, which go to the simpler layout. */
#define TIE_TOLERANCE 1e-9

typedef struct {
    double score; /* step time per sequence, weighed as in score.h */
    ParallelConfig config;
    Placement placement;
    bool reorders_hosts;
    int space; /* its number among the config's placement spaces */
} Entry;

typedef struct {
    Entry *entries; /* best first */
    int count;
    int room;
    double worst_wanted; /* no entry scores more */
} Ranking;

static inline bool same_ranked_degrees(const ParallelConfig *a, const ParallelConfig *b)
{
    return a->tp == b->tp && a->cp == b->cp && a->pp == b->pp && a->dp == b->dp && a->ep == b->ep;
}

Ranking ranking_new(Context *context);

/* A score above this cannot enter the ranking. Given a config, it must also beat any entry with the
 * same degrees. */
double ranking_cutoff(const Ranking *ranking, const ParallelConfig *config);

void ranking_offer(Ranking *ranking, const Entry *entry);

#endif
