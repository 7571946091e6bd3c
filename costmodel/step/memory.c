#include "costmodel/step/memory.h"

#include "costmodel/reals.h"
#include "costmodel/software/rules.h"
#include "costmodel/training/pipeline.h"

#include <math.h>
#include <stddef.h>

const char *const MEMORY_ITEM_NAMES[] = {"weights",  "gradients", "optimizer", "activations",
                                         "gathered", "logits",    "working",   "kv_cache",
                                         "slack",    "runtime",   NULL};

/* Prefetching holds the layer in use and the next. */
#define RESIDENT_LAYERS 2

/* A compiler gathers one matrix at a time, and the largest is about a third of its layer. */
#define MATRICES_IN_A_LAYER 3

/* What passes from one stage to the next, per device and micro-batch. */
static double boundary_bytes(const Job *job, const ParallelConfig *config)
{
    return resident_tokens(job, config) * job->model.hidden * ACTIVATION_BYTES;
}

static double kept_bytes(const BlockCost *cost, Recompute recompute)
{
    return recompute == RECOMPUTE_SELECTIVE ? cost->selective_bytes : cost->kept_bytes;
}

/* A layer that is recomputed in full saves only its input. */
double saved_activation_bytes(const Workload *work, const BlockCounts *counts)
{
    double bytes = counts->replayed_layers * boundary_bytes(work->job, work->config);
    for (Block block = 0; block_is_in_layers(workload_stack(work), block); block++) {
        bytes += (counts->blocks[block] - counts->replayed[block]) *
                 kept_bytes(&work->costs->of[block], work->config->recompute);
    }
    return bytes;
}

/* During its backward pass a layer holds all its tensors, saved or recomputed, and the temporaries
 * of one block. Returns what that adds to the saved ones. */
static double layer_working_bytes(const Workload *work, const BlockCounts *counts)
{
    Recompute recompute = work->config->recompute;
    double rebuilt[MAX_BLOCKS] = {0};
    double temporaries = 0;
    for (Block block = 0; block_is_in_layers(workload_stack(work), block); block++) {
        const BlockCost *cost = &work->costs->of[block];
        if (counts->blocks[block] > 0) {
            rebuilt[block] =
                cost->kept_bytes - (recompute == RECOMPUTE_FULL ? 0 : kept_bytes(cost, recompute));
            temporaries = larger(temporaries, cost->working_bytes);
        }
    }
    return greatest_layer_sum(workload_stack(work), rebuilt) + temporaries;
}

static void add_state(const Workload *work, Parameters all, StateKind kind, Memory *memory)
{
    const Job *job = work->job;
    const ParallelConfig *config = work->config;
    double shard = work->groups.size[state_shard(kind)];
    double gradient_bytes = precision_bytes(job->training.gradients);
    bool sharded = weights_rest_sharded(job, config);
    memory->bytes[MEMORY_WEIGHTS] += stored_weight_bytes(job, all) / (sharded ? shard : 1);
    memory->bytes[MEMORY_GRADIENTS] +=
        all.trained * gradient_bytes / (config->zero >= 2 ? shard : 1);
    double optimizer_bytes = all.trained * optimizer_bytes_per_parameter(job) / shard;
    if (config_offloads(config, OFFLOAD_OPTIMIZER)) {
        memory->host_bytes += optimizer_bytes;
    } else {
        memory->bytes[MEMORY_OPTIMIZER] += optimizer_bytes;
    }
    bool once = state_moves_once(job, config);
    double *gathered = &memory->bytes[MEMORY_GATHERED];
    double pieces = job->software.behaviour.compiled ? MATRICES_IN_A_LAYER : 1;
    if (shard == 1 || config->zero < 2) {
        return;
    }
    Parameters layer = layer_state(work).of[kind];
    if (sharded) {
        double whole_bytes = gathered_weight_bytes(job, all);
        double passing_bytes = RESIDENT_LAYERS * gathered_weight_bytes(job, layer) / pieces;
        *gathered += once || config->zero == 2 ? whole_bytes : smaller(whole_bytes, passing_bytes);
    }
    *gathered += once ? all.trained * gradient_bytes
                      : smaller(all.trained, layer.trained / pieces) *
                            precision_bytes(job->training.reduction);
}

static double runtime_bytes(const Workload *work)
{
    static const Group communicators[] = {GROUP_TP,      GROUP_CP, GROUP_PP,  GROUP_SHARD,
                                          GROUP_REPLICA, GROUP_EP, GROUP_ETP, GROUP_EDP};
    const Accelerator *accelerator = &work->job->cluster.accelerator;
    double bytes = accelerator->runtime_bytes;
    for (size_t i = 0; i < sizeof communicators / sizeof *communicators; i++) {
        bytes += work->groups.size[communicators[i]] > 1 ? accelerator->group_bytes : 0;
    }
    return bytes;
}

