/* How many layers each chunk of a pipeline gets. */
#ifndef COSTMODEL_TRAINING_SPLIT_H
#define COSTMODEL_TRAINING_SPLIT_H

#include "costmodel/step/block_cost.h"

/* Seconds of each block, forward and backward, on one device that holds the model alone. They
 * weigh the blocks against each other, the same for every config of a job. */
typedef struct {
    double block_s[MAX_BLOCKS];
    double forward_share;         /* of the whole model's time */
    double weight_gradient_share; /* likewise */
} BlockWeights;

BlockWeights block_weights(const Job *job);

/* Only the first and last of `count` chunks, with the embedding and the head, may have no layer. */
static inline int fewest_layers(int chunk, int count)
{
    return chunk > 0 && chunk < count - 1;
}

/* Reads pp, chunks, schedule and split. SPLIT_EVEN needs the chunks to divide the layers, and every
 * split at most layers + 2 chunks. */
Split split_layers(const Job *job, const BlockWeights *weights, const ParallelConfig *config);

#endif
