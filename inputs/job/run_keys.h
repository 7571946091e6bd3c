/* The keys that bear on the whole run: the paths beside the tensor fabric, failures, power and
 * checkpoints. */
#ifndef INPUTS_JOB_RUN_KEYS_H
#define INPUTS_JOB_RUN_KEYS_H

#include "costmodel/job.h"
#include "inputs/syntax/fields.h"

/* 700 W or 10.2 kW; 0 for no node. */
double read_power(Reader *reader, const Node *node);

/* The host's power and sharing, `storage`, `management` and `failures`, once the levels and the
 * host are read. */
void read_side_paths(Reader *reader, const Node *map, Cluster *cluster);

void read_checkpointing(Reader *reader, const Node *map, Checkpointing *checkpoint);

/* Reads `objective`, and checks that the job says enough to price its checkpoints. */
void read_objective(Reader *reader, const Node *root, const Node *cluster, Job *job);

#endif
