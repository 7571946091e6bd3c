#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

#define EXAMPLE(name) " \"$ROOT/docs/examples/" name ".yaml\" "

Test(formats, json_has_every_key_that_scripts_rely_on)
{
    json_t *report = json_of(run("meshplan plan" SMALL_FLAGS "--tp 2 --format json"));
    cr_assert_eq(number_at(report, "format"), 1);
    cr_assert_str_eq(text_at(report, "model.name"), "llama3-8b");
    cr_assert_str_eq(text_at(report, "search.solver"), "glpk");
    cr_assert(json_is_true(json_at(report, "search.optimal")));
    cr_assert(json_is_array(json_at(report, "warnings")));
    const char *const top[] = {"model.parameters", "model.active_parameters", "search.candidates",
                               "search.programs", "search.gap"};
    for (size_t i = 0; i < COUNT_OF(top); i++) {
        cr_assert_geq(number_at(report, top[i]), 0);
    }
    const char *const numbers[] = {"rank",
                                   "devices",
                                   "global_batch",
                                   "step_s",
                                   "step_range_s.0",
                                   "step_range_s.1",
                                   "tokens_per_s",
                                   "mfu",
                                   "time.compute_s",
                                   "time.recompute_s",
                                   "time.bubble_s",
                                   "time.optimizer_s",
                                   "time.tp_s",
                                   "time.cp_s",
                                   "time.ep_s",
                                   "time.pp_s",
                                   "time.dp_s",
                                   "memory.peak_bytes",
                                   "memory.reserved_bytes",
                                   "memory.tensors_bytes",
                                   "memory.capacity_bytes",
                                   "memory.weights_bytes",
                                   "memory.gradients_bytes",
                                   "memory.optimizer_bytes",
                                   "memory.activations_bytes",
                                   "traffic.0.hops",
                                   "traffic.0.bytes",
                                   "traffic.0.calls",
                                   "traffic.0.time_s",
                                   "traffic.0.exposed_s",
                                   "cuts.0.bytes",
                                   "cuts.0.bandwidth_bytes_per_s",
                                   "cuts.0.bound_s"};
    const json_t *plan = json_at(report, "plans.0");
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        cr_assert_geq(number_at(plan, numbers[i]), 0, "%s", numbers[i]);
    }
    cr_assert_str_eq(text_at(plan, "traffic.0.axis"), "tp");
    cr_assert_str_not_empty(text_at(plan, "traffic.0.collective"));
    cr_assert_str_not_empty(text_at(plan, "traffic.0.level"));
    cr_assert_str_eq(text_at(plan, "cuts.0.level"), "node");
    cr_assert_eq(number_at(report, "cluster.levels.0.bandwidth_bytes_per_s"), 450e9);
}

Test(formats, json_figures_agree_with_each_other)
{
    const json_t *plan =
        json_at(json_of(run("meshplan plan --model llama2-7b --cluster dgx-h200 "
                            "--devices 4 --sequence 8192 --global-batch 4 --format json")),
                "plans.0");
    double step_s = number_at(plan, "step_s");
    double sum_s = 0;
    for (void *at = json_object_iter(json_at(plan, "time")); at;
         at = json_object_iter_next(json_at(plan, "time"), at)) {
        sum_s += json_number_value(json_object_iter_value(at));
    }
    assert_near(sum_s, step_s, 1e-9);
    assert_near(number_at(plan, "tokens_per_s"), 4 * 8192 / step_s, 1e-9);
    /* 6 x 6.607B matmul weights x 32,768 tokens, and 211 TFLOP of causal attention. */
    assert_near(number_at(plan, "mfu"), 1510e12 / step_s / (4 * 989e12), 0.002);
    cr_assert(number_at(plan, "step_range_s.0") < step_s &&
              step_s < number_at(plan, "step_range_s.1"));
    cr_assert_leq(number_at(plan, "memory.tensors_bytes"),
                  number_at(plan, "memory.reserved_bytes"));
    cr_assert_leq(number_at(plan, "memory.reserved_bytes"), number_at(plan, "memory.peak_bytes"));
}

