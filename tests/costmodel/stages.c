/* How layers are split among the stages of a pipeline. */
#include "costmodel/training/stages.h"
#include "costmodel/training/pipeline.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

static Job job_with(const char *model)
{
    return job_from("model: %s\ncluster: dgx-h100\ndevices: 8\nsoftware: generic\n"
                    "training: {sequence: 1024, global_batch: 64}",
                    model);
}

/* In units of one layer, of two blocks. */
static BlockWeights weights_of(const Job *job, double embedding, double head)
{
    const Stack *stack = &job->model.stack;
    BlockWeights weights = {.forward_share = 1.0 / 3, .weight_gradient_share = 1.0 / 3};
    for (Block block = 0; block < stack->block_count; block++) {
        weights.block_s[block] = block == stack->embedding ? embedding
                                 : block == stack->head    ? head
                                                           : 0.5;
    }
    return weights;
}

static ParallelConfig pipeline(int pp, int chunks, SplitRule split)
{
    return (ParallelConfig){.pp = pp,
                            .chunks = chunks,
                            .schedule = chunks > 1 ? SCHEDULE_INTERLEAVED : SCHEDULE_1F1B,
                            .split = split,
                            .global_batch = 64,
                            .dp = 1,
                            .micro_batch = 1};
}

Test(stages, the_embedding_and_the_head_displace_layers)
{
    Job job = job_with("{base: llama3-8b, layers: 30}");
    BlockWeights weights = weights_of(&job, 1, 1);
    ParallelConfig config = pipeline(4, 1, SPLIT_BY_COUNT);
    Split split = split_layers(&job, &weights, &config);
    cr_assert_arr_eq(split.layers, ((short[]){7, 8, 8, 7}), 4 * sizeof(short));
}

/* Meta trained it with a layer fewer in the first chunk and in the last. */
Test(stages, llama_405b_gets_its_published_split)
{
    Job job = job_with("llama3-405b");
    BlockWeights weights = weights_of(&job, 0.05, 0.7);
    ParallelConfig config = pipeline(16, 8, SPLIT_BY_COUNT);
    Split split = split_layers(&job, &weights, &config);
    cr_assert_eq(split.count, 128);
    for (int chunk = 0; chunk < 128; chunk++) {
        cr_assert_eq(split.layers[chunk], chunk > 0 && chunk < 127);
    }
}

static double slowest_rank(const ParallelConfig *config, const Split *split, double embedding,
                           double head)
{
    double slowest = 0;
    for (int rank = 0; rank < config->pp; rank++) {
        double load = 0;
        for (int turn = 0; turn < config->chunks; turn++) {
            int chunk = pipeline_chunk(config, rank, turn);
            load += split->layers[chunk] + (chunk == 0) * embedding +
                    (chunk == split->count - 1) * head;
        }
        slowest = fmax(slowest, load);
    }
    return slowest;
}

/* Tries every way to deal `left` layers to the chunks from `chunk` on. */
static double best_of_all(const ParallelConfig *config, Split *split, int chunk, int left,
                          double embedding, double head)
{
    if (chunk == split->count - 1) {
        split->layers[chunk] = (short)left;
        return slowest_rank(config, split, embedding, head);
    }
    double best = INFINITY;
    for (int layers = chunk > 0; layers <= left; layers++) {
        split->layers[chunk] = (short)layers;
        best = fmin(best, best_of_all(config, split, chunk + 1, left - layers, embedding, head));
    }
    return best;
}

