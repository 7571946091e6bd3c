/* A cluster as YAML text that does not depend on the folder it is read from. */
#ifndef INPUTS_JOB_CLUSTER_TEXT_H
#define INPUTS_JOB_CLUSTER_TEXT_H

#include "costmodel/hardware/cluster.h"
#include "inputs/job/overlay.h"

/* Reads the cluster that the settings describe, and returns a value for `base:` that stands for
 * it. Fails if it is made from the file `output`, which may be NULL. */
const char *read_cluster_base(Reader *reader, const Setting *settings, int count,
                              const char *output, Cluster *cluster);

/* Reads the text of a cluster file, and returns it on one line, as a setting's value. */
const char *read_cluster_text(Reader *reader, const char *text, Cluster *cluster);

/* Whether both paths lead to one regular file. */
bool same_file(const char *a, const char *b);

#endif
