#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/reading.h"

static Job job_in_file(const char *path)
{
    Job job;
    Notes notes = {0};
    cr_assert(read_job(&(JobSource){.path = path}, &job, &notes), "%s", notes.error);
    return job;
}

Test(layers, a_mapping_overrides_its_base_key_by_key)
{
    const Job *job = small_job_with("model={base: mixtral-8x7b, name: mine, moe: {top_k: 4}}");
    cr_assert_str_eq(job->model.name, "mine");
    cr_assert_eq(job->model.moe.top_k, 4);
    cr_assert_eq(job->model.moe.experts, 8);
    cr_assert_eq(job->model.layers, 32);
}

Test(layers, null_removes_what_the_base_says)
{
    cr_assert_eq(small_job_with("model=mixtral-8x7b;model.moe=null;model.ffn=8")->model.moe.experts,
                 0);
    const Reading *reading = try_reading(SMALL_JOB "layout: {tp: 2, pp: 2}\n", "layout.tp=null");
    cr_assert_not(job_pins(&reading->job, KEY_TP));
    cr_assert(job_pins(&reading->job, KEY_PP));
}

Test(layers, a_setting_reaches_into_presets)
{
    const Job *job = small_job_with("cluster.accelerator.memory=40 GB;model.layers=4;"
                                    "cluster.levels.leaf.bandwidth=200Gb/s;software.year=2021");
    cr_assert_eq(job->cluster.accelerator.memory_bytes, 40e9);
    cr_assert_eq(job->cluster.levels[1].bandwidth_bytes_per_s, 25e9);
    cr_assert_eq(job->cluster.levels[1].size, 32);
    cr_assert_eq(job->model.layers, 4);
    cr_assert_eq(job->model.hidden, 4096);
    cr_assert_str_eq(job->software.name, "megatron");
    cr_assert_eq(job->software.year, 2021);
}

Test(layers, levels_merge_by_name_and_new_ones_go_outside)
{
    const Cluster *cluster =
        &small_job_with("cluster={base: dgx-h100, levels: [{name: hall, size: 2}, "
                        "{name: spine, size: 3}, {name: node, size: 4}]}")
             ->cluster;
    const char *const names[] = {"node", "leaf", "spine", "hall"};
    const int sizes[] = {4, 32, 3, 2};
    cr_assert_eq(cluster->level_count, 4);
    for (int i = 0; i < 4; i++) {
        cr_assert_str_eq(cluster->levels[i].name, names[i]);
        cr_assert_eq(cluster->levels[i].size, sizes[i]);
    }
}

Test(layers, paths_are_relative_to_the_file_that_names_them)
{
    run("mkdir -p jobs site/chips");
    write_file("site/chips/ours.yaml", "base: h100-sxm\nmemory: 64 GB\n");
    write_file("site/hall-a.yaml", "base: dgx-h100\naccelerator: chips/ours.yaml\n");
    write_file("jobs/common.yaml", SMALL_JOB);
    write_file("jobs/job.yaml", "base: common.yaml\ncluster: ../site/hall-a.yaml\n"
                                "training: {global_batch: 32}\n");
    Job job = job_in_file("jobs/job.yaml");
    cr_assert_str_eq(job.cluster.name, "hall-a");
    cr_assert_eq(job.cluster.accelerator.memory_bytes, 64e9);
    cr_assert_eq(job.training.sequence, 4096);
    cr_assert_eq(job.training.global_batch.max, 32);
    /* A flag's path is relative to where the command runs. */
    json_t *report =
        json_of(run("meshplan eval jobs/common.yaml --cluster site/hall-a.yaml --format json"));
    cr_assert_eq(number_at(report, "plans.0.memory.capacity_bytes"), 64e9);
}

Test(layers, an_error_in_a_base_names_that_file)
{
    write_file("mine.yaml", "base: llama3-8b\n\nlayers: many\n");
    assert_contains(small_job_error("model=mine.yaml"), "mine.yaml:3:9: model.layers: cannot read");
}

Test(layers, a_circle_of_bases_is_refused)
{
    write_file("a.yaml", "base: b.yaml\n");
    write_file("b.yaml", "base: a.yaml\n");
    assert_contains(small_job_error("model=a.yaml"), "circular");
}

Test(layers, set_wins_over_flags_and_flags_over_the_file)
{
    write_file("job.yaml", SMALL_JOB);
    json_t *report = json_of(run("meshplan eval job.yaml --set devices=4 --devices 8 "
                                 "--global-batch 32 --format json"));
    cr_assert_eq(number_at(report, "plans.0.devices"), 4);
    cr_assert_eq(number_at(report, "plans.0.global_batch"), 32);
}
