/* `tune` and --runs, on simulated clusters whose faults the planner is not told of. */
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#define JOB                                                                                        \
    "{model: llama3-8b, devices: 64, training: {sequence: 4096, global_batch: 128},\n"             \
    " cluster: {base: dgx-h100, levels: [{name: leaf, size: 2}, {name: spine, oversubscription: "  \
    "1}]}}"
#define SLOW_SPINE "--set cluster.levels.spine.oversubscription=12 "
#define SLOW_LAUNCHES "--set software.tuning.kernel_launch=200us "

static void write_job(void)
{
    write_file("job.yaml", JOB);
    write_file("torchrun", "#!/bin/sh\n");
    run("chmod +x torchrun");
}

TestSuite(tune, .init = write_job);

/* Runs the script with a launcher that does nothing. The plan that it says it ran is then priced
 * under the faults, and logged as twenty steps. */
static void launch(const char *script, const char *faults)
{
    output_of(run("NODE_RANK=0 MASTER_ADDR=host PATH=$PWD:$PATH bash trials/%s 2> %s.log", script,
                  script),
              0);
    json_t *report =
        json_of(run("sed -n 's/^meshplan runs: \\(.*\\);/\\1/p' %s.log | tee ran.json", script));
    cr_assert_eq(json_dump_file(json_at(report, "plan.layout"), "layout.json", 0), 0);
    report = json_of(
        run("meshplan eval ran.json --set \"layout=$(cat layout.json)\" --devices %.0f "
            "--global-batch %.0f %s --format json",
            number_at(report, "plan.devices"), number_at(report, "plan.global_batch"), faults));
    run("for i in $(seq 20); do echo \" iteration $i/ 20 | elapsed time per iteration (s): "
        "$((i == 1 ? 9 : 0))%f |\"; done >> %s.log",
        number_at(report, "plans.0.step_s"), script);
}

/* Runs the first proposal until there is none. */
static json_t *go_round(const char *faults, const char *flags, int most)
{
    for (int trials = 0;; trials++) {
        json_t *report = json_of(run("meshplan tune job.yaml %s --scripts trials %s --format json",
                                     trials ? "*.log" : "", flags));
        cr_assert_eq(json_array_size(json_at(report, "runs")), (size_t)trials);
        if (json_array_size(json_at(report, "next")) == 0) {
            return report;
        }
        for (int i = 0; i < trials; i++) {
            cr_assert(
                !json_equal(json_at(report, "next.0.layout"),
                            json_at(json_array_get(json_at(report, "runs"), (size_t)i), "layout")));
        }
        cr_assert_lt(trials, most);
        launch(text_at(report, "next.0.script"), faults);
    }
}

static void assert_ends_at_the_best(const char *faults, double first_loses)
{
    json_t *report = go_round(faults, "", 6);
    double best_s = number_at(
        json_of(run("meshplan plan job.yaml %s --top 1 --format json", faults)), "plans.0.step_s");
    cr_assert_gt(number_at(report, "runs.0.step_s"), (1 + first_loses) * best_s * (1 - 1e-5),
                 "the faults change the best");
    assert_near(number_at(report, "winner.measured_step_s"), best_s, 0.02);
    cr_assert(json_equal(json_at(report, "best.layout"), json_at(report, "winner.layout")));
    output_of(run("test -s trials/winner.sh"), 0);
}

Test(tune, ends_at_the_best_layout_of_a_slow_spine)
{
    assert_ends_at_the_best(SLOW_SPINE, 0.1);
}

Test(tune, keeps_a_first_plan_that_slow_launches_leave_the_best)
{
    assert_ends_at_the_best(SLOW_LAUNCHES, 0);
}

Test(tune, ends_at_the_best_layout_of_both)
{
    assert_ends_at_the_best(SLOW_SPINE SLOW_LAUNCHES, 0.1);
}

Test(tune, opens_with_the_recommended_plan_and_stops_soon_on_an_ordinary_cluster)
{
    json_t *report = go_round("", "", 4);
    json_t *plan = json_of(run("meshplan plan job.yaml --format json"));
    cr_assert(json_equal(json_at(report, "runs.0.layout"), json_at(plan, "recommended.layout")));
    assert_near(number_at(report, "runs.0.step_s"), number_at(report, "runs.0.predicted_step_s"),
                0.005);
    assert_contains(run("meshplan tune job.yaml *.log").out, "Stop: the winner is");
}

