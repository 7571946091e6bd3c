/* The keys that bear on the whole run: the paths beside the tensor fabric, failures, power and
 * checkpoints. */
#ifndef INPUTS_JOB_RUN_KEYS_H
#define INPUTS_JOB_RUN_KEYS_H

#include "costmodel/job.h"
#include "inputs/syntax/fields.h"

#define LONGEST_S 1e15 /* of any time in a run */

/* 700 W or 10.2 kW, into a double. */
void read_power(Reader *reader, const Node *node, void *power_w);

/* `host.shares`, `storage`, `management` and `failures`, once the levels and the
 * host are read. */
void read_side_paths(Reader *reader, const Node *map, Cluster *cluster);

/* Reads `objective`, and checks that the job says enough to price its checkpoints. */
void read_objective(Reader *reader, const Node *root, const Node *cluster, Job *job);

#endif
