#include "inputs/measurements/step_runs.h"

#include "inputs/syntax/fields.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

static StepRun read_run(Reader *reader, const Node *map, int number)
{
    check_keys(reader, map, NAMES("job", "step_time", "name"));
    const Node *job = require_key(reader, map, "job", "a job file's path, or a job");
    const Node *time = require_key(reader, map, "step_time", "the measured time, such as 4.2 s");
    StepRun run = {.name = reader_format(reader, "run %d", number),
                   .origin = map->origin,
                   .step_s = read_quantity(reader, time, UNIT_SECONDS, 1e-6, 1e6)};
    if (job->kind == NODE_MAP) {
        JobFile *file = reader_take(reader, sizeof *file);
        file->tree = node_copy(reader, job, 0);
        tree_name_paths(reader, file->tree, "");
        run.source.file = file;
    } else {
        run.name = read_text(reader, job);
        const char *folder = *run.name == '/'      ? ""
                             : *job->origin.folder ? job->origin.folder
                                                   : "./";
        run.source.path = reader_format(reader, "%s%s", folder, run.name);
        read_text_file(reader, run.source.path, job->origin, job->path); /* to blame this line */
    }
    if (node_get(map, "name")) {
        run.name = read_text(reader, node_get(map, "name"));
    }
    return run;
}

int read_step_runs(Reader *reader, const char *path, StepRun runs[MAX_STEP_RUNS])
{
    TextFile file = read_text_file(reader, path, (Origin){.file = "--runs"}, NULL);
    Node *root = parse_yaml(reader, &file, true);
    tree_name_paths(reader, root, root->kind == NODE_LIST ? "runs" : "");
    const Node *list = root;
    if (root->kind == NODE_MAP) {
        check_keys(reader, root, NAMES("runs"));
        list = require_key(reader, root, "runs", "a list of runs");
    }
    if (list->kind != NODE_LIST || !list->first || node_count(list) > MAX_STEP_RUNS) {
        node_fail(reader, list,
                  "cannot be used; expected a list of 1 to %d runs, each with job and step_time",
                  MAX_STEP_RUNS);
    }
    int count = 0;
    for (const Node *map = list->first; map; map = map->next, count++) {
        runs[count] = read_run(reader, map, count + 1);
    }
    return count;
}

void read_step_job(Reader *reader, const StepRun *run, const Node *cluster, Job *job)
{
    JobSource source = run->source;
    source.cluster = cluster;
    Notes *notes = inner_notes(reader);
    if (!read_job(&source, job, notes)) {
        reader_fail(reader, run->origin, NULL, "in this run's job: %s", notes->error);
    }
    for (int i = 0; i < notes->warning_count; i++) {
        notes_pass_on(reader->notes, "", notes, i);
    }
}
