/* Every layout gets the quick search (tilings), and the best few then get local search (polish). */
#include "solver/hosts/search.h"

#include "solver/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A layout is skipped if it is this much slower than the best so far even with all hosts under one
 * switch. That is not quite a bound: more levels can shorten an all-reduce's chain of steps. */
#define SINGLE_SWITCH_SLACK 0.01

/* Where there are too many orders to try, only so many layouts are polished. */
enum { POLISHED_LAYOUTS = 3 };

typedef struct {
    const Plan *plan;
    Placement placement;
    int *order; /* NULL if it was skipped */
    Score score;
    bool proved;
} Candidate;

/* The number of groups that have as many members in a host as the placement gives them. */
static int groups_matched(const Job *job, const Plan *plan, RankOrder order)
{
    const Placement *placement = &plan->placement;
    GroupSizes sizes = config_groups(&plan->config, &job->model);
    Placement plain = placement_in_order(&job->cluster, &sizes, &placement->grid, order);
    int matched = 0;
    for (Group group = 0; group < GROUP_COUNT && plain.factored; group++) {
        matched += plain.factors[group].factor[0] == placement->factors[group].factor[0];
    }
    return matched;
}

/* Where a framework can place ranks freely, a plan's rank order may not put the same ranks in a
 * host as its factors do. This gives it the permutation of the axes that comes nearest. */
static Placement with_nearest_order(const Job *job, const Plan *plan)
{
    Placement placement = plan->placement;
    if (!job->software.rules.any_placement || !placement.factored) {
        return placement;
    }
    int most = groups_matched(job, plan, placement.order);
    for (int code = 0; code < 1 << 2 * DENSE_AXES; code++) {
        RankOrder order;
        unsigned axes = 0;
        for (int i = 0; i < DENSE_AXES; i++) {
            order.axis[i] = (Group)(code >> 2 * (DENSE_AXES - 1 - i) & 3);
            axes |= 1U << order.axis[i];
        }
        int matched = axes == (1U << DENSE_AXES) - 1 ? groups_matched(job, plan, order) : 0;
        if (matched > most) {
            most = matched;
            placement.order = order;
        }
    }
    return placement;
}

static double sequence_s(const Candidate *candidate)
{
    return candidate->order ? candidate->score.step_s / candidate->plan->config.global_batch
                            : INFINITY;
}

static int compare_candidates(const void *first, const void *second)
{
    const Candidate *a = first;
    const Candidate *b = second;
    if (sequence_s(a) != sequence_s(b)) {
        return sequence_s(a) < sequence_s(b) ? -1 : 1;
    }
    return (a->plan > b->plan) - (a->plan < b->plan);
}

static void keep_best(HostOrderSearch *search, Candidate *candidate)
{
    size_t bytes = (size_t)search->tree->host_count * sizeof(int);
    candidate->order = store_copy(&search->store, search->best, bytes);
    candidate->score = search->best_score;
}

static void search_quickly(HostOrderSearch *search, Candidate *candidate, double best_sequence_s)
{
    const ParallelConfig *config = &candidate->plan->config;
    if (rank_map(search->job, config, &candidate->placement).slots > search->tree->host_count ||
        (isfinite(best_sequence_s) && host_search_out_of_time(search))) {
        return;
    }
    host_search_set_layout(search, config, &candidate->placement);
    if (single_switch_step_s(search) >
        best_sequence_s * config->global_batch * (1 + SINGLE_SWITCH_SLACK)) {
        return;
    }
    search->ordering->layouts++;
    if (search->leaf_count > 1) {
        try_tilings(search, search->effort >= EFFORT_PROGRAMS);
    }
    candidate->proved = search->effort == EFFORT_FULL && try_every_order(search);
    keep_best(search, candidate);
}

/* The winner is priced again from scratch, as a check on the search's caches. */
static void report(HostOrderSearch *search, const Candidate *best)
{
    const HostTree *tree = search->tree;
    const ParallelConfig *config = &best->plan->config;
    Ordering *ordering = search->ordering;
    const RankMap *map = &search->layout.map;
    search->layout.map = rank_map(search->job, config, &best->placement);
    for (int slot = 0; slot < map->slots; slot++) {
        search->best[slot] = slot;
        search->trial[slot] = tree->domain[tree->first_level][best->order[slot]];
    }
    ordering->hosts = calloc((size_t)tree->host_count, sizeof *ordering->hosts);
    if (!ordering->hosts) {
        store_fail(&search->store, "out of memory");
    }
    order_of_leaves(search, search->trial, ordering->hosts);
    ordering->used_count = map->slots;
    ordering->per_host = map->per_host;
    ordering->proved = best->proved;
    estimate_on_hosts(search->job, config, &best->placement, tree, search->best, search->visits,
                      &search->tallies, &ordering->given);
    estimate_on_hosts(search->job, config, &best->placement, tree, ordering->hosts, search->visits,
                      &search->tallies, &ordering->placed);
    ordering->placed.plan.in_rank_order =
        memcmp(ordering->hosts, search->best, (size_t)map->slots * sizeof(int)) == 0;
    if (fabs(ordering->placed.plan.step_s / best->score.step_s - 1) > TIE_TOLERANCE) {
        store_fail(&search->store, "the order of hosts does not match the cost model");
    }
}

static void run(void *argument)
{
    HostOrderSearch *search = argument;
    int count = search->plan_count;
    host_search_init(search);
    Candidate *candidates = store_take(&search->store, (size_t)count * sizeof *candidates);
    double best_sequence_s = INFINITY;
    for (int i = 0; i < count; i++) {
        const Plan *plan = &search->plans[i];
        candidates[i] =
            (Candidate){.plan = plan, .placement = with_nearest_order(search->job, plan)};
        search_quickly(search, &candidates[i], best_sequence_s);
        best_sequence_s = fmin(best_sequence_s, sequence_s(&candidates[i]));
    }
    if (isinf(best_sequence_s)) {
        return;
    }
    qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
    for (int i = 0; i < count && i < POLISHED_LAYOUTS && search->effort >= EFFORT_POLISH; i++) {
        if (candidates[i].order && !candidates[i].proved) {
            host_search_set_layout(search, &candidates[i].plan->config, &candidates[i].placement);
            offer_order(search, candidates[i].order);
            polish_order(search);
            keep_best(search, &candidates[i]);
        }
    }
    qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
    report(search, &candidates[0]);
}

bool order_hosts(const Job *job, const HostTree *tree, const Plan *plans, int plan_count,
                 const SearchOptions *options, Effort effort, Ordering *ordering)
{
    memset(ordering, 0, sizeof *ordering);
    HostOrderSearch search = {.job = job,
                              .tree = tree,
                              .plans = plans,
                              .plan_count = plan_count,
                              .effort = effort,
                              .stop = options->stop,
                              .ordering = ordering};
    return run_guarded(&search.store, run, &search, ordering->fault);
}

void ordering_free(Ordering *ordering)
{
    free(ordering->hosts);
    ordering->hosts = NULL;
}
