/* `compare` as a user runs it. */
#include "planner/analysis/study/allocations.h"
#include "planner/analysis/study/comparison.h"
#include "planner/report/figures.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

#define JOB " --model llama3-8b --sequence 4096 --global-batch 256 "

static const json_t *compare(const char *flags)
{
    return json_of(run("meshplan compare" JOB "--format json %s", flags));
}

static void assert_side_equals_plan(const json_t *report, int side, const char *flags)
{
    const json_t *plan = json_at(report, phrase("points.%d.plan", side).text);
    Outcome outcome = run("meshplan plan" JOB "--devices %.0f --top 1 --format json %s",
                          number_at(plan, "devices"), flags);
    cr_assert(json_equal(plan, json_at(json_of(outcome), "plans.0")), "%s", flags);
}

Test(compare, each_side_equals_plan_with_its_own_settings)
{
    const json_t *report = compare("--devices 64 --cluster dgx-h100 --with precision=fp8 "
                                   "--cluster tpu-v5p --with precision=int8 --cluster gb200-nvl72");
    assert_side_equals_plan(report, 0, "--cluster dgx-h100 --precision fp8");
    assert_side_equals_plan(report, 1, "--cluster tpu-v5p --precision int8");
    assert_side_equals_plan(report, 2, "--cluster gb200-nvl72");
    for (int side = 0; side < 3; side++) {
        assert_near(number_at(report, phrase("points.%d.plan.devices", side).text), 64, 0);
    }
    cr_assert_str_eq(text_at(report, "points.1.values.cluster"), "tpu-v5p");
}

/* 128 x 989 TFLOP/s is 275.8 chips of 459, or 4.3 cubes of 64; and 405.7 A100s of 312, or 50.7
 * nodes. */
Test(compare, equal_flops_rounds_to_slices_and_nodes)
{
    const json_t *report = compare(
        "--devices 128 --cluster dgx-h100 --cluster tpu-v5p --cluster dgx-a100 --equal flops");
    assert_near(number_at(report, "points.1.equal_devices"), 275.8, 1e-3);
    assert_near(number_at(report, "points.1.allotted_devices"), 256, 0);
    assert_near(number_at(report, "points.2.allotted_devices"), 408, 0);
    assert_near(number_at(report, "points.2.plan.devices"), 384, 0);
    assert_side_equals_plan(report, 1, "--cluster tpu-v5p");
    assert_side_equals_plan(report, 2, "--cluster dgx-a100");
}

/* The H100's fp8 peak is twice its bf16 peak. */
Test(compare, equal_flops_goes_by_each_sides_precision)
{
    const json_t *report = compare(
        "--devices 32 --cluster dgx-h100 --cluster dgx-h100 --with precision=fp8 --equal flops");
    assert_near(number_at(report, "points.1.plan.devices"), 16, 0);
    cr_assert_str_eq(text_at(report, "points.1.name"), "dgx-h100 precision=fp8");
}

/* 128 x 3 an hour buys 153.6 devices at 2.5, which is 2.1 racks of 72. */
Test(compare, equal_price_rounds_to_racks)
{
    const json_t *report = compare("--devices 128 --cluster dgx-h100 --with price=3 "
                                   "--cluster gb200-nvl72 --with price=2.5 --equal price");
    assert_near(number_at(report, "points.1.equal_devices"), 153.6, 1e-9);
    assert_near(number_at(report, "points.1.allotted_devices"), 144, 0);
    cr_assert_leq(number_at(report, "points.1.plan.devices"), 144);
    assert_near(number_at(report, "winner"), 1, 0);
}

/* 32 x 30 / 1 is 960 chips, or 15 cubes, on which 256 sequences cannot use more than 512. */
Test(compare, a_slightly_larger_allocation_stands_in_for_one_that_would_idle)
{
    const json_t *report =
        compare("--devices 32 --cluster dgx-h100 --with price=30 --cluster tpu-v5p "
                "--with price=1 --equal price --pp 1");
    assert_near(number_at(report, "points.1.allotted_devices"), 1024, 0);
    assert_near(number_at(report, "points.1.plan.devices"), 1024, 0);
}

