#include "inputs/measurements/step_runs.h"

#include "inputs/syntax/fields.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

/* Past this ratio of its quartiles, a run's median says little. */
#define UNSTEADY 1.15

enum { FEWEST_STEPS = 3 };

static StepRun *new_run(Reader *reader, StepRuns *runs, Origin origin, const char *name)
{
    if (runs->count == MAX_RUNS) {
        reader_fail(reader, origin, NULL, "is one run too many; expected at most %d", MAX_RUNS);
    }
    StepRun *run = &runs->runs[runs->count++];
    *run = (StepRun){.name = name, .origin = origin};
    return run;
}

static void warn_of_log(Reader *reader, const RunLog *log)
{
    const SteadyStep *steady = &log->steady;
    Origin origin = log->text.origin;
    if (log->overflow_line) {
        return;
    }
    origin.line = log->crash_line;
    origin.column = 1;
    if (steady->counted == 0) {
        reader_warn(reader, origin, NULL, "%s, so the run is left out; expected %s",
                    log->crash_line  ? "the run failed here before a steady step"
                    : steady->logged ? "the log ends in the warm-up"
                                     : "the log times no step",
                    "about twenty steps, with each one logged");
    } else if (log->crash_line) {
        reader_warn(reader, origin, NULL, "the run ended badly here; its steps until then count");
    } else if (steady->counted < FEWEST_STEPS) {
        reader_warn(reader, origin, NULL, "only %d of its times can count, so the step is unsure",
                    steady->counted);
    } else if (steady->quartiles_s[1] > UNSTEADY * steady->quartiles_s[0]) {
        reader_warn(reader, origin, NULL,
                    "the steps are unsteady: the middle half take from %.3g to %.3g s",
                    steady->quartiles_s[0], steady->quartiles_s[1]);
    }
}

const char *about_unknown_log(const RunLog *log)
{
    return log->crash_line
               ? "the run failed before it logged its settings or a step; expected a log "
                 "of about twenty steps"
           : *log->text.text ? "it holds no steps of training; expected a log of Megatron, "
                               "torchtitan, MaxText or Transformers' Trainer, or a profiler's trace"
                             : "it is empty; expected a log of about twenty steps";
}

static void take_log(Reader *reader, const RunLog *log, StepRun *run)
{
    if (!log->known) {
        Origin origin = log->text.origin;
        origin.line = log->crash_line;
        origin.column = 1;
        reader_fail(reader, origin, NULL, "%s", about_unknown_log(log));
    }
    RunLog *kept = reader_take(reader, sizeof *kept);
    *kept = *log;
    run->log = kept;
    run->step_s = log->steady.step_s;
    run->peak_bytes = log->peak_bytes;
    run->peak_is_reserved = log->peak_is_reserved;
    run->overflowed = log->overflow_line > 0;
    warn_of_log(reader, log);
}

void add_logged_run(Reader *reader, const RunLog *log, StepRuns *runs)
{
    take_log(reader, log, new_run(reader, runs, log->text.origin, log->text.origin.file));
}

/* Profiling slows a run, so a log's time comes first. */
static void take_trace(Reader *reader, const char *path, StepRun *run)
{
    Trace *trace = reader_take(reader, sizeof *trace);
    *trace = read_trace(reader, path, run->origin);
    run->trace = trace;
    run->step_s = run->step_s > 0 ? run->step_s : trace->step_s;
}

void add_traced_run(Reader *reader, const char *path, StepRuns *runs)
{
    take_trace(reader, path, new_run(reader, runs, (Origin){.file = path}, path));
}

/* It is never standard input. */
static const char *named_path(Reader *reader, const Node *node)
{
    const char *name = read_text(reader, node);
    const char *folder = *name == '/' ? "" : *node->origin.folder ? node->origin.folder : "./";
    return reader_format(reader, "%s%s", folder, name);
}

static void take_job(Reader *reader, const Node *job, StepRun *run)
{
    JobFile *file = reader_take(reader, sizeof *file);
    if (job->kind == NODE_MAP) {
        file->tree = node_copy(reader, job, 0);
        tree_name_paths(reader, file->tree, "");
    } else {
        TextFile text = read_text_file(reader, named_path(reader, job), job->origin, job->path);
        *file = parse_job_text(reader, &text);
        run->name = job->text;
    }
    run->source = (JobSource){.file = file, .report_rank = 1};
}

