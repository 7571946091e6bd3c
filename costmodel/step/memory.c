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

/* Under autocast, five projections of a layer each save a copy of their input, and its norms one
 * more each in fp32, where 16-bit layers share two. */
#define AUTOCAST_TENSORS 5

/* The share of the variance of a rank's load that is the same in every micro-batch. An estimate:
 * runs show the load only through their time, which cannot tell the two parts apart. */
#define LASTING_VARIANCE 0.5

/* What passes from one stage to the next, per device and micro-batch. */
static double boundary_bytes(const Job *job, const ParallelConfig *config)
{
    return resident_tokens(job, config) * model_stream_width(&job->model) * ACTIVATION_BYTES;
}

static double kept_bytes(const BlockCost *cost, Recompute recompute)
{
    return recompute == RECOMPUTE_SELECTIVE ? cost->selective_bytes : cost->kept_bytes;
}

/* Under learned routing another rank is the busiest in each layer, so what that adds grows only
 * with the root of their number. A pipeline holds about pp micro-batches of different text, over
 * which all but the experts' lasting popularity evens out too. Returns the share that is left. */
static double lasting_unevenness(const ParallelConfig *config, double layers)
{
    double variance = LASTING_VARIANCE + (1 - LASTING_VARIANCE) / config->pp;
    return sqrt(variance / larger(1, layers * pipeline_copies(config)));
}

/* A layer that is recomputed in full saves only its input. */
double saved_activation_bytes(const Workload *work, const BlockCounts *counts)
{
    bool selective = work->config->recompute == RECOMPUTE_SELECTIVE;
    double bytes = counts->replayed_layers * boundary_bytes(work->job, work->config);
    for (Block block = 0; block_is_in_layers(workload_stack(work), block); block++) {
        const BlockCost *cost = &work->costs->of[block];
        double kept = counts->blocks[block] - counts->replayed[block];
        double uneven_bytes = selective ? cost->uneven_selective_bytes : cost->uneven_kept_bytes;
        double evened = uneven_bytes > 0 ? 1 - lasting_unevenness(work->config, kept) : 0;
        bytes += kept * (kept_bytes(cost, work->config->recompute) - evened * uneven_bytes);
    }
    for (Block block = workload_stack(work)->head + 1; block < workload_stack(work)->block_count;
         block++) {
        bytes += counts->blocks[block] * work->costs->of[block].kept_bytes;
    }
    return bytes;
}

/* During its backward pass a layer holds all its tensors, and the temporaries of one block or, as
 * it ends, its own gradients. */
typedef struct {
    double whole_bytes;
    double rebuilt_bytes; /* the part of that which was not saved */
} LayerWork;

static LayerWork layer_work(const Workload *work, const BlockCounts *counts, double temporaries)
{
    Recompute recompute = work->config->recompute;
    double whole[MAX_BLOCKS] = {0};
    double rebuilt[MAX_BLOCKS] = {0};

    for (Block block = 0; block_is_in_layers(workload_stack(work), block); block++) {
        const BlockCost *cost = &work->costs->of[block];
        if (counts->blocks[block] > 0) {
            whole[block] = cost->kept_bytes;
            rebuilt[block] =
                whole[block] - (recompute == RECOMPUTE_FULL ? 0 : kept_bytes(cost, recompute));
            temporaries = larger(temporaries, cost->working_bytes);
        }
    }
    const Stack *stack = workload_stack(work);
    bool needs_whole = work->job->software.behaviour.pytorch_fsdp;
    /* Eager code also keeps the model's output and the gradient that arrives. */
    temporaries += needs_whole && !work->job->software.compile
                       ? 2 * boundary_bytes(work->job, work->config)
                       : 0;
    return (LayerWork){needs_whole ? greatest_layer_sum(stack, whole) + temporaries : 0,
                       greatest_layer_sum(stack, rebuilt) + temporaries};
}