Test(compare, allocations_are_whole_hosts_racks_or_slices)
{
    static const struct {
        const char *cluster;
        double wanted;
        int nearest;
    } cases[] = {{"dgx-h100", 0.2, 8},
                 {"dgx-h100", 101, 104},
                 {"gb200-nvl72", 26.5, 28},
                 {"gb200-nvl72", 100, 72},
                 {"gb200-nvl72", 405, 432},
                 {"tpu-v5p", 40, 32},
                 {"tpu-v5p", 1000, 1024},
                 {"tpu-v5p", 2210, 2240},
                 {"tpu-v6e", 200, 256},
                 {"tpu-v6e", 1100, 1152},
                 {"{base: dgx-h100, levels: [{name: spine, size: 4}]}", 1e9, 1024}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Job job = job_from("model: llama3-8b\ncluster: %s\ndevices: 8\n"
                           "training: {sequence: 4096, global_batch: 64}",
                           cases[i].cluster);
        cr_assert_eq(nearest_allocation(&job, cases[i].wanted), cases[i].nearest, "%s at %g: %d",
                     cases[i].cluster, cases[i].wanted, nearest_allocation(&job, cases[i].wanted));
    }
}

/* The dearer side could have 14.5 devices. It gets two nodes too, and is only a little faster. */
Test(compare, says_so_when_rounding_decides)
{
    const json_t *report =
        compare("--devices 16 --cluster dgx-h100 --with price=1 --cluster dgx-h100 "
                "--with price=1.1 --with accelerator.memory_bandwidth=4TB/s --equal price");
    assert_near(number_at(report, "winner"), 1, 0);
    assert_contains(text_at(report, "verdict.1"), "It does so by size, with 1.10 times the price");
}

/* 448 is 7 x 64. The TPU's plan is all dp, so it needs a multiple of 448 sequences: 1,792 or 2,240.
 * At 2,048 it can use 256 chips. */
Test(compare, an_unused_budget_leads_the_report_with_a_batch_that_suits_all)
{
    const char *command = "meshplan compare --model llama3-70b --sequence 8192 --devices 448 "
                          "--precision fp8 --equal price --cluster gb200-nvl72 --with price=4 "
                          "--cluster tpu-v7 --with price=4 --global-batch %s";
    const json_t *report = json_of(run(command, "2048 --format json"));
    assert_near(number_at(report, "points.1.budget_share"), 256.0 / 448, 1e-12);
    assert_near(number_at(report, "fair_batches.0.global_batch"), 2240, 0);
    assert_near(number_at(report, "fair_batches.1.global_batch"), 1792, 0);
    assert_contains(text_at(report, "verdict.0"),
                    "tpu-v7 uses 57% of its budget: at this batch, 192 of its 448 devices are "
                    "idle. At a batch of 2,240, the nearest that suits all, ");
    const json_t *fair = json_of(run(command, "1792 --format json"));
    assert_near(number_at(fair, "points.1.plan.devices"), 448, 0);
    cr_assert_eq(json_array_size(json_at(fair, "fair_batches")), 0);
    double lead = number_at(fair, "points.0.plan.tokens_per_s") /
                  number_at(fair, "points.1.plan.tokens_per_s");
    assert_near(number_at(report, "fair_batches.1.lead.ratio"), fmax(lead, 1 / lead), 1e-12);
}

#define ALL_DP "meshplan compare --model llama3-8b --sequence 4096 --tp 1 --cp 1 --pp 1 "

/* 24 devices cannot share 64 sequences; 16 and 24 both divide 48 and 96. */
Test(compare, the_batch_that_suits_all_is_a_multiple_of_each_dp)
{
    const char *command = ALL_DP "--global-batch 64 --devices 16 --equal price --cluster dgx-h100 "
                                 "--with price=3 --cluster dgx-h200 --with price=2 %s";
    const json_t *report = json_of(run(command, "--format json"));
    assert_near(number_at(report, "fair_batches.0.global_batch"), 48, 0);
    assert_near(number_at(report, "fair_batches.0.devices.1"), 24, 0);
    assert_near(number_at(report, "fair_batches.1.global_batch"), 96, 0);
    assert_contains(output_of(run(command, "--format svg"), 0), "uses 67% of its budget");
    const json_t *hurried = json_of(run(command, "--format json --time-limit 0"));
    cr_assert_eq(json_array_size(json_at(hurried, "fair_batches")), 0);
    cr_assert_null(strstr(text_at(hurried, "verdict.0"), "was found to suit all"));
}

