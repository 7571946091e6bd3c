/* Logs and traces of training runs. */
#include "inputs/measurements/run_log.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

#define GIB 1073741824.0

static void read_text(Reader *reader, void *log)
{
    LogText text = read_log_text(reader, "run.log");
    *(RunLog *)log = read_run_log(reader, &text);
    ((RunLog *)log)->steady.paused.items = NULL; /* the reader's memory goes */
}

/* Of what a shell command prints. */
static RunLog log_of(const char *command)
{
    RunLog log;
    Notes *notes = calloc(1, sizeof *notes);
    output_of(run("{ %s; } > run.log", command), 0);
    cr_assert(reader_run(notes, read_text, &log), "%s", notes->error);
    free(notes);
    return log;
}

#define STEP                                                                                       \
    "step() { echo \" iteration $1/ 99 | elapsed time per iteration (ms): $2 | loss |\"; }; "

Test(run_logs, every_sample_gives_its_step_and_its_peak)
{
    need_shared_folder();
    const char *row =
        run("tail -n +2 $SHARED/samples/logs/expected.csv | awk -F, '{print $1, $18, $19 + 0}'")
            .out;
    int count = 0;
    for (; *row; row = strchr(row, '\n') + 1, count++) {
        char *end;
        int length = (int)strcspn(row, " ");
        double step_s = strtod(row + length, &end);
        double peak_gib = strtod(end, NULL);
        const json_t *found = json_at(
            json_of(run("meshplan tune $SHARED/samples/logs/%.*s --format json", length, row)),
            "runs.0");
        assert_near(number_at(found, "step_s"), step_s, 0.03);
        assert_near(json_number_value(json_object_get(found, "peak_bytes")) / GIB, peak_gib, 0.005);
    }
    cr_assert_geq(count, 10);
}

/* The figures are those of expected.csv. */
Test(run_logs, a_log_gives_its_job)
{
    need_shared_folder();
    const char *const tune = "meshplan tune --format json --top 1 $SHARED/samples/logs/";
    json_t *report =
        json_of(run("%smegatron-deepspeed-175b-mi250x-128.log --cluster mi250x", tune));
    cr_assert_eq(number_at(report, "runs.0.devices"), 128);
    cr_assert_eq(number_at(report, "runs.0.layout.pp"), 8);
    cr_assert_eq(number_at(report, "best.measured_step_s"), 346.67);
    const char *job = output_of(
        run("meshplan import --from accelerate $SHARED/samples/logs/hf-*.log --cluster dgx-h100"),
        0);
    const char *const parts[] = {"devices: 24",  "sequence: 8192",  "global_batch: 24",
                                 "hidden: 2048", "recompute: full", "zero: 3"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(job, parts[i]);
    }
}

Test(run_logs, warm_up_and_pauses_are_left_out)
{
    RunLog log = log_of(STEP "step 1 9000; step 2 3000; step 3 1500; step 4 1000; step 5 1010; "
                             "echo saving checkpoint at iteration 5; step 6 7000; step 7 1020; "
                             "echo ' validation loss at iteration 7'; step 8 5000; step 9 1030; "
                             "step 10 990; step 11 1005; step 12 1015");
    assert_near(log.steady.step_s, 1.010, 1e-9);
    cr_assert(log.steady.first == 4 && log.steady.last == 12 && log.steady.counted == 7);
    assert_contains(
        run("meshplan tune run.log | tr -s ' \\n' ' '").out,
        "7 logged times from step 4 to step 12, without those that saved or evaluated: 6, 8");
}

Test(run_logs, ranks_may_repeat_and_interleave_lines_and_the_last_may_be_cut_short)
{
    RunLog log = log_of(STEP "step 1 9000; step 3 2000; step 2 2000; step 1 9000; step 3 2000; "
                             "printf 'max allocated: 1024.0 | '; step 4 2000; "
                             "printf ' iteration 5/ 99 | elapsed time per iteration (ms): 2'");
    cr_assert(log.steady.step_s == 2 && log.steady.counted == 3 && log.peak_bytes == GIB);
}

Test(run_logs, the_last_start_stands)
{
    RunLog log = log_of(STEP "step 1 9000; step 2 8000; echo CUDA out of memory; "
                             "echo ---- arguments ----; step 1 9000; step 2 3000");
    cr_assert(log.steady.step_s == 3 && !log.overflow_line);
}

Test(run_logs, torchtitan_is_timed_by_its_clock_across_midnight)
{
    RunLog log =
        log_of("for at in '23:59:50,000 - step: 1' '23:59:59,500 - step: 10' "
               "'00:00:09,500 - step: 20' '00:00:19,700 - step: 30'; do "
               "echo \"[titan] 2026-01-03 $at  loss: 1 memory: 40.50GiB(50%)  tps: 9\"; done");
    assert_near(log.steady.step_s, 1.02, 1e-6); /* of 9.5 / 9, 1 and 1.02 */
    cr_assert(log.peak_bytes == 40.5 * GIB && log.peak_is_reserved);
}

/* Steps of 9, 2 and 2 s. tqdm shows (0.7 x 9 + 2) / 1.7, and then (0.49 x 9 + 0.7 x 2 + 2) / 2.19.
 */