Test(formats, csv_has_a_row_for_each_plan_with_the_json_figures)
{
    const char *const plan = "meshplan plan" SMALL_FLAGS "--top 3 --format";
    output_of(run("%s csv -o plans.csv", plan), 0);
    cr_assert_str_eq(run("wc -l <plans.csv | tr -d ' '").out, "4\n");
    cr_assert_str_eq(run("awk -F, 'NR == 1 {n = NF} NF != n' plans.csv").out, "");
    const char *step = run("awk -F, 'NR == 1 {for (i = 1; i <= NF; i++) at[$i] = i} "
                           "NR == 4 {print $at[\"step_s\"]}' plans.csv")
                           .out;
    cr_assert_eq(strtod(step, NULL), number_at(json_of(run("%s json", plan)), "plans.2.step_s"));
}

Test(formats, names_stay_text)
{
    write_file("job.yaml", "model: {base: llama3-8b, name: '=SUM(1,\"2\")'}\n"
                           "cluster: {base: dgx-h100, name: '<b>*a*|(_b_) [c](d) `e`'}\n"
                           "devices: 8\ntraining: {sequence: 1024, global_batch: 8}\n");
    const char *csv = run("meshplan eval job.yaml --format csv").out;
    assert_contains(csv, "\n1,\"'=SUM(1,\"\"2\"\")\",");
    const char *markdown = run("meshplan eval job.yaml --format markdown").out;
    assert_contains(markdown, "&lt;b&gt;\\*a\\*\\|(\\_b\\_) \\[c\\](d) \\`e\\`");
    cr_assert_str_eq(text_at(json_of(run("meshplan eval job.yaml --format json")), "model.name"),
                     "=SUM(1,\"2\")");
}

Test(formats, text_ranks_with_one_line_for_each_plan)
{
    const char *ranks =
        run("meshplan plan" EXAMPLE(
                "experts") "--top 3 --details | "
                           "sed -n '/^ *#  /,$p' | awk 'NR <= 11 {printf \"%%s,\", $1}'")
            .out;
    cr_assert_str_eq(ranks, "#,1,2,3,rec,,#,1,2,3,rec,");
    json_t *report = json_of(run("meshplan plan" EXAMPLE("experts") "--top 3 --format json"));
    cr_assert(json_is_null(json_at(report, "recommended.rank")));
    const char *text = run("meshplan plan" EXAMPLE("experts") "--details").out;
    const char *const sections[] = {
        "\nPlan 1\n", "\nWhy it wins\n", "\nTime: ", "\nMemory: ", "\nTraffic: ", "\nCuts: "};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        assert_contains(text, sections[i]);
        text = strstr(text, sections[i]);
    }
}

Test(formats, the_longest_names_fit_the_page_unbroken)
{
    char name[MAX_NAME] = "";
    memset(name, 'n', MAX_NAME - 1);
    char job[2048];
    snprintf(
        job, sizeof job,
        "model: {base: mixtral-8x7b, layers: 4, name: %s}\ndevices: {min: 12, max: 16}\n"
        "training: {sequence: 1024, global_batch: {min: 16, max: 20}}\nlayout: {tp: 2, cp: 2}\n"
        "cluster: {name: %s, accelerator: h100-sxm, levels: [{name: a%.39s, size: 4, "
        "bandwidth: 9 GB/s}, {name: b%.39s, size: 2, bandwidth: 1 GB/s}, {name: c%.39s}]}\n",
        name, name, name, name, name);
    write_file("job.yaml", job);
    output_of(run("meshplan plan job.yaml -o report"), 0);
    cr_assert_str_eq(run("awk 'length > 100' report").out, "");
    cr_assert_str_eq(run("grep -o 'nnn*' report | awk '{print length}' | sort -u").out, "39\n95\n");
}

Test(formats, the_report_explains_slices_racks_and_thin_cuts)
{
    const char *const cases[][2] = {
        {EXAMPLE("torus"), "1 slice of 4x4x4, with wraparound on x, y, z"},
        {EXAMPLE("multislice"), "2 slices of 4x8, with no wraparound"},
        {EXAMPLE("nvl72") "--per-domain 64", "64 of the 72 devices in each rack"},
        {EXAMPLE("campus") "--tp 1 --cp 1 --pp 1 --details",
         "The thin campus cut is crossed by dp"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text =
            output_of(run("meshplan plan %s --top 1 --format markdown", cases[i][0]), 0);
        assert_contains(text, cases[i][1]);
    }
}
