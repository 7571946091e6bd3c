#include "costmodel/hardware/conditions.h"

#include "costmodel/integers.h"

#include <string.h>

/* The part of the grid that is one host, and how many tiers lie wholly inside it. */
static LevelFactors host_space(const Cluster *cluster, const Grid *grid, int *whole_tiers)
{
    LevelFactors space = factors_of_one();
    int devices = cluster->host.devices;
    *whole_tiers = 0;
    for (int level = 0; level < cluster->level_count && devices > 1; level++) {
        int size = cluster->levels[level].size;
        bool inside = size > 0 && size <= devices;
        space.factor[level] = inside ? grid->extent[level] : int_gcd(devices, grid->extent[level]);
        *whole_tiers += space.factor[level] == grid->extent[level];
        devices = inside ? devices / size : 1;
    }
    return space;
}

bool orders_share_hosts(const Cluster *cluster, const GroupSizes *sizes, const Grid *grid,
                        RankOrder a, RankOrder b)
{
    if (cluster->torus.dimensions || orders_agree(sizes, a, b)) {
        return true;
    }
    int whole_tiers;
    LevelFactors space = host_space(cluster, grid, &whole_tiers);
    LevelFactors rows_a[GROUP_COUNT];
    LevelFactors rows_b[GROUP_COUNT];
    return rows_in_order(cluster, sizes, space, a, rows_a) &&
           rows_in_order(cluster, sizes, space, b, rows_b) &&
           memcmp(rows_a, rows_b, sizeof rows_a) == 0;
}

static bool factor_passes(const FactorFilter *filter, int tier, int factor)
{
    int base = filter->base.factor[tier];
    if (tier >= filter->used_tiers && factor > 1) {
        return false;
    }
    return tier < filter->exact_tiers ? factor == base : factor % base == 0;
}

static bool stride_passes(const FactorFilter *filter, int dimension, int stride)
{
    return filter->base.stride[dimension] == 0 || filter->base.stride[dimension] == stride;
}

static bool row_passes(const FactorFilter *filter, const LevelFactors *row)
{
    bool passes = filter->size > 0;
    for (int tier = 0; tier < MAX_TIERS; tier++) {
        passes &= factor_passes(filter, tier, row->factor[tier]);
    }
    for (int d = 0; d < MAX_TORUS_DIMS; d++) {
        passes &= row->stride[d] == 0 || stride_passes(filter, d, row->stride[d]);
    }
    return passes;
}

static bool finds_room(const Cluster *cluster, const FactorFilter *filter, const LevelFactors *row)
{
    int inside = factors_members_within(cluster, row, 0);
    return inside >= filter->inside.min && inside <= filter->inside.max;
}

static void pin_filter(FactorFilter *filter, const LevelFactors *pinned)
{
    double members = 1;
    for (int tier = 0; tier < MAX_TIERS; tier++) {
        members *= pinned->factor[tier];
    }
    if (members != filter->size || !row_passes(filter, pinned)) {
        filter->size = 0;
        return;
    }
    memcpy(filter->base.factor, pinned->factor, sizeof pinned->factor);
    filter->exact_tiers = MAX_TIERS;
    for (int d = 0; d < MAX_TORUS_DIMS; d++) {
        filter->base.stride[d] = pinned->stride[d] ? pinned->stride[d] : filter->base.stride[d];
    }
}

static void join(Conditions *conditions, Group a, Group b)
{
    Group first = (Group)int_min((int)conditions->leader[a], (int)conditions->leader[b]);
    Group second = (Group)int_max((int)conditions->leader[a], (int)conditions->leader[b]);
    for (Group group = 0; group < GROUP_COUNT; group++) {
        if (conditions->leader[group] == second) {
            conditions->leader[group] = first;
        }
    }
}

/* Drops the parts of size 1. A single part is then the whole itself. */
static void add_tie(Conditions *conditions, const GroupSizes *sizes, Tie tie)
{
    Tie kept = {.whole = tie.whole};
    for (int i = 0; i < tie.count; i++) {
        if (sizes->size[tie.parts[i]] > 1) {
            kept.parts[kept.count++] = tie.parts[i];
        }
    }
    if (kept.count == 1 && kept.whole != GROUP_COUNT) {
        join(conditions, kept.whole, kept.parts[0]);
    } else if (kept.count > 0) {
        conditions->ties[conditions->tie_count++] = kept;
    }
}

