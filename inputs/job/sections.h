/* Each reads one section of a job from its flattened tree, and checks it. */
#ifndef INPUTS_JOB_SECTIONS_H
#define INPUTS_JOB_SECTIONS_H

#include "costmodel/job.h"
#include "inputs/syntax/fields.h"

void read_model(Reader *reader, const Node *map, Model *model);
void read_accelerator(Reader *reader, const Node *map, Accelerator *accelerator);
void read_cluster(Reader *reader, Node *map, Cluster *cluster);

/* These also read the parts of the job that come before them here. */
void read_software(Reader *reader, const Node *map, Job *job);
void read_training(Reader *reader, const Node *map, Job *job);
void read_layout(Reader *reader, const Node *map, Job *job);

/* The same for a serving job. `layout` may be NULL. */
void read_engine(Reader *reader, const Node *map, Job *job);
void read_serving(Reader *reader, const Node *map, const Node *layout, Job *job);
void read_serving_layout(Reader *reader, const Node *map, Job *job);

/* The values that a checked mapping of single-valued layout keys allows. */
void read_choices(Reader *reader, const Node *map, const Model *model,
                  Choice choices[CHOICE_KEY_COUNT]);

/* The tables of the constants that are fitted to measurements. */
extern const Field KERNEL_FIELDS[];
extern const Field LINK_FIELDS[];
extern const Field TUNING_FIELDS[];
extern const Field ENGINE_FIELDS[]; /* within Software */

/* An order of axes, as a list or as "tp-cp-dp-pp". Those left out follow in that order. */
RankOrder read_order(Reader *reader, const Node *node);

#endif
