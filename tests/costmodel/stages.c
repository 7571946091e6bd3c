/* How layers are dealt to the stages of a pipeline. */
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

/* In units of one layer. */
static BlockWeights weights_of(double embedding, double head)
{
    return (BlockWeights){.block_s = {[BLOCK_ATTENTION] = 0.5,
                                      [BLOCK_MLP] = 0.5,
                                      [BLOCK_EXPERTS] = 0.5,
                                      [BLOCK_EMBEDDING] = embedding,
                                      [BLOCK_HEAD] = head},
                          .forward_share = 1.0 / 3,
                          .weight_gradient_share = 1.0 / 3};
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
    BlockWeights weights = weights_of(1, 1);
    ParallelConfig config = pipeline(4, 1, SPLIT_BALANCED);
    Split split = split_layers(&job, &weights, &config);
    cr_assert_arr_eq(split.layers, ((short[]){7, 8, 8, 7}), 4 * sizeof(short));
}

/* Meta trained it with a layer fewer in the first chunk and in the last. */
Test(stages, llama_405b_gets_its_published_split)
{
    Job job = job_with("llama3-405b");
    BlockWeights weights = weights_of(0.05, 0.7);
    ParallelConfig config = pipeline(16, 8, SPLIT_BALANCED);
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
        ParallelConfig config = pipeline(2 + trial % 2, 1 + trial / 2 % 2, SPLIT_BALANCED);
        config.schedule = trial % 8 >= 6 ? SCHEDULE_ZERO_BUBBLE_V : config.schedule;
        job.model.layers = 4 + (int)(12 * erand48(seed));
        double embedding = erand48(seed);
        double head = 8 * erand48(seed);
        BlockWeights weights = weights_of(embedding, head);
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

static void assert_blocks(BlockCounts counts, const double expected[BLOCK_COUNT])
{
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        assert_near(counts.blocks[block], expected[block], 0);
    }
}

Test(stages, dense_layers_lead_and_the_prediction_layer_sits_with_the_head)
{
    Job job = job_with("{base: deepseek-v3, layers: 16}");
    BlockWeights weights = weights_of(0, 1);
    ParallelConfig config = pipeline(4, 2, SPLIT_EVEN);
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    /* Attention, MLP, experts, embedding, head. Rank 0 has layers 0, 1, 8 and 9; 0 to 2 are dense.
     */
    assert_blocks(rank_counts(&job, &config, &stages, 0), (double[]){4, 2, 2, 1, 0});
    assert_blocks(rank_counts(&job, &config, &stages, 1), (double[]){4, 1, 3, 0, 0});
    assert_blocks(rank_counts(&job, &config, &stages, 3), (double[]){5, 0, 5, 0, 1});
}

Test(stages, recompute_layers_counts_in_each_chunk)
{
    Job job = job_with("llama3-8b");
    BlockWeights weights = weights_of(0, 1);
    ParallelConfig config = pipeline(4, 2, SPLIT_EVEN);
    config.recompute = RECOMPUTE_FULL;
    config.recompute_layers = 3;
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    BlockCounts last = rank_counts(&job, &config, &stages, 3);
    assert_near(last.replayed[BLOCK_ATTENTION], 2 * 3, 0);
    assert_near(last.replayed[BLOCK_HEAD], 0, 0);
}

Test(stages, a_rank_that_another_outweighs_cannot_set_the_pace)
{
    Job job = job_with("llama3-8b");
    BlockWeights weights = weights_of(0.1, 2);
    ParallelConfig config = pipeline(8, 1, SPLIT_EVEN);
    Stages stages;
    stages_of(&job, &weights, &config, &stages);
    cr_assert_eq(stages.kind_count, 3);
    cr_assert_eq(stages.bottleneck_count, 2);
    cr_assert(stages.bottleneck_stages[0] == 7 && stages.bottleneck_stages[1] == 0);
}