static void add_ties(const Job *job, const GroupSizes *sizes, Conditions *conditions)
{
    add_tie(conditions, sizes, (Tie){GROUP_COUNT, 3, {GROUP_TP, GROUP_PP, GROUP_GRADIENT}});
    add_tie(conditions, sizes, (Tie){GROUP_GRADIENT, 2, {GROUP_CP, GROUP_DP}});
    add_tie(conditions, sizes, (Tie){GROUP_GRADIENT, 2, {GROUP_SHARD, GROUP_REPLICA}});
    if (model_has_experts(&job->model)) {
        const int *size = sizes->size;
        add_tie(conditions, sizes,
                (Tie){GROUP_COUNT, 4, {GROUP_PP, GROUP_ETP, GROUP_EP, GROUP_EDP}});
        add_tie(conditions, sizes, (Tie){GROUP_EDP, 2, {GROUP_EXPERT_SHARD, GROUP_EXPERT_REPLICA}});
        if ((size[GROUP_SHARD] > 1 || job_serves(job)) &&
            size[GROUP_EXPERT_REPLICA] == size[GROUP_REPLICA]) {
            add_tie(conditions, sizes, (Tie){GROUP_REPLICA, 1, {GROUP_EXPERT_REPLICA}});
        }
        if (job->software.rules.expert_tp == EXPERT_TP_SAME) {
            add_tie(conditions, sizes, (Tie){GROUP_TP, 1, {GROUP_ETP}});
        }
    }
    for (int t = 0; t < conditions->tie_count; t++) {
        Tie *tie = &conditions->ties[t];
        tie->whole = tie->whole == GROUP_COUNT ? GROUP_COUNT : conditions->leader[tie->whole];
        for (int i = 0; i < tie->count; i++) {
            tie->parts[i] = conditions->leader[tie->parts[i]];
        }
    }
}

static void add_nest(Conditions *conditions, const GroupSizes *sizes, Group inner, Group outer)
{
    if (sizes->size[inner] > 1 && sizes->size[outer] > 1) {
        conditions->nests[conditions->nest_count++] =
            (Nest){conditions->leader[inner], conditions->leader[outer],
                   inner == GROUP_ETP || inner == GROUP_EP || inner == GROUP_EXPERT_SHARD};
    }
}

/* Frameworks cut shards and expert groups out of consecutive ranks, so ordering the hosts cannot
 * move them on their own. cp is kept inside dp because the other way round only slows cp, and the
 * same goes for etp and ep inside edp. */
static void add_nests(const Job *job, const GroupSizes *sizes, Conditions *conditions)
{
    bool ranks_decide = !job->software.rules.any_placement;
    bool two_splits = model_has_experts(&job->model) && ranks_decide;
    if (two_splits || (!job->pins.placed[GROUP_CP] && !job->pins.placed[GROUP_DP])) {
        add_nest(conditions, sizes, GROUP_CP, GROUP_DP);
    }
    if (ranks_decide || !job->pins.placed[GROUP_SHARD]) {
        add_nest(conditions, sizes, GROUP_SHARD, GROUP_REPLICA);
        add_nest(conditions, sizes, GROUP_EXPERT_SHARD, GROUP_EXPERT_REPLICA);
    }
    if (two_splits) {
        add_nest(conditions, sizes, GROUP_TP, GROUP_GRADIENT);
    }
    if (two_splits || !job_pins(job, KEY_PLACEMENT)) {
        add_nest(conditions, sizes, GROUP_ETP, GROUP_EP);
        add_nest(conditions, sizes, GROUP_ETP, GROUP_EDP);
        add_nest(conditions, sizes, GROUP_EP, GROUP_EDP);
    }
}

/* A config is credited with tp_overlap before it is placed, and only the scale-up fabric can do
 * that. So a tensor group that can lie in one domain does, unless the job says where things go. */
