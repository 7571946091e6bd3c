/* Spans, and plans, from the hosts that a group really passes through. */
#include "costmodel/hardware/host_map.h"

#include "costmodel/hardware/conditions.h"
#include "costmodel/integers.h"
#include "costmodel/step/ledger.h"

#include <math.h>
#include <string.h>

enum { NO_DOMAIN = -1 };

Range domain_devices(const HostTree *tree, const RankMap *map, const int *hosts, int level,
                     const Tallies *tallies)
{
    if (level < tree->first_level) {
        int full = int_min(map->per_domain[level], map->devices);
        return (Range){map->devices % full ? map->devices % full : full, full};
    }
    Tally *tally = tallies->of[level];
    for (int slot = 0; slot < map->slots; slot++) {
        tally[tree->domain[level][hosts[slot]]].members +=
            int_min(map->per_host, map->devices - slot * map->per_host);
    }
    Range range = {map->devices, 1};
    for (int domain = 0; domain < tree->domain_count[level]; domain++) {
        if (tally[domain].members > 0) {
            range.min = int_min(range.min, tally[domain].members);
            range.max = int_max(range.max, tally[domain].members);
            tally[domain].members = 0;
        }
    }
    return range;
}

/* The state of one group's ring as it passes through its hosts. */
typedef struct {
    int first[MAX_LEVELS];   /* the domain that it started in, */
    int current[MAX_LEVELS]; /* the one that it is in, */
    int newest[MAX_LEVELS];  /* and the head of the list of all that it has reached */
} Traversal;

static void start_traversal(Traversal *traversal)
{
    for (int level = 0; level < MAX_LEVELS; level++) {
        traversal->first[level] = traversal->current[level] = traversal->newest[level] = NO_DOMAIN;
    }
}

/* NCCL's rings pass through all of a scale-up domain at once, whatever its ranks, and take the
 * domains in the order of their first ranks. */
static void count_visit(const HostTree *tree, const Route *route, const Visit *visit, int host,
                        const Tallies *tallies, Traversal *traversal)
{
    bool moves = route->in_rank_order || tree->first_level > 0 ||
                 tallies->of[0][tree->domain[0][host]].members == 0;
    int new_children = visit->children;
    for (int level = tree->first_level; level < tree->level_count; level++) {
        int domain = tree->domain[level][host];
        Tally *tally = &tallies->of[level][domain];
        tally->children += new_children;
        new_children = tally->members == 0;
        tally->members += visit->members;
        if (new_children) {
            tally->next = traversal->newest[level];
            traversal->first[level] = tally->next == NO_DOMAIN ? domain : traversal->first[level];
            traversal->newest[level] = domain;
        }
        if (moves && domain != traversal->current[level]) {
            tally->entries++;
            traversal->current[level] = domain;
        }
    }
}

/* Folds the group's figures for one level into the span, keeping the worst, and clears the tallies.
 * `load` is the highest ratio of entries to members in a domain. Returns the group's crossings. */
static int end_traversal(const Traversal *traversal, int level, Tally *tallies, Span *span,
                         double *load)
{
    int domains = 0;
    int crossings = 0;
    LevelSpan unused = {0};
    LevelSpan *above = level + 1 < MAX_LEVELS ? &span->level[level + 1] : &unused;
    for (int domain = traversal->newest[level]; domain != NO_DOMAIN; domains++) {
        Tally tally = tallies[domain];
        bool closes_ring = domain == traversal->first[level] && domain == traversal->current[level];
        crossings += tally.entries - closes_ring;
        double here = (double)(tally.entries - closes_ring) / tally.members;
        *load = here > *load ? here : *load;
        span->level[level].fan = int_max(span->level[level].fan, tally.children);
        above->inside = int_min(above->inside, tally.members);
        tallies[domain] = (Tally){0};
        domain = tally.next;
    }
    above->children = int_max(above->children, domains);
    return crossings;
}