/* Whole copies of what rests in shards: all the time, or a few layers at once. A compiler's program
 * for a chip of two devices gathers on each. Its loop over the layers has room for two layers'
 * experts, which the loss cannot use; going back, it takes them a matrix at a time. */
static void add_gathered(const Workload *work, Parameters all, StateKind kind, ParameterBytes each,
                         StateMemory *state)
{
    const Job *job = work->job;
    const ParallelConfig *config = work->config;
    const Behaviour *behaviour = &job->software.behaviour;
    Buffers *buffers = &state->buffers;
    double *resident = &state->resident.bytes[MEMORY_GATHERED];
    double copies = behaviour->compiled ? job->cluster.accelerator.devices_per_chip : 1;
    double share = behaviour->compiled ? copies / MATRICES_IN_A_LAYER : 1;
    Parameters layer = layer_state(work).of[kind];
    double weight_bytes = 0;
    double reduced_bytes = 0;
    if (weights_rest_sharded(job, config)) {
        double whole_bytes = gathered_weight_bytes(job, config, all);
        bool stay = state_moves_once(job, config) || config->zero == 2;
        *resident += stay ? whole_bytes : 0;
        weight_bytes = stay ? 0
                            : smaller(whole_bytes,
                                      RESIDENT_LAYERS * gathered_weight_bytes(job, config, layer));
    }
    if (gradients_move_once(job, config)) {
        *resident += all.trained * (behaviour->defers_scatter ? each.reduced : each.gradient);
    } else {
        reduced_bytes = smaller(all.trained, layer.trained) * each.reduced;
    }
    buffers->weight_bytes += share * weight_bytes;
    buffers->reduced_bytes += share * reduced_bytes;
    buffers->gradient_bytes +=
        behaviour->pytorch_fsdp ? reduced_bytes / each.reduced * ACTIVATION_BYTES : 0;
    buffers->head_bytes += behaviour->pytorch_fsdp ? 0
                           : behaviour->compiled && kind == STATE_ROUTED
                               ? copies * weight_bytes
                               : share * (weight_bytes + reduced_bytes);
}

static void add_state(const Workload *work, Parameters all, StateKind kind, StateMemory *state)
{
    const Job *job = work->job;
    const ParallelConfig *config = work->config;
    Memory *memory = &state->resident;
    ParameterBytes each = parameter_bytes(job, config);
    double shard = work->groups.size[state_shard(kind)];
    /* bitsandbytes keeps the scales of nf4 beside its parameters, where nothing shards them. */
    bool nf4 = job->training.lora.rank && job->training.lora.base_precision == PRECISION_NF4;
    double scale_bytes = nf4 ? (all.held - all.tables) * (precision_bytes(PRECISION_NF4) - 0.5) : 0;
    memory->bytes[MEMORY_WEIGHTS] +=
        scale_bytes + (frozen_weight_bytes(job, all) - scale_bytes + all.trained * each.weight) /
                          (weights_rest_sharded(job, config) ? shard : 1);
    memory->bytes[MEMORY_GRADIENTS] +=
        all.trained * each.gradient / (config->zero >= 2 ? shard : 1);
    double own = all.trained / shard;
    if (config_offloads(config, OFFLOAD_OPTIMIZER)) {
        memory->host_bytes += own * optimizer_bytes(each);
    } else {
        memory->bytes[MEMORY_OPTIMIZER] += own * optimizer_bytes(each);
        state->update_bytes += own * each.temporary;
    }
    if (shard > 1 && config->zero >= 2) {
        add_gathered(work, all, kind, each, state);
    }
}

/* PyTorch's FSDP takes the embedding and the head as units of their own. A chunked loss sums the
 * head's whole gradient over its chunks, and that is then copied to be scattered. */
