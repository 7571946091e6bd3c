/* `eval` prices any feature that a job pins, since teams run forks. What searches or exports keeps
 * to the features that the job's framework has. */
#ifndef PLANNER_ANALYSIS_LAUNCHABLE_H
#define PLANNER_ANALYSIS_LAUNCHABLE_H

#include "inputs/job/job_file.h"

/* As read_job(), but a job that names no profile gets one that can launch it, and `source` is left
 * saying which. */
bool read_job_for_profile(JobSource *source, Job *job, Notes *notes);

/* Reads a source that has changed since it was last read with these notes. */
bool read_job_again(const JobSource *source, Job *job, Notes *notes);

/* The job as `eval` takes it. */
bool read_pinned_job(const JobSource *source, Job *job, Notes *notes);

/* The job as `plan` takes it: it is `launchable`, and each feature that the framework lacks is
 * dropped with a warning. The job's JSON is without it too, so that `eval` on a saved report gives
 * the plan back. */
bool read_launchable_job(const JobSource *source, Job *job, Notes *notes);

/* The job's `software`, `training` and `layout` as its file and flags give them, each value with
 * its place. The source must have been read without an error. */
const Node *given_keys(Reader *reader, const JobSource *source);

#endif