/* The example's logs were simulated with a slow spine. */
Test(tune, an_effect_says_which_way_it_goes)
{
    const char *text = run("cd $ROOT/docs/examples/tuning && meshplan tune job.yaml trial-*.log | "
                           "tr -s ' \\n' ' '")
                           .out;
    assert_contains(text, "traffic on the network taking ");
    assert_contains(text, " times as long, which looks like a fault");
}

Test(tune, trials_may_be_cheaper_than_the_job)
{
    const char *const flags = "--trial-devices 16 --trial-micro-batches 2";
    assert_contains(run("meshplan tune job.yaml %s | tr -s ' \\n' ' '", flags).out,
                    "It cannot show the gradients' traffic among");
    json_t *report = go_round("", flags, 5);
    cr_assert_eq(number_at(report, "runs.0.devices"), 16);
    cr_assert_eq(number_at(report, "winner.devices"), 64);
    cr_assert(json_is_null(json_at(report, "best")));
}

Test(tune, a_fork_gets_scripts_only_for_a_job_that_its_framework_has_options_for)
{
    static const char *const CASES[][2] = {{"--lora 8", "it has no LoRA"},
                                           {"--precision int8", "it cannot train in int8"},
                                           {"--optimizer adafactor", "it has no adafactor"}};
    const char *const tune = "meshplan tune job.yaml --software megatron-fork --tp 2 --top 1 "
                             "--scripts trials --format json";
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Outcome outcome = run("%s %s", tune, CASES[i][0]);
        assert_contains(outcome.err, "gets no script, as megatron cannot run it");
        assert_contains(outcome.err, CASES[i][1]);
        cr_assert_not(json_object_get(json_at(json_of(outcome), "next.0"), "script"));
    }
    assert_contains(run("%s --set software.launch.framework=vllm-rl", tune).err,
                    "has no launch script");
    output_of(run("test ! -e trials/trial-1.sh"), 0);
    output_of(run("%s", tune), 0);
    assert_contains(run("cat trials/trial-1.sh").out, "--tensor-model-parallel-size 2");
}

Test(tune, a_script_that_ran_with_other_arguments_is_taken_as_its_log_says)
{
    json_t *report = json_of(run("meshplan tune job.yaml --scripts trials --tp 1 --format json"));
    launch(text_at(report, "next.0.script"), "");
    Outcome outcome =
        run("printf '  %%s ........ %%s\\n' tensor_model_parallel_size 4 micro_batch_size 1 "
            "world_size 64 | cat - *.log > changed.out; "
            "meshplan tune job.yaml changed.out --format json");
    assert_contains(outcome.err, "differ from those that its script was exported with");
    cr_assert_eq(number_at(json_of(outcome), "runs.0.layout.tp"), 4);
}

#define LOGS " $ROOT/docs/examples/tuning/trial-?.log --format json "

Test(tune, only_a_run_of_the_same_work_within_the_pins_can_win)
{
    cr_assert_eq(number_at(json_of(run("meshplan tune job.yaml" LOGS)), "winner.layout.tp"), 2);
    const char *const changes[] = {"--optimizer muon", "--software torchtitan", "--precision fp16",
                                   "--tp 8"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        json_t *report = json_of(run("meshplan tune job.yaml" LOGS "%s", changes[i]));
        cr_assert(json_is_null(json_at(report, "best")), "%s", changes[i]);
        cr_assert_gt(json_array_size(json_at(report, "next")), 0);
    }
    const char *const said = "trial-1.log: ran another job";
    assert_contains(run("meshplan tune job.yaml" LOGS "--model llama3-70b").err, said);
    cr_assert_null(strstr(run("meshplan tune job.yaml" LOGS).err, said));
}