static void add_table_buffers(const Workload *work, const State *own, StateMemory *state)
{
    const Job *job = work->job;
    Buffers *buffers = &state->buffers;
    double reduced_bytes = own->head.trained * parameter_bytes(job, work->config).reduced;
    double head_bytes = own->head.held * ACTIVATION_BYTES;
    double gathered_bytes = work->config->zero == 3 && work->config->pp == 1 ? head_bytes : 0;
    bool chunked = job->software.chunked_loss;
    buffers->head_bytes =
        gathered_bytes + (chunked ? reduced_bytes + own->head.trained * ACTIVATION_BYTES : 0);
    buffers->head_reduce_bytes = gathered_bytes + 2 * reduced_bytes * chunked;
    double unborn = state->frees_gradients ? own->head.trained / work->config->shard : 0;
    buffers->embedding_bytes =
        gathered_bytes - unborn * parameter_bytes(job, work->config).gradient;
}

/* Unsharded, accelerate leaves the model in fp32 and casts each operand as it is used. DDP sums the
 * gradients in buckets of its own. */
static void add_autocast(const Workload *work, const State *own, StateMemory *state)
{
    const Job *job = work->job;
    ParameterBytes each = parameter_bytes(job, work->config);
    double trained = own->of[STATE_DENSE].trained + own->of[STATE_ROUTED].trained;
    state->resident.bytes[MEMORY_GATHERED] +=
        work->config->devices > 1 ? trained * each.gradient : 0;
    if (each.weight > ACTIVATION_BYTES) {
        state->buffers.head_bytes += trained * ACTIVATION_BYTES;
        state->buffers.autocast_share = AUTOCAST_TENSORS;
    }
}

static double runtime_bytes(const Workload *work)
{
    static const Group communicators[] = {GROUP_TP,      GROUP_CP, GROUP_PP,  GROUP_SHARD,
                                          GROUP_REPLICA, GROUP_EP, GROUP_ETP, GROUP_EDP};
    const Accelerator *accelerator = &work->job->cluster.accelerator;
    double outside_pool = 1 - work->job->software.behaviour.pool_share;
    double bytes = accelerator->runtime_bytes + outside_pool * accelerator->memory_bytes;
    for (size_t i = 0; i < sizeof communicators / sizeof *communicators; i++) {
        bytes += work->groups.size[communicators[i]] > 1 ? accelerator->group_bytes : 0;
    }
    return bytes;
}

StateMemory state_memory(const Workload *work, const BlockCounts *counts)
{
    const ParallelConfig *config = work->config;
    const Behaviour *behaviour = &work->job->software.behaviour;
    State own = rank_state(work, counts);
    StateMemory state = {.resident.bytes[MEMORY_RUNTIME] = runtime_bytes(work)};
    add_state(work, own.of[STATE_DENSE], STATE_DENSE, &state);
    if (own.of[STATE_ROUTED].held > 0) {
        add_state(work, own.of[STATE_ROUTED], STATE_ROUTED, &state);
    }
    for (Block block = 0; block_is_in_layers(workload_stack(work), block); block++) {
        state.resident.bytes[MEMORY_WORKING] +=
            counts->blocks[block] * work->costs->of[block].constant_bytes;
    }
    state.resident.bytes[MEMORY_GATHERED] += config->shard > 1 ? behaviour->bucket_bytes : 0;
    bool sharded = config->zero >= 2 && config->shard > 1;
    bool scatters_once =
        sharded && gradients_move_once(work->job, config) && config_rounds(config) == 1;
    state.frees_gradients =
        behaviour->pytorch_fsdp &&
        (scatters_once || (config->pp == 1 && config_micro_batches(config) == 1));
    if (behaviour->pytorch_fsdp && sharded &&
        (config->pp == 1 || work->job->software.chunked_loss)) {
        add_table_buffers(work, &own, &state);
    } else if (!sharded && behaviour->autocasts) {
        add_autocast(work, &own, &state);
    }
    return state;
}

