/* Spans against a map from every rank to its device, walked group by group. */
#include "costmodel/hardware/placement.h"
#include "costmodel/integers.h"
#include "tests/support/jobs.h"

#include <stdlib.h>
#include <string.h>

enum { LEVELS = 4, MOST_RANKS = 2048 };

static Cluster tree_of(int node, int leaf, int spine)
{
    return (Cluster){.level_count = LEVELS,
                     .levels = {{.size = node}, {.size = leaf}, {.size = spine}}};
}

static Grid packed(const Cluster *cluster, int devices)
{
    Grid grid;
    cr_assert(
        grid_packed(cluster, devices, int_min(devices, cluster->levels[0].size), NULL, &grid));
    return grid;
}

/* Takes one group, whose ranks rise, into the worst case of a level. */
static void count_group(const int *ranks, int members, int child, int domain, LevelSpan *worst)
{
    int children = 0;
    int fan = 0;
    for (int first = 0, next = 0; first < members; first = next) {
        while (next < members && ranks[next] / child == ranks[first] / child) {
            next++;
        }
        bool same_domain = first > 0 && ranks[first - 1] / domain == ranks[first] / domain;
        fan = same_domain ? fan + 1 : 1;
        worst->inside = int_min(worst->inside, next - first);
        worst->fan = int_max(worst->fan, fan);
        worst->children = int_max(worst->children, ++children);
    }
}

/* Ranks with the same label form a group, and no label is above the lowest rank that has it. */
static Span counted_span(const Cluster *cluster, const int *labels, int devices)
{
    Span span = {0};
    for (int level = 0; level < LEVELS; level++) {
        span.level[level].inside = devices;
    }
    int next[MOST_RANKS];
    int heads[MOST_RANKS];
    memset(heads, -1, sizeof heads);
    for (int rank = devices - 1; rank >= 0; rank--) {
        next[rank] = heads[labels[rank]];
        heads[labels[rank]] = rank;
    }
    for (int label = 0; label < devices; label++) {
        int ranks[MOST_RANKS];
        int members = 0;
        for (int rank = heads[label]; rank >= 0; rank = next[rank]) {
            ranks[members++] = rank;
        }
        span.members = int_max(span.members, members);
        for (int level = 0, child = 1; level < LEVELS; level++) {
            int domain = level < LEVELS - 1 ? child * cluster->levels[level].size : MOST_RANKS;
            count_group(ranks, members, child, domain, &span.level[level]);
            span.top = span.level[level].children > 1 ? int_max(span.top, level) : span.top;
            child = domain;
        }
    }
    return span;
}

static int step_of(int rank, Run run)
{
    return rank / run.stride % run.count;
}

static Span counted_runs(const Cluster *cluster, int devices, Run inner, Run outer)
{
    int labels[MOST_RANKS];
    for (int rank = 0; rank < devices; rank++) {
        labels[rank] =
            rank - step_of(rank, inner) * inner.stride - step_of(rank, outer) * outer.stride;
    }
    return counted_span(cluster, labels, devices);
}

static void assert_span(const Span *span, const Span *counted, bool exact, int trial)
{
    bool holds = span->members == counted->members &&
                 (exact ? span->top == counted->top : span->top >= counted->top);
    if (!holds) {
        cr_assert_fail("trial %d: %d members up to level %d, but counted %d up to %d", trial,
                       span->members, span->top, counted->members, counted->top);
    }
    for (int level = 0; level <= counted->top; level++) {
        LevelSpan a = span->level[level];
        LevelSpan b = counted->level[level];
        holds = exact ? a.inside == b.inside && a.fan == b.fan && a.children == b.children
                      : a.inside <= b.inside && a.fan >= b.fan && a.children >= b.children;
        if (!holds) {
            cr_assert_fail("trial %d, level %d: inside %d, fan %d, children %d; counted %d, %d, %d",
                           trial, level, a.inside, a.fan, a.children, b.inside, b.fan, b.children);
        }
    }
}

static int draw(unsigned short seed[3], int most)
{
    return 1 + (int)(most * erand48(seed));
}

static Cluster draw_tree(unsigned short seed[3])
{
    int node = 1 + draw(seed, 8);
    int leaf = draw(seed, 5);
    return tree_of(node, leaf, draw(seed, 4));
}

Test(span, one_run_of_ranks_is_exact)
{
    unsigned short seed[3] = {1, 1, 2};
    for (int trial = 0; trial < 3000; trial++) {
        Cluster cluster = draw_tree(seed);
        Run run = {.stride = draw(seed, 12)};
        run.count = 1 + draw(seed, 12);
        Grid grid = packed(&cluster, run.stride * run.count * draw(seed, 8));
        Span span = span_of_ranks(&cluster, &grid, run, (Run){1, 1});
        Span counted = counted_runs(&cluster, grid.devices, run, (Run){1, 1});
        assert_span(&span, &counted, true, trial);
    }
}

