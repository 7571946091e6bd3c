/* The search for layouts knows only uniform trees. So it is run on a few that resemble the
 * allocation, and what it finds on any of them is then priced on the real one. */
#include "solver/hosts/ordering.h"

#include "costmodel/integers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int job_least_hosts(const Job *job)
{
    const Cluster *cluster = &job->cluster;
    Grid grids[MAX_GRIDS];
    int count = job->devices.min == job->devices.max ? job_grids(job, job->devices.min, grids) : 0;
    int per_host = count > 0 ? 1 : cluster->host.devices;
    for (int i = 0; i < count; i++) {
        ParallelConfig config = plain_config(job->devices.min, 1);
        per_host =
            int_max(per_host, rank_map(job, &config, &(Placement){.grid = grids[i]}).per_host);
    }
    return ceil_div(job->devices.min, per_host);
}

bool limit_job_to_hosts(Job *job, int host_count)
{
    const Cluster *cluster = &job->cluster;
    if (job_least_hosts(job) > host_count) {
        return false;
    }
    double held = (double)host_count * cluster->host.devices;
    job->devices.max = (int)fmin(job->devices.max, held);
    /* An odd count of devices may be spread thinly over more hosts than there are. */
    int full = cluster->levels[0].size;
    int devices = job->devices.max;
    Choice *choice = &job->pins.choices[KEY_PER_DOMAIN];
    if (choice->count == 0 && job->devices.min == devices && full == cluster->host.devices &&
        devices > full && devices % full != 0 && !job_pins(job, KEY_PLACEMENT)) {
        for (int used = full;
             used > 0 && ceil_div(devices, used) <= host_count && choice->count < MAX_CHOICES;
             used--) {
            if (used == full || (devices % used == 0 && 2 * used >= full)) {
                choice->values[choice->count++] = used;
            }
        }
    }
    return true;
}

static int compare_falling(const void *first, const void *second)
{
    return *(const int *)second - *(const int *)first;
}

/* Which of the allocation's domain sizes a uniform tree takes. With their common divisor, a group
 * that fits one of its domains never straddles two real ones. */
typedef enum { FIT_LARGEST, FIT_SMALLEST, FIT_COMMON_DIVISOR, TREE_FIT_COUNT } TreeFit;

enum { PLANS_PER_TREE = 4 };

/* Hosts in a domain of the level, going by the largest domains that together hold `needed`.
 * `counts` is working memory. */
static int domain_hosts(const HostTree *tree, int level, int needed, TreeFit fit, int *counts)
{
    memset(counts, 0, (size_t)tree->domain_count[level] * sizeof *counts);
    for (int host = 0; host < tree->host_count; host++) {
        counts[tree->domain[level][host]]++;
    }
    qsort(counts, (size_t)tree->domain_count[level], sizeof *counts, compare_falling);
    int hosts = counts[0];
    for (int i = 0; fit != FIT_LARGEST && needed > 0; needed -= counts[i++]) {
        hosts = fit == FIT_SMALLEST ? counts[i] : int_gcd(hosts, counts[i]);
    }
    return hosts;
}

/* Gives each level the largest size, up to domain_hosts(), that leaves no domain part empty. */
static void resize_levels(Job *job, const HostTree *tree, TreeFit fit, int *counts)
{
    Cluster *cluster = &job->cluster;
    int needed = int_min(tree->host_count, ceil_div(job->devices.max, cluster->host.devices));
    int inner_domains = cluster->host.devices;
    for (int level = 0; level < tree->first_level; level++) {
        inner_domains /= cluster->levels[level].size;
    }
    cluster->allocation = ALLOCATION_PACKED;
    for (int level = tree->first_level, below = 1; level < cluster->level_count - 1; level++) {
        int hosts = domain_hosts(tree, level, needed, fit, counts);
        int children = 1;
        for (int tried = 2; tried * below <= int_min(hosts, needed); tried++) {
            children = needed % (tried * below) == 0 ? tried : children;
        }
        cluster->levels[level].size = children * (level == tree->first_level ? inner_domains : 1);
        below *= children;
    }
    cluster->levels[cluster->level_count - 1].size =
        cluster->level_count > 1 ? 0 : cluster->levels[0].size;
}

static bool same_layout(const Job *job, const Plan *a, const Plan *b)
{
    RankMap map = rank_map(job, &a->config, &a->placement);
    bool same_hosts = !job->software.rules.any_placement;
    for (Group group = 0; group < GROUP_COUNT && !same_hosts; group++) {
        if (a->spans.of[group].level[0].fan != b->spans.of[group].level[0].fan) {
            return false;
        }
    }
    return memcmp(&a->config, &b->config, sizeof a->config) == 0 &&
           orders_agree(&map.sizes, a->placement.order, b->placement.order) &&
           map.per_host == rank_map(job, &b->config, &b->placement).per_host;
}

/* Whether a search would find the same on both. */
static bool same_grids(const Job *a, const Job *b)
{
    Grid grids[2][MAX_GRIDS];
    int count = job_grids(a, a->devices.max, grids[0]);
    bool same = count == job_grids(b, b->devices.max, grids[1]);
    for (int i = 0; i < count && same; i++) {
        same = memcmp(grids[0][i].extent, grids[1][i].extent, sizeof grids[0][i].extent) == 0;
    }
    return same;
}

/* Adds the plans that the result lacks. It must have room for them. */
static bool search_uniform(const Job *job, const Job *uniform, const SearchOptions *options,
                           SearchResult *result)
{
    SearchResult more;
    bool done = search_plans(uniform, options, &more);
    memcpy(result->fault, more.fault, sizeof more.fault);
    result->candidates += more.candidates;
    result->programs += more.programs;
    for (int i = 0; done && i < more.plan_count; i++) {
        bool known = false;
        for (int j = 0; j < result->plan_count && !known; j++) {
            known = same_layout(job, &result->plans[j], &more.plans[i]);
        }
        if (!known) {
            result->plans[result->plan_count++] = more.plans[i];
        }
    }
    search_result_free(&more);
    return done;
}

bool search_for_hosts(const Job *job, const HostTree *tree, const SearchOptions *options,
                      SearchResult *result)
{
    bool done = search_plans(job, options, result);
    if (!done || result->plan_count == 0 || job_pins(job, KEY_PLACEMENT)) {
        return done;
    }
    int room = result->plan_count + TREE_FIT_COUNT * PLANS_PER_TREE;
    Plan *plans = realloc(result->plans, (size_t)room * sizeof *plans);
    int *counts = calloc((size_t)tree->host_count, sizeof *counts);
    result->plans = plans ? plans : result->plans;
    done = plans && counts;
    snprintf(result->fault, sizeof result->fault, "%s", done ? "" : "out of memory");
    Job previous = *job;
    for (TreeFit fit = 0; fit < TREE_FIT_COUNT && done && !stop_wanted(options->stop); fit++) {
        Job uniform = *job;
        resize_levels(&uniform, tree, fit, counts);
        if (!same_grids(&uniform, job) && !same_grids(&uniform, &previous)) {
            SearchOptions fewer = *options;
            fewer.top = int_min(options->top, PLANS_PER_TREE);
            done = search_uniform(job, &uniform, &fewer, result);
        }
        previous = uniform;
    }
    free(counts);
    return done;
}
