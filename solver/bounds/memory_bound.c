#include "solver/bounds/memory_bound.h"

#include "costmodel/integers.h"
#include "costmodel/reals.h"
#include "costmodel/training/pipeline.h"
#include "solver/bounds/pipelines.h"

#include <math.h>

static bool may_offload(const Job *job, Offload what)
{
    return job_pins(job, KEY_OFFLOAD) &&
           (job_allows(job, KEY_OFFLOAD, (int)what) || job_allows(job, KEY_OFFLOAD, OFFLOAD_ALL));
}

static void shard_fully(const Job *job, int most_zero, ParallelConfig *config)
{
    unsigned stages = zero_stages_allowed(&job->software.rules, config);
    config->zero = most_zero;
    while (config->zero > 0 &&
           !(job_allows(job, KEY_ZERO, config->zero) && mask_has(stages, config->zero))) {
        config->zero--;
    }
    config->shard = config->zero ? config->dp * config->cp : 1;
    config->offload = (Offload)((may_offload(job, OFFLOAD_ACTIVATIONS) ? OFFLOAD_ACTIVATIONS : 0) |
                                (may_offload(job, OFFLOAD_OPTIMIZER) ? OFFLOAD_OPTIMIZER : 0));
}

/* Offloaded activations pass through the device two mean layers at a time. That buffer can shrink
 * as a rank gets more layers, so a bound must leave it out while the split is open. This turns
 * their offload off, and returns the share of them that would have stayed on the device. */
static double drop_offloaded_activations(const Job *job, ParallelConfig *config)
{
    double staying = 1 - job_offload_share(job, config);
    config->offload = config_offloads(config, OFFLOAD_OPTIMIZER) ? OFFLOAD_OPTIMIZER : OFFLOAD_NONE;
    return staying;
}

/* Sharding less can spare the gathered copies, so while it is open they are left out. */
static StateMemory least_state_memory(const Workload *work, const BlockCounts *counts, Depth depth)
{
    StateMemory state = state_memory(work, counts);
    if (depth < DEPTH_SHARDING) {
        state.resident.bytes[MEMORY_GATHERED] = 0;
        state.buffers = (Buffers){0};
    }
    return state;
}

/* The most that recomputing one layer in full frees. */
static double most_freed_bytes(const Workload *work, double in_flight)
{
    double kept_bytes[MAX_BLOCKS];
    for (Block block = 0; block < workload_stack(work)->block_count; block++) {
        kept_bytes[block] = work->costs->of[block].kept_bytes;
    }
    double layer_bytes = greatest_layer_sum(workload_stack(work), kept_bytes);
    layer_bytes *= work->job->software.behaviour.autocasts ? 3 : 1; /* with its copies, at most */
    return layer_bytes * in_flight * (1 + work->job->software.tuning.allocator_slack);
}

double bounds_limit_bytes(const Context *context, const ParallelConfig *config)
{
    const Job *job = context->job;
    double least =
        correction(&job->corrections, CORRECTED_PEAK, config, job->training.sequence, AT_TP);
    return context_memory_limit_bytes(context) / smaller(1, least);
}

static bool fits_or_reject(Context *context, const ParallelConfig *config, double least_bytes)
{
    if (least_bytes <= bounds_limit_bytes(context, config)) {
        return true;
    }
    Rejections *rejections = &context->result->rejections;
    rejections->least_bound_bytes = fmin(rejections->least_bound_bytes, least_bytes);
    context_reject(context, REJECT_MEMORY, config);
    return false;
}

/* The same blocks with every layer recomputed. */
static BlockCounts all_replayed(const Stack *stack, BlockCounts counts)
{
    counts.replayed_layers = counts.layers;
    for (Block block = 0; block_is_in_layers(stack, block); block++) {
        counts.replayed[block] = counts.blocks[block];
    }
    return counts;
}

