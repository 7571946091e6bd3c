/* Collectives on tori, against the worked examples of jax-ml/scaling-book (tpus, sharding, training
 * and roofline), which take every link at efficiency 1 and 1 us a hop. */
#include "costmodel/hardware/collective.h"
#include "tests/support/jobs.h"

#define IDEAL                                                                                      \
    "links: {efficiency: 1, send_efficiency: 1, all_to_all_efficiency: 1, ramp: 0 B, launch: 0 s}"
#define V 1e9
#define EXACT 1e-12

typedef struct {
    Cluster cluster;
    Grid grid;
} Slices;

static Slices slices_from(const char *cluster, SliceShape shape, int count)
{
    Slices slices = {.cluster = job_from("model: llama3-8b\ncluster: %s\ndevices: 1\n"
                                         "training: {sequence: 1024, global_batch: 8}",
                                         cluster)
                                    .cluster};
    int chips = slice_chips(shape);
    cr_assert(grid_packed(&slices.cluster, count * chips, chips, &shape, &slices.grid));
    return slices;
}

#define IDEAL_TPU(name)                                                                            \
    "{base: tpu-" name ", levels: [{name: ici, latency: 1 us, " IDEAL "}, "                        \
    "{name: dcn, latency: 0 s, " IDEAL "}]}"

static Slices slice(const char *cluster, int x, int y, int z)
{
    return slices_from(cluster, (SliceShape){{x, y, z}}, 1);
}

static LevelFactors box(int x, int y, int z)
{
    LevelFactors row = factors_of_one();
    row.factor[0] = x;
    row.factor[1] = y;
    row.factor[2] = z;
    return row;
}

static CollectiveCost cost_on(const Slices *slices, LevelFactors row, Op op, double bytes)
{
    Span span = span_of_factors(&slices->cluster, &slices->grid, &row);
    return collective_cost(&slices->cluster, &span, (Collective){.bytes = bytes, .op = op});
}

static double gather_s(const Slices *slices, LevelFactors row, double bytes)
{
    return cost_on(slices, row, OP_ALL_GATHER, bytes).time_s;
}

Test(torus, a_gather_along_a_line_of_four)
{
    Slices v5e = slice(IDEAL_TPU("v5e"), 4, 4, 1);
    assert_near(gather_s(&v5e, box(4, 1, 1), 2.0 * 2048 * 8192), 559.2e-6, 0.001);
    assert_near(gather_s(&v5e, box(4, 1, 1), 2.0 * 256 * 256), 3e-6, 0.001);
    v5e.cluster.torus.wrap_side = 4;
    assert_near(gather_s(&v5e, box(4, 1, 1), 2.0 * 2048 * 8192), 372.8e-6, 0.001);
}

Test(torus, the_preset_gives_the_books_two_measurements)
{
    Slices v5e = slice("tpu-v5e", 4, 4, 1);
    assert_near(gather_s(&v5e, box(4, 1, 1), 2.0 * 2048 * 8192), 680e-6, 0.1);
    assert_near(gather_s(&v5e, box(4, 1, 1), 2.0 * 256 * 256), 8e-6, 0.15);
}

Test(torus, an_array_split_over_two_sides_of_a_cube)
{
    Slices v4 = slice(IDEAL_TPU("v4"), 4, 4, 4);
    double array_bytes = 2.0 * 1024 * 4096;
    assert_near(gather_s(&v4, box(4, 1, 1), array_bytes / 4), 23.3e-6, 0.001);
    assert_near(gather_s(&v4, box(4, 4, 1), array_bytes), 46.6e-6, 0.001);
    assert_near(cost_on(&v4, box(1, 1, 4), OP_ALL_REDUCE, array_bytes / 16).time_s, 11.65e-6,
                0.001);
    assert_near(gather_s(&v4, box(4, 1, 1), 256), 2e-6, 0.001);
}

Test(torus, a_corner_chip_has_two_links)
{
    Slices v5e = slice(IDEAL_TPU("v5e"), 4, 4, 1);
    CollectiveCost send = cost_on(&v5e, box(4, 4, 1), OP_SEND_RECV, 2.0 * 8 * 128 * 8192);
    assert_near(send.latency_s, 6e-6, 0.001);
    assert_near(send.time_s, 6e-6 + 186.4e-6, 0.001);
    assert_near(gather_s(&v5e, box(4, 4, 1), 16e9), 166.7e-3, 0.001); /* it lacks 15e9 bytes */
}

