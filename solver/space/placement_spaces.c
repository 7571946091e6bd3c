#include "solver/space/placement_spaces.h"

#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"

#include <stdint.h>
#include <string.h>

const Grids *context_grids(Context *context, int devices)
{
    bool added;
    Grids *grids = hash_find(&context->store, &context->grids, &devices, sizeof devices,
                             sizeof *grids, &added);
    if (added) {
        Grid found[MAX_GRIDS];
        grids->count = job_grids(context->job, devices, found);
        size_t bytes = (size_t)grids->count * sizeof *found;
        grids->grids = store_copy(&context->store, found, bytes);
    }
    return grids;
}

const FactorSet *context_spans(Context *context, const Span *spans, int count)
{
    size_t bytes = (size_t)count * sizeof *spans;
    bool added;
    FactorSet *set =
        hash_find(&context->store, &context->span_sets, spans, bytes, sizeof *set, &added);
    if (added) {
        *set = (FactorSet){.count = count, .spans = hash_key(set, sizeof *set), .least = set};
    }
    return set;
}

/* Adds a span to a list of `count` in `found_spans`, unless another outdoes it, and drops those
 * that it outdoes. Returns the new count. */
static int add_least_span(Context *context, int count, const Span *span)
{
    Span *spans =
        buffer_reserve(&context->store, &context->found_spans, ((size_t)count + 1) * sizeof *spans);
    bool torus = context->job->cluster.torus.dimensions > 0;
    for (int r = count - 1; torus && r >= 0; r--) {
        if (span_outdoes(&spans[r], span)) {
            return count;
        }
    }
    for (int r = count - 1; torus && r >= 0; r--) {
        if (span_outdoes(span, &spans[r])) {
            spans[r] = spans[--count];
        }
    }
    spans[count] = *span;
    return count + 1;
}

static const FactorSet *least_spans(Context *context, const Span *spans, int count)
{
    int kept = 0;
    for (int r = 0; r < count; r++) {
        kept = add_least_span(context, kept, &spans[r]);
    }
    return context_spans(context, context->found_spans.items, kept);
}

const Span *spans_of_set(Context *context, const Grid *grid, const FactorSet *set)
{
    Span *spans = store_take(&context->store, (size_t)set->count * sizeof *spans);
    for (int r = 0; r < set->count; r++) {
        spans[r] = span_of_factors(&context->job->cluster, grid, &set->factors[r]);
    }
    return spans;
}

static const FactorSet *filtered_set(Context *context, const Grid *grid, const FactorFilter *filter)
{
    const Cluster *cluster = &context->job->cluster;
    struct {
        int extent[MAX_TIERS];
        FactorFilter filter;
    } key = {.filter = *filter};
    memcpy(key.extent, grid->extent, sizeof key.extent);
    bool added;
    FactorSet *set =
        hash_find(&context->store, &context->factor_sets, &key, sizeof key, sizeof *set, &added);
    if (added) {
        set->count = list_factorizations(cluster, grid, filter, NULL);
        set->factors = store_take(&context->store, (size_t)set->count * sizeof *set->factors);
        list_factorizations(cluster, grid, filter, set->factors);
        set->spans = spans_of_set(context, grid, set);
        set->least = set->count ? least_spans(context, set->spans, set->count) : NULL;
    }
    return set;
}

/* The group's non-dominated spans over every shape of the slice, or NULL if it has none. Only a
 * stride of 1 can give those. */
static const FactorSet *merged_set(Context *context, int devices, const FactorFilter *filter)
{
    const Cluster *cluster = &context->job->cluster;
    struct {
        int devices;
        FactorFilter filter;
    } key = {devices, *filter};
    for (int d = 0; d < MAX_TORUS_DIMS; d++) {
        key.filter.base.stride[d] = 1;
    }
    bool added;
    const FactorSet **set = hash_find(&context->store, &context->merged_sets, &key, sizeof key,
                                      sizeof(const FactorSet *), &added);
    if (!added) {
        return *set;
    }
    const Grids *grids = context_grids(context, devices);
    int count = 0;
    for (const Grid *grid = grids->grids; grid < grids->grids + grids->count; grid++) {
        int found = list_factorizations(cluster, grid, &key.filter, NULL);
        LevelFactors *factors = buffer_reserve(&context->store, &context->found_factors,
                                               (size_t)found * sizeof *factors);
        list_factorizations(cluster, grid, &key.filter, factors);
        for (int r = 0; r < found; r++) {
            Span span = span_of_factors(cluster, grid, &factors[r]);
            count = add_least_span(context, count, &span);
        }
    }
    *set = count ? context_spans(context, context->found_spans.items, count) : NULL;
    return *set;
}

