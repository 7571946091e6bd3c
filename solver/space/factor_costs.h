/* What a graph's flows cost on a placement space: on each factorization, and at their least. */
#ifndef SOLVER_SPACE_FACTOR_COSTS_H
#define SOLVER_SPACE_FACTOR_COSTS_H

#include "solver/space/placement_spaces.h"

/* Each flow's cost on each factorization of its group. A flow over the host link has one. */
typedef struct {
    FlowCost *of[MAX_FLOWS];
    int count[MAX_FLOWS];
} FactorCosts;

/* Valid until the next call. */
FactorCosts price_factorizations(Context *context, const PlacementSpace *space, const Graph *graph);

/* Every flow at its cheapest (flow_cost_min) or dearest (flow_cost_max). */
void pick_costs(const Graph *graph, const FactorCosts *costs,
                FlowCost (*pick)(const FlowCost *, const FlowCost *), FlowCost picked[MAX_FLOWS]);

/* Evaluates the graph with those, which bounds each window in any placement. */
double evaluate_extreme(const Graph *graph, const FactorCosts *costs,
                        FlowCost (*pick)(const FlowCost *, const FlowCost *),
                        WindowTime times[MAX_WINDOWS]);

/* Each flow's least time, in all and on each class of links, over its group's factorizations. */
void least_costs(Context *context, const PlacementSpace *space, const Graph *graph,
                 FlowCost costs[MAX_FLOWS]);

/* Evaluates the graph with those costs, without caching them: for flows that seldom recur. */
double evaluate_least_once(const Context *context, const PlacementSpace *space, const Graph *graph,
                           WindowTime times[MAX_WINDOWS]);

#endif
