/* The recommended plan, and the users' cases about which plan to trust. */
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#define CASE_FLAGS " --cluster dgx-h100 --devices 256 --sequence 8192 --global-batch 1024 "
#define ONE_LINE " | tr -s ' \\n' ' '"

Test(recommend, plain_fsdp_is_offered_or_its_cost_is_said)
{
    need_shared_folder();
    json_t *report = json_of(run("meshplan plan --model $SHARED/cases/dense30b.json" CASE_FLAGS
                                 "--software torchtitan --format json"));
    cr_assert_eq(number_at(report, "simplest.layout.zero"), 3);
    cr_assert_eq(number_at(report, "simplest.layout.shard"), 256);
    cr_assert_eq(json_array_size(json_at(report, "simplest.moving_parts")), 0);
    const char *text = run("meshplan plan --model llama3-70b" CASE_FLAGS
                           "--set cluster.levels.leaf.bandwidth=50Gb/s" ONE_LINE)
                           .out;
    assert_contains(text, "The simplest layout that fits, plain FSDP: dp 256");
}

Test(recommend, the_printed_export_runs_for_a_job_that_only_a_fork_can_run)
{
    const char *const flags = " --model llama3-8b --cluster dgx-h100 --devices 16 --sequence 4096"
                              " --global-batch 64 --optimizer adafactor --software megatron-fork";
    json_t *report = json_of(run("meshplan plan%s --format json", flags));
    cr_assert_str_eq(json_string_value(json_at(report, "recommended.export_to")), "slurm");
    assert_contains(run("meshplan plan%s" ONE_LINE, flags).out, "--to slurm --rank recommended");
    assert_contains(run("meshplan export%s --to slurm --rank recommended", flags).out, "#SBATCH");
    cr_assert_str_empty(run("meshplan export%s --to megatron", flags).out);
}

Test(recommend, a_simplest_plan_of_the_same_degrees_says_what_it_does_without)
{
    const char *const plan = "meshplan plan $ROOT/docs/examples/pinned-layout.yaml";
    json_t *report = json_of(run("%s --format json", plan));
    cr_assert_gt(number_at(report, "recommended.layout.chunks"), 1);
    cr_assert_eq(number_at(report, "simplest.layout.chunks"), 1);
    assert_contains(run("%s" ONE_LINE, plan).out,
                    "that fits, tp 2, pp 2, dp 8, without interleaved chunks");
}

Test(recommend, the_plan_survives_uneven_routing)
{
    need_shared_folder();
    output_of(run("meshplan plan --model $SHARED/cases/moe120b.json" CASE_FLAGS
                  "--format json -o r.json"),
              0);
    json_t *report = json_of(run("cat r.json"));
    cr_assert_eq(json_dump_file(json_at(report, "recommended.layout"), "layout.json", 0), 0);
    Outcome skewed = run("meshplan eval r.json --set \"layout=$(cat layout.json)\" "
                         "--set model.moe.imbalance=1.5 --format json");
    cr_assert(json_is_true(json_at(json_of(skewed), "plans.0.fits")));
}

/* Every pin is one way to do without a part, so none may give a plan that is simpler and close. */
Test(recommend, no_pin_finds_a_simpler_plan_that_is_as_fast)
{
    const char *const jobs[] = {SMALL_FLAGS, (SMALL_FLAGS "--software torchtitan"),
                                (" --model llama3-70b" CASE_FLAGS)};
    const char *const pins[] = {"--pp 1", "--tp 1", "--cp 1 --chunks 1", "--tp 1 --cp 1 --pp 1"};
    for (size_t j = 0; j < COUNT_OF(jobs); j++) {
        json_t *report = json_of(run("meshplan plan %s --format json", jobs[j]));
        double step_s = number_at(report, "recommended.step_s");
        cr_assert_leq(step_s, 1.05 * number_at(report, "plans.0.step_s"));
        cr_assert_str_not_empty(text_at(report, "recommended.reason"));
        for (size_t p = 0; p < COUNT_OF(pins); p++) {
            json_t *other =
                json_of(run("meshplan plan %s %s --top 1 --format json", jobs[j], pins[p]));
            cr_assert(number_at(other, "recommended.step_s") >= step_s * (1 - 1e-9) ||
                          json_array_size(json_at(other, "recommended.moving_parts")) >=
                              json_array_size(json_at(report, "recommended.moving_parts")),
                      "%s %s", jobs[j], pins[p]);
        }
    }
}

