#include "inputs/measurements/run_job.h"

#include "inputs/job/saved_report.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"
#include "inputs/syntax/yaml_writer.h"

#include <stdlib.h>
#include <string.h>

static JobSource source_of(Reader *reader, Node *tree)
{
    JobFile *file = reader_take(reader, sizeof *file);
    file->tree = tree;
    return (JobSource){.file = file};
}

JobSource job_with_keys(Reader *reader, const Node *job, const Node *keys)
{
    Node *tree = node_copy(reader, job, 0);
    add_layer(reader, tree, resolve(reader, node_copy(reader, keys, 0), PRESET_JOB, ""));
    tree->origin = keys->origin;
    return source_of(reader, tree);
}

Node *job_without_layout(Reader *reader, const Node *job)
{
    Node *copy = node_copy(reader, job, 0);
    for (Node *key = copy->first; key; key = key->next) {
        if (name_index(NAMES("layout", "slow_settings"), key->key) >= 0) {
            key->kind = NODE_EMPTY;
            key->first = key->last = NULL;
        }
    }
    return copy;
}

static const Node *value_at(Reader *reader, const Node *job, const char *key)
{
    const char *dot = strchr(key, '.');
    return dot ? node_get(node_get(job, reader_format(reader, "%.*s", (int)(dot - key), key)),
                          dot + 1)
               : node_get(job, key);
}

static bool log_lacks(Reader *reader, const Node *job, const char *key)
{
    const Node *value = value_at(reader, job, key);
    return !value || (strcmp(key, "model") == 0 && value->kind == NODE_MAP &&
                      !node_get(value, "vocab") && !node_get(value, "base"));
}

/* NULL on an error. Without an `earlier` import, only the cluster is taken from the context. */
static Node *import_log(Reader *reader, const RunLog *log, const Node *context, Node *earlier,
                        Notes *notes)
{
    static const char *const keys[] = {"cluster", "model", "devices", "training.sequence",
                                       "training.global_batch"};
    const char *name = log->text.origin.file;
    Setting settings[sizeof keys / sizeof *keys];
    LaunchSource source = {log->framework, .path = name, .text = log->text.text,
                           .settings = settings};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const Node *value = value_at(reader, context, keys[i]);
        if (value && (i == 0 || (earlier && log_lacks(reader, earlier, keys[i])))) {
            settings[source.setting_count++] = (Setting){
                keys[i], value->kind == NODE_SCALAR ? value->text : yaml_line(reader, value),
                value->origin.file};
        }
    }
    if (earlier && source.setting_count == (node_get(context, "cluster") != NULL)) {
        return earlier;
    }
    char *text = import_launch(&source, notes);
    if (!text) {
        return NULL;
    }
    reader->held = text;
    reader->release = free;
    TextFile file = text_in_memory(reader, text, name);
    reader_release(reader);
    return parse_yaml(reader, &file, false);
}

static bool same_depth_and_width(Reader *reader, Node *a, Node *b)
{
    Model *models = reader_take(reader, 2 * sizeof *models);
    JobSource sources[] = {source_of(reader, a), source_of(reader, b)};
    return !read_model_alone(&sources[0], &models[0], inner_notes(reader)) ||
           !read_model_alone(&sources[1], &models[1], inner_notes(reader)) ||
           (models[0].layers == models[1].layers && models[0].hidden == models[1].hidden);
}

/* A script's own arguments, or its launcher, can change what it was exported with. */
static bool log_bears_out(Reader *reader, Node *logged, Node *exported)
{
    static const char *const keys[] = {"training.global_batch",
                                       "training.sequence",
                                       "layout.tp",
                                       "layout.cp",
                                       "layout.pp",
                                       "layout.ep",
                                       "layout.micro_batch",
                                       "devices",
                                       NULL};
    for (const char *const *key = keys; *key; key++) {
        const Node *seen = value_at(reader, logged, *key);
        const Node *meant = value_at(reader, exported, *key);
        if (seen && meant && is_digits(seen->text) && is_digits(meant->text) &&
            strcmp(seen->text, meant->text) != 0) {
            return false;
        }
    }
    return !logged || same_depth_and_width(reader, logged, exported);
}

static const char *find_logged_job(Reader *reader, const RunLog *log, const Node *context,
                                   JobSource *source)
{
    Node *report = log->report.text ? parse_saved_report(reader, &log->report) : NULL;
    Node *exported = report ? job_of_report(reader, report, 1) : NULL;
    context = exported ? exported : context;
    Notes *notes = inner_notes(reader);
    Node *logged = import_log(reader, log, context, NULL, notes);
    logged = logged ? import_log(reader, log, context, logged, notes) : NULL;
    if (exported && log_bears_out(reader, logged, exported)) {
        const Node *slow = node_get(logged, "slow_settings");
        if (slow) {
            node_set(exported, "slow_settings", node_copy(reader, slow, 0));
        }
        logged = exported;
    } else if (exported) {
        reader_warn(reader, log->text.origin, NULL,
                    "the run's settings differ from those that its script was exported with, so "
                    "they are taken from the log");
    }
    if (!logged) {
        return notes->error + notes->error_place.message_at;
    }
    *source = source_of(reader, logged);
    return NULL;
}

const char *find_run_job(Reader *reader, const StepRun *run, const Node *context, JobSource *source)
{
    bool from_report = reader->notes->from_report;
    const char *problem = NULL;
    *source = run->source;
    if (!source->file) {
        problem = run->log ? find_logged_job(reader, run->log, context, source)
                           : "a trace does not say its job; expected it in a file of runs, beside "
                             "job, or after `eval --trace`";
    } else {
        Notes *notes = inner_notes(reader);
        if (!read_job(source, reader_take(reader, sizeof(Job)), notes) &&
            notes->error_code == ERROR_MISSING) {
            *source = job_with_keys(reader, job_without_layout(reader, context),
                                    flatten_job(reader, source));
        }
    }
    reader->notes->from_report = from_report; /* which is of the user's own job */
    return problem;
}
