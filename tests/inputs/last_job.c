/* A job that is read straight after a like one is read as if it were the first. */
#include "tests/support/command.h"
#include "tests/support/reading.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

Test(last_job, leaves_no_pin_behind)
{
    cr_assert(job_pins(small_job_with("layout.tp=2"), KEY_TP));
    const Job *job = small_job_with("layout.pp=2");
    cr_assert(job_pins(job, KEY_PP) && !job_pins(job, KEY_TP));
    assert_contains(small_job_error("layout.tq=2"), "unknown key");
}

Test(last_job, is_not_taken_for_one_with_another_value)
{
    cr_assert_eq(small_job_with("model.layers=4")->model.layers, 4);
    cr_assert_eq(small_job_with("model.layers=8")->model.layers, 8);
    cr_assert_eq(small_job_with("devices={nodes: 2}")->devices.max, 16);
    cr_assert_eq(small_job_with("devices={nodes: 2};layout.per_domain=4")->devices.max, 8);
}

Test(last_job, a_file_is_read_again)
{
    write_file("model.yaml", "{base: llama3-8b, layers: 4}");
    cr_assert_eq(small_job_with("model=model.yaml")->model.layers, 4);
    write_file("model.yaml", "{base: llama3-8b, layers: 8}");
    cr_assert_eq(small_job_with("model=model.yaml")->model.layers, 8);
}

Test(last_job, what_the_notes_say_is_said_again)
{
    for (int i = 0; i < 2; i++) {
        cr_assert(try_reading(SMALL_JOB, "layout.tp=2")->notes.usual_software);
    }
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(try_reading(SMALL_JOB, "cluster.host.vm_devices=3")->notes.warning_count, 1);
    }
}

Test(last_job, a_setting_is_doubted_though_a_file_said_the_same)
{
    const char *job = "{model: llama3-8b, devices: 8, training: {sequence: 1024, global_batch: 8}";
    const char *cluster =
        "{base: dgx-h100, levels: [{name: spines, size: 65536, bandwidth: 50GB/s}]}";
    char whole[256];
    char rest[256];
    char setting[256];
    snprintf(whole, sizeof whole, "%s, cluster: %s}", job, cluster);
    snprintf(rest, sizeof rest, "%s}", job);
    snprintf(setting, sizeof setting, "cluster=%s", cluster);
    cr_assert_eq(try_reading(whole, "")->notes.warning_count, 0);
    assert_contains(try_reading(rest, setting)->notes.warnings[0], "did you mean spine?");
}

Test(last_job, one_too_long_to_describe_is_read_whole)
{
    char text[8192] = SMALL_JOB "name: ";
    memset(text + strlen(text), 'x', 5000);
    cr_assert_eq(try_reading(text, "model.layers=4")->job.model.layers, 4);
    cr_assert_eq(try_reading(text, "model.layers=8")->job.model.layers, 8);
}