Test(compare, a_side_that_the_batch_leaves_no_layout_gets_one_that_does)
{
    const json_t *report =
        json_of(run("meshplan compare --model llama3-8b --sequence 4096 --global-batch 64 "
                    "--devices 24 --cluster dgx-h100 --cluster dgx-h200 --with tp=1 --with cp=1 "
                    "--with pp=1 --format json"));
    assert_contains(text_at(report, "verdict.0"), "dgx-h200 has no layout of its 24 devices");
    assert_near(number_at(report, "fair_batches.0.global_batch"), 72, 0);
}

/* An H200 computes as an H100 does, and an A100 at a third of that. */
Test(compare, a_lead_inside_the_uncertainty_is_a_tie)
{
    const json_t *close = compare("--devices 16 --cluster dgx-h100 --cluster dgx-h200");
    cr_assert(json_is_true(json_at(close, "tie")));
    assert_contains(text_at(close, "verdict.0"), "dgx-h200 and dgx-h100 tie");
    assert_near(number_at(close, "winner"), 1, 0);
    const json_t *far = compare("--devices 16 --cluster dgx-h100 --cluster dgx-a100");
    cr_assert(json_is_false(json_at(far, "tie")));
    assert_contains(text_at(far, "verdict.0"), "dgx-h100 wins");
    /* The same plan on the same hardware errs alike, so 10% off the price is a win. */
    const json_t *cheaper = compare("--devices 16 --objective cost --cluster dgx-h100 --with "
                                    "price=1.1 --cluster dgx-h100 --with price=1");
    assert_near(number_at(cheaper, "lead.ratio"), 1.1, 1e-9);
    cr_assert(json_is_false(json_at(cheaper, "tie")));
}

Test(compare, the_table_comes_before_the_reasons_on_one_screen)
{
    const char *command = "meshplan compare" JOB "--devices 16 --cluster dgx-h100 --cluster "
                          "dgx-a100 --cluster dgx-h200 --total-tokens 1T --price 2 %s";
    const char *text = output_of(run(command, ""), 0);
    assert_contains(text, "\nbest layout");
    cr_assert_gt(strstr(text, "\n- "), strstr(text, "\nbest layout"));
    cr_assert_leq(strtod(run(command, "| wc -l").out, NULL), 40);
}

Test(compare, a_side_may_have_its_own_size)
{
    const json_t *own =
        compare("--devices 16 --cluster dgx-h100 --cluster dgx-a100 --with devices=32");
    assert_near(number_at(own, "points.1.plan.devices"), 32, 0);
    const json_t *named = compare("--cluster v5p-64 --cluster v6e-64");
    assert_near(number_at(named, "points.0.plan.devices"), 32, 0);
    assert_near(number_at(named, "points.1.plan.devices"), 64, 0);
}

Test(compare, the_cost_objective_picks_the_cheaper_side_at_full_size)
{
    const char *sides =
        "--devices 32 --cluster dgx-h100 --with price=10 --cluster dgx-a100 --with price=1";
    assert_near(number_at(compare(sides), "winner"), 0, 0);
    const json_t *report = compare(phrase("%s --objective cost --equal flops", sides).text);
    assert_near(number_at(report, "winner"), 1, 0);
    assert_near(number_at(report, "points.1.plan.devices"), 96, 0);
}

Test(compare, says_why_one_wins_and_how_each_maps_the_axes)
{
    const char *text = output_of(
        run("meshplan compare" JOB "--devices 32 --tp 8 --pp 1 --cp 1 --cluster dgx-h100 --with "
            "cluster.name=fast --cluster dgx-h100 --with "
            "cluster.name=slow --with leaf.bandwidth=1Gb/s --format markdown"),
        0);
    assert_contains(text, "\nfast wins");
    assert_contains(text, "1.00 times the devices");
    assert_contains(text, "of its step to dp traffic over leaf (NIC, 125 MB/s)");
    assert_contains(text, "8: node 8");
    assert_contains(text, "4: leaf 4");
}