bool fullest_can_fit(Context *context, const Workload *work, Depth depth)
{
    const Job *job = context->job;
    ParallelConfig config = *work->config;
    if (depth < DEPTH_SHARDING) {
        shard_fully(job, MOST_ZERO, &config);
    }
    /* It holds one whole layer, saved or rebuilt, unless some of that is on the host. */
    bool offloads = drop_offloaded_activations(job, &config) < 1;
    config.recompute = offloads ? RECOMPUTE_NONE : RECOMPUTE_FULL;
    Workload trial = {job, &config, work->costs, .groups = config_groups(&config, &job->model)};
    BlockCounts fullest =
        all_replayed(&job->model.stack, pipelines_of(context, config.pp)->fullest);
    StateMemory state = least_state_memory(&trial, &fullest, depth);
    return fits_or_reject(context, work->config,
                          total_memory(&trial, &state, &fullest, 0).peak_bytes);
}

MemoryBound memory_bound(Context *context, const Workload *work, Depth depth, int most_zero)
{
    const Job *job = context->job;
    ParallelConfig config = *work->config;
    Workload trial = {job, &config, work->costs, .groups = work->groups};
    if (depth < DEPTH_SHARDING) {
        shard_fully(job, most_zero, &config);
        trial.groups = config_groups(&config, &job->model);
    }
    MemoryBound memory = {.replayed_layers = INFINITY};
    double in_flight;
    if (depth == DEPTH_PIPELINE) {
        memory.first = work->stages->first_counts;
        in_flight = (double)pipeline_in_flight(&job->software.rules, &config, 0) / config.chunks;
    } else { /* every schedule starts p micro-batches, if it has them */
        memory.first = pipelines_of(context, config.pp)->first;
        in_flight = int_min(config.pp, ceil_div(ceil_div(job->training.global_batch.min,
                                                         config.dp * config.micro_batch),
                                                config_rounds(&config)));
        in_flight *= config.pp > 1 ? drop_offloaded_activations(job, &config) : 1;
    }
    double limit_bytes = bounds_limit_bytes(context, work->config);
    StateMemory state = least_state_memory(&trial, &memory.first, depth);
    double plain_bytes = total_memory(&trial, &state, &memory.first, in_flight).peak_bytes;
    double least_bytes = INFINITY;
    memory.plain = plain_bytes <= limit_bytes;
    if (!memory.plain && job_allows(job, KEY_RECOMPUTE, RECOMPUTE_SELECTIVE)) {
        config.recompute = RECOMPUTE_SELECTIVE;
        least_bytes = total_memory(&trial, &state, &memory.first, in_flight).peak_bytes;
        memory.selective = least_bytes <= limit_bytes;
    }
    if (!memory.plain && job_allows(job, KEY_RECOMPUTE, RECOMPUTE_FULL)) {
        BlockCounts replayed = all_replayed(&job->model.stack, memory.first);
        config.recompute = RECOMPUTE_FULL;
        double full_bytes = total_memory(&trial, &state, &replayed, in_flight).peak_bytes;
        least_bytes = fmin(least_bytes, full_bytes);
        if (full_bytes <= limit_bytes) {
            memory.replayed_layers =
                (plain_bytes - limit_bytes) / most_freed_bytes(&trial, in_flight);
        }
    }
    memory.possible = fits_or_reject(context, work->config, smaller(least_bytes, plain_bytes));
    return memory;
}

static double state_bytes(const Workload *work, const BlockCounts *counts)
{
    Memory memory = state_memory(work, counts).resident;
    return memory.bytes[MEMORY_WEIGHTS] + memory.bytes[MEMORY_GRADIENTS] +
           memory.bytes[MEMORY_OPTIMIZER];
}

/* At DEPTH_DEVICES, the best case is that each device holds an even share of the state. */
bool state_can_fit(Context *context, const ParallelConfig *config, Depth depth)
{
    const Job *job = context->job;
    ParallelConfig lean = *config;
    if (depth < DEPTH_SHARDING) {
        shard_fully(job, MOST_ZERO, &lean);
    }
    BlockCosts costs;
    context_block_costs(context, &lean, &costs);
    Workload work = {job, &lean, &costs, .groups = config_groups(&lean, &job->model)};
    const Pipelines *pipelines = pipelines_of(context, lean.pp);
    double bytes = larger(state_bytes(&work, &pipelines->first),
                          lean.pp > 1 ? state_bytes(&work, &pipelines->fullest) : 0);
    bytes = bytes / (depth == DEPTH_DEVICES ? config->devices : 1) +
            job->cluster.accelerator.runtime_bytes;
    return fits_or_reject(context, config, bytes);
}
