#include "inputs/huggingface/config.h"
#include "inputs/presets/catalogue.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/reading.h"

#include <stdio.h>

/* The key under which a job uses a preset of each kind. */
static const char *const USES[PRESET_KINDS] = {
    [PRESET_MODEL] = "model",
    [PRESET_CLUSTER] = "cluster",
    [PRESET_SOFTWARE] = "software",
    [PRESET_ACCELERATOR] = "cluster.accelerator",
    [PRESET_LINKS] = "cluster.levels.leaf.links",
};

Test(presets, each_loads_without_a_warning)
{
    int count = 0;
    for (const Preset *preset = PRESETS; preset->name; preset++, count++) {
        char settings[256];
        snprintf(settings, sizeof settings, "%s=%s", USES[preset_kind(preset)], preset->name);
        const char *job = strstr(preset->text, "for serving\n")
                              ? "{model: llama3-8b, cluster: dgx-h100, devices: 8, serving: "
                                "{input_tokens: 9, output_tokens: 9}}"
                              : SMALL_JOB;
        const Notes *notes = &try_reading(job, settings)->notes;
        cr_assert_str_empty(notes->error, "%s", notes->error);
        cr_assert_eq(notes->warning_count, 0, "%s", notes->warnings[0]);
        cr_assert(strncmp(preset->text, "# ", 2) == 0, "%s has no summary", preset->name);
        cr_assert_eq(find_preset(PRESET_KINDS, preset->name), preset, "two are %s", preset->name);
    }
    cr_assert_gt(count, 0);
}

Test(presets, each_that_is_shown_reads_back_to_the_same_report)
{
    const char *const eval = "meshplan eval" SMALL_FLAGS "--tp 1 --cp 1 --pp 1 --ep 1 --zero 3 "
                             "--shard 16 --micro-batch 1 --recompute none "
                             "--format json";
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        const char *key = USES[preset_kind(preset)];
        if (strstr(preset->text, "for serving\n")) {
            continue; /* serving.c tries the engines */
        }
        const char *room = "--set cluster.accelerator.memory=9TB"; /* so that any model fits */
        Outcome named = run("%s --set %s=%s %s" WITHOUT_JOB, eval, key, preset->name, room);
        Outcome shown = run("meshplan show %s -o copy.yaml && %s --set %s=copy.yaml %s" WITHOUT_JOB,
                            preset->name, eval, key, room);
        cr_assert_str_eq(output_of(shown, 0), output_of(named, 0), "%s differs", preset->name);
    }
}

Test(presets, those_that_scripts_name_exist)
{
    const char *const names[] = {"dgx-a100",      "dgx-a100-40gb",   "dgx-h100",    "dgx-h200",
                                 "h800",          "aws-p5",          "dgx-b200",    "dgx-b300",
                                 "gb200-nvl72",   "gb300-nvl72",     "mi300x",      "trn2",
                                 "h100-roce-24k", "h100-campus",     "tpu-v4",      "tpu-v5e",
                                 "tpu-v5p",       "tpu-v6e",         "tpu-v7",      "gpt3-175b",
                                 "llama3-8b",     "llama3-70b",      "llama3-405b", "mixtral-8x7b",
                                 "qwen3-32b",     "qwen3-235b-a22b", "deepseek-v3", "megatron",
                                 "torchtitan",    "deepspeed",       "maxtext",     "generic"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_assert(find_preset(PRESET_KINDS, names[i]), "no %s", names[i]);
    }
}

Test(presets, models_have_their_published_sizes)
{
    const struct {
        const char *settings;
        double parameters;
    } cases[] = {{"model=gpt3-175b", 175e9},       {"model=llama3-8b", 8.03e9},
                 {"model=llama3-70b", 70.6e9},     {"model=llama3-405b", 405e9},
                 {"model=mixtral-8x7b", 46.7e9},   {"model=qwen3-32b", 32.8e9},
                 {"model=qwen3-235b-a22b", 235e9}, {"model=deepseek-v3", 671e9}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_near(model_parameters(&small_job_with(cases[i].settings)->model),
                    cases[i].parameters, 0.005);
    }
}

static void read_catalogues(Reader *reader, void *unused)
{
    (void)unused;
    Model model;
    const char *const keys[] = {"models", "aliases"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const Node *entry = read_catalogue(reader, "known_models", keys[i])->first;
        for (; entry; entry = entry->next, reader->node_count = 0) {
            cr_assert(find_known_model(reader, entry->key, &model), "%s", entry->key);
        }
    }
    for (const Node *family = read_catalogue(reader, "hugging_face", "families")->first; family;
         family = family->next) {
        TextFile file = {reader_format(reader,
                                       "{\"model_type\": \"%s\", \"n_layer\": 2, \"n_embd\": 8, "
                                       "\"n_head\": 2, \"vocab_size\": 9}",
                                       family->key),
                         {.file = family->key}};
        cr_assert(parse_hugging_face(reader, &file));
    }
}

Test(presets, every_entry_of_the_catalogues_reads)
{
    Notes notes = {0};
    cr_assert(reader_run(&notes, read_catalogues, NULL), "%s", notes.error);
    cr_assert_eq(notes.warning_count, 0, "%s", notes.warnings[0]);
}