/* An A100 multiplies fp8 weights in bf16, so 8 H100s at 1,979 TFLOP/s equal 50.7 of them. */
Test(compare, serving_sides_show_their_latencies)
{
    const char *command =
        "meshplan compare --model llama3-8b --input-tokens 1024 --output-tokens 128 "
        "--precision fp8 --devices 8 --cluster dgx-h100 --cluster dgx-a100 --equal flops %s";
    const json_t *report = json_of(run(command, "--format json"));
    assert_near(number_at(report, "points.1.plan.devices"), 48, 0);
    const char *text = output_of(run(command, ""), 0);
    assert_contains(text, "TPOT");
    assert_contains(text, "requests in flight");
    cr_assert_null(strstr(text, "MFU"));
    assert_contains(output_of(run(command, "--with disaggregated=true"), 0), "prefill");
}

#define SERVING_SIDES                                                                              \
    "meshplan compare --model llama3-8b --input-tokens 1024 --output-tokens 128 --devices 32 "

/* An H200 is an H100 with more and faster memory, so it serves more, but not 4 or 10 times more. */
Test(compare, serving_sides_of_unlike_size_rank_for_each_device)
{
    const json_t *report = json_of(
        run(SERVING_SIDES "--cluster dgx-h100 --cluster dgx-h200 --with devices=8 --format json"));
    cr_assert_gt(number_at(report, "points.0.plan.tokens_per_s"),
                 number_at(report, "points.1.plan.tokens_per_s"));
    assert_near(number_at(report, "winner"), 1, 0);
    assert_contains(json_string_value(json_at(report, "verdict.0")), "for each device");
}

Test(compare, serving_sides_rank_by_cost_on_request)
{
    const char *command =
        SERVING_SIDES "--cluster dgx-h100 --with price=1 --cluster dgx-h200 --format json %s";
    assert_near(number_at(json_of(run(command, "--with price=10")), "winner"), 1, 0);
    assert_near(number_at(json_of(run(command, "--with price=10 --objective cost")), "winner"), 0,
                0);
    Outcome half_priced = run(command, "--objective cost");
    output_of(half_priced, 2);
    assert_contains(half_priced.err, "dgx-h200 has no price");
}

/* At 989 TFLOP/s against 2,500, these H100s equal 2, 3, 4 and 5 racks. */
Test(compare, a_rounded_side_stays_within_its_racks)
{
    static const int counts[] = {360, 544, 728, 912};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const json_t *side = json_at(
            compare(phrase("--devices %d --cluster dgx-h100 --cluster gb200-nvl72 --equal flops",
                           counts[i])
                        .text),
            "points.1");
        double racks =
            ceil(number_at(side, "plan.devices") / number_at(side, "plan.layout.per_domain"));
        assert_near(number_at(side, "allotted_devices"), 72.0 * (double)(2 + i), 0);
        cr_assert_leq(racks, (double)(2 + i));
    }
}

Test(compare, goes_on_past_a_side_without_a_plan)
{
    const json_t *report =
        compare("--devices 8 --precision fp8 --cluster dgx-a100 --cluster dgx-h100 "
                "--cluster dgx-h100 --with accelerator.memory=8GB");
    assert_contains(text_at(report, "points.0.reason"), "no fp8");
    assert_contains(text_at(report, "points.2.reason"), "memory");
    assert_near(number_at(report, "winner"), 1, 0);
    assert_contains(
        output_of(run("meshplan compare" JOB "--devices 1 --cluster dgx-a100 --cluster dgx-h100"),
                  1),
        "No side has a plan");
}