Test(span, two_runs_are_never_optimistic)
{
    unsigned short seed[3] = {3, 5, 8};
    for (int trial = 0; trial < 3000; trial++) {
        Cluster cluster = draw_tree(seed);
        Run inner = {.stride = draw(seed, 6)};
        inner.count = draw(seed, 4);
        Run outer = {.stride = inner.stride * inner.count * (1 + draw(seed, 3))};
        outer.count = 1 + draw(seed, 5);
        Grid grid = packed(&cluster, outer.stride * outer.count * draw(seed, 3));
        Span span = span_of_ranks(&cluster, &grid, inner, outer);
        Span counted = counted_runs(&cluster, grid.devices, inner, outer);
        assert_span(&span, &counted, false, trial);
    }
}

Test(span, thirty_seven_nodes_leave_five_under_the_second_leaf)
{
    Cluster cluster = tree_of(8, 32, 32);
    Grid grid = packed(&cluster, 37 * 8);
    ParallelConfig config = {
        .devices = 296, .tp = 8, .cp = 1, .pp = 1, .dp = 37, .shard = 37, .zero = 1};
    GroupSizes sizes = config_groups(&config, &(Model){0});
    Placement placement = placement_in_order(&cluster, &sizes, &grid,
                                             (RankOrder){{GROUP_TP, GROUP_CP, GROUP_DP, GROUP_PP}});
    cr_assert(grid.ragged && !placement.factored);
    cr_assert_eq(placement_span(&cluster, &sizes, &placement, GROUP_TP).top, 0);
    Span span = placement_span(&cluster, &sizes, &placement, GROUP_SHARD);
    Span by_hand = {
        .members = 37, .top = 2, .level = {{1, 1, 37, 1}, {1, 32, 37, 1}, {5, 2, 2, 1}}};
    assert_span(&span, &by_hand, true, 0);
}

/* Numbers the ranks as Megatron does, and labels each with the first rank of its group. */
static void label_groups(const GroupSizes *sizes, RankOrder order, Group group, int devices,
                         int *labels)
{
    const int *size = sizes->size;
    Run axes[DENSE_AXES];
    for (int i = 0, stride = 1; i < DENSE_AXES; stride *= size[order.axis[i++]]) {
        axes[order.axis[i]] = (Run){stride, size[order.axis[i]]};
    }
    /* The other groups are runs among the ranks of one gradient group, or of one stage. */
    const Run runs[GROUP_COUNT] = {
        [GROUP_GRADIENT] = {1, size[GROUP_GRADIENT]},
        [GROUP_SHARD] = {1, size[GROUP_SHARD]},
        [GROUP_REPLICA] = {size[GROUP_SHARD], size[GROUP_REPLICA]},
        [GROUP_ETP] = {1, size[GROUP_ETP]},
        [GROUP_EP] = {size[GROUP_ETP], size[GROUP_EP]},
        [GROUP_EDP] = {size[GROUP_ETP] * size[GROUP_EP], size[GROUP_EDP]},
    };
    bool of_stage = group == GROUP_ETP || group == GROUP_EP || group == GROUP_EDP;
    int seen[MOST_RANKS] = {0};
    for (int rank = 0; rank < devices; rank++) {
        if ((int)group < DENSE_AXES) {
            labels[rank] = rank - step_of(rank, axes[group]) * axes[group].stride;
            continue;
        }
        int stage = step_of(rank, axes[GROUP_PP]);
        int family = of_stage ? stage : stage * size[GROUP_TP] + step_of(rank, axes[GROUP_TP]);
        int index = seen[family]++;
        index -= step_of(index, runs[group]) * runs[group].stride;
        labels[rank] = family * size[GROUP_GRADIENT] * (of_stage ? size[GROUP_TP] : 1) + index;
    }
}

static const RankOrder PP_LAST = {{GROUP_TP, GROUP_CP, GROUP_DP, GROUP_PP}};
static const RankOrder DP_LAST = {{GROUP_TP, GROUP_CP, GROUP_PP, GROUP_DP}};

static int draw_divisor(unsigned short seed[3], int n)
{
    int divisors[MAX_DIVISORS];
    int count = list_divisors(n, divisors);
    return divisors[draw(seed, count) - 1];
}

/* With dp last, the groups cut from a stage hold whole cp groups, as the frameworks demand. */
static ParallelConfig draw_shape(unsigned short seed[3], bool dp_last)
{
    ParallelConfig config = {.zero = 1};
    config.tp = draw(seed, 4);
    config.cp = draw(seed, 3);
    config.pp = draw(seed, 4);
    config.dp = draw(seed, 12);
    config.devices = config.tp * config.cp * config.pp * config.dp;
    config.shard = dp_last ? config.cp * draw_divisor(seed, config.dp)
                           : draw_divisor(seed, config.cp * config.dp);
    int expert_devices =
        dp_last ? config.tp * config.cp : draw_divisor(seed, config.devices / config.pp);
    config.etp = draw_divisor(seed, expert_devices);
    config.ep = expert_devices / config.etp;
    return config;
}

