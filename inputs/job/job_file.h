/* Text in, a checked Job out. This header is the interface of inputs/. */
#ifndef INPUTS_JOB_JOB_FILE_H
#define INPUTS_JOB_JOB_FILE_H

#include "costmodel/job.h"
#include "inputs/job/overlay.h"
#include "inputs/syntax/text_file.h"

enum { RANK_RECOMMENDED = -1 };

/* A job file, parsed. It belongs to the reader that parsed it. */
typedef struct {
    Node *tree;
    bool is_report;
} JobFile;

/* The arguments are as in JobSource. */
JobFile parse_job_file(Reader *reader, const char *path, const char *text);
JobFile parse_generated_job(Reader *reader, const char *path, const char *text); /* without lines */
JobFile parse_job_text(Reader *reader, const TextFile *file);

typedef struct {
    const JobFile *file; /* if not NULL, stands in for the next two, and is left as it is */
    const char *path;    /* of the job file: "-" for standard input, NULL for none */
    const char *text;    /* if not NULL, stands in for that file's contents */
    const Setting *settings;
    int setting_count;
    /* If the file is a saved JSON report, the job is the one that it answers. With a rank above 0,
     * or RANK_RECOMMENDED, that plan's devices, batch and layout are pinned. */
    int report_rank;
    const Node *cluster; /* if not NULL, replaces the job's, and is left as it is */
    /* If not NULL, a job that names no profile starts from this one and not from the cluster's
     * usual one, and its JSON says so. */
    const char *software;
    /* If not NULL, receives the job as JSON that needs no other file. Release it, even on failure.
     */
    struct json_t **whole_json;
} JobSource;

/* One mapping, with its base and its settings in it. It need not be a whole job. */
Node *flatten_job(Reader *reader, const JobSource *source);

/* Each returns false, with notes->error set, on bad input. `notes` must start zeroed. */
bool read_job(const JobSource *source, Job *job, Notes *notes);

/* Reads only the cluster, the devices and the layout, for what needs no model. */
bool read_hardware(const JobSource *source, Job *job, Notes *notes);

/* Reads only the model. */
bool read_model_alone(const JobSource *source, Model *model, Notes *notes);

/* The launch rules of a training framework's preset, which must exist. */
LaunchRules read_preset_launch_rules(Reader *reader, const char *name);

#endif