Test(tune, a_broken_run_or_an_overflow_of_the_same_layout_gives_no_winner_its_time)
{
    const char *const tune = "meshplan tune job.yaml --tp 2 --pp 1 --cp 1 --format json --runs -";
    const char *const sound = "{job: &j {layout: {tp: 2, pp: 1, cp: 1}}, step_time: 850 ms}";
    json_t *report = json_of(run("echo '[%s, {job: *j, step_time: 100 ms}]' | %s", sound, tune));
    cr_assert_eq(number_at(report, "best.measured_step_s"), 0.85);
    report = json_of(run("echo '[%s, {job: *j, out_of_memory: true}]' | %s", sound, tune));
    cr_assert(json_is_null(json_at(report, "winner")));
}

Test(tune, files_are_told_apart_and_count_once)
{
    Outcome outcome =
        run("echo '# tp 1 gave CUDA out of memory' >> job.yaml; "
            "sed '1s/$/ rank 3 is up/' $ROOT/docs/examples/tuning/trial-1.log > a; "
            "echo RESOURCE_EXHAUSTED: quota >> a; meshplan tune a job.yaml a --format json");
    assert_contains(outcome.err, "a: is given twice");
    json_t *report = json_of(outcome);
    cr_assert_eq(json_array_size(json_at(report, "runs")), 1);
    cr_assert_str_eq(text_at(report, "runs.0.standing"), "broken");
    cr_assert(json_is_false(json_at(report, "runs.0.out_of_memory")));
    assert_refused(run("gzip a; meshplan tune job.yaml a.gz"), "gzipped");
}

#define PINNED "cp: 1, pp: 1, zero: 1, recompute: none"

static json_t *eval_with(const char *layout, const char *flags)
{
    return json_at(
        json_of(run("meshplan eval job.yaml --set 'layout={%s, " PINNED "}' %s --format json",
                    layout, flags)),
        "plans.0");
}

Test(tune, keeps_to_the_candidates_and_never_repeats_one)
{
    write_file("c.yaml", "candidates:\n- {layout: {tp: 8, " PINNED "}}\n- {layout: {tp: 2, " PINNED
                         "}}\n- {layout: {tp: 2, " PINNED "}, software: {tp_overlap: false}}\n");
    const char *const tune = "meshplan tune job.yaml --candidates c.yaml";
    cr_assert_eq(number_at(json_of(run("%s --format json", tune)), "next.0.candidate"), 1);
    run("echo '[{job: {layout: {tp: 2, " PINNED "}}, step_time: %f s}]' > r.yaml",
        number_at(eval_with("tp: 2", ""), "step_s"));
    json_t *report = json_of(run("%s --runs r.yaml --format json", tune));
    cr_assert_eq(number_at(report, "best.candidate"), 1);
    cr_assert_eq(number_at(report, "next.0.candidate"), 2);
    assert_contains(run("%s --runs r.yaml --format html", tune).out, "candidate 2: tp 2");
}

Test(tune, an_overflow_moves_the_memory_of_like_layouts_most)
{
    const char *const layouts[] = {"tp: 1, micro_batch: 1", "tp: 1, micro_batch: 2",
                                   "tp: 8, micro_batch: 8"};
    run("echo '[{job: {layout: {%s, " PINNED "}}, out_of_memory: true}]' > r.yaml", layouts[0]);
    double growth[3];
    for (int i = 0; i < 3; i++) {
        growth[i] = number_at(eval_with(layouts[i], "--runs r.yaml"), "memory.peak_bytes") /
                    number_at(eval_with(layouts[i], ""), "memory.peak_bytes");
    }
    cr_assert(json_is_true(json_at(eval_with(layouts[0], ""), "fits")));
    cr_assert(json_is_false(json_at(eval_with(layouts[0], "--runs r.yaml"), "fits")));
    cr_assert(growth[1] > growth[2] && growth[2] > 1);
}

Test(tune, a_measured_peak_corrects_the_estimate)
{
    double peak_bytes = 0.85 * number_at(eval_with("tp: 2", ""), "memory.tensors_bytes");
    run("echo '[{job: {layout: {tp: 2, " PINNED
        "}}, step_time: 1 s, peak_memory: %.0f B}]' > r.yaml",
        peak_bytes);
    assert_near(number_at(eval_with("tp: 2", "--runs r.yaml"), "memory.tensors_bytes"), peak_bytes,
                0.01);
}

