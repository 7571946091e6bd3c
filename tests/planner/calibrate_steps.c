/* `meshplan calibrate --runs` on step times from a machine with known constants. */
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/nccl_logs.h"

#include <stdio.h>

static void write_jobs(void)
{
    write_lab_cluster();
    run("mkdir jobs");
    write_file("jobs/small.yaml",
               "model: {layers: 8, hidden: 2048, heads: 16, ffn: 8192, vocab: 32000}\n"
               "devices: 4\n"
               "software: {base: megatron, dp_overlap: false, tp_overlap: false}\n"
               "training: {sequence: 4096, global_batch: 32}\n"
               "layout: {tp: 1, cp: 1, pp: 1, zero: 1, micro_batch: 2, recompute: none}\n");
}

TestSuite(calibrate_steps, .init = write_jobs);

static double step_s(const char *cluster, int devices)
{
    Job job = job_from("{base: jobs/small.yaml, devices: %d, cluster: %s}", devices, cluster);
    return evaluate(&job).step_s;
}

/* The first job is a file, and the others are written in place. */
static void write_runs(const char *machine, int count)
{
    char text[1024];
    int length = snprintf(text, sizeof text, "runs:\n  - {job: small.yaml, step_time: %.9f s}\n",
                          step_s(machine, 4));
    for (int i = 1; i < count; i++) {
        length += snprintf(text + length, sizeof text - (size_t)length,
                           "  - job:\n      base: small.yaml\n      devices: %d\n"
                           "    step_time: %.6f ms\n",
                           4 << i, 1e3 * step_s(machine, 4 << i));
    }
    write_file("jobs/runs.yaml", text);
}

#define SLOW_CLOCK "accelerator: {kernels: {sustained_clock: 0.6}}"
#define SLOW_NETWORK                                                                               \
    "levels: [{name: net, links: {efficiency: 0.4, send_efficiency: 0.4, tree_efficiency: 0.25}}]"

Test(calibrate_steps, one_run_gives_the_clock)
{
    write_runs("{base: lab.yaml, " SLOW_CLOCK "}", 1);
    Cluster found = calibrated("--cluster lab.yaml --runs jobs/runs.yaml");
    assert_near(found.accelerator.kernels.sustained_clock, 0.6, 0.005);
    Outcome outcome = run("meshplan calibrate --cluster lab.yaml --runs jobs/runs.yaml");
    assert_contains(outcome.err, "before, 0.0% after");
    cr_assert(!strstr(outcome.out, "levels"), "%s", outcome.out);
}

Test(calibrate_steps, a_good_network_is_left_alone)
{
    write_runs("{base: lab.yaml, " SLOW_CLOCK "}", 3);
    cr_assert_eq(calibrated("--cluster lab.yaml --runs jobs/runs.yaml").levels[1].links.efficiency,
                 0.8);
}

Test(calibrate_steps, three_runs_tell_the_network_from_the_clock_and_two_do_not)
{
    const char *machine = "{base: lab.yaml, " SLOW_CLOCK ", " SLOW_NETWORK "}";
    write_runs(machine, 3);
    Cluster found = calibrated("--cluster lab.yaml --runs jobs/runs.yaml");
    assert_near(found.accelerator.kernels.sustained_clock, 0.6, 0.01);
    assert_near(found.levels[1].links.efficiency, 0.4, 0.01);
    write_runs(machine, 2);
    cr_assert_eq(calibrated("--cluster lab.yaml --runs jobs/runs.yaml").levels[1].links.efficiency,
                 0.8);
}

Test(calibrate_steps, logs_fix_the_network_before_the_steps_fix_the_clock)
{
    const char *machine = "{base: lab.yaml, " SLOW_CLOCK ", " SLOW_NETWORK "}";
    Cluster cluster = cluster_from(machine);
    write_nccl_log("a.log", &cluster, OP_ALL_GATHER, 16, 4);
    write_nccl_log("b.log", &cluster, OP_ALL_REDUCE, 16, 4);
    write_runs(machine, 2);
    Cluster found = calibrated("--cluster lab.yaml a.log b.log --runs jobs/runs.yaml");
    assert_near(found.accelerator.kernels.sustained_clock, 0.6, 0.01);
    assert_near(found.levels[1].links.efficiency, 0.4, 0.01);
}

Test(calibrate_steps, a_machine_faster_than_the_full_clock_gets_faster_kernels)
{
    double measured_s =
        0.97 * step_s("{base: lab.yaml, accelerator: {kernels: {sustained_clock: 1}}}", 4);
    run("echo '[{job: jobs/small.yaml, step_time: %.9f s}]' > runs.yaml", measured_s);
    cr_assert_eq(
        calibrated("--cluster lab.yaml --runs runs.yaml").accelerator.kernels.sustained_clock, 1);
    assert_near(step_s("calibrated.yaml", 4), measured_s, 0.005);
}

Test(calibrate_steps, bad_runs_are_refused_at_their_line)
{
    const char *const cases[][2] = {
        {"", "expected a list of 1 to 64 runs"},
        {"runs: []", "runs.yaml:1:7: runs: cannot be used"},
        {"- {job: jobs/small.yaml}", "step_time: is missing"},
        {"- {job: jobs/small.yaml, step_time: 3}", "runs.yaml:1:37:"},
        {"- {job: jobs/small.yaml, step_time: 0 s}", "out of range"},
        {"- {job: jobs/small.yaml, steptime: 1 s}", "did you mean step_time?"},
        {"- {job: absent.yaml, step_time: 1 s}", "runs.yaml:1:9:"},
        {"- step_time: 1 s\n  job:\n    base: jobs/small.yaml\n    devices: lots\n",
         "runs.yaml:4:14:"},
        {"- {job: {base: jobs/small.yaml, devices: {max: 8}}, step_time: 1 s}", "a range"},
        {"- {job: {base: jobs/small.yaml, devices: 3, layout: {tp: 3}}, step_time: 1 s}",
         "runs.yaml:1:3:"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_file("runs.yaml", cases[i][0]);
        assert_calibration_refused("--cluster lab.yaml --runs runs.yaml", cases[i][1]);
    }
}

Test(calibrate_steps, a_partial_job_is_not_told_to_use_a_flag_that_calibrate_lacks)
{
    write_file("partial.yaml", "runs: [{job: {layout: {tp: 4}}, step_time: 1 s}]");
    Outcome outcome = run("meshplan calibrate --cluster dgx-h100 --runs partial.yaml");
    assert_refused(outcome, "model: is missing");
    assert_contains(outcome.err, "needs each run's whole job");
    cr_assert_null(strstr(outcome.err, "--model"));
}
