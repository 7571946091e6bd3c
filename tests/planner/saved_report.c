#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include "inputs/job/job_file.h"

static const char *const PLAN = "meshplan plan --format json --top 3";

Test(saved_report, needs_none_of_the_files_that_its_job_named)
{
    write_file("chip.yaml", "base: h100-sxm\nmemory: 60 GiB\n");
    write_file("site.yaml", "base: dgx-h100\naccelerator: chip.yaml\n"
                            "levels: [{name: leaf, size: 2}, {name: spine, bandwidth: 5 GB/s}]\n");
    write_file("stack.yaml", "tp_overlap: false\n");
    write_file("job.yaml",
               "cluster: {base: site.yaml, levels: [{name: spine, bandwidth: 1 GB/s}]}\n"
               "software: stack.yaml\ndevices: 32\n"
               "training: {sequence: 2048, global_batch: 64}\n");
    output_of(run("cp -r $ROOT/docs/examples/parts/tiny-llama . && %s job.yaml --model tiny-llama "
                  "--set cluster.levels.spine.oversubscription=4 -o report.json && "
                  "rm -r *.yaml tiny-llama",
                  PLAN),
              0);
    const char *again = output_of(run("%s report.json", PLAN), 0);
    cr_assert_str_eq(again, run("cat report.json").out);
    json_t *report = json_of(run("cat report.json"));
    /* The later of the two rival keys stands: 50 GB/s over 4. */
    assert_near(number_at(report, "cluster.levels.2.bandwidth_bytes_per_s"), 12.5e9, 1e-9);
    cr_assert_eq(number_at(report, "plans.0.memory.capacity_bytes"), 60.0 * (1 << 30));
    cr_assert_str_eq(text_at(report, "model.name"), "tiny-llama");
}

Test(saved_report, pins_the_plan_of_a_rank)
{
    static const char *const jobs[] = {
        "--cluster dgx-h100 --devices '{max: 16}' --global-batch '{min: 32, max: 64}'",
        "--devices v5p-32 --global-batch 64", "--cluster v5p-32 --global-batch 64"};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        Outcome saved = run("%s --model llama3-8b --sequence 2048 %s", PLAN, jobs[i]);
        static Job job;
        Notes notes = {0};
        cr_assert(read_job(&(JobSource){.text = saved.out, .report_rank = 3}, &job, &notes), "%s",
                  notes.error);
        cr_assert(notes.from_report);
        assert_near(best_plan(&job).step_s, number_at(json_of(saved), "plans.2.step_s"), 1e-12);
        cr_assert_not(read_job(&(JobSource){.text = saved.out, .report_rank = 4}, &job, &notes));
        assert_contains(notes.error, "has no rank 4; expected at most 3");
    }
}

Test(saved_report, is_refused_when_it_is_cut_short_or_of_another_kind)
{
    assert_refused(run("%s" SMALL_FLAGS
                       ">all.json; head -n 40 all.json >cut.json; meshplan plan cut.json",
                       PLAN),
                   "cut.json:41:");
    write_file("new.json", "{\"format\": 2, \"job\": {}}");
    assert_refused(run("meshplan plan new.json"), "format: is not one that this version knows");
    write_file("sweep.json", "{\"format\": 1, \"points\": []}");
    assert_refused(run("meshplan plan sweep.json"), "job: is missing");
}