Test(run_logs, the_trainers_bar_is_told_from_others_and_its_average_is_undone)
{
    RunLog log = log_of("bar() { printf '\\r 5%%|#  | %s [00:09<02:51, %s]' $1 $2; }; "
                        "bar 1/4 1.00s/it; bar 2/4 1.00s/it; echo; bar 1/20 9.00s/it; "
                        "echo \"{'loss': 2.5}\"; bar 2/20 4.88s/it; bar 1/7 9.00it/s; "
                        "bar 2/7 9.00it/s; bar 3/20 3.57s/it");
    assert_near(log.steady.step_s, 2, 0.01);
    log = log_of("echo logging_steps=5,; for s in 30.0 40.0 50.0; do "
                 "echo \"{'loss': 2.5, 'train_runtime': $s}\"; done");
    assert_near(log.steady.step_s, 2, 1e-9);
}

Test(run_logs, a_run_that_failed_gets_a_result_or_a_message)
{
    log_of(STEP "step 1 9000; echo 'torch.OutOfMemoryError: CUDA out of memory.'");
    cr_assert(json_is_true(
        json_at(json_of(run("meshplan tune run.log --format json")), "runs.0.out_of_memory")));
    log_of(STEP "step 1 9000; step 2 2000; echo 'Traceback (most recent call last):'");
    assert_contains(run("meshplan tune run.log").err, "run.log:3:1: the run ended badly here");
    log_of(STEP "step 1 9000; echo 'Traceback (most recent call last):'");
    assert_refused(run("meshplan tune run.log"),
                   "run.log:2:1: the run failed here before a steady");
    log_of(STEP "step 1 9000");
    assert_refused(run("meshplan tune run.log"), "ends in the warm-up");
    Outcome beside = run("meshplan tune" SMALL_FLAGS "run.log");
    assert_contains(output_of(beside, 0), "Next, the most useful first");
    assert_contains(beside.err, "so the run is left out");
    log_of("true");
    assert_refused(run("meshplan tune run.log"), "run.log: it is empty");
    log_of(STEP "for i in 1 2 3 4 5 6 7 8 9; do step $i $((1000 + i % 2 * 900)); done");
    assert_contains(run("meshplan tune run.log").err, "unsteady");
}

#define EVENT(cat, name, pid, ts, dur)                                                             \
    "{\"cat\": \"" cat "\", \"name\": \"" name "\", \"pid\": " #pid ", \"ts\": " #ts               \
    ", \"dur\": " #dur "},\n"

/* In two steps of 1 s: matmuls 0.6, attention 0.2, others 0.1; traffic 0.5, with 0.2 under matmuls.
 */
static void write_trace(void)
{
    write_file("t.json",
               "{\"schemaVersion\": 1, \"traceEvents\": [\n"                      //
               EVENT("user_annotation", "ProfilerStep#1", 77, 1e6, 1e6)           //
               EVENT("user_annotation", "ProfilerStep#2", 77, 2e6, 1e6)           //
               EVENT("gpu_user_annotation", "ProfilerStep#2", 0, 2e6, 5e5)        //
               EVENT("kernel", "ncclDevKernel_AllGather", 0, 1.4e6, 5e5)          //
               EVENT("kernel", "sm90_xmma_gemm_bf16", 0, 1e6, 6e5)                //
               EVENT("kernel", "cutlass::flash::FlashAttnFwdSm90", 0, 2e6, 2e5)   //
               EVENT("kernel", "vectorized_elementwise_kernel", 0, 2.9e6, 4e5)    //
               EVENT("kernel", "sm90_xmma_gemm_bf16 of another GPU", 1, 2e6, 1e6) //
               "{\"ph\": \"M\"}]}");
}

Test(traces, give_time_by_kind_and_exposed_traffic_beside_the_estimate)
{
    write_trace();
    const char *const eval = "meshplan eval" SMALL_FLAGS "--tp 2 --pp 2 --format json --trace";
    json_t *report = json_of(run("gzip -k t.json && %s t.json.gz", eval));
    cr_assert(json_equal(report, json_of(run("%s - < t.json", eval))));
    const char *const kinds[] = {"matmul_s", "attention_s", "other_kernels_s", "exposed_traffic_s",
                                 "idle_s"};
    const double expected_s[] = {0.3, 0.1, 0.05, 0.15, 0.4};
    double estimated_s = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_near(number_at(json_at(report, "trace.time"), kinds[i]), expected_s[i], 1e-9);
        estimated_s += number_at(json_at(report, "trace.estimated"), kinds[i]);
    }
    assert_near(estimated_s, number_at(report, "plans.0.step_s"), 0.01);
    assert_near(number_at(report, "trace.traffic_s"), 0.25, 1e-9);
    assert_near(number_at(report, "measured.step_s"), 1, 1e-9);
    write_file("runs.yaml", "[{job: {layout: {tp: 2}}, trace: t.json.gz}]");
    assert_contains(run("meshplan tune" SMALL_FLAGS "--runs runs.yaml").out, "kernels hide 100 ms");
}

Test(traces, the_sample_gives_its_step)
{
    need_shared_folder();
    json_t *report = json_of(run("meshplan tune $SHARED/samples/logs/kineto-*.gz --format json"));
    assert_near(number_at(report, "runs.0.step_s"), 0.2224, 0.001);
}

Test(traces, a_bad_one_is_refused)
{
    write_trace();
    const char *const cases[][2] = {
        {"head -n 4 t.json", "bad:5:1: is cut short"},
        {"gzip < t.json | head -c 150", "is cut short"},
        {"sed '3s/\"pid\"/pid/' t.json", "bad:3:1: has a damaged event"},
        {"grep -v '\"kernel' t.json", "has no kernels"},
        {"echo '{}'", "has no traceEvents"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(run("%s > bad; meshplan eval" SMALL_FLAGS "--trace bad", cases[i][0]),
                       cases[i][1]);
    }
    assert_refused(run("meshplan eval" SMALL_FLAGS "--trace absent"), "cannot read absent");
}
