/* Only the worst group counts, so moving one of two isolated hosts gains nothing. The suspects are
 * therefore all the hosts of a level's emptiest domains together, as long as they are few. */
#include "solver/hosts/outliers.h"

#include "costmodel/integers.h"
#include "solver/space/feasible.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A smaller gain is not worth a new allocation. */
#define LEAST_GAIN 0.002

enum {
    THRESHOLDS = 2, /* the emptiest domains, and then the next emptiest too */
    MOST_UNSCREENED_HOSTS = 128,
};

typedef struct {
    const Job *job;
    const HostTree *tree;
    const int *free_hosts;
    const Ordering *ordering;
    SearchOptions options;
    OutlierHosts *outliers;
    bool fullest;          /* the targets were the fullest leaves, not the emptiest */
    char fault[MAX_FAULT]; /* empty unless a search failed */
    /* Working memory, each with a number for each host. */
    int *counts;   /* of the hosts in use in each domain of a level */
    int *in_leaf;  /* the same for the innermost, once the suspects have moved */
    int *stand_in; /* for each host of the trial tree, a real one under the same switches */
    int *numbers;
    HostTree trial_tree;
} OutlierSearch;

static void count_hosts(const OutlierSearch *search, int level, int *counts)
{
    const HostTree *tree = search->tree;
    memset(counts, 0, (size_t)tree->host_count * sizeof *counts);
    for (int slot = 0; slot < search->ordering->used_count; slot++) {
        counts[tree->domain[level][search->ordering->hosts[slot]]]++;
    }
}

/* Builds the tree of the first `count` stand-ins. */
static void build_trial_tree(OutlierSearch *search, int count)
{
    const HostTree *tree = search->tree;
    HostTree *trial_tree = &search->trial_tree;
    trial_tree->host_count = count;
    for (int level = tree->first_level; level < tree->level_count; level++) {
        int *numbers = memset(search->numbers, 0, (size_t)tree->host_count * sizeof(int));
        for (int host = 0; host < count; host++) {
            numbers[tree->domain[level][search->stand_in[host]]] = 1;
        }
        trial_tree->domain_count[level] = 0;
        for (int domain = 0; domain < tree->domain_count[level]; domain++) {
            numbers[domain] = numbers[domain] ? trial_tree->domain_count[level]++ : 0;
        }
        for (int host = 0; host < count; host++) {
            trial_tree->domain[level][host] = numbers[tree->domain[level][search->stand_in[host]]];
        }
    }
}

static bool is_suspect(const OutlierHosts *suspects, int host)
{
    bool found = false;
    for (int i = 0; i < suspects->count; i++) {
        found |= suspects->hosts[i] == host;
    }
    return found;
}

/* A host in use under the fullest, or the emptiest, leaf that has a free host; -1 if none has. */
static int find_target(const OutlierSearch *search, const OutlierHosts *suspects, int moved,
                       bool fullest)
{
    const int *leaf_of = search->tree->domain[search->tree->first_level];
    int target = -1;
    for (int slot = 0; slot < search->ordering->used_count; slot++) {
        int host = search->ordering->hosts[slot];
        int left = search->free_hosts[leaf_of[host]];
        for (int i = 0; i < moved; i++) {
            left -= suspects->targets[i] == leaf_of[host];
        }
        int more =
            target < 0 ? 0 : search->in_leaf[leaf_of[host]] - search->in_leaf[leaf_of[target]];
        if (left > 0 && !is_suspect(suspects, host) &&
            (target < 0 || (fullest ? more > 0 : more < 0))) {
            target = host;
        }
    }
    return target;
}

/* Returns whether the trial tree has hosts enough. `ordering` gets only the figures. */
static bool order_trial_tree(OutlierSearch *search, const Job *job, const Plan *plans, int count,
                             Effort effort, Ordering *ordering)
{
    if (!order_hosts(job, &search->trial_tree, plans, count, &search->options, effort, ordering)) {
        memcpy(search->fault, ordering->fault, sizeof search->fault);
    }
    bool found = ordering->hosts != NULL;
    ordering_free(ordering);
    return found;
}

static void try_swap(OutlierSearch *search, OutlierHosts *suspects, bool fullest, Effort effort)
{
    const HostTree *tree = search->tree;
    const Ordering *ordering = search->ordering;
    count_hosts(search, tree->first_level, search->in_leaf);
    for (int slot = 0, moved = 0; slot < ordering->used_count; slot++) {
        int host = ordering->hosts[slot];
        if (is_suspect(suspects, host)) {
            host = find_target(search, suspects, moved, fullest);
            if (host < 0) {
                return;
            }
            suspects->targets[moved] = tree->domain[tree->first_level][host];
            search->in_leaf[suspects->targets[moved++]]++;
        }
        search->stand_in[slot] = host;
    }
    build_trial_tree(search, ordering->used_count);
    Ordering swapped;
    if (order_trial_tree(search, search->job, &ordering->placed.plan, 1, effort, &swapped) &&
        swapped.placed.plan.step_s < search->outliers->swapped_step_s * (1 - LEAST_GAIN)) {
        suspects->swapped_step_s = swapped.placed.plan.step_s;
        *search->outliers = *suspects;
        search->fullest = fullest;
    }
}