static double width(const json_t *plan)
{
    return number_at(plan, "step_range_s.1") / number_at(plan, "step_range_s.0");
}

Test(tune, runs_teach_every_command_alike_and_narrow_the_range)
{
    const json_t *before = eval_with("tp: 2", "");
    run("echo '[{job: {layout: {tp: 2, " PINNED "}}, step_time: %f s}]' > r.yaml",
        1.15 * number_at(before, "step_s"));
    const json_t *after = eval_with("tp: 2", "--runs r.yaml");
    assert_near(number_at(after, "step_s"), 1.15 * number_at(before, "step_s"), 0.015);
    cr_assert_lt(width(after), sqrt(width(before)));
    cr_assert(json_equal(eval_with("tp: 2", ""), before), "nothing is remembered");
    const char *const flags = "job.yaml --runs r.yaml --format json";
    const json_t *plan = json_at(json_of(run("meshplan plan %s", flags)), "plans.0");
    cr_assert(json_equal(
        json_at(json_of(run("meshplan sweep %s --over devices=32,64", flags)), "points.1.plan"),
        plan));
    const char *const sides = "--cluster dgx-h100 --cluster dgx-b200";
    json_t *taught = json_of(run("meshplan compare %s %s", flags, sides));
    json_t *plain = json_of(run("meshplan compare job.yaml --format json %s", sides));
    cr_assert_gt(
        number_at(taught, "points.0.plan.step_s") / number_at(plain, "points.0.plan.step_s"),
        number_at(taught, "points.1.plan.step_s") / number_at(plain, "points.1.plan.step_s"),
        "another accelerator learns less");
}

/* The bounds must allow for the corrections, which differ from layout to layout. */
Test(tune, the_search_with_runs_agrees_with_the_exhaustive_one)
{
    write_file("r.yaml",
               "- {job: {layout: {tp: 2, pp: 1, cp: 1}}, step_time: 2.1 s, peak_memory: 40 GiB}\n"
               "- {job: {layout: {tp: 1, pp: 2, cp: 1}}, step_time: 1.5 s}\n"
               "- {job: {layout: {tp: 1, pp: 1, cp: 2, zero: 1}}, out_of_memory: true}\n");
    const char *const plan = "meshplan plan" SMALL_FLAGS "--runs r.yaml --top 6 --format json";
    json_t *solved = json_at(json_of(run("%s", plan)), "plans");
    json_t *listed = json_at(json_of(run("%s --solver exhaustive", plan)), "plans");
    for (size_t i = 0; i < 6; i++) {
        assert_near(number_at(json_array_get(solved, i), "step_s"),
                    number_at(json_array_get(listed, i), "step_s"), 1e-9);
    }
}

Test(tune, bad_input_is_refused)
{
    const char *const cases[][3] = {
        {"[{job: {layout: {tp: 3}}, step_time: 1 s}]", "--runs",
         "f.yaml:1:2: this run's job cannot"},
        {"[{log: absent.log}]", "--runs", "f.yaml:1:8: runs"},
        {"[{log: job.yaml}]", "--runs", "holds no steps of training"},
        {"[{step_time: 1 s}]", "--runs", "job: is missing"},
        {"{runs: [], prior: {step_spread: 9}}", "--runs", "out of range"},
        {"candidates: []", "--candidates", "expected a list of 1 to 256"},
        {"candidates: [4]", "--candidates", "expected keys of a job"},
        {"candidates: [{layout: {tp: 3}}]", "--candidates", "cannot be priced"},
        {"candidates: [{layuot: {tp: 2}}]", "--candidates", "did you mean layout?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("f.yaml", cases[i][0]);
        assert_refused(run("meshplan tune job.yaml %s f.yaml", cases[i][1]), cases[i][2]);
    }
    assert_refused(run("meshplan tune job.yaml --format csv"), "expected text, json");
    assert_refused(run("meshplan tune job.yaml --software generic --scripts t"),
                   "no launch script");
    assert_refused(run("meshplan tune $ROOT/docs/examples/serving.yaml"),
                   "expected a training job");
    cr_assert_eq(run("meshplan tune job.yaml --model llama3-405b --devices 8").status, 1);
}
