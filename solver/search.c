/* Best-first search over the tree of configs. It ends when no open branch's bound beats the last
 * plan of the ranking, which proves the ranking under the cost model. */
#include "solver/search.h"

#include "costmodel/reals.h"
#include "costmodel/training/step.h"
#include "solver/bounds/bounds.h"
#include "solver/deadline.h"
#include "solver/frontier.h"
#include "solver/placement/problem.h"
#include "solver/ranking.h"
#include "solver/score.h"
#include "solver/serving/search.h"
#include "solver/space/feasible.h"

#include <math.h>
#include <stdlib.h>

const char *const SOLVER_NAMES[] = {"glpk", "exhaustive", "enumerate", NULL};

/* A branch gets a quick, rough bound when it is listed, and a close one when it reaches the top of
 * the frontier. The rough one misses if the close one is this much higher. Where a slow level makes
 * most of them miss, nearly every branch reaches the top, and it is quicker to give them the
 * tighter bound at once. */
#define ROUGH_MISS 1.1
enum { MOST_ROUGH_MISSES = 1000 };

typedef struct {
    Context *context;
    ConfigWalk walk;
    Ranking ranking;
    Frontier frontier;
    Bounder bounder;
    Deadline deadline;
    double parent_bound;
    long long rough_misses; /* less its hits, from DEPTH_SHARDING on */
    bool cut_short;
} Search;

static void place(Search *search, const Workload *work, const Graph *graph, int space_number)
{
    Context *context = search->context;
    const ParallelConfig *config = work->config;
    const Simplicity *simplicity = context->options->simplicity;
    PlacementSpace *space = &context_spaces(context, config)->spaces[space_number];
    Weight weight = least_weight(context, config, DEPTH_COMPLETE);
    double cutoff_s =
        smaller(ldexp(ranking_cutoff(&search->ranking, config), -weight.doublings), weight.most_s) /
        weight.factor * config->global_batch;
    if (simplicity && space->by_factors) { /* a plan that reorders hosts has one more part */
        double plain_s = plain_step_s(work, graph, space);
        double reordered_s = ldexp(ranking_cutoff(&search->ranking, config),
                                   -weight.doublings - DOUBLINGS_FOR_A_PART) /
                             weight.factor * config->global_batch;
        cutoff_s = plain_s <= cutoff_s ? cutoff_s : smaller(cutoff_s, reordered_s);
        if (space_bound(context, config, space, graph, false) * config->global_batch > cutoff_s) {
            return;
        }
    }
    Placed placed;
    if (!place_on_space(context, work, graph, space, cutoff_s, &placed)) {
        search->cut_short |= stop_overdue(search->deadline.stop);
        if (isinf(cutoff_s)) {
            context_reject(context, REJECT_PLACEMENT, config);
        }
    } else if (!simplicity || simplicity->admits(simplicity, config, &placed.placement)) {
        double score = ldexp(weight.factor * placed.step_s / config->global_batch,
                             weight.doublings +
                                 (simplicity && placed.reorders_hosts ? DOUBLINGS_FOR_A_PART : 0));
        ranking_offer(&search->ranking, &(Entry){score, *config, placed.placement,
                                                 placed.reorders_hosts, space_number});
    }
}

static bool may_rank(const Search *search, const Branch *branch)
{
    const ParallelConfig *degrees = branch->depth >= DEPTH_DEGREES ? &branch->config : NULL;
    return isfinite(branch->bound) && branch->bound <= ranking_cutoff(&search->ranking, degrees);
}

static void open_branch(Search *search, Branch *branch)
{
    branch->bound =
        larger(least_score(search->context, &branch->config, branch->depth, branch->bound),
               search->parent_bound);
    if (may_rank(search, branch)) {
        frontier_push(&search->frontier, branch);
    }
}

static void bound_on_spaces(Search *search, const ParallelConfig *config, const Graph *graph,
                            bool close)
{
    const PlacementSpaces *spaces = context_spaces(search->context, config);
    for (int i = 0; i < spaces->count; i++) {
        if (!spaces->spaces[i].empty) {
            double bound = space_bound(search->context, config, &spaces->spaces[i], graph, false);
            open_branch(search, &(Branch){bound, *config, DEPTH_COMPLETE, i, close});
        }
    }
}

/* The exhaustive search places a complete config on every placement space; the other only bounds it
 * there. On a torus, one branch first stands for all the shapes of the slice. */
