#include "solver/bounds/pipelines.h"

#include "costmodel/integers.h"
#include "costmodel/reals.h"
#include "costmodel/training/pipeline.h"
#include "solver/space/configs.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* Memory is judged on rank 0, which holds the most micro-batches, on the two heaviest ranks, and on
 * the one with the logits. */
enum { HEAVY_RANKS = 2, JUDGED_RANKS = HEAVY_RANKS + 2 };

struct Pipeline {
    const StageLayout *layout;
    int micro_batches;
    int number;          /* in the order of listing */
    double least_bubble; /* both for each micro-batch */
    double bubble;       /* negative until its schedule has been run */
    unsigned short chunks_in_flight[JUDGED_RANKS];
    unsigned char bottleneck[JUDGED_RANKS]; /* of each but rank 0 */
    int judged;
};

static void judge_rank(const Job *job, const ParallelConfig *config, int rank, Pipeline *option)
{
    int chunks = pipeline_in_flight(&job->software.rules, config, rank);
    option->chunks_in_flight[option->judged++] = (unsigned short)int_min(chunks, USHRT_MAX);
}

static Pipeline pipeline_option(const Job *job, const ParallelConfig *config,
                                const StageLayout *layout)
{
    const Stages *stages = layout->stages;
    int micro_batches = config_micro_batches(config);
    Pipeline option = {layout, micro_batches, .least_bubble = layout->least_bubble / micro_batches,
                       .bubble = -1};
    judge_rank(job, config, 0, &option);
    /* Past MAX_BOTTLENECKS, a bottleneck is no real rank. */
    int count = stages->contender_count <= MAX_BOTTLENECKS ? stages->contender_count : 0;
    for (int k = 0; k < count && option.judged < JUDGED_RANKS; k++) {
        bool has_logits = stages->bottlenecks[k].blocks[job->model.stack.head] > 0;
        if (stages->contenders[k] > 0 && (k < HEAVY_RANKS || has_logits)) {
            option.bottleneck[option.judged] = (unsigned char)k;
            judge_rank(job, config, stages->contenders[k], &option);
        }
    }
    return option;
}

typedef struct {
    Context *context;
    int count;
} Collector;

static void collect(void *visitor, const ParallelConfig *config, Depth depth)
{
    Collector *collector = visitor;
    Context *context = collector->context;
    Pipeline *found = buffer_reserve(&context->store, &context->found_pipelines,
                                     ((size_t)collector->count + 1) * sizeof *found);
    found[collector->count] =
        pipeline_option(context->job, config, context_stage_layout(context, config));
    found[collector->count].number = collector->count;
    collector->count++;
    (void)depth;
}

static int compare_bubbles(const void *one, const void *other)
{
    const Pipeline *a = one;
    const Pipeline *b = other;
    return a->least_bubble != b->least_bubble ? (a->least_bubble > b->least_bubble ? 1 : -1)
                                              : a->number - b->number;
}

/* In rising order of their least bubble. */
static Pipeline *collected(const Collector *collector)
{
    Context *context = collector->context;
    Pipeline *options = store_copy(&context->store, context->found_pipelines.items,
                                   (size_t)collector->count * sizeof *options);
    qsort(options, (size_t)collector->count, sizeof *options, compare_bubbles);
    return options;
}

static double slowest_stage_s(const Stack *stack, const Stages *stages, double mean_s,
                              const double block_s[MAX_BLOCKS])
{
    double slowest_s = mean_s;
    for (int k = 0; k < stages->bottleneck_count; k++) {
        slowest_s = larger(slowest_s, counts_dot(stack, stages->bottlenecks[k].blocks, block_s));
    }
    return slowest_s;
}

static double chunks_s(const ParallelConfig *config, const PipelineExtras *extras)
{
    ParallelConfig plain = {.pp = config->pp, .chunks = 1};
    return (config->chunks - 1) * extras->chunk_s +
           (pipeline_sends(config) - pipeline_sends(&plain)) * extras->send_s;
}

static double mean_stage_s(const Stack *stack, int pp, const double block_s[MAX_BLOCKS])
{
    return counts_dot(stack, stack->whole.blocks, block_s) / pp;
}

typedef struct {
    double slowest_s;
    double mean_s;
} StageTimes;

/* Every chunk recomputes as many layers as those of the fullest rank must, and so at least that
 * share of the longest chunk. */
