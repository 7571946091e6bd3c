#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/reading.h"

#include <stdio.h>

static void assert_is_the_small_job(const char *text)
{
    const Reading *reading = try_reading(text, "");
    cr_assert_str_empty(reading->notes.error, "%s\nin\n%s", reading->notes.error, text);
    cr_assert_str_eq(reading->job.model.name, "llama3-8b");
    cr_assert_str_eq(reading->job.cluster.name, "dgx-h100");
    cr_assert_eq(reading->job.devices.max, 16);
    cr_assert_eq(reading->job.training.sequence, 4096);
    cr_assert_eq(reading->job.training.global_batch.max, 64);
}

Test(yaml, a_file_as_people_save_it_reads_like_a_clean_one)
{
    assert_is_the_small_job("\xEF\xBB\xBF" SMALL_JOB);
    assert_is_the_small_job("---\n" SMALL_JOB "...\n");
    assert_is_the_small_job("\n\n" SMALL_JOB "layout:\n---\n");
    assert_is_the_small_job("```yaml\n" SMALL_JOB "```\n");
    assert_is_the_small_job("model: 'llama3-8b'  \r\ncluster: \"dgx-h100\"\r\ndevices: \"16\"\r\n"
                            "training:\r\n    sequence: 4096.0\r\n    global_batch: 64");
    assert_is_the_small_job("model:\xC2\xA0llama3-8b\ncluster: dgx-h100\ndevices: 16\ntraining:\n"
                            "\xC2\xA0 sequence: 4K\n\xC2\xA0 global_batch: 64\n");
    assert_is_the_small_job(
        "{\n\t\"model\":\"llama3-8b\",\"cluster\":\"dgx-h100\",\"devices\":16,\n"
        "\t\"training\":{\"sequence\":4096,\"global_batch\":64}}");
}

Test(yaml, utf16_reads_in_either_byte_order)
{
    write_file("job.yaml",
               "\xEF\xBB\xBFmodel: {base: llama3-8b, name: \xC3\xA9\xF0\x9F\xA6\x99}\n");
    const char *const orders[] = {"LE", "BE"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        json_t *report =
            json_of(run("iconv -f UTF-8 -t UTF-16%s job.yaml | meshplan eval - --cluster "
                        "dgx-h100 --devices 8 --sequence 1K --global-batch 8 --format json",
                        orders[i]));
        cr_assert_str_eq(text_at(report, "model.name"), "\xC3\xA9\xF0\x9F\xA6\x99");
    }
}

Test(yaml, a_name_that_is_not_utf8_loses_only_its_accents)
{
    write_file("caf\xE9.yaml", "{layers: 2, hidden: 64, heads: 8, ffn: 128, vocab: 100}");
    write_file("job.yaml", SMALL_JOB);
    json_t *report = json_of(run("meshplan eval job.yaml --model caf*.yaml --format json"));
    cr_assert_str_eq(text_at(report, "model.name"), "caf?");
    output_of(run("meshplan eval job.yaml --model caf*.yaml --format html | iconv -f UTF-8 -t "
                  "UTF-16 >page"),
              0);
}

Test(yaml, aliases_and_merge_keys_work)
{
    Job job = job_from("model: llama3-8b\ndevices: &n 16\n"
                       "training: {sequence: 4096, global_batch: *n}\n"
                       "cluster:\n  accelerator: h100-sxm\n  levels:\n"
                       "    - &node {name: node, size: 4, bandwidth: 100 GB/s}\n"
                       "    - {<<: *node, name: leaf, bandwidth: 10 GB/s}\n");
    cr_assert_eq(job.training.global_batch.max, 16);
    cr_assert_eq(job.cluster.levels[1].size, 4);
    cr_assert_eq(job.cluster.levels[1].bandwidth_bytes_per_s, 10e9);
}