static void try_level(OutlierSearch *search, int level, Effort effort)
{
    const HostTree *tree = search->tree;
    const Ordering *ordering = search->ordering;
    int few = int_min(MAX_OUTLIERS, int_max(1, ordering->used_count / 4));
    count_hosts(search, level, search->counts);
    for (int round = 0, threshold = 0; round < THRESHOLDS; round++) {
        int next = ordering->used_count;
        for (int domain = 0; domain < tree->domain_count[level]; domain++) {
            next =
                search->counts[domain] > threshold ? int_min(next, search->counts[domain]) : next;
        }
        threshold = next;
        OutlierHosts suspects = {.level = level};
        for (int slot = 0; slot < ordering->used_count; slot++) {
            int host = ordering->hosts[slot];
            if (search->counts[tree->domain[level][host]] <= threshold) {
                if (suspects.count == few) {
                    return;
                }
                suspects.hosts[suspects.count++] = host;
            }
        }
        try_swap(search, &suspects, true, effort);
        try_swap(search, &suspects, false, effort);
    }
}

/* Fewer hosts mean fewer replicas. Each count of them is tried with the other degrees as they are,
 * since a search over every count and degree would take far longer than the placement did. */
static void try_drop(OutlierSearch *search, bool same_degrees)
{
    OutlierHosts *outliers = search->outliers;
    const ParallelConfig *config = &search->ordering->placed.plan.config;
    int devices =
        int_min(search->trial_tree.host_count * search->ordering->per_host, config->devices);
    Job job = *search->job;
    job.devices = (Range){same_degrees ? int_max(1, devices / 2) : devices, devices};
    unpin_keys(&job, BIT(KEY_DP) | BIT(KEY_SHARD) | BIT(KEY_PLACEMENT) | BIT(KEY_PER_DOMAIN));
    for (LayoutKey key = KEY_TP; key <= KEY_PP && same_degrees; key++) {
        job_pin(&job, key, config_value(config, key));
    }
    SearchResult result;
    Ordering ordering;
    const Plan *plan = &ordering.placed.plan;
    if (!search_plans(&job, &search->options, &result)) {
        memcpy(search->fault, result.fault, sizeof search->fault);
    } else if (order_trial_tree(search, &job, result.plans, result.plan_count, EFFORT_FULL,
                                &ordering) &&
               plan->tokens_per_s > outliers->dropped_tokens_per_s) {
        outliers->can_drop = true;
        outliers->dropped_config = plan->config;
        outliers->dropped_hosts = ordering.used_count;
        outliers->dropped_step_s = plan->step_s;
        outliers->dropped_tokens_per_s = plan->tokens_per_s;
    }
    search_result_free(&result);
}

/* In a large allocation the swaps are first compared by the quickest search, and only the best gets
 * the full one. */
static void find_best_swap(OutlierSearch *search)
{
    const HostTree *tree = search->tree;
    OutlierHosts *outliers = search->outliers;
    const OutlierHosts none = *outliers;
    bool screens = search->ordering->used_count > MOST_UNSCREENED_HOSTS;
    outliers->swapped_step_s = screens ? INFINITY : none.swapped_step_s;
    for (int level = tree->first_level; level < tree->level_count - 1; level++) {
        if (tree->domain_count[level] > 1) {
            try_level(search, level, screens ? EFFORT_FILL : EFFORT_FULL);
        }
    }
    if (screens) {
        OutlierHosts suspects = *outliers;
        *outliers = none;
        if (suspects.count > 0) {
            try_swap(search, &suspects, search->fullest, EFFORT_FULL);
        }
    }
}

static void find_best_drop(OutlierSearch *search)
{
    int count = 0;
    for (int host = 0; host < search->tree->host_count; host++) {
        if (!is_suspect(search->outliers, host)) {
            search->stand_in[count++] = host;
        }
    }
    build_trial_tree(search, count);
    try_drop(search, true);
    try_drop(search, false);
}

bool find_outliers(const Job *job, const HostTree *tree, const int *free_hosts,
                   const Ordering *ordering, const SearchOptions *options, OutlierHosts *outliers)
{
    *outliers = (OutlierHosts){.swapped_step_s = ordering->placed.plan.step_s};
    size_t count = (size_t)tree->host_count;
    int *memory = calloc((4 + MAX_LEVELS) * count, sizeof *memory);
    if (!memory) {
        snprintf(outliers->fault, sizeof outliers->fault, "out of memory");
        return false;
    }
    OutlierSearch search = {job,
                            tree,
                            free_hosts,
                            ordering,
                            *options,
                            outliers,
                            .counts = memory,
                            .in_leaf = memory + count,
                            .stand_in = memory + 2 * count,
                            .numbers = memory + 3 * count,
                            .trial_tree = *tree};
    search.options.top = int_min(options->top, 3);
    for (size_t level = 0; level < MAX_LEVELS; level++) {
        search.trial_tree.domain[level] = memory + (4 + level) * count;
    }
    if (ordering->used_count >= 3) {
        find_best_swap(&search);
    }
    if (outliers->count > 0) {
        find_best_drop(&search);
    }
    free(memory);
    memcpy(outliers->fault, search.fault, sizeof search.fault);
    return !search.fault[0];
}
