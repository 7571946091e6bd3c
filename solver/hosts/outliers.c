/* Only the worst group counts, so moving one of two lone hosts gains nothing. The suspects are
 * therefore all the hosts of a level's thinnest domains together, while they are few. */
#include "solver/hosts/outliers.h"

#include "costmodel/integers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A smaller gain is not worth a new allocation. */
#define LEAST_GAIN 0.002

enum {
    THRESHOLDS = 2, /* the thinnest domains, and the next thinnest with them */
    MOST_UNSCREENED_HOSTS = 128,
};

typedef struct {
    const Job *job;
    const HostTree *tree;
    const int *room;
    const Ordering *ordering;
    SearchOptions options;
    Effort effort; /* for each swap */
    OutlierHosts *outliers;
    bool fullest; /* how their targets were picked */
    /* Working memory, each with a number for each host. */
    int *counts;   /* of the hosts in use in each domain of a level */
    int *in_leaf;  /* the same for the innermost, once the suspects have moved */
    int *stand_in; /* a host of the real tree that hangs where each of another tree's does */
    int *numbers;
    HostTree other;
} Inquiry;

static void count_hosts(const Inquiry *inquiry, int level, int *counts)
{
    const HostTree *tree = inquiry->tree;
    memset(counts, 0, (size_t)tree->host_count * sizeof *counts);
    for (int slot = 0; slot < inquiry->ordering->used_count; slot++) {
        counts[tree->domain[level][inquiry->ordering->hosts[slot]]]++;
    }
}

