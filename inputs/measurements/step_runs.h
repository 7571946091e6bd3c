/* A file of the user's measured step times:
 *
 *     runs:
 *       - {job: small.yaml, step_time: 4.2 s}
 *       - {name: large, job: {base: small.yaml, devices: 512}, step_time: 1.1 s} */
#ifndef INPUTS_MEASUREMENTS_STEP_RUNS_H
#define INPUTS_MEASUREMENTS_STEP_RUNS_H

#include "inputs/job/job_file.h"

enum { MAX_STEP_RUNS = 64 };

typedef struct {
    const char *name;
    Origin origin;
    JobSource source; /* without settings */
    double step_s;
} StepRun;

/* Returns their number, which is at least 1. */
int read_step_runs(Reader *reader, const char *path, StepRun runs[MAX_STEP_RUNS]);

/* The run's job, on this cluster instead of its own. */
void read_step_job(Reader *reader, const StepRun *run, const Node *cluster, Job *job);

#endif