static void visit_complete(Search *search, const ParallelConfig *config)
{
    Context *context = search->context;
    bool exhaustive = context->options->solver == SOLVER_EXHAUSTIVE;
    const PlacementSpaces *spaces =
        exhaustive ? context_spaces(context, config) : context_merged_spaces(context, config);
    if (spaces->count == 0) {
        context_reject(context, REJECT_PLACEMENT, config);
        return;
    }
    BlockCosts costs;
    Workload work = context_workload(context, config, &costs);
    Graph graph;
    describe_step(&work, &graph);
    if (exhaustive) {
        for (int i = 0; i < spaces->count; i++) {
            place(search, &work, &graph, i);
        }
    } else if (spaces->merged) {
        double bound = graph_bound(context, config, &graph);
        open_branch(search, &(Branch){bound, *config, DEPTH_COMPLETE, EVERY_SPACE, true});
    } else {
        bound_on_spaces(search, config, &graph, false);
    }
}

/* Listing the children of the shallow depths can take long, so they are watched one by one. */
static bool must_stop(Search *search, Depth depth)
{
    Stop *stop = search->deadline.stop;
    if (search->context->options->solver != SOLVER_EXHAUSTIVE) {
        return depth <= DEPTH_DEGREES && stop_overdue(stop);
    }
    return search->ranking.count > 0 ? deadline_passed(&search->deadline) : stop_overdue(stop);
}

/* A branch whose keys alone rule it out needs no bound. */
static bool is_worth_bounding(Search *search, const ParallelConfig *config, Depth depth)
{
    const ParallelConfig *degrees = depth >= DEPTH_DEGREES ? config : NULL;
    double least = least_score(search->context, config, depth, 0);
    return isfinite(least) && least <= ranking_cutoff(&search->ranking, degrees) &&
           branch_has_configs(search->context, config, depth);
}

static void visit(void *visitor, const ParallelConfig *config, Depth depth)
{
    Search *search = visitor;
    if (search->cut_short || must_stop(search, depth)) {
        search->cut_short = true;
    } else if (depth == DEPTH_COMPLETE) {
        visit_complete(search, config);
    } else if (search->context->options->solver == SOLVER_EXHAUSTIVE) {
        list_children(&search->walk, config, depth);
    } else if (is_worth_bounding(search, config, depth)) {
        double bound = branch_bound(&search->bounder, config, depth, false);
        open_branch(search, &(Branch){bound, *config, depth, 0, false});
    }
}

/* Returns whether a branch is still the most promising with its close bound. If not, it goes back
 * to wait. */
static bool stays_first(Search *search, Branch *branch, double close_bound)
{
    const Frontier *frontier = &search->frontier;
    close_bound = least_score(search->context, &branch->config, branch->depth, close_bound);
    if (branch->depth >= DEPTH_SHARDING && branch->depth < DEPTH_COMPLETE &&
        isfinite(close_bound)) {
        search->rough_misses +=
            close_bound > ROUGH_MISS * branch->bound ? 1 : -(search->rough_misses > 0);
        search->bounder.always_by_crossing |= search->rough_misses > MOST_ROUGH_MISSES;
    }
    branch->bound = larger(branch->bound, close_bound);
    branch->close = true;
    if (!may_rank(search, branch)) {
        return false;
    }
    if (frontier->count > 0 && frontier_top_bound(frontier) < branch->bound) {
        frontier_push(&search->frontier, branch);
        return false;
    }
    return true;
}

static void expand(Search *search, Branch *branch)
{
    Context *context = search->context;
    const ParallelConfig *config = &branch->config;
    if (branch->depth < DEPTH_COMPLETE) {
        if (branch->close ||
            stays_first(search, branch,
                        branch_bound(&search->bounder, config, branch->depth, true))) {
            search->parent_bound = branch->bound;
            list_children(&search->walk, config, branch->depth);
        }
        return;
    }
    BlockCosts costs;
    Workload work = context_workload(context, config, &costs);
    Graph graph;
    describe_step(&work, &graph);
    if (branch->space == EVERY_SPACE) {
        search->parent_bound = branch->bound;
        bound_on_spaces(search, config, &graph, true);
        return;
    }
    const PlacementSpace *space = &context_spaces(context, config)->spaces[branch->space];
    double bound = branch->close ? 0 : space_bound(context, config, space, &graph, true);
    if (isinf(bound)) {
        context_reject(context, REJECT_PLACEMENT, config);
    } else if (branch->close || stays_first(search, branch, bound)) {
        place(search, &work, &graph, branch->space);
    }
}

