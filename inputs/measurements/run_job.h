/* Which job a run was of. */
#ifndef INPUTS_MEASUREMENTS_RUN_JOB_H
#define INPUTS_MEASUREMENTS_RUN_JOB_H

#include "inputs/measurements/step_runs.h"

/* `context` is the user's own job from flatten_job(), whole or not. It gives what the run leaves
 * unsaid, but never the layout. Returns NULL, or why a log's job cannot be told. */
const char *find_run_job(Reader *reader, const StepRun *run, const Node *context,
                         JobSource *source);

/* A copy of the job with a copy of these keys over it. */
JobSource job_with_keys(Reader *reader, const Node *job, const Node *keys);

/* A copy without the keys that belong to one run: its layout and its slow settings. */
Node *job_without_layout(Reader *reader, const Node *job);

#endif
