/* Lower bounds on a branch's score: its step time per sequence of the global batch. */
#ifndef SOLVER_BOUNDS_BOUNDS_H
#define SOLVER_BOUNDS_BOUNDS_H

#include "solver/bounds/relaxed_step.h"

/* The terms for the placements of one crossing; see crossings.h. */
typedef struct {
    int pp_children;
    int tp_children;
    BoundTerms terms;
} CrossingTerms;

enum { KEPT_CROSSINGS = 16 };

/* Sibling branches have the same blocks, so this caches the latest branch's costs and terms. Start
 * with only the context set. */
typedef struct {
    Context *context;
    bool always_by_crossing;  /* from DEPTH_SHARDING on, even for a rough bound */
    ParallelConfig blocks_of; /* the config that these were found for */
    BlockCosts costs;
    bool has_terms;
    BoundTerms terms;
    ParallelConfig forced_of;
    ForcedReplay forced;
    int crossing_count;
    CrossingTerms crossings[KEPT_CROSSINGS];
} Bounder;

/* Every device at its best rate. */
double peak_bound(const Job *job, int devices);

/* For a config that is settled down to `depth`, short of complete. Infinite if nothing below it can
 * be launched or fit; the reason is then counted. Most branches never come to the top of the
 * frontier, so they first get a rough bound, and only then one that is `close`. */
double branch_bound(Bounder *bounder, const ParallelConfig *config, Depth depth, bool close);

/* For a complete config on one placement space: every flow at its own least cost. Infinite if the
 * space has no placement. Only one of context_merged_spaces() has a bound that is `close`. */
double space_bound(Context *context, const ParallelConfig *config, const PlacementSpace *space,
                   const Graph *graph, bool close);

/* The close bound on any of them. If it is infinite, the reason is counted. */
double graph_bound(Context *context, const ParallelConfig *config, const Graph *graph);

#endif
