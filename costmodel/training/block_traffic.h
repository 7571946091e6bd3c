/* The traffic of activations: tensor, context, expert and pipeline parallelism. */
#ifndef COSTMODEL_TRAINING_BLOCK_TRAFFIC_H
#define COSTMODEL_TRAINING_BLOCK_TRAFFIC_H

#include "costmodel/software/rules.h"
#include "costmodel/step/graph.h"

/* A graph being built for one config. */
typedef struct {
    Graph *graph;
    const Job *job;
    const ParallelConfig *config;
    GroupSizes groups;
    Overlaps overlaps;
} Description;

/* Starts an empty graph. */
Description describe_begin(Graph *graph, const Job *job, const ParallelConfig *config);

/* Adds the calls to the open window, unless the group has one member. */
void describe_flow(const Description *d, Group group, Op op, double bytes, double calls,
                   double exposed);

/* Adds one pass through a block, with its compute, and returns its window. */
int describe_block(const Description *d, Block block, const BlockCost *cost, Pass pass);

/* Adds to the open window the exchanges of `passes` passes through an experts block. */
void describe_dispatch(const Description *d, double passes, double exposed);

/* Adds to the open window so many sends from one stage to the next. */
void describe_sends(const Description *d, double sends, double exposed);

#endif
