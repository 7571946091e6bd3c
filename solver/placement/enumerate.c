/* Walks every placement. It shares no logic with the integer program, and so can check it. */
#include "solver/placement/problem.h"

#include <limits.h>
#include <math.h>

/* Trying so many rows takes about as long as GLPK does on a large torus. */
enum { ROWS_AT_HAND = 100000 };

/* Each tie is complete as early as it can be. */
static const Group WALK_ORDER[GROUP_COUNT] = {
    GROUP_TP,      GROUP_PP,  GROUP_GRADIENT, GROUP_CP,  GROUP_DP,           GROUP_SHARD,
    GROUP_REPLICA, GROUP_ETP, GROUP_EP,       GROUP_EDP, GROUP_EXPERT_SHARD, GROUP_EXPERT_REPLICA};

typedef struct {
    const Problem *problem;
    Placement placement;
    bool settled[GROUP_COUNT + 1]; /* the last stands for the grid */
    int chosen[GROUP_COUNT];
    Solution best;
    long long rows_left; /* to try */
    bool first_will_do;  /* and it is not priced */
    bool found;
} Walk;

/* A tie that is still open needs only that its parts so far divide the whole. */
static bool tie_can_hold(const Walk *walk, const Tie *tie)
{
    const Cluster *cluster = &walk->problem->context->job->cluster;
    const Placement *placement = &walk->placement;
    if (!walk->settled[tie->whole]) {
        return true;
    }
    const int *whole =
        tie->whole == GROUP_COUNT ? placement->grid.extent : placement->rows[tie->whole].factor;
    bool complete = true;
    for (int tier = 0; tier < cluster_tiers(cluster); tier++) {
        long long product = 1;
        for (int i = 0; i < tie->count; i++) {
            complete &= walk->settled[tie->parts[i]];
            product *=
                walk->settled[tie->parts[i]] ? placement->rows[tie->parts[i]].factor[tier] : 1;
        }
        if (whole[tier] % product != 0) {
            return false;
        }
    }
    return !complete || tie_holds(cluster, tie, placement);
}

static bool can_hold(const Walk *walk)
{
    const Conditions *conditions = &walk->problem->conditions;
    for (int i = 0; i < conditions->tie_count; i++) {
        if (!tie_can_hold(walk, &conditions->ties[i])) {
            return false;
        }
    }
    for (int i = 0; i < conditions->nest_count; i++) {
        Nest nest = conditions->nests[i];
        if (walk->settled[nest.inner] && walk->settled[nest.outer] &&
            !nest_holds(&walk->problem->context->job->cluster, nest, &walk->placement)) {
            return false;
        }
    }
    return true;
}

static void price(Walk *walk)
{
    const Problem *problem = walk->problem;
    FlowCost costs[MAX_FLOWS];
    WindowTime times[MAX_WINDOWS];
    for (int f = 0; f < problem->graph->flow_count; f++) {
        Group group = problem->graph->flows[f].group;
        costs[f] =
            problem->costs
                .of[f][group == GROUP_COUNT ? 0 : walk->chosen[problem->conditions.leader[group]]];
    }
    double step_s = graph_evaluate(problem->graph, costs, times);
    problem->context->result->placements++;
    if (step_s < walk->best.step_s && graph_under_ceilings(problem->graph, times)) {
        walk->best.step_s = step_s;
        for (Group group = 0; group < GROUP_COUNT; group++) {
            walk->best.chosen[group] = walk->chosen[group];
        }
    }
}

static void walk_from(Walk *walk, int position)
{
    if (position == GROUP_COUNT) {
        walk->found = true;
        if (walk->first_will_do) {
            walk->rows_left = 0;
        } else {
            price(walk);
        }
        return;
    }
    Group group = walk->problem->conditions.leader[WALK_ORDER[position]];
    const FactorSet *set = walk->problem->space->rows[group];
    if (!set || walk->settled[group]) {
        walk_from(walk, position + 1);
        return;
    }
    walk->settled[group] = true;
    for (int r = 0; r < set->count && walk->rows_left > 0; r++) {
        walk->rows_left--;
        walk->chosen[group] = r;
        walk->placement.rows[group] = set->rows[r];
        if (can_hold(walk)) {
            walk_from(walk, position + 1);
        }
    }
    walk->settled[group] = false;
}

static Walk walk_new(const Problem *problem, long long most_rows)
{
    return (Walk){.problem = problem,
                  .placement.grid = *problem->space->grid,
                  .settled[GROUP_COUNT] = true,
                  .best.step_s = INFINITY,
                  .rows_left = most_rows};
}

bool placement_is_at_hand(const Problem *problem)
{
    Walk walk = walk_new(problem, ROWS_AT_HAND);
    walk.first_will_do = true;
    walk_from(&walk, 0);
    return walk.found;
}

bool solve_by_enumeration(const Problem *problem, Solution *solution)
{
    Walk walk = walk_new(problem, LLONG_MAX);
    walk_from(&walk, 0);
    *solution = walk.best;
    return isfinite(solution->step_s);
}
