/* Which plan to export: the job's, under the rules of the framework that is to run it. */
#ifndef PLANNER_EXPORT_CHOICE_H
#define PLANNER_EXPORT_CHOICE_H

#include "planner/cli/arguments.h"
#include "planner/export/exporter.h"

typedef struct {
    const Arguments *arguments;
    int rank; /* 0 if none was asked for */
    Job job;
    Notes notes;
    json_t *job_json;
    Launch launch; /* the caller sets its exporter */
} Export;

/* Reads the job and fills `launch`, or complains. A refusal offers the best plan that the framework
 * can run. Either way, the caller releases `job_json`. */
Status choose_launch(Export *export);

#endif