/* What a moment of the step holds beside the resident state. */
typedef struct {
    double gradients, activations, gathered, logits, working;
    double churn; /* the most that any moment holds of what comes and goes */
} Moment;

static double moment_bytes(Moment moment)
{
    return moment.gradients + moment.activations + moment.gathered + moment.logits + moment.working;
}

/* The saved activations that stay on the device. Those that go to the host pass through it, two
 * layers at a time. */
static double resident_activation_bytes(const Workload *work, const BlockCounts *counts,
                                        double saved_bytes, double in_flight)
{
    double offloaded = job_offload_share(work->job, work->config);
    double passing = RESIDENT_LAYERS / larger(RESIDENT_LAYERS, counts->layers);
    return saved_bytes * ((1 - offloaded) * in_flight + offloaded * passing);
}

/* A micro-batch's logits are freed before its layers run backward. Without accumulation, a compiler
 * lends them the space of the gradients, which do not exist yet. */
static Moment fullest_moment(const Workload *work, const StateMemory *state,
                             const BlockCounts *counts, double activation_bytes)
{
    const ParallelConfig *config = work->config;
    const Software *software = &work->job->software;
    const Buffers *buffers = &state->buffers;
    Block head = workload_stack(work)->head;
    double gradient_bytes = state->resident.bytes[MEMORY_GRADIENTS];
    double early_bytes = state->frees_gradients ? 0 : gradient_bytes;
    double loss_bytes = counts->blocks[head] > 0 ? work->costs->of[head].kept_bytes : 0;
    double waiting_bytes = loss_bytes * (pipeline_logits_in_flight(&software->rules, config) - 1);
    if (software->behaviour.compiled && config_micro_batches(config) == 1) {
        loss_bytes = larger(0, loss_bytes - gradient_bytes);
    }
    bool freeing = software->behaviour.pytorch_fsdp;
    if (freeing && config->pp > 1 && !software->chunked_loss && loss_bytes > 0) {
        loss_bytes += ACTIVATION_BYTES * work->costs->of[head].logits; /* the stage's output */
    }
    LayerWork layer = layer_work(work, counts, buffers->gradient_bytes);
    double chunk_bytes = software->chunked_loss ? loss_bytes / 2 : 0;
    double layers_bytes = buffers->weight_bytes + buffers->reduced_bytes;
    double freed_bytes =
        freeing ? smaller(activation_bytes, layer.whole_bytes - layer.rebuilt_bytes) : 0;
    const Moment moments[] = {
        /* The loss, and the head's gradient leaving. */
        {early_bytes, activation_bytes, buffers->head_bytes, waiting_bytes + loss_bytes, 0, 0},
        {early_bytes, activation_bytes, buffers->head_reduce_bytes, chunk_bytes, 0, 0},
        /* Going back: the last layer, the one before it, and the first. */
        {early_bytes, activation_bytes, buffers->weight_bytes, waiting_bytes, layer.rebuilt_bytes,
         0},
        {early_bytes, activation_bytes - freed_bytes, layers_bytes, waiting_bytes,
         layer.rebuilt_bytes, 0},
        {gradient_bytes, 0,
         larger(0, layers_bytes - buffers->weight_bytes / 2 + buffers->embedding_bytes), 0,
         layer.whole_bytes, 0},
        /* The update. */
        {gradient_bytes, 0, 0, 0, state->update_bytes, 0},
    };
    Moment fullest = {0};
    double churn_bytes = 0;
    for (const Moment *moment = moments; moment < moments + sizeof moments / sizeof *moments;
         moment++) {
        fullest = moment_bytes(*moment) > moment_bytes(fullest) ? *moment : fullest;
        churn_bytes = larger(churn_bytes, moment_bytes(*moment) - moment->gradients);
    }
    fullest.churn = churn_bytes;
    return fullest;
}