Test(torus, chips_have_the_books_memory_bandwidth_and_hosts)
{
    Accelerator v4 = slice("tpu-v4", 4, 4, 4).cluster.accelerator;
    Accelerator v5e = slice("tpu-v5e", 4, 4, 1).cluster.accelerator;
    /* The book takes 1.23 TB/s where Google's page has 1.2. */
    assert_near(2 * 200e9 / (32 * v4.memory_bytes_per_s), 10.2e-3, 0.03);
    assert_near(v5e.peak_flops_per_s[PRECISION_BF16] / v5e.memory_bytes_per_s, 240.5, 0.001);
    cr_assert_eq(16 * 20 * 28 / slice("tpu-v5p", 4, 4, 4).cluster.host.devices, 2240);
}

/* A weight costs 2 FLOPs a token and 2 bytes to gather, so the two balance at this many tokens. */
static double flops_per_gathered_byte(const Slices *slices, LevelFactors row)
{
    return slices->cluster.accelerator.peak_flops_per_s[PRECISION_BF16] * gather_s(slices, row, V) /
           V;
}

Test(torus, the_books_limits_for_staying_compute_bound)
{
    Slices v5p = slice(IDEAL_TPU("v5p"), 16, 16, 16);
    double one_axis = flops_per_gathered_byte(&v5p, box(16, 1, 1));
    double two_axes = flops_per_gathered_byte(&v5p, box(1, 16, 16));
    assert_near(one_axis, 2550, 0.001);
    assert_near(flops_per_gathered_byte(&v5p, box(16, 16, 16)), 850, 0.001);
    /* The most tensor parallelism for an MLP of width 32,768, and the fewest tokens with both. */
    assert_near(32768 / two_axes, 2 * 32768 / 2550.0, 0.001);
    assert_near(4 * one_axis * two_axes / 32768, 396.9, 0.001);
}

Test(torus, slices_reduce_inside_and_send_one_share_each_over_the_network)
{
    Slices pods = slices_from(IDEAL_TPU("v5p"), (SliceShape){{4, 4, 4}}, 2);
    CollectiveCost cost = cost_on(&pods, factors_of_grid(&pods.grid), OP_ALL_REDUCE, V);
    cr_assert_eq(cost.algorithm, ALGORITHM_HIERARCHICAL);
    assert_near(cost.busy_s[0], 2 * V / (6 * 90e9), EXACT);
    assert_near(cost.busy_s[3], 2 * (V / 64) / 2 / 6.25e9, EXACT);
    /* Tokens a slice needs to hide that. The book rounds the slice's FLOP/s and its bandwidth. */
    double flops_per_s = 64 * pods.cluster.accelerator.peak_flops_per_s[PRECISION_BF16];
    assert_near(flops_per_s * cost.busy_s[3] / V, 76000, 0.04);
}

Test(torus, an_all_to_all_round_a_ring_is_a_quarter_of_a_gather)
{
    Slices v5e = slice(IDEAL_TPU("v5e"), 16, 16, 1);
    CollectiveCost cost = cost_on(&v5e, box(16, 1, 1), OP_ALL_TO_ALL, V / 16);
    assert_near(cost.time_s - cost.latency_s, V / (2 * 45e9) / 4, EXACT);
}

Test(torus, of_a_split_dimension_one_part_has_no_ring_and_the_other_shares_links)
{
    Slices v5e = slice(IDEAL_TPU("v5e"), 16, 16, 1);
    LevelFactors strided = box(4, 1, 1);
    strided.stride[0] = 4;
    assert_near(gather_s(&v5e, box(4, 1, 1), V), V * 3 / 4 / 45e9, EXACT);
    assert_near(gather_s(&v5e, strided, V), V / (2 * 45e9 / 4), EXACT);
    /* Four groups send over each link, for four hops. */
    assert_near(cost_on(&v5e, strided, OP_SHIFT, V).time_s, 4 * V / 45e9 + 4e-6, EXACT);
}

static double bisection_links(const char *cluster, int x, int y, int z)
{
    Slices slices = slice(cluster, x, y, z);
    LevelFactors row = factors_of_grid(&slices.grid);
    Span span = span_of_factors(&slices.cluster, &slices.grid, &row);
    return bisection_bytes_per_s(&slices.cluster, &span) / 45e9;
}

Test(torus, bisection_cuts_the_longest_side_and_a_ring_twice)
{
    assert_near(bisection_links("tpu-v5e", 4, 8, 1), 4, EXACT);
    assert_near(bisection_links("tpu-v5e", 8, 16, 1), 16, EXACT);
    assert_near(bisection_links("tpu-v4", 4, 4, 8), 32, EXACT);
}