typedef struct {
    Context *context;
    const ParallelConfig *config;
    GroupSizes groups;
    PlacementSpace *spaces;
    int count;
    bool merged;
} SpaceList;

static void add_space(SpaceList *list, const PlacementSpace *space)
{
    for (int i = 0; i < list->count; i++) {
        const PlacementSpace *other = &list->spaces[i];
        if (other->grid == space->grid &&
            memcmp(other->sets, space->sets, sizeof space->sets) == 0) {
            return;
        }
    }
    list->spaces = buffer_reserve(&list->context->store, &list->context->found_spaces,
                                  ((size_t)list->count + 1) * sizeof *space);
    list->spaces[list->count] = *space;
    list->spaces[list->count].number = list->count;
    list->count++;
}

static void add_ranks_in_order(SpaceList *list, const Grid *grid, const Placement *plain)
{
    PlacementSpace space = {.grid = grid, .order = plain->order};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        if (list->groups.size[group] > 1) {
            Span span = placement_span(&list->context->job->cluster, &list->groups, plain, group);
            space.sets[group] = context_spans(list->context, &span, 1);
        }
    }
    add_space(list, &space);
}

static void add_factors(SpaceList *list, const Grid *grid, RankOrder order,
                        const Conditions *conditions, int pp_inside, bool known_feasible)
{
    PlacementSpace space = {.grid = grid,
                            .order = order,
                            .by_factors = true,
                            .pp_inside = pp_inside,
                            .checked = known_feasible};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        Group leader = conditions->leader[group];
        if (list->groups.size[group] > 1) {
            space.sets[group] =
                leader < group ? space.sets[leader]
                : list->merged
                    ? merged_set(list->context, grid->devices, &conditions->filters[group])
                    : filtered_set(list->context, grid, &conditions->filters[group]);
            if (!space.sets[group] || space.sets[group]->count == 0) {
                return;
            }
        }
    }
    add_space(list, &space);
}

/* If the framework does not fix which ranks share a host, every group's cheapest factors are in the
 * innermost domain, and a bound that puts them all there is loose. So there is one space for each
 * number of pp's members in that domain. */
static void add_factor_spaces(SpaceList *list, const Grid *grid, const Placement *plain,
                              const Conditions *conditions, bool includes_plain)
{
    const Job *job = list->context->job;
    const Cluster *cluster = &job->cluster;
    if (conditions->filters[GROUP_PP].exact_tiers > 0 || job_pins(job, KEY_PLACEMENT)) {
        add_factors(list, grid, plain->order, conditions, 0, includes_plain);
        return;
    }
    int shares[MAX_DIVISORS];
    int count =
        list_divisors(int_gcd(list->config->pp, grid_domain_devices(cluster, grid, 0)), shares);
    for (int i = 0; i < count; i++) {
        Conditions part = *conditions;
        narrow_conditions(cluster, grid, shares[i], &part);
        add_factors(list, grid, plain->order, &part, shares[i],
                    includes_plain && conditions_hold(cluster, &part, plain));
    }
}

/* A pinned order can be launched if one of the framework's own gives the same ranks, or fills the
 * hosts alike so that ordering the hosts does the rest. */
static bool can_launch(const SpaceList *list, const Placement *plain)
{
    const Job *job = list->context->job;
    const Rules *rules = &job->software.rules;
    bool found = rules->any_placement;
    for (int i = 0; i < rules->order_count && !found; i++) {
        RankOrder own = rules->orders[i];
        found = order_suits(job, list->config, own) &&
                orders_share_hosts(&job->cluster, &list->groups, &plain->grid, own, plain->order);
    }
    return found;
}

