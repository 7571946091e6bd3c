/* What a job's software could do, beyond what the job asks of it. */
#ifndef INPUTS_JOB_FEATURES_H
#define INPUTS_JOB_FEATURES_H

#include "costmodel/job.h"
#include "inputs/syntax/fields.h"

/* From the flattened profile, which must have been read into the job. */
Features read_features(Reader *reader, const Node *profile, const Job *job);

/* Gives the job the rules of the `generic` profile, and leaves its speeds and switches. Returns
 * false if memory ran out. */
bool lift_framework_limits(Job *job);

#endif