Test(span, every_group_of_a_rank_order_lies_as_its_ranks_do)
{
    unsigned short seed[3] = {13, 21, 34};
    int factored = 0;
    for (int trial = 0; trial < 1500; trial++) {
        Cluster cluster = draw_tree(seed);
        bool dp_last = trial % 2;
        RankOrder order = dp_last ? DP_LAST : PP_LAST;
        ParallelConfig config = draw_shape(seed, dp_last);
        GroupSizes sizes = config_groups(&config, &(Model){.moe.experts = 1});
        Grid grid = packed(&cluster, config.devices);
        Placement placement = placement_in_order(&cluster, &sizes, &grid, order);
        factored += placement.factored;
        for (Group group = 0; group <= GROUP_REPLICA; group++) {
            int labels[MOST_RANKS];
            if (sizes.size[group] > 1) {
                label_groups(&sizes, order, group, config.devices, labels);
                Span span = placement_span(&cluster, &sizes, &placement, group);
                Span counted = counted_span(&cluster, labels, config.devices);
                bool one_run = (int)group < DENSE_AXES || !dp_last;
                assert_span(&span, &counted, placement.factored || one_run, trial);
            }
        }
    }
    cr_assert(factored > 50 && factored < 1450, "%d were factored", factored);
}

/* With two children to each domain, the levels of a row are the bits in which its ranks differ. */
static void assert_rank_bits(RankOrder order, const int bits[NAMED_GROUPS])
{
    Cluster cluster = tree_of(2, 2, 2);
    Grid grid = packed(&cluster, 16);
    ParallelConfig config = {
        .tp = 2, .cp = 2, .dp = 2, .pp = 2, .ep = 4, .etp = 1, .zero = 1, .shard = 4};
    GroupSizes sizes = config_groups(&config, &(Model){.moe.experts = 8});
    Placement placement = placement_in_order(&cluster, &sizes, &grid, order);
    cr_assert(placement.factored);
    for (int group = 0; group < NAMED_GROUPS; group++) {
        for (int level = 0; level < LEVELS; level++) {
            cr_assert_eq(placement.factors[group].factor[level],
                         1 + mask_has((unsigned)bits[group], level), "%s on level %d",
                         GROUP_NAMES[group], level);
        }
    }
}

/* Each figure is the last rank in rank 0's group, as Megatron's RankGenerator gives it. */
Test(span, megatrons_two_orders_give_its_own_groups)
{
    assert_rank_bits(PP_LAST, (const int[NAMED_GROUPS]){[GROUP_TP] = 1,
                                                        [GROUP_CP] = 2,
                                                        [GROUP_DP] = 4,
                                                        [GROUP_PP] = 8,
                                                        [GROUP_SHARD] = 6,
                                                        [GROUP_EP] = 3,
                                                        [GROUP_EDP] = 4});
    assert_rank_bits(DP_LAST, (const int[NAMED_GROUPS]){[GROUP_TP] = 1,
                                                        [GROUP_CP] = 2,
                                                        [GROUP_DP] = 8,
                                                        [GROUP_PP] = 4,
                                                        [GROUP_SHARD] = 10,
                                                        [GROUP_EP] = 3,
                                                        [GROUP_EDP] = 8});
}

/* Ranks count through cp first, so with cp across two leaves a ring changes leaf at every node. */
Test(span, a_ring_enters_a_leaf_once_for_each_node_when_cp_crosses_the_spine)
{
    Cluster cluster = tree_of(8, 4, 2);
    Grid grid = packed(&cluster, 64);
    ParallelConfig config = {.tp = 8, .cp = 2, .pp = 1, .dp = 4, .zero = 1, .shard = 8};
    GroupSizes sizes = config_groups(&config, &(Model){0});
    Placement placement = placement_in_order(&cluster, &sizes, &grid, PP_LAST);
    cr_assert_eq(placement_span(&cluster, &sizes, &placement, GROUP_SHARD).level[2].entries, 1);
    placement.factors[GROUP_CP] = placement.factors[GROUP_DP] = factors_of_one();
    placement.factors[GROUP_CP].factor[2] = 2;
    placement.factors[GROUP_DP].factor[1] = 4;
    cr_assert_eq(placement_span(&cluster, &sizes, &placement, GROUP_SHARD).level[2].entries, 4);
}

Test(span, orders_that_differ_only_in_axes_of_one_agree)
{
    GroupSizes sizes = {{[GROUP_TP] = 2, [GROUP_CP] = 1, [GROUP_DP] = 4, [GROUP_PP] = 1}};
    cr_assert(orders_agree(&sizes, PP_LAST, DP_LAST));
    sizes.size[GROUP_PP] = 2;
    cr_assert_not(orders_agree(&sizes, PP_LAST, DP_LAST));
}