Test(stages, no_split_has_a_lighter_slowest_rank_than_the_balanced_one)
{
    Job job = job_with("llama3-8b");
    unsigned short seed[3] = {3, 1, 4};
    for (int trial = 0; trial < 400; trial++) {
        ParallelConfig config = pipeline(2 + trial % 2, 1 + trial / 2 % 2, SPLIT_BY_COUNT);
        config.schedule = trial % 8 >= 6 ? SCHEDULE_ZERO_BUBBLE_V : config.schedule;
        job.model.layers = 4 + (int)(12 * erand48(seed));
        model_expand(&job.model);
        double embedding = erand48(seed);
        double head = 8 * erand48(seed);
        BlockWeights weights = weights_of(&job, embedding, head);
        Split split = split_layers(&job, &weights, &config);
        int sum = 0;
        for (int chunk = 0; chunk < split.count; chunk++) {
            sum += split.layers[chunk];
        }
        Split any = {.count = split.count};
        double best = best_of_all(&config, &any, 0, job.model.layers, embedding, head);
        cr_assert_eq(sum, job.model.layers, "trial %d", trial);
        cr_assert_leq(slowest_rank(&config, &split, embedding, head), best + 1e-9, "trial %d",
                      trial);
    }
}

static double heaviest_rank_s(const Job *job, const BlockWeights *weights,
                              const ParallelConfig *config)
{
    Stages stages;
    stages_of(job, weights, config, &stages);
    double heaviest_s = 0;
    int layers = 0;
    for (int rank = 0; rank < config->pp; rank++) {
        BlockCounts counts = rank_counts(job, config, &stages, rank);
        heaviest_s =
            fmax(heaviest_s, counts_dot(&job->model.stack, counts.blocks, weights->block_s));
        layers += (int)counts.layers;
    }
    cr_assert_eq(layers, job->model.layers);
    for (int chunk = 0; chunk < stages.split.count; chunk++) {
        cr_assert_geq(stages.split.layers[chunk], chunk > 0 && chunk < stages.split.count - 1);
    }
    return heaviest_s;
}

/* Pins every split of `left` layers among the chunks from `chunk` on. */
static double best_pinned_s(Job *job, const BlockWeights *weights, const ParallelConfig *config,
                            int chunk, int left)
{
    Split *split = &job->pins.split;
    if (chunk == split->count - 1) {
        split->layers[chunk] = (short)left;
        return heaviest_rank_s(job, weights, config);
    }
    double best_s = INFINITY;
    for (int layers = chunk > 0; layers <= left; layers++) {
        split->layers[chunk] = (short)layers;
        best_s = fmin(best_s, best_pinned_s(job, weights, config, chunk + 1, left - layers));
    }
    return best_s;
}

/* Four dense layers of 1 and four with experts of 3: 6 + 2 layers take 10 and 6, 5 + 3 take 7 and
 * 9, and equal counts take 4 and 12. */
Test(stages, light_layers_are_packed_more_densely)
{
    Job job = job_with("{base: deepseek-v3, layers: 8, mtp_layers: 0, moe: {dense_layers: 4}}");
    BlockWeights weights = {.block_s = {0.5, 0.5, 2.5, 0, 0}};
    ParallelConfig config = pipeline(2, 1, SPLIT_BY_TIME);
    Split split = split_layers(&job, &weights, &config);
    cr_assert_arr_eq(split.layers, ((short[]){5, 3}), 2 * sizeof(short));
}

Test(stages, balancing_times_is_best_with_one_chunk_and_never_worse_with_more)
{
    Job job = job_with("{base: deepseek-v3, mtp_layers: 0, window: {size: 128}}");
    unsigned short seed[3] = {2, 7, 1};
    int improved = 0;
    for (int trial = 0; trial < 600; trial++) {
        ParallelConfig config = pipeline(2 + trial % 3, 1 + trial / 3 % 3, SPLIT_BY_COUNT);
        config.schedule =
            config.chunks == 2 && trial % 2 ? SCHEDULE_ZERO_BUBBLE_V : config.schedule;
        job.model.layers = config.pp * config.chunks + 2 + (int)(10 * erand48(seed));
        job.model.moe.dense_layers = (int)(3 * erand48(seed));
        job.model.moe.every = 1 + (int)(2 * erand48(seed));
        job.model.window.full_every = (int)(5 * erand48(seed));
        model_expand(&job.model);
        BlockWeights weights = {.forward_share = 0};
        for (Block block = 0; block < job.model.stack.block_count; block++) {
            weights.block_s[block] = 0.1 + 4 * erand48(seed);
        }
        double by_count_s = heaviest_rank_s(&job, &weights, &config);
        config.split = SPLIT_BY_TIME;
        double by_time_s = heaviest_rank_s(&job, &weights, &config);
        cr_assert_leq(by_time_s, by_count_s, "trial %d", trial);
        improved += by_time_s < by_count_s;
        if (config.chunks == 1) {
            config.split = SPLIT_PINNED;
            job.pins.split.count = config.pp;
            assert_near(by_time_s, best_pinned_s(&job, &weights, &config, 0, job.model.layers),
                        2e-6);
        }
    }
    cr_assert_gt(improved, 100);
}