/* Once time is out, the search goes deepest first: it places the complete configs that are waiting,
 * or dives to a first one. */
static void search_best_first(Search *search)
{
    Frontier *frontier = &search->frontier;
    const Ranking *ranking = &search->ranking;
    while (frontier->count > 0 && !search->cut_short) {
        if (!frontier->deepest_first &&
            frontier_top_bound(frontier) > ranking_cutoff(ranking, NULL)) {
            return;
        }
        if (!frontier->deepest_first && deadline_passed(&search->deadline)) {
            frontier_hurry(frontier);
        }
        if (frontier->deepest_first &&
            (stop_overdue(search->deadline.stop) || ranking->count == ranking->room ||
             (ranking->count > 0 && frontier_top_depth(frontier) < DEPTH_COMPLETE))) {
            search->cut_short = frontier_least_bound(frontier) <= ranking_cutoff(ranking, NULL);
            return;
        }
        Branch branch = frontier_pop(frontier);
        if (may_rank(search, &branch)) {
            expand(search, &branch);
        }
        if (search->cut_short) { /* some of its children were not listed */
            frontier_push(frontier, &branch);
        }
    }
}

static void report(const Search *search)
{
    Context *context = search->context;
    const Job *job = context->job;
    const Ranking *ranking = &search->ranking;
    SearchResult *result = context->result;
    result->optimal = !search->cut_short;
    if (ranking->count == 0) {
        result->gap = !result->optimal;
        return;
    }
    if (search->cut_short) {
        double bound = context->options->solver != SOLVER_EXHAUSTIVE
                           ? frontier_least_bound(&search->frontier)
                           : least_score(search->context, &ranking->entries[0].config,
                                         DEPTH_DEVICES, peak_bound(job, job->devices.max));
        result->gap = fmax(0, 1 - bound / ranking->entries[0].score);
    }
    result->first_space = ranking->entries[0].space;
    context_make_plans(context, ranking->count);
    for (; result->plan_count < ranking->count; result->plan_count++) {
        const Entry *entry = &ranking->entries[result->plan_count];
        estimate_plan(job, &entry->config, &entry->placement, &result->plans[result->plan_count]);
    }
}

static void run_search(Context *context, const void *unused)
{
    (void)unused;
    Search search = {
        .context = context,
        .ranking = ranking_new(context),
        .frontier = {.store = &context->store},
        .bounder = {.context = context},
        .deadline = deadline_from_now(context->options),
    };
    search.walk = (ConfigWalk){context, visit, &search, false};
    /* Pins that leave no config end the search early. The exhaustive one takes no such short cut.
     */
    if (context->options->solver == SOLVER_EXHAUSTIVE || !pinned_keys(context->job) ||
        rules_leave_a_config(context)) {
        list_children(&search.walk, NULL, DEPTH_ROOT);
    }
    search_best_first(&search);
    report(&search);
}

bool search_plans(const Job *job, const SearchOptions *options, SearchResult *result)
{
    return job_serves(job) ? search_serving(job, options, result)
                           : context_run(job, options, result, run_search, NULL);
}

static void look_for_config(Context *context, const void *unused)
{
    (void)unused;
    context->result->optimal = rules_leave_a_config(context);
}

bool search_has_config(const Job *job)
{
    SearchResult result;
    return context_run(job, &(SearchOptions){.top = 1}, &result, look_for_config, NULL) &&
           result.optimal;
}

bool search_rejects_pins(const Job *job)
{
    return pinned_keys(job) && !search_has_config(job);
}

void search_result_free(SearchResult *result)
{
    free(result->plans);
    result->plans = NULL;
    result->plan_count = 0;
}

Rejection furthest_rejection(const Rejections *rejections)
{
    Rejection reason = REJECT_COUNT - 1;
    while (reason > REJECT_NONE && rejections->count[reason] == 0) {
        reason--;
    }
    return reason;
}

static void run_writer(Context *context, const void *argument)
{
    const ProgramFile *file = argument;
    const Plan *plan = &file->result->plans[0];
    BlockCosts costs;
    Workload work = context_workload(context, &plan->config, &costs);
    Graph graph;
    describe_step(&work, &graph);
    write_first_program(context, &work, &graph, file);
}

bool search_write_program(const Job *job, const SearchOptions *options, const SearchResult *result,
                          const char *path)
{
    if (job_serves(job)) {
        return write_serving_program(job, options, result, path);
    }
    SearchResult unused;
    return context_run(job, options, &unused, run_writer, &(ProgramFile){result, path});
}
