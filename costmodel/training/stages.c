#include "costmodel/training/stages.h"

#include "costmodel/integers.h"
#include "costmodel/training/pipeline.h"

#include <math.h>

double counts_dot(const double counts[BLOCK_COUNT], const double values[BLOCK_COUNT])
{
    double sum = 0;
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        sum += counts[block] * values[block];
    }
    return sum;
}

/* Multi-token prediction layers are of the model's last kind, and sit with the head. */
static BlockCounts counts_of(const Model *model, int layers, int expert_layers, bool first,
                             bool last)
{
    int extra = last ? model->mtp_layers : 0;
    expert_layers += model_has_experts(model) ? extra : 0;
    return (BlockCounts){.blocks = {
                             [BLOCK_ATTENTION] = layers + extra,
                             [BLOCK_MLP] = layers + extra - expert_layers,
                             [BLOCK_EXPERTS] = expert_layers,
                             [BLOCK_EMBEDDING] = first,
                             [BLOCK_HEAD] = last,
                         }};
}

BlockCounts model_counts(const Model *model)
{
    return counts_of(model, model->layers, model_expert_layers(model, model->layers), true, true);
}

BlockWeights block_weights(const Job *job)
{
    /* One expert to a device, so that its matmuls are as large as in a real layout. */
    ParallelConfig alone = {
        .tp = 1, .cp = 1, .ep = int_max(1, job->model.moe.experts), .etp = 1, .micro_batch = 1};
    BlockCosts costs = block_costs(job, &alone);
    BlockCounts model = model_counts(&job->model);
    BlockWeights weights = {0};
    double forward_s[BLOCK_COUNT];
    double weight_gradient_s[BLOCK_COUNT];
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        const BlockCost *cost = &costs.of[block];
        forward_s[block] = pass_s(&cost->pass[PASS_FORWARD]);
        weight_gradient_s[block] = cost->weight_gradient_s;
        weights.block_s[block] = forward_s[block] + pass_s(&cost->pass[PASS_BACKWARD]);
    }
    double total_s = counts_dot(model.blocks, weights.block_s);
    weights.forward_share = counts_dot(model.blocks, forward_s) / total_s;
    weights.weight_gradient_share = counts_dot(model.blocks, weight_gradient_s) / total_s;
    return weights;
}

/* Deals `layers` to `count` places, on top of their loads, so that the greatest load is least.
 * Ties go to later places, which hold activations for less long. */
static void fill_evenly(int layers, int count, const double *load, int *dealt)
{
    int base = layers / count;
    int left = layers;
    for (int i = 0; i < count; i++) {
        dealt[i] = int_max(0, base - (int)ceil(fmin(load[i], base)));
        left -= dealt[i];
    }
    for (; left > 0; left--) {
        int least = count - 1;
        for (int i = count - 2; i >= 0; i--) {
            least = load[i] + dealt[i] < load[least] + dealt[least] ? i : least;
        }
        dealt[least]++;
    }
}

/* Balances the ranks, and then each rank's chunks, counting the embedding and the head as so many
 * layers. Every chunk between those two gets at least one. */
static void balance(const Model *model, const BlockWeights *weights, const ParallelConfig *config,
                    Split *split)
{
    int last = split->count - 1;
    BlockCounts body =
        counts_of(model, model->layers, model_expert_layers(model, model->layers), false, false);
    BlockCounts head = counts_of(model, 0, 0, false, true);
    double layer_s = counts_dot(body.blocks, weights->block_s) / model->layers;
    double chunk_load[MAX_CHUNKS] = {0};
    for (int chunk = 0; chunk <= last; chunk++) {
        split->layers[chunk] = chunk > 0 && chunk < last;
        chunk_load[chunk] = split->layers[chunk];
    }
    chunk_load[0] += weights->block_s[BLOCK_EMBEDDING] / layer_s;
    chunk_load[last] += counts_dot(head.blocks, weights->block_s) / layer_s;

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
    fill_evenly(model->layers - int_max(0, last - 1), config->pp, load, rank_layers);
    for (int rank = 0; rank < config->pp; rank++) {
        int dealt[MAX_CHUNKS];
        for (int turn = 0; turn < config->chunks; turn++) {
            load[turn] = chunk_load[pipeline_chunk(config, rank, turn)];
        }
        fill_evenly(rank_layers[rank], config->chunks, load, dealt);
        for (int turn = 0; turn < config->chunks; turn++) {
            short *layers = &split->layers[pipeline_chunk(config, rank, turn)];
            *layers = (short)(*layers + dealt[turn]);
        }
    }
}

Split split_layers(const Job *job, const BlockWeights *weights, const ParallelConfig *config)
{
    if (config->split == SPLIT_PINNED) {
        return job->pins.split;
    }
    Split split = {.count = config->pp * config->chunks};
    if (config->split == SPLIT_BALANCED) {
        balance(&job->model, weights, config, &split);
        return split;
    }
    for (int chunk = 0; chunk < split.count; chunk++) {
        split.layers[chunk] = (short)(job->model.layers / split.count);
    }
    return split;
}

static BlockCounts chunk_counts(const Job *job, const Stages *stages, int chunk)
{
    return counts_of(&job->model, stages->split.layers[chunk], stages->expert_layers[chunk],
                     chunk == 0, chunk == stages->split.count - 1);
}

static void add_chunk(const Job *job, const ParallelConfig *config, const Stages *stages, int chunk,
                      double weight, BlockCounts *sum)
{
    BlockCounts counts = chunk_counts(job, stages, chunk);
    int layers = stages->split.layers[chunk];
    double replayed = config->recompute_layers >= layers
                          ? config->recompute == RECOMPUTE_FULL
                          : (double)config->recompute_layers / layers;
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        sum->blocks[block] += weight * counts.blocks[block];
        sum->replayed[block] +=
            block <= BLOCK_EXPERTS ? weight * replayed * counts.blocks[block] : 0;
    }
}

