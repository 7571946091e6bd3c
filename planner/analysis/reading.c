/* The analyses that only read their input: `check`, `import`, `list` and `show`. */
#include "inputs/job/sections.h"
#include "inputs/launch/launch.h"
#include "inputs/syntax/names.h"
#include "planner/analysis/call.h"
#include "planner/report/figures.h"
#include "planner/report/presets.h"

#include <stdlib.h>
#include <string.h>

void run_check(Call *call)
{
    const char *only = call_option(call, "--only");
    if (only && strcmp(only, "hardware") != 0) {
        refuse_value(call, "--only", only, "expected hardware");
    }
    struct json_t *json;
    call_finish(call, RESULT_JOB,
                only ? call_read_hardware(call)
                     : call_read_job(call, read_pinned_job, call_source(call), &json));
}

static void release_text(void *text)
{
    free(*(char **)text);
}

void run_import(Call *call)
{
    if (!call_option(call, "--from")) {
        refuse_missing(
            call, "import",
            "--from is missing; expected megatron, torchtitan, maxtext, accelerate or deepspeed");
    }
    int framework = call_choice(call, "--from", LAUNCH_FRAMEWORK_NAMES);
    LaunchSource source = {.framework = (LaunchFramework)framework,
                           .path = call_option(call, "--file"),
                           .settings = call->job.settings,
                           .setting_count = call->job.setting_count};
    if (!source.path) {
        refuse_missing(call, "import",
                       "FILE is missing; expected a launch script, a config or a log, or - for "
                       "standard input");
    }
    source.arguments = call_values(call, "--argument", &source.argument_count);
    source.environment = call_values(call, "--env", &source.environment_count);
    for (const char *const *variable = source.environment; *variable; variable++) {
        if (!strchr(*variable, '=') || **variable == '=') {
            refuse_value(call, "--env", *variable, "expected NAME=VALUE, such as NNODES=16");
        }
    }
    char **job = result_take(call->result, sizeof *job, release_text);
    *job = import_launch(&source, call->notes);
    if (!*job) {
        refuse_as(call, call->notes);
    }
    call_finish(call, RESULT_YAML, *job);
}

void run_list(Call *call)
{
    const char *word = call_option(call, "--kind");
    int kind = word ? name_index(PRESET_FOLDERS, word) : PRESET_KINDS;
    kind = kind < 0 ? name_index(PRESET_KEYS, word) : kind;
    if (kind < 0) {
        char hint[MAX_MESSAGE / 2];
        refuse(call, word, "no such kind of preset; %s",
               suggest_name(PRESET_FOLDERS, word, hint, sizeof hint));
    }
    PresetKind *only = reader_take(call->reader, sizeof *only);
    *only = (PresetKind)kind;
    call_finish(call, RESULT_LISTING, only);
}

/* A TPU slice is its generation's preset with the slice's size. */
static const char *describe_slice(Call *call, const char *name)
{
    Job job;
    JobSource source = {.settings = &(Setting){"cluster", name, "show"}, .setting_count = 1};
    if (read_hardware(&source, &job, inner_notes(call->reader))) {
        const Level *slice = &job.cluster.levels[0];
        return reader_format(call->reader, "base: %s\nlevels:\n  - {name: %s, size: %d}\n",
                             job.cluster.name, slice->name, slice->size);
    }
    const char *names[MAX_PRESETS + 1];
    list_preset_names(PRESET_KINDS, names);
    const char *nearest = nearest_name(names, name);
    refuse(call, *name ? name : "show", "is not a preset, a TPU slice or a file; %s",
           nearest ? phrase("did you mean %s?", nearest).text : "see `meshplan list`");
}

/* A cluster file as it is, with the links that it leaves to the default. NULL for another file. */
static const char *describe_cluster(Reader *reader, const char *path)
{
    Job job;
    const Setting settings[] = {{"cluster", path, "show"}, {"devices.max", "1", "show"}};
    JobSource source = {.settings = settings, .setting_count = 2};
    if (file_kind(reader, path) != FILE_REGULAR ||
        !read_hardware(&source, &job, inner_notes(reader))) {
        return NULL;
    }
    const char *text = read_text_file(reader, path, (Origin){.file = "show"}, NULL).text;
    return reader_format(reader, "%s%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n",
                         describe_default_links(reader, path));
}

void run_show(Call *call)
{
    const char *name = call_option(call, "--name");
    if (!name) {
        refuse_missing(call, "show",
                       "NAME is missing; expected a preset from `meshplan list`, or a config.json");
    }
    const Preset *preset = find_preset(PRESET_KINDS, name);
    if (preset || file_kind(call->reader, name) == FILE_MISSING) {
        call_finish(call, RESULT_YAML, preset ? preset->text : describe_slice(call, name));
        return;
    }
    const char *cluster = describe_cluster(call->reader, name);
    if (cluster) {
        call_finish(call, RESULT_YAML, cluster);
        return;
    }
    Notes *notes = call->notes;
    ModelReport *report = reader_take(call->reader, sizeof *report);
    JobSource source = {.settings = &(Setting){"model", name, "show"}, .setting_count = 1};
    if (!read_model_alone(&source, &report->model, notes)) {
        size_t length = strlen(notes->error);
        snprintf(notes->error + length, MAX_MESSAGE - length,
                 " (`meshplan show` reads a file as a model, unless it is a sound cluster)");
        refuse_as(call, notes);
    }
    report->parameters = model_parameters(&report->model);
    report->active_parameters = model_active_parameters(&report->model);
    report->vision_parameters = model_vision_parameters(&report->model);
    for (KindId kind = 0; kind < KIND_EMBEDDING; kind++) {
        report->usual_blocks[kind] = model_usual_block(&report->model, kind);
    }
    call_finish(call, RESULT_MODEL, report);
}
