/* A JSON report holds the job that it answers, so that it can be read back as one. */
#ifndef INPUTS_JOB_SAVED_REPORT_H
#define INPUTS_JOB_SAVED_REPORT_H

#include "inputs/syntax/text_file.h"
#include "inputs/syntax/tree.h"

/* The "format" of every JSON report. Keys may be added without changing it. */
enum { REPORT_FORMAT_VERSION = 1 };

/* An exported script prints this, then a report of its plan, and a semicolon to end the line. */
#define RUN_MARK "meshplan runs: "

/* The job as JSON, which the caller releases. */
struct json_t *job_tree_json(Reader *reader, const Node *job);

/* The whole report, or NULL if the text is none. */
Node *parse_saved_report(Reader *reader, const TextFile *file);

/* A copy of its job. `rank` is as `report_rank` in JobSource. */
Node *job_of_report(Reader *reader, const Node *report, int rank);

#endif