RouteSpan route_span(const HostTree *tree, const Route *route, const int *hosts, int per_domain,
                     const Tallies *tallies)
{
    RouteSpan result = {.span = route->in_host};
    Span *span = &result.span;
    if (span->members == 1) {
        return result;
    }
    span->per_domain = per_domain;
    for (int level = tree->first_level + 1; level < tree->level_count; level++) {
        span->level[level] = (LevelSpan){span->members, 1, 1, 1};
    }
    double load[MAX_LEVELS] = {0};
    int groups = 0;
    Traversal traversal;
    start_traversal(&traversal);
    for (const Visit *visit = route->visits; visit < route->visits + route->visit_count; visit++) {
        count_visit(tree, route, visit, hosts[visit->slot], tallies, &traversal);
        if (!visit->last) {
            continue;
        }
        for (int level = tree->first_level; level < tree->level_count; level++) {
            int crossings =
                end_traversal(&traversal, level, tallies->of[level], span, &load[level]);
            if (crossings > 0) { /* never on the outermost level */
                result.most_crossings[level + 1] =
                    int_max(result.most_crossings[level + 1], crossings);
                result.mean_crossings += crossings;
            }
        }
        start_traversal(&traversal);
        groups++;
    }
    result.mean_crossings /= int_max(groups, 1);
    for (int level = 0; level < MAX_LEVELS; level++) {
        LevelSpan *here = &span->level[level];
        if (level >= tree->level_count) {
            *here = (LevelSpan){0};
        } else if (level > tree->first_level) {
            /* A ring's time is proportional to entries / inside. The two worst values may come from
             * different children, so entries is set to give the worst ratio, rounded up. */
            here->entries = int_max(1, (int)ceil(load[level - 1] * here->inside - 1e-9));
        }
        span->top = here->children > 1 ? level : span->top;
    }
    return result;
}

/* Gives the placement its factors, if the job could pin some that give exactly these spans. */
static void find_factors(const Job *job, const GroupSizes *sizes, const Spans *spans,
                         Placement *placement)
{
    const Cluster *cluster = &job->cluster;
    Placement found = {
        .grid.devices = placement->grid.devices, .order = placement->order, .factored = true};
    double devices = 1;
    for (int level = 0; level < MAX_TIERS; level++) {
        double extent = 1;
        for (Group group = 0; group < GROUP_COUNT; group++) {
            found.factors[group] = level == 0 ? factors_of_one() : found.factors[group];
            int fan = level < cluster->level_count ? spans->of[group].level[level].fan : 1;
            found.factors[group].factor[level] = int_max(1, fan);
            extent *= (int)group < DENSE_AXES ? int_max(1, fan) : 1;
        }
        int capacity = level < cluster->level_count ? cluster_level_capacity(cluster, level) : 1;
        devices *= extent;
        if (devices > found.grid.devices || (capacity > 0 && extent > capacity)) {
            return;
        }
        found.grid.extent[level] = (int)extent;
    }
    Conditions conditions;
    Job free = *job;
    job_unpin(&free, KEY_PLACEMENT);
    if (devices == found.grid.devices &&
        placement_conditions(&free, sizes, &found.grid, found.order, &conditions) &&
        conditions_hold(cluster, &conditions, &found)) {
        Spans factored = placement_spans(cluster, sizes, &found);
        *placement = memcmp(&factored, spans, sizeof factored) == 0 ? found : *placement;
    }
}

void estimate_on_hosts(const Job *job, const ParallelConfig *config, const Placement *placement,
                       const HostTree *tree, const int *hosts, Visit *visits,
                       const Tallies *tallies, HostedPlan *hosted)
{
    const Cluster *cluster = &job->cluster;
    RankMap map = rank_map(job, config, placement);
    int per_domain = domain_devices(tree, &map, hosts, 0, tallies).max;
    Spans spans;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        Route route = route_of(&map, group, visits);
        RouteSpan found = route_span(tree, &route, hosts, per_domain, tallies);
        spans.of[group] = found.span;
        memcpy(hosted->crossings[group], found.most_crossings, sizeof found.most_crossings);
    }
    Placement real = {.grid = placement->grid, .order = placement->order};
    real.grid.extent[0] = per_domain;
    find_factors(job, &map.sizes, &spans, &real);
    Plan *plan = &hosted->plan;
    begin_plan(job, config, &real, plan);
    plan->spans = spans;
    finish_training_plan(job, config, plan);
    plan->idle_devices = map.slots * cluster->host.devices - map.devices;
    /* Each level's narrowest cut is that of the child with the fewest devices. */
    for (int level = 1; level < cluster->level_count; level++) {
        Cut *cut = &plan->cuts[level];
        double bytes_per_s = domain_devices(tree, &map, hosts, level - 1, tallies).min *
                             device_share_bytes_per_s(cluster, level, per_domain);
        cut->bytes *= bytes_per_s / cut->bandwidth_bytes_per_s;
        cut->bandwidth_bytes_per_s = bytes_per_s;
    }
}
