#include "tests/support/command.h"

#include <criterion/criterion.h>

/* With what a reader could stumble on: brackets and quotes in strings, and keys used twice. */
static void write_report(const char *sequence, const char *second_tp)
{
    output_of(
        run("cat >r.json <<'END'\n"
            "{\"format\": 1, \"warnings\": [\"\\\"job\\\": [{\\\\\", {\"job\": {}}],\n"
            " \"plans\": [{\"devices\": 8, \"global_batch\": 8, \"layout\": {\"tp\": 8}},\n"
            "  {\"devices\": 8, \"global_batch\": 8, \"layout\": {\"tp\": %s}}],\n"
            " \"job\": {\"model\": \"llama3-8b\", \"cluster\": \"dgx-h100\", \"devices\": 8,\n"
            "  \"training\": {\"sequence\": %s, \"global_batch\": 8}}}\nEND",
            second_tp, sequence),
        0);
}

Test(saved_json, an_error_in_a_saved_report_has_its_line_and_column)
{
    write_report("0", "4");
    assert_refused(run("meshplan plan r.json"), "r.json:5:28: training.sequence: 0 is out of");
    write_report("1024, \"sequel\": 1", "4");
    assert_refused(run("meshplan plan r.json"), "r.json:5:34: training.sequel: unknown key");
    write_report("1024", "0");
    assert_refused(run("meshplan export r.json --to megatron --rank 2"),
                   "r.json:3:54: layout.tp: 0 is out of range");
    assert_refused(run("meshplan export r.json --to megatron --rank 3"),
                   "r.json:2:11: plans: has no rank 3");
}

Test(saved_json, a_report_as_people_save_it_reads_like_a_clean_one)
{
    const char *const copies[] = {
        "sed 's/$/\\r/' r.json | iconv -f UTF-8 -t UTF-16",
        "{ echo '```json'; cat r.json; echo '```'; }",
        "sed 's/: 1,/: \"1\",/; s/1024/1.024e3/' r.json",
    };
    write_report("1024", "4");
    const char *clean = output_of(run("meshplan export - --to megatron --rank 2 <r.json"), 0);
    assert_contains(clean, "--tensor-model-parallel-size 4");
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        cr_assert_str_eq(
            output_of(run("%s | meshplan export - --to megatron --rank 2", copies[i]), 0), clean);
    }
}

Test(saved_json, a_plan_pins_its_devices_when_a_base_names_the_cluster)
{
    write_file("r.json",
               "{\"format\": 1, \"plan\": {\"devices\": 8, \"layout\": {\"tp\": 8}}, \"job\": {"
               "\"base\": {\"model\": \"llama3-8b\", \"cluster\": \"dgx-h100\"}, \"devices\": "
               "{\"max\": 64}, "
               "\"training\": {\"sequence\": 1024, \"global_batch\": 64}}}");
    assert_contains(output_of(run("meshplan export r.json --to megatron"), 0), "on 8 devices");
}

Test(saved_json, faults_of_syntax_say_what_was_expected)
{
    const char *const cases[][2] = {
        {"{\"format\": 1,}", "expected no comma after the last value"},
        {"{\"format\": 1 // mine\n}", "expected no comments"},
        {"{\"format\": 1, 'job': {}}", "expected straight double quotes"},
        {"{\"format\": 1, \"format\": 1}", "expected each key once"},
        {"{\"format\": 1, \"plans\": [", "expected the whole file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("r.json", cases[i][0]);
        assert_refused(run("meshplan plan r.json"), cases[i][1]);
    }
}
