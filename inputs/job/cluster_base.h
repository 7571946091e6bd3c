/* The cluster that a calibration starts from, and that its result names as `base:`. */
#ifndef INPUTS_JOB_CLUSTER_BASE_H
#define INPUTS_JOB_CLUSTER_BASE_H

#include "inputs/job/overlay.h"

/* What the settings give for `cluster`, not yet resolved. Fails if it is made from a pipe, or from
 * the file `output`, which may be NULL. */
Node *read_cluster_base(Reader *reader, const Setting *settings, int count, const char *output);

/* Whether both paths lead to one regular file. */
bool same_file(const char *a, const char *b);

#endif