Test(recommend, the_printed_command_exports_it_as_does_a_saved_report)
{
    write_file("it's a job.yaml", "{model: llama3-8b, cluster: dgx-h100, devices: 16}");
    const char *const plan =
        "meshplan plan \"it's a job.yaml\" --sequence 4096 --global-batch '256K "
        "tokens' --set 'software={base: megatron, year: 2025}'";
    const char *script =
        output_of(run("%s | sed -n '/^    meshplan export/,/^$/p' > go.sh; . ./go.sh", plan), 0);
    json_t *report = json_of(run("%s --format json | tee r.json", plan));
    cr_assert_str_eq(run("meshplan export r.json --to megatron --rank recommended | head -n 8").out,
                     run(". ./go.sh | head -n 8").out);
    char *layout = json_dumps(json_at(report, "recommended.layout"), JSON_COMPACT);
    assert_contains(script, layout);
    free(layout);
    cr_assert_str_eq(run("meshplan export r.json --to megatron").out,
                     run("meshplan export r.json --to megatron --rank 1").out);
    assert_refused(run("sed s/recommended/other/ r.json | meshplan export - --to megatron --rank "
                       "recommended"),
                   "recommended: is missing");
}

Test(recommend, a_plan_further_behind_is_less_likely_to_win)
{
    json_t *report =
        json_of(run("meshplan plan" SMALL_FLAGS "--tp 1,16 --cp 1 --pp 1,2 --format json"));
    cr_assert(json_is_null(json_at(report, "chances_of_beating_first.0")));
    double near = number_at(report, "chances_of_beating_first.1");
    cr_assert(near < 0.5 && near > 0.2);
    cr_assert_lt(number_at(report, "chances_of_beating_first.2"), 0.1); /* tp across hosts */
}

static void import_slow_script(void)
{
    need_shared_folder();
    Outcome outcome = run("meshplan import --from megatron $SHARED/cases/slow.sbatch --cluster "
                          "dgx-h100 -o slow.yaml");
    assert_contains(outcome.err, "NCCL_IB_DISABLE, NCCL_P2P_DISABLE, CUDA_LAUNCH_BLOCKING");
}

Test(broken_runs, import_names_the_settings_that_are_known_to_be_slow)
{
    write_file("run.sh", "export NCCL_IB_DISABLE=0 TORCH_DISTRIBUTED_DEBUG=DETAIL\n"
                         "NCCL_NET_GDR_LEVEL=LOC torchrun pretrain_gpt.py --micro-batch-size 1 "
                         "--global-batch-size 64 --seq-length 4096 --num-workers 2\n");
    assert_contains(run("meshplan import --from megatron run.sh" SMALL_FLAGS).out,
                    "slow_settings: [NCCL_NET_GDR_LEVEL, TORCH_DISTRIBUTED_DEBUG]");
    import_slow_script();
}

Test(broken_runs, the_causes_are_ranked_and_the_run_is_not_absorbed)
{
    import_slow_script();
    const json_t *measured = json_at(
        json_of(run("meshplan eval slow.yaml --measured-step 31 --format json")), "measured");
    cr_assert(json_is_true(json_at(measured, "broken")));
    cr_assert_str_eq(text_at(measured, "probe"), "without_settings");
    const json_t *causes = json_at(measured, "causes");
    double total = 0;
    double last = 1;
    for (size_t i = 0; i < json_array_size(causes); i++) {
        double chance = number_at(json_array_get(causes, i), "chance");
        cr_assert_lt(chance, last);
        total += last = chance;
    }
    assert_near(total, 1, 1e-9);
    write_file("runs.yaml", "[{job: slow.yaml, step_time: 31 s}]");
    Outcome outcome = run("meshplan calibrate --cluster dgx-h100 --runs runs.yaml");
    assert_contains(outcome.err, "called broken");
    cr_assert(!strstr(output_of(outcome, 0), "sustained_clock"));
    const char *const eval = "meshplan eval slow.yaml --format json";
    double prior_s = number_at(json_of(run("%s", eval)), "plans.0.step_s");
    cr_assert_eq(number_at(json_of(run("%s --runs runs.yaml", eval)), "plans.0.step_s"), prior_s);
    write_file("runs.yaml", "[{job: slow.yaml, step_time: 31 s, trusted: true}]");
    assert_near(number_at(json_of(run("%s --runs runs.yaml", eval)), "plans.0.step_s"), 31, 0.05);
}

Test(calibrate_json, nccl_tests_json_is_read)
{
    const char *const calibrate = "| meshplan calibrate --cluster dgx-h100 -";
    const char *const own = "$ROOT/tests/fuzz/seeds/nccl_tests/results.json";
    assert_contains(run("cat %s %s", own, calibrate).err, "all_gather  2 (2 x 1)");
    assert_refused(run("sed 's/\"time\": 200/\"time\": 20/' %s %s", own, calibrate),
                   "does not add up");
    assert_refused(run("sed 's/\"time\"/\"cpu_time\"/' %s %s", own, calibrate), "has no time");
    assert_refused(run("head -c 200 %s %s", own, calibrate), "<stdin>:3");
    need_shared_folder();
    output_of(run("cat $SHARED/cases/nccl-tests.json %s -o ours.yaml", calibrate), 0);
    json_t *report = json_of(run("meshplan collective all_reduce --cluster ours.yaml --devices 16 "
                                 "--bytes 8GiB --format json"));
    assert_near(8589934592.0 / number_at(report, "time_s") * 2 * 15 / 16, 160e9, 0.02);
}