Memory total_memory(const Workload *work, const StateMemory *state, const BlockCounts *counts,
                    double in_flight)
{
    const ParallelConfig *config = work->config;
    double tensor_bytes = boundary_bytes(work->job, config);
    double saved_bytes =
        saved_activation_bytes(work, counts) +
        state->buffers.autocast_share * (counts->layers - counts->replayed_layers) * tensor_bytes;
    Moment moment = fullest_moment(work, state, counts,
                                   resident_activation_bytes(work, counts, saved_bytes, in_flight));
    Memory memory = state->resident;
    memory.host_bytes += job_offload_share(work->job, config) * saved_bytes * in_flight;
    memory.bytes[MEMORY_GRADIENTS] = moment.gradients;
    memory.bytes[MEMORY_ACTIVATIONS] = moment.activations;
    memory.bytes[MEMORY_GATHERED] += moment.gathered;
    memory.bytes[MEMORY_LOGITS] = moment.logits;
    memory.bytes[MEMORY_WORKING] += moment.working;
    for (MemoryItem item = 0; item < MEMORY_SLACK; item++) {
        memory.tensors_bytes += memory.bytes[item];
    }
    /* What is allocated once and kept leaves no holes. */
    memory.bytes[MEMORY_SLACK] = work->job->software.tuning.allocator_slack * moment.churn;
    memory.reserved_bytes = memory.tensors_bytes + memory.bytes[MEMORY_SLACK];
    memory.peak_bytes = memory.reserved_bytes + memory.bytes[MEMORY_RUNTIME];
    return memory;
}

/* Between stages, one tensor is arriving and one leaving, in each direction. PyTorch's schedules
 * instead keep a buffer for everything that a rank receives in a round. */
static double send_buffer_bytes(const Workload *work, const BlockCounts *counts)
{
    const ParallelConfig *config = work->config;
    const Stack *stack = workload_stack(work);
    double receives =
        2 * config->chunks - counts->blocks[stack->embedding] - counts->blocks[stack->head];
    double tensors =
        work->job->software.behaviour.pytorch_fsdp ? receives * round_micro_batches(config) : 4;
    return config->pp > 1 ? tensors * boundary_bytes(work->job, config) : 0;
}

static void scale_tensors(Memory *memory, double factor)
{
    for (MemoryItem item = 0; item < MEMORY_RUNTIME; item++) {
        memory->bytes[item] *= factor;
    }
    memory->peak_bytes += (factor - 1) * memory->reserved_bytes;
    memory->reserved_bytes *= factor;
    memory->tensors_bytes *= factor;
}

Memory rank_memory(const Workload *work, int rank)
{
    const ParallelConfig *config = work->config;
    BlockCounts counts = rank_counts(work->job, config, work->stages, rank);
    double chunks = pipeline_in_flight(&work->job->software.rules, config, rank);
    if (config->pp > 1 && config->schedule == SCHEDULE_INTERLEAVED &&
        config_overlaps(work->job, config).ep) { /* one more forward pass warms up */
        chunks = smaller(chunks + 1, (double)round_micro_batches(config) * config->chunks);
    }
    StateMemory state = state_memory(work, &counts);
    state.resident.bytes[MEMORY_WORKING] += send_buffer_bytes(work, &counts);
    Memory memory = total_memory(work, &state, &counts, chunks / config->chunks);
    memory.rank = rank;
    scale_tensors(&memory, job_correction(work->job, CORRECTED_PEAK, config));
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
        BlockCounts counts = rank_counts(work->job, work->config, work->stages, memory.rank);
        double wanted_bytes =
            work->job->software.tuning.allocator_slack * memory.tensors_bytes -
            memory.bytes[MEMORY_SLACK] +
            counts.blocks[workload_stack(work)->head] * logits * behaviour->cached_logit_bytes;
        double cached_bytes = smaller(room_bytes, wanted_bytes);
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

bool memory_fits(const Job *job, const Memory *memory)
{
    return memory->peak_bytes <= job_memory_limit_bytes(job) && memory_fits_host(job, memory);
}