/* No two ranks have the same mix of windowed and full layers, so none outdoes another. */
Test(stages, every_rank_is_covered_however_many_could_be_the_slowest)
{
    Job job = job_with("{base: deepseek-v3, layers: 1000, mtp_layers: 0, moe: {dense_layers: 0}, "
                       "window: {size: 128, full_every: 2}}");
    Stack *stack = &job.model.stack;
    enum { RANKS = 20, EACH = 50 };
    for (int layer = 0; layer < RANKS * EACH; layer++) { /* rank r has r layers of one spec */
        stack->spec_of[layer] = layer % EACH < layer / EACH;
    }
    stack_finish(stack, RANKS * EACH, 0);
    BlockWeights weights = weights_of(&job, 0, 0);
    ParallelConfig config = pipeline(RANKS, 1, SPLIT_EVEN);
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    cr_assert_eq(stages.contender_count, RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        BlockCounts counts = rank_counts(&job, &config, &stages, rank);
        bool covered = false;
        for (int k = 0; k < stages.bottleneck_count; k++) {
            bool covers = true;
            for (Block block = 0; block < stack->block_count; block++) {
                covers &= stages.bottlenecks[k].blocks[block] >= counts.blocks[block];
            }
            covered |= covers;
        }
        cr_assert(covered, "rank %d", rank);
    }
}

static void assert_blocks(BlockCounts counts, const double expected[MAX_BLOCKS])
{
    for (Block block = 0; block < MAX_BLOCKS; block++) {
        assert_near(counts.blocks[block], expected[block], 0);
    }
}

Test(stages, dense_layers_lead_and_the_prediction_layer_sits_with_the_head)
{
    Job job = job_with("{base: deepseek-v3, layers: 16}");
    BlockWeights weights = weights_of(&job, 0, 1);
    ParallelConfig config = pipeline(4, 2, SPLIT_EVEN);
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    /* Attention, MLP, experts, embedding, head. Rank 0 has layers 0, 1, 8 and 9; 0 to 2 are dense.
     */
    assert_blocks(rank_counts(&job, &config, &stages, 0), (double[MAX_BLOCKS]){4, 2, 2, 1, 0});
    assert_blocks(rank_counts(&job, &config, &stages, 1), (double[MAX_BLOCKS]){4, 1, 3, 0, 0});
    assert_blocks(rank_counts(&job, &config, &stages, 3), (double[MAX_BLOCKS]){5, 0, 5, 0, 1});
}

Test(stages, recompute_layers_counts_in_each_chunk)
{
    Job job = job_with("llama3-8b");
    BlockWeights weights = weights_of(&job, 0, 1);
    ParallelConfig config = pipeline(4, 2, SPLIT_EVEN);
    config.recompute = RECOMPUTE_FULL;
    config.recompute_layers = 3;
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    BlockCounts last = rank_counts(&job, &config, &stages, 3);
    assert_near(last.replayed_layers, 2 * 3, 0);
    assert_near(last.replayed[job.model.stack.head], 0, 0);
}

Test(stages, a_rank_that_another_outweighs_cannot_set_the_pace)
{
    Job job = job_with("llama3-8b");
    BlockWeights weights = weights_of(&job, 0.1, 2);
    ParallelConfig config = pipeline(8, 1, SPLIT_EVEN);
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    cr_assert_eq(stages.distinct_count, 3);
    cr_assert_eq(stages.bottleneck_count, 2);
    cr_assert(stages.contenders[0] == 7 && stages.contenders[1] == 0);
}
