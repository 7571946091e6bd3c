/* Stages: which layers each pipeline rank holds. */
#ifndef COSTMODEL_TRAINING_STAGES_H
#define COSTMODEL_TRAINING_STAGES_H

#include "costmodel/model/blocks.h"

/* Seconds of each block, forward and backward, on one device that holds the model alone. They
 * weigh the blocks against each other, the same for every config of a job. */
typedef struct {
    double block_s[BLOCK_COUNT];
    double forward_share;         /* of a layer's time */
    double weight_gradient_share; /* likewise */
} BlockWeights;

BlockWeights block_weights(const Job *job);

/* How many of each block; fractions arise in means. */
typedef struct {
    double blocks[BLOCK_COUNT];
    double replayed[BLOCK_COUNT]; /* of those, recomputed in full */
} BlockCounts;

enum { MAX_BOTTLENECKS = 8 };

typedef struct {
    Split split;
    short expert_layers[MAX_CHUNKS]; /* in each chunk */
    int longest_chunk;               /* layers */
    short kinds[MAX_CHUNKS];         /* the first rank with each distinct contents */
    int kind_count;
    short bottleneck_stages[MAX_BOTTLENECKS];       /* of those, the ones that could be the slowest,
                                                       heaviest first */
    BlockCounts bottleneck_counts[MAX_BOTTLENECKS]; /* with nothing replayed */
    int bottleneck_count;
    BlockCounts first_counts; /* of rank 0, likewise */
    double bubble; /* time lost to filling, draining and stalls, in mean stages; see pipeline.h */
} Stages;

/* Reads pp, chunks, schedule, split and the number of micro-batches. SPLIT_EVEN needs the chunks
 * to divide the layers, and every split at most layers + 2 chunks. */
Split split_layers(const Job *job, const BlockWeights *weights, const ParallelConfig *config);
void stages_of(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
               Stages *stages);

/* The same in two parts, of which only the bubble depends on the number of micro-batches; and the
 * least that the bubble can be with any number. */
void stages_without_bubble(const Job *job, const BlockWeights *weights,
                           const ParallelConfig *config, Stages *stages);
double stages_bubble(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
                     const Stages *stages);
double stages_least_bubble(const Job *job, const BlockWeights *weights,
                           const ParallelConfig *config, const Stages *stages);

/* What one micro-batch passes through on a rank; on the mean rank; and in the whole model, with
 * nothing replayed. The mean needs no stages unless it recomputes in full. */
BlockCounts rank_counts(const Job *job, const ParallelConfig *config, const Stages *stages,
                        int rank);
BlockCounts mean_counts(const Job *job, const ParallelConfig *config, const Stages *stages);
BlockCounts model_counts(const Model *model);

/* Sum over the blocks of count x value. */
double counts_dot(const double counts[BLOCK_COUNT], const double values[BLOCK_COUNT]);

#endif