static void keep_tp_in_domain(const Job *job, const Grid *grid, FactorFilter *tp)
{
    bool placed = job_pins(job, KEY_PLACEMENT) || job_pins(job, KEY_ORDER);
    const Cluster *cluster = &job->cluster;
    int domain = grid_domain_devices(cluster, grid, 0);
    /* A rack that tp does not divide is left to the plain rank order, or to a smaller part of it.
     */
    bool rack = !cluster->torus.dimensions && cluster->host.devices < domain;
    if (job->software.tp_overlap && !placed &&
        (rack ? tp->size <= domain : domain % tp->size == 0)) {
        tp->used_tiers = cluster_inner_tiers(cluster);
    }
}

bool placement_conditions(const Job *job, const GroupSizes *sizes, const Grid *grid,
                          RankOrder order, Conditions *conditions)
{
    const Cluster *cluster = &job->cluster;
    bool hosts_free = job->software.rules.any_placement || cluster->torus.dimensions;
    int whole_tiers = 0;
    LevelFactors space = hosts_free ? factors_of_one() : host_space(cluster, grid, &whole_tiers);
    LevelFactors in_host[GROUP_COUNT];
    if (grid->ragged || !rows_in_order(cluster, sizes, space, order, in_host)) {
        return false;
    }
    conditions->tie_count = conditions->nest_count = 0;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        conditions->leader[group] = group;
        conditions->filters[group] = (FactorFilter){
            sizes->size[group], in_host[group], whole_tiers, MAX_TIERS, {1, MAX_DEVICES}};
        memset(conditions->filters[group].base.stride, 0, sizeof in_host[group].stride);
    }
    keep_tp_in_domain(job, grid, &conditions->filters[GROUP_TP]);
    add_ties(job, sizes, conditions);
    add_nests(job, sizes, conditions);
    bool possible = true;
    for (Group group = 0; (int)group < NAMED_GROUPS; group++) {
        FactorFilter *filter = &conditions->filters[conditions->leader[group]];
        if (job->pins.placed[group]) {
            pin_filter(filter, &job->pins.rows[group]);
        }
        possible &= filter->size > 0;
    }
    return possible;
}

/* A group that has two members in a domain has there, too, all that is nested inside it. */
static int room_for(const Conditions *conditions, Group group, int room)
{
    long long taken[2] = {1, 1}; /* by each split */
    for (const Nest *nest = conditions->nests; nest < conditions->nests + conditions->nest_count;
         nest++) {
        long long *own = &taken[nest->of_experts];
        *own *= nest->outer == group ? conditions->filters[nest->inner].size : 1;
        *own = *own < room ? *own : room;
    }
    return (int)(room / (taken[0] > taken[1] ? taken[0] : taken[1]));
}

void narrow_conditions(const Cluster *cluster, const Grid *grid, int pp_inside,
                       Conditions *conditions)
{
    FactorFilter *filters = conditions->filters;
    int stage = grid_domain_devices(cluster, grid, 0) / pp_inside;
    int beside_tp = filters[GROUP_TP].used_tiers < MAX_TIERS
                        ? int_max(1, stage / filters[GROUP_TP].size)
                        : stage;
    static const Group dense[] = {GROUP_CP, GROUP_DP, GROUP_SHARD, GROUP_GRADIENT, GROUP_REPLICA};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        filters[group].inside.max =
            int_min(filters[group].size, room_for(conditions, group, stage));
    }
    for (size_t i = 0; i < sizeof dense / sizeof *dense; i++) {
        Range *inside = &filters[conditions->leader[dense[i]]].inside;
        inside->max = int_min(inside->max, beside_tp);
    }
    /* What the experts' shard has in a domain, edp has. */
    Range *shard = &filters[conditions->leader[GROUP_EXPERT_SHARD]].inside;
    shard->max = int_min(shard->max, filters[conditions->leader[GROUP_EDP]].inside.max);
    filters[GROUP_PP].inside = (Range){pp_inside, pp_inside};
}