static void replay_everywhere(const Model *model, const StageLayout *layout, double rank_layers,
                              const double block_s[MAX_BLOCKS], const ForcedReplay *forced,
                              StageTimes *times)
{
    const Stack *stack = &model->stack;
    double each = larger(1, ceil((rank_layers - model->mtp_layers) / layout->config.chunks - 1e-6));
    double share = smaller(1, each / layout->stages->longest_chunk);
    double replayed_s[MAX_BLOCKS];
    for (Block block = 0; block < stack->block_count; block++) {
        replayed_s[block] =
            block_s[block] + forced->unhidden_s[block] +
            (block_is_in_layers(stack, block) ? share * forced->replay_s[block] : 0);
    }
    times->mean_s = mean_stage_s(stack, layout->config.pp, replayed_s);
    times->slowest_s =
        larger(times->slowest_s, slowest_stage_s(stack, layout->stages, times->mean_s, replayed_s));
}

/* The slowest and the mean stage, with the recomputation that memory forces. It may return early
 * once the slowest takes `enough_s`. */
static StageTimes stage_times(const Model *model, const Pipeline *option, double mean_s,
                              const double block_s[MAX_BLOCKS], const ForcedReplay *forced,
                              double enough_s)
{
    const Stack *stack = &model->stack;
    const StageLayout *layout = option->layout;
    StageTimes times = {mean_s < enough_s ? slowest_stage_s(stack, layout->stages, mean_s, block_s)
                                          : mean_s,
                        mean_s};
    double layers = 0;
    for (int k = 0; forced && k < option->judged && times.slowest_s < enough_s; k++) {
        const BlockCounts *counts =
            k ? &layout->stages->bottlenecks[option->bottleneck[k]] : &layout->stages->first_counts;
        Replay replay = forced_replay(forced, counts,
                                      (double)option->chunks_in_flight[k] / layout->config.chunks);
        times.slowest_s =
            larger(times.slowest_s, counts_dot(stack, counts->blocks, block_s) + replay.time_s);
        layers = larger(layers, replay.layers);
    }
    if (forced && layers > 0 && times.slowest_s < enough_s) {
        replay_everywhere(model, layout, layers, block_s, forced, &times);
    }
    return times;
}

PipelineTerm own_pipeline(const Workload *work, const StageLayout *layout,
                          const double block_s[MAX_BLOCKS], PipelineExtras extras)
{
    const Model *model = &work->job->model;
    Pipeline option = pipeline_option(work->job, work->config, layout);
    StageTimes times =
        stage_times(model, &option, mean_stage_s(&model->stack, work->config->pp, block_s), block_s,
                    extras.forced, INFINITY);
    double bubble = work->bubble / option.micro_batches;
    return (PipelineTerm){times.slowest_s + chunks_s(work->config, &extras) + bubble * times.mean_s,
                          bubble};
}

/* A schedule is run only if its least bubble leaves it a chance of being the best. */
PipelineTerm least_pipeline(Context *context, const ParallelConfig *config,
                            const double block_s[MAX_BLOCKS], PipelineExtras extras)
{
    int most = config_micro_batches(config);
    int fewest =
        ceil_div(context->job->training.global_batch.min, config->dp * config->micro_batch);
    /* A range of batches is searched no further down than this. */
    long long lowest = most - 2LL * config->pp * config_rounds(config);
    const int key[] = {config->pp, most, lowest > fewest ? (int)lowest : fewest};
    struct {
        Pipeline *of;
        int count;
    } * options;
    bool added;
    options =
        hash_find(&context->store, &context->pipelines, key, sizeof key, sizeof *options, &added);
    if (added) {
        Collector collector = {context, 0};
        list_children(&(ConfigWalk){context, collect, &collector, true}, config, DEPTH_SHARDING);
        options->of = collected(&collector);
        options->count = collector.count;
    }
    double mean_s = mean_stage_s(context_stack(context), config->pp, block_s);
    PipelineTerm least = {INFINITY, INFINITY};
    for (int i = 0; i < options->count; i++) {
        Pipeline *option = &options->of[i];
        bool may_idle_less = option->least_bubble < least.bubble_each_micro_batch;
        if (!may_idle_less && mean_s * (1 + option->least_bubble) >= least.each_micro_batch_s) {
            break;
        }
        double others_s = chunks_s(&option->layout->config, &extras);
        double enough_s = least.each_micro_batch_s - others_s -
                          larger(option->least_bubble, option->bubble) * mean_s;
        StageTimes times =
            stage_times(&context->job->model, option, mean_s, block_s, extras.forced, enough_s);
        if (may_idle_less || times.slowest_s < enough_s) {
            if (option->bubble < 0) {
                option->bubble = context_bubble(context, option->layout, option->micro_batches) /
                                 option->micro_batches;
            }
            least.bubble_each_micro_batch = smaller(least.bubble_each_micro_batch, option->bubble);
        }
        if (times.slowest_s < enough_s) {
            least.each_micro_batch_s =
                smaller(least.each_micro_batch_s,
                        times.slowest_s + others_s + option->bubble * times.mean_s);
        }
    }
    return options->count ? least : (PipelineTerm){mean_s, 0};
}

