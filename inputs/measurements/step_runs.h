/* The user's own runs, as a file lists them:
 *
 *     runs:
 *       - {job: small.yaml, step_time: 4.2 s}
 *       - {name: large, job: {base: small.yaml, devices: 512}, out_of_memory: true}
 *       - {log: slurm-1234.out} */
#ifndef INPUTS_MEASUREMENTS_STEP_RUNS_H
#define INPUTS_MEASUREMENTS_STEP_RUNS_H

#include "inputs/job/job_file.h"
#include "inputs/measurements/run_log.h"
#include "inputs/measurements/trace.h"

typedef struct {
    const char *name;
    Origin origin;
    JobSource source;   /* without settings; all zero if only the log could say */
    const RunLog *log;  /* may be NULL */
    const Trace *trace; /* likewise */
    double step_s;      /* 0 if unknown */
    double peak_bytes;  /* likewise */
    bool peak_is_reserved;
    bool overflowed;
    bool trusted; /* it is not broken, however far off it lies */
} StepRun;

typedef struct {
    StepRun runs[MAX_RUNS];
    int count;
    Origin origin;     /* of the list, which may be empty */
    const Node *prior; /* changes to it; may be NULL */
} StepRuns;

/* Adds the file's to `runs`. */
void read_step_runs(Reader *reader, const char *path, StepRuns *runs);

/* Each adds the run of one file. A log that says nothing of use gets a warning. */
void add_logged_run(Reader *reader, const RunLog *log, StepRuns *runs);
void add_traced_run(Reader *reader, const char *path, StepRuns *runs);

/* "What is wrong; what is expected", for a log that is not `known`. */
const char *about_unknown_log(const RunLog *log);

/* The list of a file of candidates, each of which is a mapping of a job's keys. */
const Node *read_candidates(Reader *reader, const char *path, int most);

#endif
