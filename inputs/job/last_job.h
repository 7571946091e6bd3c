/* The job that was last read, up to its layout. A loop over layouts reads the rest only once. */
#ifndef INPUTS_JOB_LAST_JOB_H
#define INPUTS_JOB_LAST_JOB_H

#include "costmodel/job.h"
#include "inputs/syntax/tree.h"

enum { MAX_DESCRIPTION_BYTES = 4096 };

/* All that a training job depends on before its layout is read. */
typedef struct {
    size_t length; /* above the most if it is too long, and then the job is never recalled */
    char bytes[MAX_DESCRIPTION_BYTES];
} JobDescription;

/* The job must name no file; see make_self_contained(). */
void describe_job(const Node *root, JobDescription *description);

/* Gives the job and the notes what reading would, if the last job was the same. */
bool recall_job(const JobDescription *description, Job *job, Notes *notes);

/* Does nothing for a job with warnings, which say where in its files they arose. */
void remember_job(const JobDescription *description, const Job *job, const Notes *notes);

#endif
