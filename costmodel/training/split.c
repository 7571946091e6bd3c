#include "costmodel/training/split.h"

#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"
#include "costmodel/training/pipeline.h"

#include <math.h>

/* A split must lighten the slowest rank by this share to count as better. */
#define LEAST_GAIN 1e-6

BlockWeights block_weights(const Job *job)
{
    /* One expert to a device, so that its matmuls are as large as in a real layout. */
    ParallelConfig alone = {
        .tp = 1, .cp = 1, .ep = int_max(1, job->model.moe.experts), .etp = 1, .micro_batch = 1};
    BlockCosts costs = block_costs(job, &alone);
    const Stack *stack = &job->model.stack;
    BlockWeights weights = {0};
    double forward_s[MAX_BLOCKS];
    double weight_gradient_s[MAX_BLOCKS];
    for (Block block = 0; block < stack->block_count; block++) {
        const BlockCost *cost = &costs.of[block];
        forward_s[block] = pass_s(&cost->pass[PASS_FORWARD]);
        weight_gradient_s[block] = cost->weight_gradient_s;
        weights.block_s[block] = both_passes_s(cost);
    }
    double total_s = counts_dot(stack, stack->whole.blocks, weights.block_s);
    weights.forward_share = counts_dot(stack, stack->whole.blocks, forward_s) / total_s;
    weights.weight_gradient_share =
        counts_dot(stack, stack->whole.blocks, weight_gradient_s) / total_s;
    return weights;
}

/* With the prediction layers. */
static double head_s(const Model *model, const BlockWeights *weights)
{
    const Stack *stack = &model->stack;
    return model->mtp_layers * layer_sum(stack->typical, weights->block_s) +
           weights->block_s[stack->head];
}

/* Shares `layers` among `count` places, on top of their loads, so that the greatest load is least.
 * Ties go to later places, which hold activations for less long. */
static void share_evenly(int layers, int count, const double *load, int *shares)
{
    int base = layers / count;
    int left = layers;
    for (int i = 0; i < count; i++) {
        shares[i] = int_max(0, base - (int)ceil(fmin(load[i], base)));
        left -= shares[i];
    }
    for (; left > 0; left--) {
        int least = count - 1;
        for (int i = count - 2; i >= 0; i--) {
            least = load[i] + shares[i] < load[least] + shares[least] ? i : least;
        }
        shares[least]++;
    }
}

/* Balances the ranks, and then each rank's chunks, as if every layer were the mean one. The
 * embedding and the head count as so many layers, and every chunk between them gets at least one.
 */
static void balance_counts(const Model *model, const BlockWeights *weights,
                           const ParallelConfig *config, Split *split)
{
    int last = split->count - 1;
    const Stack *stack = &model->stack;
    BlockCounts body = stack_counts(stack, 0, model->layers, false, false);
    double layer_s = counts_dot(stack, body.blocks, weights->block_s) / model->layers;
    double chunk_load[MAX_CHUNKS] = {0};
    for (int chunk = 0; chunk <= last; chunk++) {
        split->layers[chunk] = (short)fewest_layers(chunk, split->count);
        chunk_load[chunk] = split->layers[chunk];
    }
    chunk_load[0] += counts_dot(stack, stack->entry, weights->block_s) / layer_s;
    chunk_load[last] += head_s(model, weights) / layer_s;

    double load[MAX_CHUNKS] = {0};
    double lightest = INFINITY;
    for (int rank = 0; rank < config->pp; rank++) {
        for (int turn = 0; turn < config->chunks; turn++) {
            load[rank] += chunk_load[pipeline_chunk(config, rank, turn)];
        }
        lightest = fmin(lightest, load[rank]);
    }
    for (int rank = 0; rank < config->pp; rank++) {
        load[rank] -= lightest;
    }
    int rank_layers[MAX_CHUNKS];
    share_evenly(model->layers - int_max(0, last - 1), config->pp, load, rank_layers);
    for (int rank = 0; rank < config->pp; rank++) {
        int shares[MAX_CHUNKS];
        for (int turn = 0; turn < config->chunks; turn++) {
            load[turn] = chunk_load[pipeline_chunk(config, rank, turn)];
        }
        share_evenly(rank_layers[rank], config->chunks, load, shares);
        for (int turn = 0; turn < config->chunks; turn++) {
            short *layers = &split->layers[pipeline_chunk(config, rank, turn)];
            *layers = (short)(*layers + shares[turn]);
        }
    }
}

/* A split being fitted to the real layers. */
typedef struct {
    const ParallelConfig *config;
    int count;                       /* of chunks */
    double before_s[MAX_LAYERS + 1]; /* the time of all layers before each */
    double fixed_s[2];               /* of the first and the last chunk, besides their layers */
} Balance;

/* Chunk c has the layers from start[c] up to start[c + 1]. */
typedef struct {
    short start[MAX_CHUNKS + 1];
} Boundaries;

static double layers_s(const Balance *b, int first, int end)
{
    return b->before_s[end] - b->before_s[first];
}

/* Writes the time of all that each chunk's rank has besides that chunk's layers, and returns the
 * slowest rank's time. */