bool host_sets_pace(const Stack *stack, const double block_s[MAX_BLOCKS],
                    const double launch_s[MAX_BLOCKS])
{
    return mean_stage_s(stack, 1, launch_s) > mean_stage_s(stack, 1, block_s);
}

static void collect_every_layout(Collector *collector, int pp)
{
    const Job *job = collector->context->job;
    ParallelConfig config = {.pp = pp, .dp = 1, .micro_batch = 1, .global_batch = 1};
    while (next_pipeline(job, &config)) {
        for (; config.split <= last_split_rule(job); config.split++) {
            if (check_chunks(job, &config) == REJECT_NONE) {
                collect(collector, &config, DEPTH_PIPELINE);
            }
        }
    }
}

/* Any real rank gives a valid bound on memory. The one with the most of the experts, or else of the
 * last block, usually gives the best. */
static BlockCounts fullest_rank(const Job *job, const StageLayout *layout)
{
    Block block = 0;
    while (block < job->model.stack.embedding - 1 && !job->model.stack.blocks[block].uses_ep) {
        block++;
    }
    const Stages *stages = layout->stages;
    BlockCounts fullest = {.blocks = {0}};
    for (int i = 0; i < stages->contender_count; i++) {
        BlockCounts counts = rank_counts(job, &layout->config, stages, stages->contenders[i]);
        fullest = i == 0 || counts.blocks[block] > fullest.blocks[block] ? counts : fullest;
    }
    return fullest;
}

static bool same_bottlenecks(const Stages *a, const Stages *b)
{
    bool same = a->bottleneck_count == b->bottleneck_count;
    for (int k = 0; same && k < a->bottleneck_count; k++) {
        for (Block block = 0; block < MAX_BLOCKS; block++) {
            same &= a->bottlenecks[k].blocks[block] == b->bottlenecks[k].blocks[block];
        }
    }
    return same;
}

/* Of options with the same stages, only the first can be the best. */
static void keep_if_new(Pipelines *pipelines, Pipeline option)
{
    for (int i = 0; i < pipelines->count; i++) {
        if (same_bottlenecks(pipelines->options[i].layout->stages, option.layout->stages)) {
            return;
        }
    }
    pipelines->options[pipelines->count++] = option;
}

const Pipelines *pipelines_of(Context *context, int pp)
{
    if (context->every_pipeline[pp]) {
        return context->every_pipeline[pp];
    }
    Pipelines *pipelines = context->every_pipeline[pp] =
        store_take(&context->store, sizeof *pipelines);
    Collector collector = {context, 0};
    collect_every_layout(&collector, pp);
    const Stack *stack = pipelines->stack = context_stack(context);
    pipelines->options = collected(&collector);
    pipelines->mean = mean_counts(context->job, &(ParallelConfig){.pp = pp}, NULL);
    pipelines->first = pipelines->fullest =
        collector.count ? context_stack(context)->whole : (BlockCounts){0};
    for (Block block = stack->embedding; block < stack->block_count; block++) {
        pipelines->fullest.blocks[block] = 0;
    }
    for (int i = 0; i < collector.count; i++) {
        const Stages *stages = pipelines->options[i].layout->stages;
        counts_pick(&pipelines->first, &stages->first_counts, smaller);
        BlockCounts fullest = fullest_rank(context->job, pipelines->options[i].layout);
        counts_pick(&pipelines->fullest, &fullest, smaller);
        keep_if_new(pipelines, pipelines->options[i]);
    }
    return pipelines;
}

double rough_pipeline_s(const Pipelines *pipelines, int micro_batches,
                        const double block_s[MAX_BLOCKS])
{
    double mean_s = counts_dot(pipelines->stack, pipelines->mean.blocks, block_s);
    double each_bubble_s = mean_s / micro_batches;
    double least_s = pipelines->count ? INFINITY : mean_s;
    for (int i = 0; i < pipelines->count; i++) {
        double bubble_s = pipelines->options[i].least_bubble * each_bubble_s;
        if (mean_s + bubble_s >= least_s) {
            break;
        }
        const Stages *stages = pipelines->options[i].layout->stages;
        least_s =
            smaller(least_s, slowest_stage_s(pipelines->stack, stages, mean_s, block_s) + bubble_s);
    }
    return least_s;
}
