/* A torus gives a group hundreds of factorizations, and most are too slow whatever the other groups
 * do. Dropping those first makes a far smaller program. */
#include "solver/placement/problem.h"

#include <string.h>

static bool is_led_by(const Problem *problem, int flow, Group leader)
{
    Group group = problem->graph->flows[flow].group;
    return group < GROUP_COUNT && problem->conditions.leader[group] == leader;
}

/* Keeps the leader's factorizations that stay under the cutoff with every other flow at its
 * `least`, and drops the costs of the others from the problem. `kept` has room for them all. */
static void probe_group(Problem *problem, Group leader, const FlowCost *least, double cutoff_s,
                        FactorSet *kept)
{
    const Graph *graph = problem->graph;
    const FactorSet *set = problem->space->sets[leader];
    int own[MAX_FLOWS];
    int own_count = 0;
    for (int f = 0; f < graph->flow_count; f++) {
        if (is_led_by(problem, f, leader)) {
            own[own_count++] = f;
        }
    }
    FlowCost costs[MAX_FLOWS];
    memcpy(costs, least, (size_t)graph->flow_count * sizeof *costs);
    for (int r = 0; r < set->count; r++) {
        for (int i = 0; i < own_count; i++) {
            FlowCost *of_flow = problem->costs.of[own[i]];
            costs[own[i]] = of_flow[kept->count] = of_flow[r];
        }
        WindowTime times[MAX_WINDOWS];
        if (own_count == 0 || graph_evaluate(graph, costs, times) <= cutoff_s) {
            kept->factors[kept->count++] = set->factors[r];
        }
    }
    for (int i = 0; i < own_count; i++) {
        problem->costs.count[own[i]] = kept->count;
    }
}

bool probe_factorizations(Problem *problem, double cutoff_s, ProbedSpace *probed)
{
    Context *context = problem->context;
    const PlacementSpace *whole = problem->space;
    size_t total = 0;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        total += whole->sets[group] ? (size_t)whole->sets[group]->count : 0;
    }
    LevelFactors *factors =
        buffer_reserve(&context->store, &context->found_factors, total * sizeof *factors);
    FlowCost least[MAX_FLOWS];
    pick_costs(problem->graph, &problem->costs, flow_cost_min, least);
    probed->space = *whole;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        Group leader = problem->conditions.leader[group];
        FactorSet *kept = &probed->sets[leader];
        if (whole->sets[group] && leader == group) {
            *kept = (FactorSet){.factors = factors};
            probe_group(problem, group, least, cutoff_s, kept);
            if (kept->count == 0) {
                return false;
            }
            factors += kept->count;
        }
        probed->space.sets[group] = whole->sets[group] ? kept : NULL;
    }
    problem->space = &probed->space;
    problem->may_be_empty = true;
    return true;
}