static bool matches_pins(const Job *job, const Placement *placement)
{
    bool matches = placement->factored;
    for (int group = 0; group < NAMED_GROUPS && matches; group++) {
        const LevelFactors *factors = &placement->factors[group];
        matches =
            !job->pins.placed[group] ||
            memcmp(factors->factor, job->pins.factors[group].factor, sizeof factors->factor) == 0;
    }
    return matches;
}

static bool fills_hosts_evenly(const Cluster *cluster, const Grid *grid)
{
    int domain = grid_domain_devices(cluster, grid, 0);
    return grid->devices % int_min(domain, cluster->host.devices) == 0 &&
           (domain <= cluster->host.devices || domain % cluster->host.devices == 0);
}

static void add_spaces(SpaceList *list, const Grid *grid, RankOrder order)
{
    const Job *job = list->context->job;
    if (!job_launch_rules(job)->uneven_hosts && !fills_hosts_evenly(&job->cluster, grid)) {
        return;
    }
    bool torus = job->cluster.torus.dimensions > 0;
    bool placed = job_pins(job, KEY_PLACEMENT);
    Placement plain = placement_in_order(&job->cluster, &list->groups, grid, order);
    if (job->pins.has_order ? !can_launch(list, &plain) : !order_suits(job, list->config, order)) {
        return;
    }
    /* A torus has no default order: its frameworks fit the mesh to the slice. */
    bool only_in_order =
        !placed && (job->pins.has_order || (list->context->options->framework_defaults && !torus));
    bool includes_plain = false;
    Conditions conditions;
    if (!only_in_order && placement_conditions(job, &list->groups, grid, order, &conditions)) {
        includes_plain = conditions_hold(&job->cluster, &conditions, &plain);
        add_factor_spaces(list, grid, &plain, &conditions, includes_plain);
        includes_plain |= torus;
    }
    /* A saved layout without factors means a packed grid, so other grids need factors. */
    bool can_be_named = grid->packed || torus || (plain.factored && !only_in_order);
    if (!includes_plain && can_be_named && (!placed || matches_pins(job, &plain))) {
        add_ranks_in_order(list, grid, &plain);
    }
}

/* Slices of one size give every group the same conditions, so the first shape has them all. */
static const PlacementSpaces *list_spaces(Context *context, const ParallelConfig *config,
                                          bool merged)
{
    const Job *job = context->job;
    const int key[] = {config->tp, config->cp,  config->pp,    config->dp,
                       config->ep, config->etp, config->shard, (config->zero > 0) + 2 * merged};
    bool added;
    PlacementSpaces *spaces =
        hash_find(&context->store, &context->spaces, key, sizeof key, sizeof *spaces, &added);
    if (!added) {
        return spaces;
    }
    const Rules *rules = &job->software.rules;
    const Grids *grids = context_grids(context, config->devices);
    bool one_order = job->pins.has_order ||
                     (context->options->framework_defaults && !job_pins(job, KEY_PLACEMENT));
    SpaceList list = {context,
                      config,
                      config_groups(config, &job->model),
                      buffer_reserve(&context->store, &context->found_spaces, 1),
                      0,
                      merged};
    for (int g = 0; g < (merged ? 1 : grids->count); g++) {
        for (int i = 0; i < (one_order ? 1 : rules->order_count); i++) {
            if (i == 0 || !orders_agree(&list.groups, rules->orders[0], rules->orders[i])) {
                add_spaces(&list, &grids->grids[g],
                           job->pins.has_order ? job->pins.order : rules->orders[i]);
            }
        }
    }
    size_t bytes = (size_t)list.count * sizeof(PlacementSpace);
    *spaces =
        (PlacementSpaces){list.count, store_copy(&context->store, list.spaces, bytes), merged};
    return spaces;
}

const PlacementSpaces *context_spaces(Context *context, const ParallelConfig *config)
{
    return list_spaces(context, config, false);
}

const PlacementSpaces *context_merged_spaces(Context *context, const ParallelConfig *config)
{
    const Job *job = context->job;
    return list_spaces(context, config,
                       job->cluster.torus.dimensions && !job->pins.has_order &&
                           !job_pins(job, KEY_PLACEMENT) && !job_pins(job, KEY_STRIDES) &&
                           context_grids(context, config->devices)->count > 1);
}