BlockCounts rank_counts(const Job *job, const ParallelConfig *config, const Stages *stages,
                        int rank)
{
    BlockCounts sum = {0};
    if (config->pp > 1 && config->schedule == SCHEDULE_DUALPIPE) { /* half each way */
        add_chunk(job, config, stages, rank, 0.5, &sum);
        add_chunk(job, config, stages, config->pp - 1 - rank, 0.5, &sum);
        return sum;
    }
    for (int turn = 0; turn < config->chunks; turn++) {
        add_chunk(job, config, stages, pipeline_chunk(config, rank, turn), 1, &sum);
    }
    return sum;
}

BlockCounts mean_counts(const Job *job, const ParallelConfig *config, const Stages *stages)
{
    if (config->recompute != RECOMPUTE_FULL) {
        BlockCounts mean = model_counts(&job->model);
        for (Block block = 0; block < BLOCK_COUNT; block++) {
            mean.blocks[block] /= config->pp;
        }
        return mean;
    }
    BlockCounts sum = {0};
    for (int chunk = 0; chunk < stages->split.count; chunk++) {
        add_chunk(job, config, stages, chunk, 1.0 / config->pp, &sum);
    }
    return sum;
}

static bool covers(const BlockCounts *a, const BlockCounts *b)
{
    bool covered = true;
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        covered &= a->blocks[block] >= b->blocks[block];
    }
    return covered;
}

/* A rank can set the pace unless another holds all that it does. */
static void find_kinds(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
                       Stages *stages)
{
    BlockCounts kinds[MAX_CHUNKS];
    stages->kind_count = stages->bottleneck_count = 0;
    for (int rank = 0; rank < config->pp; rank++) {
        BlockCounts counts = rank_counts(job, config, stages, rank);
        int k = 0;
        while (k < stages->kind_count &&
               !(covers(&kinds[k], &counts) && covers(&counts, &kinds[k]))) {
            k++;
        }
        if (k == stages->kind_count) {
            kinds[k] = counts;
            stages->kinds[stages->kind_count++] = (short)rank;
        }
    }
    bool open[MAX_CHUNKS];
    for (int k = 0; k < stages->kind_count; k++) {
        open[k] = true;
    }
    while (stages->bottleneck_count < MAX_BOTTLENECKS) {
        int heaviest = -1;
        for (int k = 0; k < stages->kind_count; k++) {
            if (open[k] &&
                (heaviest < 0 || counts_dot(kinds[k].blocks, weights->block_s) >
                                     counts_dot(kinds[heaviest].blocks, weights->block_s))) {
                heaviest = k;
            }
        }
        if (heaviest < 0) {
            return;
        }
        stages->bottleneck_counts[stages->bottleneck_count] = kinds[heaviest];
        stages->bottleneck_stages[stages->bottleneck_count++] = stages->kinds[heaviest];
        for (int k = 0; k < stages->kind_count; k++) {
            open[k] &= !covers(&kinds[heaviest], &kinds[k]);
        }
    }
}

static void deal_layers(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
                        Stages *stages)
{
    const Model *model = &job->model;
    stages->split = split_layers(job, weights, config);
    stages->longest_chunk = 0;
    int before = 0;
    for (int chunk = 0; chunk < stages->split.count; chunk++) {
        int layers = stages->split.layers[chunk];
        stages->expert_layers[chunk] = (short)(model_expert_layers(model, before + layers) -
                                               model_expert_layers(model, before));
        stages->longest_chunk = int_max(stages->longest_chunk, layers);
        before += layers;
    }
    stages->first_counts = rank_counts(job, config, stages, 0);
}

static ParallelConfig without_recomputation(const ParallelConfig *config)
{
    ParallelConfig plain = *config;
    plain.recompute = RECOMPUTE_NONE;
    plain.recompute_layers = 0;
    return plain;
}

void stages_without_bubble(const Job *job, const BlockWeights *weights,
                           const ParallelConfig *config, Stages *stages)
{
    ParallelConfig plain = without_recomputation(config);
    deal_layers(job, weights, &plain, stages);
    find_kinds(job, weights, &plain, stages);
    stages->bubble = 0;
}

static void time_chunks(const Job *job, const BlockWeights *weights, const Stages *stages,
                        ChunkTimes *times)
{
    *times = (ChunkTimes){.forward_share = weights->forward_share,
                          .weight_gradient_share = weights->weight_gradient_share};
    for (int chunk = 0; chunk < stages->split.count; chunk++) {
        BlockCounts counts = chunk_counts(job, stages, chunk);
        times->chunk_s[chunk] = counts_dot(counts.blocks, weights->block_s);
    }
}

double stages_bubble(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
                     const Stages *stages)
{
    ChunkTimes times;
    time_chunks(job, weights, stages, &times);
    return pipeline_bubble(&job->software.rules, config, &times);
}

double stages_least_bubble(const Job *job, const BlockWeights *weights,
                           const ParallelConfig *config, const Stages *stages)
{
    ChunkTimes times;
    time_chunks(job, weights, stages, &times);
    return pipeline_least_bubble(config, &times);
}

void stages_of(const Job *job, const BlockWeights *weights, const ParallelConfig *config,
               Stages *stages)
{
    stages_without_bubble(job, weights, config, stages);
    stages->bubble = stages_bubble(job, weights, config, stages);
}