/* What the file says of a run stands over what its log does. */
static void take_figures(Reader *reader, const Node *map, StepRun *run)
{
    const Node *node;
    if ((node = node_get(map, "out_of_memory"))) {
        run->overflowed = read_boolean(reader, node);
    }
    if (node_get(map, "step_time") || !(run->log || run->trace || run->overflowed)) {
        node = require_key(reader, map, "step_time",
                           "the measured time, such as 4.2 s, or else out_of_memory, log or trace");
        run->step_s = read_quantity(reader, node, UNIT_SECONDS, 1e-6, 1e6);
    }
    if ((node = node_get(map, "peak_memory"))) {
        run->peak_bytes = read_quantity(reader, node, UNIT_BYTES, 1e6, 1e15);
        run->peak_is_reserved = false;
    }
    if ((node = node_get(map, "trusted"))) {
        run->trusted = read_boolean(reader, node);
    }
    if ((node = node_get(map, "name"))) {
        run->name = read_text(reader, node);
    }
}

static void read_run(Reader *reader, const Node *map, StepRuns *runs)
{
    check_keys(reader, map,
               NAMES("job", "step_time", "out_of_memory", "peak_memory", "log", "trace", "trusted",
                     "name"));
    StepRun *run =
        new_run(reader, runs, map->origin, reader_format(reader, "run %d", runs->count + 1));
    const Node *log = node_get(map, "log");
    if (node_get(map, "job") || !log) {
        take_job(reader, require_key(reader, map, "job", "a job file's path or a job, or else log"),
                 run);
    }
    if (log) {
        const char *path = named_path(reader, log);
        if (file_kind(reader, path) == FILE_MISSING) {
            read_text_file(reader, path, log->origin, log->path); /* to blame this line */
        }
        LogText text = read_log_text(reader, path);
        RunLog found = read_run_log(reader, &text);
        take_log(reader, &found, run);
        run->name = log->text;
    }
    if (node_get(map, "trace")) {
        take_trace(reader, named_path(reader, node_get(map, "trace")), run);
    }
    take_figures(reader, map, run);
}

/* A bare list, or one under the first of the keys. Returns the root. */
static Node *read_list(Reader *reader, const char *path, const char *const *keys, const Node **list)
{
    TextFile file =
        read_text_file(reader, path, (Origin){.file = reader_format(reader, "--%s", *keys)}, NULL);
    Node *root = parse_yaml(reader, &file, true);
    tree_name_paths(reader, root, root->kind == NODE_LIST ? *keys : "");
    *list = root;
    if (root->kind == NODE_MAP) {
        check_keys(reader, root, keys);
        *list = require_key(reader, root, *keys, reader_format(reader, "a list of %s", *keys));
    }
    return root;
}

void read_step_runs(Reader *reader, const char *path, StepRuns *runs)
{
    const Node *list;
    runs->prior = node_get(read_list(reader, path, NAMES("runs", "prior"), &list), "prior");
    if (list->kind != NODE_LIST || node_count(list) > MAX_RUNS) {
        node_fail(
            reader, list,
            "cannot be used; expected a list of 1 to %d runs, each with job and step_time, or "
            "with log",
            MAX_RUNS);
    }
    for (const Node *map = list->first; map; map = map->next) {
        read_run(reader, map, runs);
    }
    runs->origin = list->origin;
}

const Node *read_candidates(Reader *reader, const char *path, int most)
{
    const Node *list;
    read_list(reader, path, NAMES("candidates"), &list);
    if (list->kind != NODE_LIST || !list->first || node_count(list) > most) {
        node_fail(reader, list, "cannot be used; expected a list of 1 to %d candidates", most);
    }
    for (const Node *map = list->first; map; map = map->next) {
        if (map->kind != NODE_MAP) {
            node_fail(reader, map, "cannot be used; expected keys of a job, as {layout: {tp: 8}}");
        }
    }
    return list;
}