Test(yaml, faults_of_syntax_are_named_where_they_are)
{
    const char *const cases[][2] = {
        {"training:\n\tsequence: 1\n", "job.yaml:2:1: a tab in the indentation"},
        {SMALL_JOB "devices: 8\n", "job.yaml:5:1: devices: duplicate key, first given on line 3"},
        {SMALL_JOB "---\ndevices: 8\n", "job.yaml:6:1: a second YAML document"},
        {"model: *m\n", "job.yaml:1:8: unknown alias *m"},
        {"model: &a [*a]\n", "job.yaml:1:12: unknown alias *a"},
        {"model: \"a\\0b\"\n", "job.yaml:1:8: a NUL character"},
        {"model: [a\n", "job.yaml:2:1: not valid YAML or JSON"},
        {"// mine\n{\n\"model\": 1,\n\"devices\": 2}\n", "job.yaml:1:1: a comment that neither"},
        {SMALL_JOB "# caf\xE9, in Latin-1\n", "job.yaml:5:7: not valid YAML or JSON: invalid "
                                              "trailing UTF-8 octet; expected text saved as UTF-8"},
        {"- model\n", "job.yaml:1:1: is not a job"},
        {"# nothing yet\n", "job.yaml:1:1: is empty"},
        {SMALL_JOB "layout: {tp:2}\n", "job.yaml:5:10: layout.tp:2: unknown key; expected a space"},
        {SMALL_JOB "layout:\n  tp:2\n", "job.yaml:6:3: layout: is not a mapping; expected a space"},
        {"{\"model_type\": \"llama\"}", "is a model's config.json, not a job"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(try_reading(cases[i][0], "")->notes.error, cases[i][1]);
    }
}

Test(yaml, depth_and_aliases_are_bounded)
{
    char text[2048] = "";
    memset(text, '[', 1000);
    assert_contains(try_reading(text, "")->notes.error, "nested too deeply");
    /* Each line holds four of the last, so the twentieth would hold 4^20 values. */
    int length = snprintf(text, sizeof text, "a0: &a0 x\n");
    for (int i = 0; i < 20; i++) {
        length += snprintf(text + length, sizeof text - (size_t)length,
                           "a%d: &a%d [*a%d, *a%d, *a%d, *a%d]\n", i + 1, i + 1, i, i, i, i);
    }
    assert_contains(try_reading(text, "")->notes.error, "too many values");
}

Test(yaml, what_is_no_text_file_is_refused)
{
    assert_refused(run("printf 'PK\\003\\004\\000\\000' >job.zip; meshplan plan job.zip"),
                   "job.zip: holds binary data");
    assert_refused(run("echo 'name: a' | iconv -t UTF-16LE | meshplan plan -"),
                   "UTF-16 with a byte-order mark");
    assert_refused(
        run("{ echo 'name: a' | iconv -t UTF-16; printf '\\334\\334ab'; } | meshplan plan -"),
        "<stdin>:2:1: starts as UTF-16");
    assert_refused(run("head -c 16777217 /dev/zero >big; meshplan plan big"), "at most 16 MiB");
    assert_refused(run("meshplan plan absent.yaml"), "cannot read absent.yaml: No such file");
    assert_refused(run("meshplan plan ."), "Is a directory");
}

/* Replaces the first `from` of a job that has something of every kind, and plans it. */
static Outcome plan_edited(const char *from, const char *to)
{
    static const char job[] = "model: llama3-8b\ncluster:\n  base: dgx-h100\n"
                              "  accelerator: {memory: 64 GiB}\n"
                              "  levels: [{name: leaf, bandwidth: 200 Gb/s}]\ndevices: 16\n"
                              "training: {sequence: 1024, global_batch: 100, precision: bf16}\n"
                              "layout: {tp: 8, dp: [2, 4], micro_batch: 1}\n";
    const char *at = strstr(job, from);
    cr_assert(at, "%s", from);
    char text[1024];
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - job), job, to, at + strlen(from));
    write_file("job.yaml", text);
    return run("meshplan plan job.yaml --format csv");
}

Test(yaml, other_spellings_give_the_same_report)
{
    const char *const cases[][2] = {
        {"1024", "'1024'"},
        {"1024", "1024.0"},
        {"1024", "1_024"},
        {"1024", "1k"},
        {": 100", ": 1e2"},
        {": 100", ": 100K tokens"},
        {"llama3-8b", "Llama3_8B"},
        {"dgx-h100", "DGX-H100"},
        {"bf16", "BF16"},
        {"leaf", "Leaf"},
        {"64 GiB", "64gib"},
        {"200 Gb/s", "200 GBIT/S"},
        {"200 Gb/s", "25 GB/S"},
        {"tp: 8", "<<: [{tp: 8}, {tp: 4}]"},
        {"devices:", "software:\ndevices:"},
        {"devices:", "software: {}\nserving:\ndevices:\t"},
    };
    const char *clean = output_of(plan_edited("", ""), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_str_eq(output_of(plan_edited(cases[i][0], cases[i][1]), 0), clean, "%s",
                         cases[i][1]);
    }
    cr_assert_eq(small_job_with("cluster=TPU-V5P-32;devices=null")->devices.max, 16);
}

Test(yaml, what_is_ambiguous_is_refused_with_its_cause)
{
    const char *const cases[][3] = {
        {"Gb/s", "gb/s",
         "job.yaml:5:36: cluster.levels.leaf.bandwidth: cannot read '200 gb/s'; the letter case"},
        {"[2, 4]", "[2, 1,024]",
         "job.yaml:8:27: layout.dp: 024 has a leading zero, as when a comma"},
        {"1024", "1,024", "job.yaml:7:24: training: a comma splits a number before '024'"},
        {"devices: 16", "devices: 1,024", "job.yaml:6:10: devices: cannot read '1,024'; a comma"},
        {"tp: 8", "tp: 8, tp: 4", "job.yaml:8:17: tp: duplicate key"},
        {"  levels", "\tlevels", "job.yaml:5:1: a tab in the indentation"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(plan_edited(cases[i][0], cases[i][1]), cases[i][2]);
    }
}
