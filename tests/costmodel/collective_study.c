/* The GPU presets against published figures: the worked examples of jax-ml/scaling-book (gpus),
 * and bus bandwidths from public nccl-tests logs and stas00/ml-engineering (network). */
#include "costmodel/hardware/collective_study.h"
#include "tests/support/jobs.h"

#define GIB 1073741824.0

static Cluster preset(const char *name)
{
    return job_from("model: llama3-8b\ncluster: %s\ndevices: 1\n"
                    "training: {sequence: 1024, global_batch: 8}",
                    name)
        .cluster;
}

#define IDEAL "latency: 0 s, links: {efficiency: 1, ramp: 0 B, launch: 0 s}"

static Cluster ideal_h100(void)
{
    return preset("{base: dgx-h100, levels: [{name: node, " IDEAL "}, {name: leaf, " IDEAL
                  "}, {name: spine, " IDEAL "}]}");
}

static CollectiveStudy study(const Cluster *cluster, Op op, double bytes, int nodes, int per_node)
{
    Grid grid;
    cr_assert(grid_packed(cluster, nodes * per_node, per_node, NULL, &grid));
    Span span = span_of_ranks(cluster, &grid, (Run){1, grid.devices}, (Run){1, 1});
    return study_collective(cluster, &span, (Collective){.bytes = bytes, .op = op});
}

Test(collective_study, the_books_gathers_in_one_node)
{
    Cluster cluster = ideal_h100();
    assert_near(study(&cluster, OP_ALL_GATHER, 2.0 * 1024 * 16384, 1, 8).best.time_s, 65.2e-6,
                0.001);
    assert_near(study(&cluster, OP_ALL_GATHER, 2.0 * 4096 * 65536, 1, 8).best.time_s, 1.044e-3,
                0.001);
}

Test(collective_study, the_books_measured_gather)
{
    Cluster cluster = preset("dgx-h100");
    assert_near(study(&cluster, OP_ALL_GATHER, 2.0 * 4096 * 65536, 1, 8).best.time_s, 1.5e-3, 0.15);
}

/* The book gives the rate of an all-gather that sends the least, which is half an all-reduce. */
static double least_gather_bytes_per_s(const Cluster *cluster, int nodes, int level)
{
    CollectiveStudy sum = study(cluster, OP_ALL_REDUCE, GIB, nodes, 8);
    CollectiveCost cost;
    cr_assert(
        collective_cost_by(cluster, &sum.span, sum.collective, ALGORITHM_HIERARCHICAL, &cost));
    return 2 * GIB / level_use(cluster, &sum.span, &cost, level).bound_s;
}

Test(collective_study, the_books_rates_on_each_level_of_a_superpod)
{
    Cluster cluster = ideal_h100();
    assert_near(least_gather_bytes_per_s(&cluster, 128, 0), 514.3e9, 0.001);
    assert_near(least_gather_bytes_per_s(&cluster, 128, 2), 17067e9, 0.001);
}

Test(collective_study, between_two_nodes_nvlink_is_the_limit)
{
    Cluster cluster = ideal_h100();
    assert_near(least_gather_bytes_per_s(&cluster, 2, 0), 514.3e9, 0.001);
    assert_near(least_gather_bytes_per_s(&cluster, 2, 1), 800e9, 0.001);
}

/* A parameter costs 4 backward FLOPs a token, and 4 bytes round a large ring. They balance at
 * peak / bandwidth tokens a device. */
Test(collective_study, the_books_tokens_for_data_parallelism)
{
    Cluster cluster = ideal_h100();
    double peak = cluster.accelerator.peak_flops_per_s[PRECISION_BF16];
    CollectiveStudy node = study(&cluster, OP_ALL_GATHER, GIB, 1, 8);
    CollectiveStudy pod = study(&cluster, OP_ALL_GATHER, GIB, 128, 8);
    assert_near(peak * node.best.time_s / (GIB * node.bus_factor), 2200, 0.002);
    assert_near(peak * pod.best.time_s / (GIB * pod.bus_factor), 2475, 0.002);
}

Test(collective_study, bus_bandwidth_is_that_of_nccl_tests)
{
    assert_near(bus_bandwidth_factor(OP_ALL_REDUCE, 8), 1.75, 0);
    assert_near(bus_bandwidth_factor(OP_ALL_GATHER, 8), 0.875, 0);
    assert_near(bus_bandwidth_factor(OP_REDUCE_SCATTER, 8), 0.875, 0);
    assert_near(bus_bandwidth_factor(OP_ALL_TO_ALL, 8), 0.875, 0);
    assert_near(bus_bandwidth_factor(OP_SEND_RECV, 8), 1, 0);
}

typedef struct {
    const char *cluster;
    int nodes;
    int per_node;
    Op op;
    double gib;
    double bus_gb_per_s;
} Measurement;

static void expect_measured(const Measurement *rows, size_t count, double share)
{
    for (const Measurement *row = rows; row < rows + count; row++) {
        Cluster cluster = preset(row->cluster);
        CollectiveStudy result =
            study(&cluster, row->op, row->gib * GIB, row->nodes, row->per_node);
        double bus_gb_per_s = row->gib * GIB / result.best.time_s * result.bus_factor / 1e9;
        cr_expect(fabs(bus_gb_per_s / row->bus_gb_per_s - 1) <= share,
                  "%s, %d x %d, %s of %g GiB: %.1f GB/s, but %.1f was measured", row->cluster,
                  row->nodes, row->per_node, OP_NAMES[row->op], row->gib, bus_gb_per_s,
                  row->bus_gb_per_s);
    }
}

