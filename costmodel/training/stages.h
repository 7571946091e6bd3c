/* Stages: which blocks each pipeline rank holds, and which ranks could be the slowest. */
#ifndef COSTMODEL_TRAINING_STAGES_H
#define COSTMODEL_TRAINING_STAGES_H

#include "costmodel/training/split.h"

/* None of this depends on the number of micro-batches, or on recomputation. */
typedef struct {
    Split split;
    short first_layer[MAX_CHUNKS]; /* of each chunk */
    int longest_chunk;             /* layers */
    short distinct[MAX_CHUNKS];    /* the ranks whose blocks differ from every earlier rank's */
    int distinct_count;
    /* The ranks that could be the slowest: no other has at least as many of every block. The
     * heaviest comes first. */
    short contenders[MAX_CHUNKS];
    int contender_count;
    unsigned char priced_with[MAX_CHUNKS]; /* the bottleneck of each contender past the last */
    BlockCounts first_counts;              /* of rank 0, with none replayed */
    int bottleneck_count;
    /* From bottleneck_counts(), with none replayed. They come last, so that a copy can leave out
     * the unused ones. */
    BlockCounts bottlenecks[MAX_BOTTLENECKS];
} Stages;

/* Reads pp, chunks, schedule and split. */
void stages_of(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
               Stages *stages);

/* Time lost to filling, draining and stalls, in mean stages (see pipeline.h); and the least that it
 * can be with any number of micro-batches. */
double stages_bubble(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
                     const Stages *stages);
double stages_least_bubble(const Job *job, const BlockWeights *weights,
                           const ParallelConfig *config, const Stages *stages);

/* What one micro-batch passes through on a rank, and on the mean rank. The mean needs no stages
 * unless it recomputes in full. */
BlockCounts rank_counts(const Job *job, const ParallelConfig *config, const Stages *stages,
                        int rank);
BlockCounts mean_counts(const Job *job, const ParallelConfig *config, const Stages *stages);

/* The same for bottleneck k, which is contender k. Each contender past MAX_BOTTLENECKS is merged
 * into a similar one, by taking the larger count of each block, so that the step is never
 * underestimated. */
BlockCounts bottleneck_counts(const Job *job, const ParallelConfig *config, const Stages *stages,
                              int k);

#endif
