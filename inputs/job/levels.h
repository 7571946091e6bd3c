/* Reads a cluster's `levels`, with their bandwidths as one-way per device. */
#ifndef INPUTS_JOB_LEVELS_H
#define INPUTS_JOB_LEVELS_H

#include "costmodel/hardware/cluster.h"
#include "inputs/syntax/tree.h"

void read_levels(Reader *reader, const Node *list, Cluster *cluster);

/* "900 GB/s bidirectional per node", or "2 TB/s aggregate" */
typedef struct {
    double bytes_per_s; /* one-way */
    const char *per;    /* NULL if it does not say */
    bool total;
} Bandwidth;

/* `expected` lists the words that may follow the number. */
Bandwidth read_bandwidth_words(Reader *reader, const Node *node, bool may_be_total,
                               const char *expected);

/* Gives one of a cluster's outer levels the links of the one before it, a switch further away. */
void follow_level_below(Level *level);

/* Reads a torus level's keys, and sets the level's size to the slice's if they fix it. */
void read_torus(Reader *reader, const Node *map, Level *level, Torus *torus);

#endif
