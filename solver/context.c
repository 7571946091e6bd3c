#include "solver/context.h"

#include "costmodel/integers.h"
#include "costmodel/training/pipeline.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    Context *context;
    void (*work)(Context *context, const void *argument);
    const void *argument;
} Task;

static void run_task(void *argument)
{
    const Task *task = argument;
    task->work(task->context, task->argument);
}

bool context_run(const Job *job, const SearchOptions *options, SearchResult *result,
                 void (*work)(Context *context, const void *argument), const void *argument)
{
    *result =
        (SearchResult){.rejections = {.least_peak_bytes = INFINITY, .least_bound_bytes = INFINITY}};
    Context context = {.job = job,
                       .options = options,
                       .result = result,
                       .weights = job_serves(job) ? (BlockWeights){.forward_share = 0}
                                                  : block_weights(job)};
    return run_guarded(&context.store, run_task, &(Task){&context, work, argument}, result->fault);
}

void context_reject(Context *context, Rejection reason, const ParallelConfig *config)
{
    Rejections *rejections = &context->result->rejections;
    if (rejections->count[reason]++ == 0) {
        rejections->example[reason] = *config;
    }
}

void context_make_plans(Context *context, int count)
{
    context->result->plans = calloc((size_t)count, sizeof *context->result->plans);
    if (!context->result->plans) {
        store_fail(&context->store, "out of memory");
    }
}

BlockKey block_key(const Job *job, const ParallelConfig *config, Block block)
{
    const BlockSpec *spec = &job->model.stack.blocks[block];
    return (BlockKey){
        .tokens = device_tokens(job, config),
        .tp = config->tp,
        .cp = spec->uses_cp ? config->cp : 1,
        .ep = spec->uses_ep ? config->ep : 1,
        .etp = spec->uses_ep ? config->etp : 1,
        .block = (short)block,
        .sequence_parallel = (short)config->sequence_parallel,
        .options = 1U << (spec->uses_cp   ? config->cp_mode
                          : spec->uses_ep ? config->dispatcher
                                          : 0),
    };
}

static const BlockCost *context_block_cost(Context *context, const ParallelConfig *config,
                                           Block block)
{
    BlockKey key = block_key(context->job, config, block);
    bool added;
    BlockCost *cost =
        hash_find(&context->store, &context->block_costs, &key, sizeof key, sizeof *cost, &added);
    if (added) {
        *cost = block_cost(context->job, config, block);
    }
    return cost;
}

BlockCost context_bound_block_cost(Context *context, const ParallelConfig *config, Block block)
{
    enum { MOST_KEPT = 25000 }; /* about 12 MB */
    if (context->block_costs.count < MOST_KEPT) {
        return *context_block_cost(context, config, block);
    }
    BlockKey key = block_key(context->job, config, block);
    const BlockCost *known = hash_peek(&context->block_costs, &key, sizeof key, sizeof *known);
    return known ? *known : block_cost(context->job, config, block);
}

void context_block_costs(Context *context, const ParallelConfig *config, BlockCosts *costs)
{
    for (Block block = 0; block < context_stack(context)->block_count; block++) {
        costs->of[block] = *context_block_cost(context, config, block);
    }
}

/* Schedules that put the same chunks on each rank share their stages. */
static const Stages *context_stages(Context *context, const ParallelConfig *config)
{
    const int key[] = {config->pp, config->chunks, pipeline_chunk(config, 0, 1),
                       pipeline_copies(config), (int)config->split};
    bool added;
    const Stages **kept = hash_find(&context->store, &context->stages, key, sizeof key,
                                    sizeof(const Stages *), &added);
    if (added) {
        Stages stages;
        stages_of(context->job, &context->weights, config, &stages);
        *kept = store_copy(&context->store, &stages,
                           offsetof(Stages, bottlenecks) +
                               (size_t)stages.bottleneck_count * sizeof *stages.bottlenecks);
    }
    return *kept;
}

const StageLayout *context_stage_layout(Context *context, const ParallelConfig *config)
{
    const int key[] = {config->pp, config->chunks, (int)config->schedule, (int)config->split};
    bool added;
    StageLayout *layout = hash_find(&context->store, &context->stage_layouts, key, sizeof key,
                                    sizeof *layout, &added);
    if (added) {
        layout->config = *config;
        layout->config.recompute = RECOMPUTE_NONE;
        layout->config.recompute_layers = 0;
        layout->stages = context_stages(context, config);
        layout->least_bubble =
            stages_least_bubble(context->job, &context->weights, config, layout->stages);
    }
    return layout;
}

double context_bubble(Context *context, const StageLayout *layout, int micro_batches)
{
    const uint64_t key[] = {(uintptr_t)layout, (uint64_t)micro_batches};
    bool added;
    double *bubble =
        hash_find(&context->store, &context->bubbles, key, sizeof key, sizeof *bubble, &added);
    if (added) {
        ParallelConfig config = layout->config;
        config.dp = config.micro_batch = 1;
        config.global_batch = micro_batches;
        config.extra_rounds = int_max(0, context->job->pins.rounds - 1);
        *bubble = stages_bubble(context->job, &context->weights, &config, layout->stages);
    }
    return *bubble;
}

void context_add_stages(Context *context, Workload *work)
{
    const ParallelConfig *config = work->config;
    const StageLayout *layout = context_stage_layout(context, config);
    work->stages = layout->stages;
    work->bubble =
        config->pp > 1 ? context_bubble(context, layout, config_micro_batches(config)) : 0;
}

Workload context_workload(Context *context, const ParallelConfig *config, BlockCosts *costs)
{
    const Job *job = context->job;
    Workload work = {job, config, costs, .groups = config_groups(config, &job->model)};
    context_block_costs(context, config, costs);
    context_add_stages(context, &work);
    return work;
}

double context_memory_limit_bytes(const Context *context)
{
    double given = context->options->memory_limit_bytes;
    return given > 0 ? given : job_memory_limit_bytes(context->job);
}