Test(collective_study, large_messages_in_one_domain)
{
    static const Measurement rows[] = {
        {"dgx-a100", 1, 8, OP_ALL_REDUCE, 1, 230.3},
        {"dgx-a100", 1, 8, OP_ALL_REDUCE, 8, 235.3},
        {"dgx-a100", 1, 8, OP_ALL_GATHER, 8, 223.4},
        {"dgx-a100", 1, 8, OP_REDUCE_SCATTER, 8, 231.5},
        {"dgx-a100", 1, 8, OP_ALL_TO_ALL, 8, 224.3},
        {"dgx-h100", 1, 8, OP_ALL_REDUCE, 1, 469.7},
        {"dgx-h100", 1, 8, OP_ALL_REDUCE, 8, 481.4},
        {"dgx-h100", 1, 8, OP_ALL_GATHER, 1, 345.5},
        {"dgx-h100", 1, 8, OP_ALL_GATHER, 8, 359.1},
        {"dgx-h100", 1, 8, OP_REDUCE_SCATTER, 8, 361.4},
        {"dgx-h100", 1, 8, OP_ALL_TO_ALL, 8, 346.2},
        {"dgx-h100", 1, 8, OP_SEND_RECV, 8, 367.0},
        {"gb200-nvl72", 1, 72, OP_ALL_REDUCE, 8, 834.6},
        {"mi300x", 1, 8, OP_ALL_REDUCE, 1, 313.7},
        {"mi300x", 1, 8, OP_ALL_REDUCE, 8, 315.7},
    };
    expect_measured(rows, sizeof rows / sizeof *rows, 0.1);
}

Test(collective_study, large_messages_between_domains)
{
    static const Measurement rows[] = {
        {"dgx-a100", 2, 8, OP_ALL_TO_ALL, 1, 39.9},
        {"dgx-h100", 10, 1, OP_ALL_REDUCE, 8, 48.8},
        {"dgx-h100", 10, 1, OP_SEND_RECV, 8, 24.9},
        {"dgx-h100", 10, 8, OP_ALL_REDUCE, 1, 344.9},
        {"dgx-h100", 10, 8, OP_ALL_TO_ALL, 8, 50.5},
        {"aws-p5", 2, 8, OP_ALL_REDUCE, 8, 479.4},
        {"gb200-nvl72", 2, 72, OP_ALL_REDUCE, 8, 793.1},
        {"mi300x", 2, 8, OP_ALL_REDUCE, 8, 356.1},
    };
    expect_measured(rows, sizeof rows / sizeof *rows, 0.15);
}

/* This cluster was slower at 8 GiB than at 1 GiB, which no rising curve can follow. Its NICs reach
 * 79% of their rate here, and 98% with one GPU to a node. */
Test(collective_study, the_largest_rings_over_ten_nodes)
{
    static const Measurement rows[] = {
        {"dgx-h100", 10, 8, OP_ALL_REDUCE, 8, 316.3},
        {"dgx-h100", 10, 8, OP_ALL_GATHER, 8, 317.4},
        {"dgx-h100", 10, 8, OP_REDUCE_SCATTER, 8, 315.8},
    };
    expect_measured(rows, sizeof rows / sizeof *rows, 0.25);
}

Test(collective_study, in_switch_reduction_gains_with_each_gpu)
{
    static const Measurement rows[] = {
        {"dgx-h200", 1, 4, OP_ALL_REDUCE, 8, 363}, {"dgx-b200", 1, 4, OP_ALL_REDUCE, 8, 673},
        {"dgx-h200", 1, 5, OP_ALL_REDUCE, 8, 414}, {"dgx-b200", 1, 5, OP_ALL_REDUCE, 8, 678},
        {"dgx-h200", 1, 6, OP_ALL_REDUCE, 8, 436}, {"dgx-b200", 1, 6, OP_ALL_REDUCE, 8, 778},
        {"dgx-h200", 1, 7, OP_ALL_REDUCE, 8, 460}, {"dgx-b200", 1, 7, OP_ALL_REDUCE, 8, 811},
        {"dgx-h200", 1, 8, OP_ALL_REDUCE, 8, 473}, {"dgx-b200", 1, 8, OP_ALL_REDUCE, 8, 838},
    };
    expect_measured(rows, sizeof rows / sizeof *rows, 0.1);
    Cluster cluster = preset("dgx-h200");
    cr_assert_eq(study(&cluster, OP_ALL_REDUCE, 8 * GIB, 1, 8).best.algorithm, ALGORITHM_IN_SWITCH);
}

Test(collective_study, a_small_all_reduce_picks_the_tree_and_a_large_one_does_not)
{
    Cluster cluster = preset("dgx-a100");
    cr_assert_eq(study(&cluster, OP_ALL_REDUCE, 1024, 32, 8).best.algorithm, ALGORITHM_TREE);
    cr_assert_neq(study(&cluster, OP_ALL_REDUCE, 8 * GIB, 32, 8).best.algorithm, ALGORITHM_TREE);
}