/* Builds the tree of the first `count` stand-ins. */
static void build_other(Inquiry *inquiry, int count)
{
    const HostTree *tree = inquiry->tree;
    HostTree *other = &inquiry->other;
    other->host_count = count;
    for (int level = tree->first_level; level < tree->level_count; level++) {
        int *numbers = memset(inquiry->numbers, 0, (size_t)tree->host_count * sizeof(int));
        for (int host = 0; host < count; host++) {
            numbers[tree->domain[level][inquiry->stand_in[host]]] = 1;
        }
        other->domain_count[level] = 0;
        for (int domain = 0; domain < tree->domain_count[level]; domain++) {
            numbers[domain] = numbers[domain] ? other->domain_count[level]++ : 0;
        }
        for (int host = 0; host < count; host++) {
            other->domain[level][host] = numbers[tree->domain[level][inquiry->stand_in[host]]];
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

/* A host in use under the fullest leaf that has room, or the emptiest; -1 if none has. */
static int find_target(const Inquiry *inquiry, const OutlierHosts *suspects, int moved,
                       bool fullest)
{
    const int *leaf_of = inquiry->tree->domain[inquiry->tree->first_level];
    int target = -1;
    for (int slot = 0; slot < inquiry->ordering->used_count; slot++) {
        int host = inquiry->ordering->hosts[slot];
        int room = inquiry->room[leaf_of[host]];
        for (int i = 0; i < moved; i++) {
            room -= suspects->targets[i] == leaf_of[host];
        }
        int more =
            target < 0 ? 0 : inquiry->in_leaf[leaf_of[host]] - inquiry->in_leaf[leaf_of[target]];
        if (room > 0 && !is_suspect(suspects, host) &&
            (target < 0 || (fullest ? more > 0 : more < 0))) {
            target = host;
        }
    }
    return target;
}

static bool order_other(Inquiry *inquiry, const Job *job, const Plan *plans, int count,
                        Effort effort, Ordering *ordering)
{
    bool done =
        order_hosts(job, &inquiry->other, plans, count, &inquiry->options, effort, ordering);
    memcpy(inquiry->outliers->fault, ordering->fault, sizeof ordering->fault);
    return done;
}

static bool try_swap(Inquiry *inquiry, OutlierHosts *suspects, bool fullest)
{
    const HostTree *tree = inquiry->tree;
    const Ordering *ordering = inquiry->ordering;
    count_hosts(inquiry, tree->first_level, inquiry->in_leaf);
    for (int slot = 0, moved = 0; slot < ordering->used_count; slot++) {
        int host = ordering->hosts[slot];
        if (is_suspect(suspects, host)) {
            host = find_target(inquiry, suspects, moved, fullest);
            if (host < 0) {
                return true;
            }
            suspects->targets[moved] = tree->domain[tree->first_level][host];
            inquiry->in_leaf[suspects->targets[moved++]]++;
        }
        inquiry->stand_in[slot] = host;
    }
    build_other(inquiry, ordering->used_count);
    Ordering swapped;
    bool done =
        order_other(inquiry, inquiry->job, &ordering->placed.plan, 1, inquiry->effort, &swapped);
    suspects->swapped_step_s = swapped.placed.plan.step_s;
    if (done && swapped.hosts &&
        suspects->swapped_step_s < inquiry->outliers->swapped_step_s * (1 - LEAST_GAIN)) {
        *inquiry->outliers = *suspects;
        inquiry->fullest = fullest;
    }
    ordering_free(&swapped);
    return done;
}

static bool try_level(Inquiry *inquiry, int level)
{
    const HostTree *tree = inquiry->tree;
    const Ordering *ordering = inquiry->ordering;
    int few = int_min(MAX_OUTLIERS, int_max(1, ordering->used_count / 4));
    count_hosts(inquiry, level, inquiry->counts);
    for (int round = 0, threshold = 0; round < THRESHOLDS; round++) {
        int next = ordering->used_count;
        for (int domain = 0; domain < tree->domain_count[level]; domain++) {
            next =
                inquiry->counts[domain] > threshold ? int_min(next, inquiry->counts[domain]) : next;
        }
        threshold = next;
        OutlierHosts suspects = {.level = level};
        for (int slot = 0; slot < ordering->used_count; slot++) {
            int host = ordering->hosts[slot];
            if (inquiry->counts[tree->domain[level][host]] <= threshold) {
                if (suspects.count == few) {
                    return true;
                }
                suspects.hosts[suspects.count++] = host;
            }
        }
        if (!try_swap(inquiry, &suspects, true) || !try_swap(inquiry, &suspects, false)) {
            return false;
        }
    }
    return true;
}

/* Fewer hosts mean fewer replicas. Each count of them is tried with the other degrees as they are,
 * since a search over every count and degree would take far longer than the placement did. */
static Job job_without(const Inquiry *inquiry, int devices, bool same_degrees)
{
    Job job = *inquiry->job;
    const ParallelConfig *config = &inquiry->ordering->placed.plan.config;
    static const LayoutKey freed[] = {KEY_DP, KEY_SHARD, KEY_PLACEMENT, KEY_PER_DOMAIN};
    for (size_t i = 0; i < sizeof freed / sizeof *freed; i++) {
        job_unpin(&job, freed[i]);
    }
    for (LayoutKey key = KEY_TP; key <= KEY_PP && same_degrees; key++) {
        job_pin(&job, key, config_value(config, key));
    }
    job.devices = (Range){same_degrees ? int_max(1, devices / 2) : devices, devices};
    return job;
}

static bool try_drop(Inquiry *inquiry, bool same_degrees)
{
    OutlierHosts *outliers = inquiry->outliers;
    int count = inquiry->other.host_count;
    int devices =
        int_min(count * inquiry->ordering->per_host, inquiry->ordering->placed.plan.config.devices);
    Job job = job_without(inquiry, devices, same_degrees);
    SearchResult result;
    Ordering ordering = {0};
    bool done = search_plans(&job, &inquiry->options, &result);
    memcpy(outliers->fault, result.fault, sizeof outliers->fault);
    done =
        done && order_other(inquiry, &job, result.plans, result.plan_count, EFFORT_FULL, &ordering);
    const Plan *plan = &ordering.placed.plan;
    if (done && ordering.hosts && plan->tokens_per_s > outliers->dropped_tokens_per_s) {
        outliers->can_drop = true;
        outliers->dropped_shape = plan->config;
        outliers->dropped_hosts = ordering.used_count;
        outliers->dropped_step_s = plan->step_s;
        outliers->dropped_tokens_per_s = plan->tokens_per_s;
    }
    ordering_free(&ordering);
    search_result_free(&result);
    return done;
}

/* In a large allocation the swaps are first compared by the quickest search, and only the best gets
 * the full one. */
static bool find_best_swap(Inquiry *inquiry)
{
    const HostTree *tree = inquiry->tree;
    OutlierHosts *outliers = inquiry->outliers;
    const OutlierHosts none = *outliers;
    bool screens = inquiry->ordering->used_count > MOST_UNSCREENED_HOSTS;
    inquiry->effort = screens ? EFFORT_FILL : EFFORT_FULL;
    outliers->swapped_step_s = screens ? INFINITY : none.swapped_step_s;
    for (int level = tree->first_level; level < tree->level_count - 1; level++) {
        if (tree->domain_count[level] > 1 && !try_level(inquiry, level)) {
            return false;
        }
    }
    if (!screens) {
        return true;
    }
    OutlierHosts suspects = *outliers;
    *outliers = none;
    inquiry->effort = EFFORT_FULL;
    return suspects.count == 0 || try_swap(inquiry, &suspects, inquiry->fullest);
}

static bool inquire(Inquiry *inquiry)
{
    const HostTree *tree = inquiry->tree;
    if (!find_best_swap(inquiry)) {
        return false;
    }
    if (inquiry->outliers->count == 0) {
        return true;
    }
    int count = 0;
    for (int host = 0; host < tree->host_count; host++) {
        if (!is_suspect(inquiry->outliers, host)) {
            inquiry->stand_in[count++] = host;
        }
    }
    build_other(inquiry, count);
    return try_drop(inquiry, true) && try_drop(inquiry, false);
}

bool find_outliers(const Job *job, const HostTree *tree, const int *room, const Ordering *ordering,
                   const SearchOptions *options, OutlierHosts *outliers)
{
    *outliers = (OutlierHosts){.swapped_step_s = ordering->placed.plan.step_s};
    size_t count = (size_t)tree->host_count;
    int *memory = calloc((4 + MAX_LEVELS) * count, sizeof *memory);
    if (!memory) {
        snprintf(outliers->fault, sizeof outliers->fault, "out of memory");
        return false;
    }
    Inquiry inquiry = {job,
                       tree,
                       room,
                       ordering,
                       *options,
                       EFFORT_FULL,
                       outliers,
                       .counts = memory,
                       .in_leaf = memory + count,
                       .stand_in = memory + 2 * count,
                       .numbers = memory + 3 * count,
                       .other = *tree};
    inquiry.options.top = int_min(options->top, 3);
    for (size_t level = 0; level < MAX_LEVELS; level++) {
        inquiry.other.domain[level] = memory + (4 + level) * count;
    }
    bool done = ordering->used_count < 3 || inquire(&inquiry);
    free(memory);
    return done;
}
