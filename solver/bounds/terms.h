/* The least that each term of a step can cost, wherever it is placed. Each is priced by the cost
 * model's own graph of that term, with every flow at its least. */
#ifndef SOLVER_BOUNDS_TERMS_H
#define SOLVER_BOUNDS_TERMS_H

#include "costmodel/reals.h"
#include "solver/space/factor_costs.h"

static inline void add_cost(FlowCost *sum, const FlowCost *cost, double count)
{
    sum->time_s += count * cost->time_s;
    for (int link = 0; link < MAX_LINKS; link++) {
        sum->busy_s[link] += count * cost->busy_s[link];
    }
}

static inline double busiest_s(const FlowCost *cost)
{
    double busy_s = 0;
    for (int link = 0; link < MAX_LINKS; link++) {
        busy_s = larger(busy_s, cost->busy_s[link]);
    }
    return busy_s;
}

/* The placement spaces of the unsharded config offer every span that tp, cp, pp, ep and etp can
 * have under any sharding. That fails for a pinned placement, which gets NULL: no bound on its
 * traffic. */
const PlacementSpaces *spaces_for_bounds(Context *context, const ParallelConfig *config);

/* The same, but returns false and counts the rejection if there is none. */
bool find_spaces(Context *context, const ParallelConfig *config, const PlacementSpaces **spaces);

/* One micro-batch through one block. */
typedef struct {
    FlowCost both_passes;
    double compute_s;
    /* Full recomputation turns ep_overlap off. These are without it. */
    double unpaired_s; /* both passes */
    double replay_s;
    double launch_s; /* the host's, for both passes */
} BlockTerm;

/* The least over a mask of the block's options, as from block_options(); all zero for an empty
 * mask. With `spaces` NULL, traffic is free. */
BlockTerm least_block(Context *context, const ParallelConfig *config, const PlacementSpaces *spaces,
                      Block block, unsigned options);

/* Both passes through a block, while ep and etp are open. */
double least_compute_s(Context *context, const ParallelConfig *config, Block block);

/* The same once they are settled, but not the dispatcher. */
double least_routed_s(Context *context, const ParallelConfig *config, Block block);

/* One send between stages. */
typedef struct {
    FlowCost steady;   /* in a full pipeline */
    double blocking_s; /* while it fills or drains */
} SendTerm;

SendTerm least_send(Context *context, const ParallelConfig *config, const PlacementSpaces *spaces);

typedef struct {
    FlowCost each_parameter[STATE_KINDS]; /* held by a stage, for each micro-batch */
    FlowCost each_step[PASS_COUNT];       /* on the mean stage, if compute hides all that it can */
    double optimizer_s;
} StateTerm;

/* For a config with its sharding settled, on its own `spaces`. least_state() caches the result. */
void price_state(Context *context, const Workload *work, const PlacementSpaces *spaces,
                 StateTerm *least);
const StateTerm *least_state(Context *context, const Workload *work, const PlacementSpaces *spaces);

#endif
