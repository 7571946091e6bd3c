#include "costmodel/hardware/placement.h"

#include "costmodel/integers.h"

static LevelFactors factors_product(const LevelFactors *a, const LevelFactors *b)
{
    LevelFactors product = *a;
    for (int tier = 0; tier < MAX_TIERS; tier++) {
        product.factor[tier] *= b->factor[tier];
    }
    for (int d = 0; d < MAX_TORUS_DIMS; d++) {
        if (b->factor[d] > 1) {
            product.stride[d] =
                a->factor[d] > 1 ? int_min(a->stride[d], b->stride[d]) : b->stride[d];
        }
    }
    return product;
}

/* Divides the factors in `left` among `count` groups, innermost first. Returns false if one
 * straddles domains, which cannot happen on a torus, as its devices can be numbered freely. */
static bool divide_factors(const Cluster *cluster, const GroupSizes *sizes, LevelFactors left,
                           const Group *groups, int count, LevelFactors factors[GROUP_COUNT])
{
    Range tiers = {0, cluster_tiers(cluster) - 1};
    bool aligned = true;
    for (const Group *group = groups; group < groups + count; group++) {
        factors[*group] = factors_of_one();
        aligned &= take_factors(cluster, &left, tiers, sizes->size[*group], &factors[*group]);
    }
    return aligned || cluster->torus.dimensions > 0;
}

bool factors_in_order(const Cluster *cluster, const GroupSizes *sizes, LevelFactors whole,
                      RankOrder order, LevelFactors factors[GROUP_COUNT])
{
    static const Group dense_state[] = {GROUP_SHARD, GROUP_REPLICA};
    static const Group experts[] = {GROUP_ETP, GROUP_EP, GROUP_EDP};
    static const Group expert_state[] = {GROUP_EXPERT_SHARD, GROUP_EXPERT_REPLICA};
    bool aligned = divide_factors(cluster, sizes, whole, order.axis, DENSE_AXES, factors);
    factors[GROUP_GRADIENT] = factors_product(&factors[GROUP_CP], &factors[GROUP_DP]);
    LevelFactors stage = factors_product(&factors[GROUP_TP], &factors[GROUP_GRADIENT]);
    aligned &= divide_factors(cluster, sizes, factors[GROUP_GRADIENT], dense_state, 2, factors);
    aligned &= divide_factors(cluster, sizes, stage, experts, 3, factors);
    aligned &= divide_factors(cluster, sizes, factors[GROUP_EDP], expert_state, 2, factors);
    return aligned;
}

Placement placement_in_order(const Cluster *cluster, const GroupSizes *sizes, const Grid *grid,
                             RankOrder order)
{
    Placement placement = {.grid = *grid, .order = order};
    placement.factored = !grid->ragged && factors_in_order(cluster, sizes, factors_of_grid(grid),
                                                           order, placement.factors);
    return placement;
}

bool orders_agree(const GroupSizes *sizes, RankOrder a, RankOrder b)
{
    int j = 0;
    for (int i = 0; i < DENSE_AXES; i++) {
        if (sizes->size[a.axis[i]] > 1) {
            while (sizes->size[b.axis[j]] == 1) {
                j++;
            }
            if (a.axis[i] != b.axis[j++]) {
                return false;
            }
        }
    }
    return true;
}

static int axis_stride(const GroupSizes *sizes, RankOrder order, Group axis)
{
    int stride = 1;
    for (int i = 0; order.axis[i] != axis; i++) {
        stride *= sizes->size[order.axis[i]];
    }
    return stride;
}

GroupRanks group_ranks(const GroupSizes *sizes, RankOrder order, Group group)
{
    const int *size = sizes->size;
    Run run = {1, size[group]};
    Run gap = {1, 1};
    if ((int)group < DENSE_AXES) {
        run.stride = axis_stride(sizes, order, group);
    } else if (group == GROUP_GRADIENT || group == GROUP_SHARD || group == GROUP_REPLICA) {
        int cp = axis_stride(sizes, order, GROUP_CP);
        int dp = axis_stride(sizes, order, GROUP_DP);
        gap.stride = cp <= dp ? cp * size[GROUP_CP] : dp * size[GROUP_DP];
        gap.count = int_max(1, int_max(cp, dp) / gap.stride);
        run.stride = int_min(cp, dp) * (group == GROUP_REPLICA ? size[GROUP_SHARD] : 1);
    } else { /* the experts split each stage as etp, ep, edp */
        gap = (Run){axis_stride(sizes, order, GROUP_PP), size[GROUP_PP]};
        run.stride *= group == GROUP_ETP ? 1 : size[GROUP_ETP];
        run.stride *= group == GROUP_ETP || group == GROUP_EP ? 1 : size[GROUP_EP];
        run.stride *= group == GROUP_EXPERT_REPLICA ? size[GROUP_EXPERT_SHARD] : 1;
    }
    return (GroupRanks){run, gap};
}

static Span span_with_gap(const Cluster *cluster, const Grid *grid, Run run, Run gap)
{
    Run none = {1, 1};
    if (gap.count == 1 || run.stride * run.count <= gap.stride) {
        return span_of_ranks(cluster, grid, run, none);
    }
    if (run.stride >= gap.stride) {
        return span_of_ranks(cluster, grid, (Run){run.stride * gap.count, run.count}, none);
    }
    int before = int_gcd(run.count, gap.stride / run.stride);
    return span_of_ranks(cluster, grid, (Run){run.stride, before},
                         (Run){gap.stride * gap.count, run.count / before});
}

/* Ranks are numbered with cp inside dp. So if cp crosses a level, a ring over dp x cp enters each
 * child of it once for each node that dp has there. */
static void count_entries(const Cluster *cluster, const GroupSizes *sizes,
                          const Placement *placement, Span *span)
{
    const LevelFactors *cp = &placement->factors[GROUP_CP];
    const LevelFactors *dp = &placement->factors[GROUP_DP];
    if (axis_stride(sizes, placement->order, GROUP_CP) >
        axis_stride(sizes, placement->order, GROUP_DP)) {
        return;
    }
    for (int level = 2; level <= factors_top_level(cluster, cp); level++) {
        span->level[level].entries =
            factors_members_within(cluster, dp, level - 1) / factors_members_within(cluster, dp, 0);
    }
}

Span placement_span(const Cluster *cluster, const GroupSizes *sizes, const Placement *placement,
                    Group group)
{
    if (sizes->size[group] == 1) {
        return (Span){.members = 1};
    }
    if (!placement->factored) {
        GroupRanks ranks = group_ranks(sizes, placement->order, group);
        return span_with_gap(cluster, &placement->grid, ranks.run, ranks.gap);
    }
    Span span = span_of_factors(cluster, &placement->grid, &placement->factors[group]);
    bool holds_state = group == GROUP_SHARD || group == GROUP_REPLICA;
    if (holds_state && sizes->size[group] == sizes->size[GROUP_GRADIENT]) {
        count_entries(cluster, sizes, placement, &span);
    }
    return span;
}

Spans placement_spans(const Cluster *cluster, const GroupSizes *sizes, const Placement *placement)
{
    Spans spans;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        spans.of[group] = placement_span(cluster, sizes, placement, group);
    }
    return spans;
}