static void add_activations(const Workload *work, const BlockCounts *counts, double in_flight,
                            Memory *memory)
{
    const ParallelConfig *config = work->config;
    const Rules *rules = &work->job->software.rules;
    double *bytes = memory->bytes;
    double saved_bytes = saved_activation_bytes(work, counts);
    bytes[MEMORY_ACTIVATIONS] = saved_bytes * in_flight;
    if (config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        memory->host_bytes += bytes[MEMORY_ACTIVATIONS];
        double layers = larger(RESIDENT_LAYERS, counts->layers);
        bytes[MEMORY_ACTIVATIONS] = saved_bytes * RESIDENT_LAYERS / layers;
    }
    /* A micro-batch's logits are freed before its layers run backward, so only the larger counts.
     */
    double working_bytes = layer_working_bytes(work, counts);
    if (counts->blocks[workload_stack(work)->head] > 0) {
        double logit_bytes = work->costs->of[workload_stack(work)->head].kept_bytes;
        bytes[MEMORY_LOGITS] = logit_bytes * pipeline_logits_in_flight(rules, config);
        working_bytes = larger(0, working_bytes - logit_bytes);
    }
    /* One tensor arriving and one leaving, in each direction. */
    bytes[MEMORY_WORKING] =
        working_bytes + (config->pp > 1 ? 4 * boundary_bytes(work->job, config) : 0);
}

Memory state_memory(const Workload *work, const BlockCounts *counts)
{
    State state = rank_state(work, counts);
    Memory memory = {.bytes[MEMORY_RUNTIME] = runtime_bytes(work)};
    add_state(work, state.of[STATE_DENSE], STATE_DENSE, &memory);
    if (state.of[STATE_ROUTED].held > 0) {
        add_state(work, state.of[STATE_ROUTED], STATE_ROUTED, &memory);
    }
    return memory;
}

Memory total_memory(const Workload *work, const Memory *state, const BlockCounts *counts,
                    double in_flight)
{
    Memory memory = *state;
    add_activations(work, counts, in_flight, &memory);
    /* Without accumulation, a compiler lends the gradients' space to what dies before they exist.
     */
    double lent_bytes =
        work->job->software.behaviour.compiled && config_micro_batches(work->config) == 1
            ? memory.bytes[MEMORY_GRADIENTS]
            : 0;
    memory.bytes[MEMORY_LOGITS] = larger(0, memory.bytes[MEMORY_LOGITS] - lent_bytes);

    for (MemoryItem item = 0; item < MEMORY_SLACK; item++) {
        memory.tensors_bytes += memory.bytes[item];
    }
    memory.bytes[MEMORY_SLACK] = work->job->software.tuning.allocator_slack * memory.tensors_bytes;
    memory.reserved_bytes = memory.tensors_bytes + memory.bytes[MEMORY_SLACK];
    memory.peak_bytes = memory.reserved_bytes + memory.bytes[MEMORY_RUNTIME];
    return memory;
}

Memory rank_memory(const Workload *work, int rank)
{
    const ParallelConfig *config = work->config;
    BlockCounts counts = rank_counts(work->job, config, work->stages, rank);
    double chunks = pipeline_in_flight(&work->job->software.rules, config, rank);
    if (config->pp > 1 && config->schedule == SCHEDULE_INTERLEAVED &&
        config_overlaps(work->job, config).ep) { /* one more forward pass warms up */
        chunks = smaller(chunks + 1, (double)config_micro_batches(config) * config->chunks);
    }
    Memory state = state_memory(work, &counts);
    Memory memory = total_memory(work, &state, &counts, chunks / config->chunks);
    memory.rank = rank;
    return memory;
}

/* Of ranks with the same blocks, the first holds the most in flight. */
Memory worst_memory(const Workload *work)
{
    Memory worst = {0};
    double host_bytes = 0;
    for (int k = 0; k < work->stages->distinct_count; k++) {
        Memory memory = rank_memory(work, work->stages->distinct[k]);
        host_bytes = larger(host_bytes, memory.host_bytes);
        worst = memory.peak_bytes > worst.peak_bytes ? memory : worst;
    }
    worst.host_bytes = host_bytes;
    return worst;
}

Memory reported_memory(const Workload *work)
{
    const Behaviour *behaviour = &work->job->software.behaviour;
    Memory worst = worst_memory(work);
    double logits = work->costs->of[workload_stack(work)->head].logits;
    for (int k = 0; k < work->stages->distinct_count; k++) {
        Memory memory = rank_memory(work, work->stages->distinct[k]);
        double room_bytes = floor(job_memory_limit_bytes(work->job) - memory.peak_bytes) - 1;
        double cached_bytes =
            smaller(room_bytes,
                    memory.bytes[MEMORY_LOGITS] > 0 ? logits * behaviour->cached_logit_bytes : 0);
        if (cached_bytes > 0 && memory.peak_bytes + cached_bytes > worst.peak_bytes) {
            memory.bytes[MEMORY_SLACK] += cached_bytes;
            memory.reserved_bytes += cached_bytes;
            memory.peak_bytes += cached_bytes;
            memory.host_bytes = worst.host_bytes;
            worst = memory;
        }
    }
    return worst;
}

bool memory_fits_host(const Job *job, const Memory *memory)
{
    const Host *host = &job->cluster.host;
    return memory->host_bytes * host->devices <= host->memory_bytes * (1 - job->memory_margin);
}