Test(compare, refuses_bad_sides)
{
    write_file("broken.yaml", "levels: [\n");
    static const char *const cases[][2] = {
        {"", "--cluster: is given once"},
        {"--cluster dgx-h1000", "did you mean dgx-h100"},
        {"--cluster broken.yaml", "broken.yaml:"},
        {"--cluster dgx-a100 --equal watts", "devices, flops or price"},
        {"--cluster dgx-a100 --with price=1 --equal price", "dgx-h100 has no price"},
        {"--cluster dgx-a100 --with fp8", "expected KEY=VALUE"},
        {"--cluster dgx-a100 --with precision=fp9", "not known"},
        {"--cluster tpu-v5p --set cluster.levels.leaf.bandwidth=1Gb/s", "is a new level"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(run("meshplan compare" JOB "--devices 8 --cluster dgx-h100 %s", cases[i][0]),
                       cases[i][1]);
    }
    assert_refused(run("meshplan compare" JOB "--with price=1 --cluster a --cluster b"),
                   "after the --cluster");
    assert_refused(run("meshplan compare" JOB "--cluster dgx-h100 --cluster dgx-a100"),
                   "devices: is missing");
}

Test(compare, names_stay_text_at_any_thread_count)
{
    const char *command = "meshplan compare" JOB "--devices 8 --cluster dgx-h100 --with "
                          "'cluster.name==1+1' --cluster tpu-v5p --with 'cluster.name=<img src=x>' "
                          "--equal flops --format %s --threads %d";
    static const char *const formats[] = {"html", "svg", "markdown"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *page = output_of(run(command, formats[i], 1), 0);
        assert_contains(page, "&lt;img src=x&gt;");
        cr_assert(!strstr(page, "<img"), "in %s", formats[i]);
    }
    const char *csv = output_of(run(command, "csv", 1), 0);
    assert_contains(csv, "\n'=1+1,bf16,8,");
    cr_assert(!strstr(csv, "\n=") && !strstr(csv, ",="), "%s", csv);
    cr_assert_str_eq(csv, run(command, "csv", 4).out);
}

/* The second side's budget buys 320 chips, of which this batch can use 256. */
Test(compare, the_title_gives_no_count_where_the_allotments_differ)
{
    assert_contains(
        output_of(run("meshplan compare" JOB "--devices 256 --equal price --cluster dgx-h100 "
                      "--with price=2.5 --cluster tpu-v5p --with price=2"),
                  0),
        "Comparison at equal price: llama3-8b, batch 256,");
}

#define TIMED "meshplan compare" JOB "--total-tokens 100B --tp 1 --cp 1 --pp 1 --cluster dgx-h100 "

/* Only powers of two divide the batch. An A100 has under half the speed of an H100, so its side
 * takes two or four times the devices, and may end up the faster. */
Test(compare, sides_that_a_deadline_sizes_are_ranked_for_each_device)
{
    json_t *report =
        json_of(run(TIMED "--cluster dgx-a100 --devices '{max: 256}' --deadline 4d --format json"));
    cr_assert_lt(number_at(report, "points.0.plan.devices"),
                 number_at(report, "points.1.plan.devices"));
    cr_assert_eq(number_at(report, "lead.first"), 0);
    assert_near(number_at(report, "lead.ratio"),
                number_at(report, "points.0.tokens_per_s_per_device") /
                    number_at(report, "points.1.tokens_per_s_per_device"),
                1e-9);
    assert_contains(
        text_at(report, "verdict.0"),
        "the fewest devices that meet the deadline. dgx-h100 wins for each device in use");
}

Test(compare, a_late_side_is_not_said_to_have_no_plan_at_all)
{
    const char *command = TIMED "--cluster dgx-a100 --devices 32 --deadline %s --format json";
    assert_contains(text_at(json_of(run(command, "5d")), "verdict.0"),
                    "no other side has a plan that meets the deadline");
    assert_contains(output_of(run(command, "1d"), 1),
                    "No side has a plan that meets the deadline.");
}

/* Batches of 1M and 4M tokens take 1.5 and 3 times the tokens, at a critical batch of 2M. */
Test(compare, unlike_batches_are_charged_for_or_said_not_to_be)
{
    const char *command =
        TIMED "--cluster dgx-h100 --with batch=1024 --devices 16 --format json %s";
    assert_contains(text_at(json_of(run(command, "")), "verdict.0"), "convergence is not counted");
    const char *charged = output_of(run(command, "--critical-batch 2M"), 0);
    assert_contains(charged, "It needs 0.50 times the tokens for the same loss.");
    cr_assert_null(strstr(charged, "not counted"));
}

/* 96 devices fill one rack of 72, and leave 24 for the next. */
Test(compare, a_last_rack_that_is_part_empty_is_shown_so)
{
    assert_contains(output_of(run("meshplan compare --model llama3-8b --sequence 4096 "
                                  "--global-batch 96 --devices 96 --cluster dgx-h100 --cluster "
                                  "gb200-nvl72 --with layout.per_domain=72 --format markdown"),
                              0),
                    "96: 2 x rack, only 24 in the last");
}
