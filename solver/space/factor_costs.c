#include "solver/space/factor_costs.h"

#include <stdint.h>

static const FactorSet *set_of_flow(const PlacementSpace *space, const Flow *flow)
{
    static const Span alone = {.members = 1};
    static const FactorSet host = {.count = 1, .spans = &alone, .least = &host};
    return flow->group == GROUP_COUNT ? &host : space->sets[flow->group];
}

FactorCosts price_factorizations(Context *context, const PlacementSpace *space, const Graph *graph)
{
    FactorCosts costs;
    size_t total = 0;
    for (int f = 0; f < graph->flow_count; f++) {
        costs.count[f] = set_of_flow(space, &graph->flows[f])->count;
        total += (size_t)costs.count[f];
    }
    FlowCost *next = buffer_reserve(&context->store, &context->factor_costs, total * sizeof *next);
    for (int f = 0; f < graph->flow_count; f++) {
        const Span *spans = set_of_flow(space, &graph->flows[f])->spans;
        costs.of[f] = next;
        for (int r = 0; r < costs.count[f]; r++) {
            *next++ = flow_cost(&context->job->cluster, &spans[r], graph->flows[f].collective);
        }
    }
    return costs;
}

void pick_costs(const Graph *graph, const FactorCosts *costs,
                FlowCost (*pick)(const FlowCost *, const FlowCost *), FlowCost picked[MAX_FLOWS])
{
    for (int f = 0; f < graph->flow_count; f++) {
        picked[f] = costs->of[f][0];
        for (int r = 1; r < costs->count[f]; r++) {
            picked[f] = pick(&picked[f], &costs->of[f][r]);
        }
    }
}

double evaluate_extreme(const Graph *graph, const FactorCosts *costs,
                        FlowCost (*pick)(const FlowCost *, const FlowCost *),
                        WindowTime times[MAX_WINDOWS])
{
    FlowCost picked[MAX_FLOWS];
    pick_costs(graph, costs, pick, picked);
    return graph_evaluate(graph, picked, times);
}

static FlowCost least_cost(const Cluster *cluster, const FactorSet *set, Collective collective)
{
    FlowCost least = flow_cost(cluster, &set->spans[0], collective);
    for (int r = 1; r < set->count; r++) {
        FlowCost cost = flow_cost(cluster, &set->spans[r], collective);
        least = flow_cost_min(&least, &cost);
    }
    return least;
}

double evaluate_least_once(const Context *context, const PlacementSpace *space, const Graph *graph,
                           WindowTime times[MAX_WINDOWS])
{
    FlowCost costs[MAX_FLOWS];
    for (int f = 0; f < graph->flow_count; f++) {
        costs[f] = least_cost(&context->job->cluster, set_of_flow(space, &graph->flows[f])->least,
                              graph->flows[f].collective);
    }
    return graph_evaluate(graph, costs, times);
}

void least_costs(Context *context, const PlacementSpace *space, const Graph *graph,
                 FlowCost costs[MAX_FLOWS])
{
    for (int f = 0; f < graph->flow_count; f++) {
        const FactorSet *set = set_of_flow(space, &graph->flows[f])->least;
        struct {
            uint64_t set;
            Collective collective;
        } key = {(uintptr_t)set, graph->flows[f].collective};
        bool added;
        FlowCost *least = hash_find(&context->store, &context->least_costs, &key, sizeof key,
                                    sizeof *least, &added);
        if (added) {
            *least = least_cost(&context->job->cluster, set, key.collective);
        }
        costs[f] = *least;
    }
}