static double other_loads(const Balance *b, const Boundaries *at, double other_s[MAX_CHUNKS])
{
    double slowest_s = 0;
    for (int rank = 0; rank < b->config->pp; rank++) {
        double rank_s = 0;
        for (int turn = 0; turn < b->config->chunks; turn++) {
            int c = pipeline_chunk(b->config, rank, turn);
            rank_s += layers_s(b, at->start[c], at->start[c + 1]) + (c == 0) * b->fixed_s[0] +
                      (c == b->count - 1) * b->fixed_s[1];
        }
        for (int turn = 0; turn < b->config->chunks; turn++) {
            int c = pipeline_chunk(b->config, rank, turn);
            other_s[c] = rank_s - layers_s(b, at->start[c], at->start[c + 1]);
        }
        slowest_s = fmax(slowest_s, rank_s);
    }
    return slowest_s;
}

/* Moves the boundaries between pp chunks in a row, so that no rank takes over `cap_s`. Going
 * backward finds how early each chunk can start; going forward then keeps each boundary as near as
 * it can to where it was. Returns false if the chunks cannot hold their layers. */
static bool fit_under(const Balance *b, const double *other_s, int first, double cap_s,
                      Boundaries *at)
{
    int last = first + b->config->pp - 1;
    short earliest[MAX_CHUNKS + 1];
    earliest[last + 1] = at->start[last + 1];
    for (int c = last; c >= first; c--) {
        int start = earliest[c + 1];
        while (start > at->start[first] &&
               other_s[c] + layers_s(b, start - 1, earliest[c + 1]) <= cap_s) {
            start--;
        }
        earliest[c] = (short)start;
    }
    if (earliest[first] > at->start[first]) {
        return false;
    }
    for (int c = first; c < last; c++) {
        int latest = at->start[last + 1] - (last - c - 1) - fewest_layers(last, b->count);
        int end = int_max(earliest[c + 1], at->start[c] + fewest_layers(c, b->count));
        while (end < int_min(at->start[c + 1], latest) &&
               other_s[c] + layers_s(b, at->start[c], end + 1) <= cap_s) {
            end++;
        }
        at->start[c + 1] = (short)int_min(end, latest);
    }
    return true;
}

/* Where layers differ, equal counts are not equal times. Any pp chunks in a row lie on all the
 * ranks, so each such run is refitted while that lightens the slowest rank. With one chunk on each
 * rank, this ends at the best split. */
static void balance_times(const Model *model, const BlockWeights *weights,
                          const ParallelConfig *config, Split *split)
{
    const Stack *stack = &model->stack;
    Balance b = {.config = config, .count = split->count};
    for (int layer = 0; layer < model->layers; layer++) {
        b.before_s[layer + 1] =
            b.before_s[layer] + layer_sum(stack->specs[stack->spec_of[layer]], weights->block_s);
    }
    b.fixed_s[0] = counts_dot(stack, stack->entry, weights->block_s);
    b.fixed_s[1] = head_s(model, weights);
    Boundaries best = {{0}};
    for (int c = 0; c < b.count; c++) {
        best.start[c + 1] = (short)(best.start[c] + split->layers[c]);
    }
    double other_s[MAX_CHUNKS] = {0};
    double trial_other_s[MAX_CHUNKS];
    double cap_s = other_loads(&b, &best, other_s) * (1 - LEAST_GAIN);
    int runs = b.count - config->pp + 1;
    for (int first = 0, failures = 0; failures < runs; first = (first + 1) % runs) {
        Boundaries trial = best;
        failures++;
        if (fit_under(&b, other_s, first, cap_s, &trial) &&
            other_loads(&b, &trial, trial_other_s) <= cap_s) {
            best = trial;
            cap_s = other_loads(&b, &best, other_s) * (1 - LEAST_GAIN);
            failures = 0;
        }
    }
    for (int c = 0; c < b.count; c++) {
        split->layers[c] = (short)(best.start[c + 1] - best.start[c]);
    }
}

/* From the latest chunk that can spare one. */
static void give_last_chunk_a_layer(Split *split)
{
    short *last = &split->layers[split->count - 1];
    for (int chunk = split->count - 2; chunk >= 0 && *last == 0; chunk--) {
        if (split->layers[chunk] > fewest_layers(chunk, split->count)) {
            split->layers[chunk]--;
            *last = 1;
        }
    }
}

Split split_layers(const Job *job, const BlockWeights *weights, const ParallelConfig *config)
{
    if (config->split == SPLIT_PINNED) {
        return job->pins.split;
    }
    Split split = {.count = config->pp * config->chunks};
    if (config->split == SPLIT_EVEN) {
        for (int chunk = 0; chunk < split.count; chunk++) {
            split.layers[chunk] = (short)(job->model.layers / split.count);
        }
        return split;
    }
    balance_counts(&job->model, weights, config, &split);
    if (config->split == SPLIT_BY_TIME) {
        balance_times(&job->model, weights, config, &split);
    }
    if (last_chunk_needs_a_layer(job)) {
        give_last_chunk_a_layer(&split);
    }
    return split;
}
