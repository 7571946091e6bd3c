#include "planner/report/figures.h"
#include "tests/support/hosts.h"
#include "tests/support/jobs.h"
#include "tests/support/scale.h"

#include <string.h>

#define TWO_LEAVES "SwitchName=a Nodes=n[1,3,5,7]\nSwitchName=b Nodes=n[2,4,6,8]\n"

static Job job_with(int devices, const char *layout)
{
    return job_from(
        "model: llama3-8b\ncluster: aws-p5\ndevices: %d\n"
        "training: {sequence: 4096, global_batch: 192}\nlayout: {order: tp-cp-dp-pp, %s}",
        devices, layout);
}

static HostedPlan priced(int devices, const char *layout, const char *topology, const char *nodes)
{
    Job job = job_with(devices, layout);
    Plan plan = evaluate(&job);
    HostSet hosts = hosts_from(&job, topology, nodes);
    HostedPlan hosted = plan_on_hosts(&job, &plan, &hosts.tree, NULL);
    host_set_free(&hosts);
    return hosted;
}

/* span_of_factors() works from factors and shares no code with the walk over ranks. */
Test(host_map, an_even_tree_in_order_gives_the_spans_of_the_factors)
{
    static const char *const orders[] = {"tp-cp-dp-pp", "tp-cp-pp-dp", "pp-tp-cp-dp"};
    for (unsigned seed = 0; seed < scaled_count(60); seed++) {
        unsigned state = 7919 * seed + 1;
        int pick[8];
        for (int i = 0; i < 8; i++) {
            pick[i] = rand_r(&state) % 3;
        }
        bool racks = pick[0] == 0;
        Job job = job_from(
            "model: {layers: 8, hidden: 1024, heads: 16, ffn: 4096, vocab: 32768, moe: {experts: "
            "16, top_k: 2, expert_ffn: 512}}\n"
            "cluster: {base: dgx-h100, host: {devices: 4}, levels: [{name: node, size: %d}, {name: "
            "leaf, size: %d}, {name: spine, size: 2}, {name: core, oversubscription: 2}]}\n"
            "devices: 64\nsoftware: generic\ntraining: {sequence: 4096, global_batch: 256}\n"
            "layout: {tp: %d, cp: %d, pp: %d, ep: %d, etp: 1, zero: 1, order: %s}",
            racks ? 8 : 4, racks ? 2 : 4, 1 << pick[1], 1 << pick[2], 1 << pick[3], 2 << pick[4],
            orders[pick[6]]);
        Plan plan = evaluate(&job);
        ParallelConfig config = plan.config;
        config.shard = 2 << pick[5] % 2;
        GroupSizes sizes = config_groups(&config, &job.model);
        Placement placement =
            placement_in_order(&job.cluster, &sizes, &plan.placement.grid, plan.placement.order);
        estimate_plan(&job, &config, &placement, &plan);
        HostSet hosts = hosts_from(
            &job,
            racks ? "host,node,leaf,spine\nh[0-1],0,a,x\nh[2-3],1,a,x\nh[4-5],2,b,x\nh[6-7],3,b,x\n"
                    "h[8-9],4,c,y\nh[10-11],5,c,y\nh[12-13],6,d,y\nh[14-15],7,d,y"
                  : "host,leaf,spine\nh[0-3],a,x\nh[4-7],b,x\nh[8-11],c,y\nh[12-15],d,y",
            "h[0-15]");
        Plan real = plan_on_hosts(&job, &plan, &hosts.tree, NULL).plan;
        for (Group group = 0; group < GROUP_COUNT; group++) {
            cr_assert(memcmp(&real.spans.of[group], &plan.spans.of[group], sizeof(Span)) == 0,
                      "seed %u, %s", seed, GROUP_NAMES[group]);
        }
        cr_assert_eq(real.step_s, plan.step_s);
        for (int level = 0; level < 4; level++) {
            assert_near(real.cuts[level].bytes, plan.cuts[level].bytes, 1e-12);
        }
        host_set_free(&hosts);
    }
}

Test(host_map, a_ring_enters_a_leaf_once_for_each_run_of_its_hosts)
{
    const char *const orders[] = {"n[1,3,5,7,2,4,6,8]", "n[1,3,2,4,6,8,5,7]", "n[1,3,2,4,5,7,6,8]",
                                  "n[1-8]"};
    const int entries[] = {1, 1, 2, 4};
    for (int i = 0; i < 4; i++) {
        HostedPlan hosted = priced(64, "tp: 8, dp: 8", TWO_LEAVES, orders[i]);
        LevelSpan spine = hosted.plan.spans.of[GROUP_DP].level[2];
        cr_assert(spine.inside == 4 && spine.fan == 2 && spine.children == 2);
        cr_assert_eq(spine.entries, entries[i]);
        cr_assert_eq(hosted.crossings[GROUP_DP][2], 2 * entries[i]);
    }
}

/* Leaf a has 4 members and is entered twice; b and c have 2 and are entered once. Each sends the
 * buffer once for every 2 members, which the most entries over the fewest members would double. */
Test(host_map, the_load_on_a_cut_is_that_of_one_real_leaf)
{
    const char *topology =
        "SwitchName=a Nodes=n[1,2,5,6]\nSwitchName=b Nodes=n[3-4]\nSwitchName=c Nodes=n[7-8]";
    LevelSpan spine =
        priced(64, "tp: 8, dp: 8", topology, "n[1-8]").plan.spans.of[GROUP_DP].level[2];
    cr_assert(spine.inside == 2 && spine.entries == 1 && spine.children == 3);
}

Test(host_map, a_pipeline_that_alternates_between_leaves_sends_every_hop_over_the_spine)
{
    const char *layout = "tp: 8, pp: 8, chunks: 1";
    Plan scattered = priced(64, layout, TWO_LEAVES, "n[1-8]").plan;
    Plan grouped = priced(64, layout, TWO_LEAVES, "n[1,3,5,7,2,4,6,8]").plan;
    assert_near(scattered.cuts[2].bytes, 4 * scattered.cuts[1].bytes, 1e-12);
    assert_near(grouped.cuts[2].bytes, grouped.cuts[1].bytes, 1e-12);
    cr_assert_gt(scattered.step_s, grouped.step_s);
}

/* 12 devices with tp 1 and pp 2: stage 1 is ranks 6 to 11, of which two are on the first host. */
Test(host_map, groups_may_straddle_hosts_and_the_last_host_be_part_empty)
{
    Plan plan = priced(12, "tp: 1, pp: 2, dp: 6, per_domain: 8", TWO_LEAVES, "n[1-2]").plan;
    const Span *dp = &plan.spans.of[GROUP_DP];
    cr_assert(dp->top == 2 && dp->level[1].inside == 2 && dp->level[0].fan == 6);
    cr_assert_eq(plan.idle_devices, 4);
    /* The second leaf has 4 devices, each with 50 GB/s at 2:1. */
    assert_near(plan.cuts[2].bandwidth_bytes_per_s, 4 * 25e9, 1e-12);
}