typedef struct {
    const Cluster *cluster;
    const Grid *grid;
    const FactorFilter *filter;
    void (*visit)(const LevelFactors *row, void *context);
    void *context;
    LevelFactors row;
} FactorWalk;

static void walk_rows(FactorWalk *walk, int tier, int members_left)
{
    if (tier == cluster_tiers(walk->cluster)) {
        if (members_left == 1 && finds_room(walk->cluster, walk->filter, &walk->row)) {
            walk->visit(&walk->row, walk->context);
        }
        return;
    }
    int extent = walk->grid->extent[tier];
    int factors[MAX_DIVISORS];
    for (int i = list_divisors(int_gcd(members_left, extent), factors) - 1; i >= 0; i--) {
        int factor = factors[i];
        if (!factor_passes(walk->filter, tier, factor)) {
            continue;
        }
        walk->row.factor[tier] = factor;
        if (tier >= int_min(walk->cluster->torus.dimensions, MAX_TORUS_DIMS)) {
            walk_rows(walk, tier + 1, members_left / factor);
            continue;
        }
        int rest = factor > 1 ? extent / factor : 1;
        for (int stride = 1; stride <= rest; stride++) {
            if (rest % stride == 0 && stride_passes(walk->filter, tier, stride)) {
                walk->row.stride[tier] = stride;
                walk_rows(walk, tier + 1, members_left / factor);
            }
        }
    }
}

void list_rows(const Cluster *cluster, const Grid *grid, const FactorFilter *filter,
               void (*visit)(const LevelFactors *row, void *context), void *context)
{
    FactorWalk walk = {cluster, grid, filter, visit, context, factors_of_one()};
    if (filter->size > 0) {
        walk_rows(&walk, 0, filter->size);
    }
}

/* From the whole's stride, each part must start where the last one ended. */
static bool parts_tile(const Tie *tie, const LevelFactors *rows, const LevelFactors *whole,
                       int dimension)
{
    int reached = whole->stride[dimension];
    for (int round = 0; round < tie->count; round++) {
        for (int i = 0; i < tie->count; i++) {
            const LevelFactors *part = &rows[tie->parts[i]];
            if (part->factor[dimension] > 1 && part->stride[dimension] == reached) {
                reached *= part->factor[dimension];
            }
        }
    }
    return reached == whole->stride[dimension] * whole->factor[dimension];
}

bool tie_holds(const Cluster *cluster, const Tie *tie, const Placement *placement)
{
    const LevelFactors *rows = placement->rows;
    LevelFactors whole =
        tie->whole == GROUP_COUNT ? factors_of_grid(&placement->grid) : rows[tie->whole];
    for (int tier = 0; tier < cluster_tiers(cluster); tier++) {
        int product = 1;
        for (int i = 0; i < tie->count; i++) {
            product *= rows[tie->parts[i]].factor[tier];
        }
        if (product != whole.factor[tier] ||
            (tier < cluster->torus.dimensions && !parts_tile(tie, rows, &whole, tier))) {
            return false;
        }
    }
    return true;
}

bool nest_holds(const Cluster *cluster, Nest nest, const Placement *placement)
{
    return factors_top_level(cluster, &placement->rows[nest.inner]) <=
           factors_bottom_level(cluster, &placement->rows[nest.outer]);
}

bool conditions_hold(const Cluster *cluster, const Conditions *conditions,
                     const Placement *placement)
{
    bool hold = placement->factored;
    for (Group group = 0; hold && group < GROUP_COUNT; group++) {
        Group leader = conditions->leader[group];
        hold = row_passes(&conditions->filters[leader], &placement->rows[group]) &&
               finds_room(cluster, &conditions->filters[leader], &placement->rows[group]) &&
               memcmp(&placement->rows[group], &placement->rows[leader], sizeof(LevelFactors)) == 0;
    }
    for (int i = 0; hold && i < conditions->tie_count; i++) {
        hold = tie_holds(cluster, &conditions->ties[i], placement);
    }
    for (int i = 0; hold && i < conditions->nest_count; i++) {
        hold = nest_holds(cluster, conditions->nests[i], placement);
    }
    return hold;
}
