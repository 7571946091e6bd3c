#include "costmodel/serving/instance.h"

#include "costmodel/integers.h"

#include <math.h>

/* A logit in 16 bits, and its copy and probability in 32. */
#define SAMPLED_LOGIT_BYTES 10.0

Rejection check_instance_experts(const Job *job, const ParallelConfig *config)
{
    const Moe *moe = &job->model.moe;
    const Engine *engine = &job->software.engine;
    if (!model_has_experts(&job->model)) {
        return config->ep == 1 ? REJECT_NONE : REJECT_EP_EXPERTS;
    }
    if (moe->experts % config->ep != 0) {
        return REJECT_EP_EXPERTS;
    }
    if (config->tp % config->etp != 0 || moe->expert_ffn % config->etp != 0 ||
        (config->ep > 1 && config->etp > 1 && !engine->mixed_experts)) {
        return REJECT_ETP;
    }
    long long devices = (long long)config->ep * config->etp;
    if (devices % config->tp != 0) {
        return REJECT_EXPERT_PRODUCT;
    }
    return devices > config->tp && config->tp > 1 && !engine->tp_with_attention_dp
               ? REJECT_EP_WITH_TP
               : REJECT_NONE;
}

/* All-to-all kernels send a token to one device for each expert, so the experts must be whole. */
Rejection check_instance_dispatcher(const Job *job, const ParallelConfig *config)
{
    bool offered = mask_has(job->software.rules.dispatchers, (int)config->dispatcher);
    return offered && (config->etp == 1 || config->dispatcher == DISPATCH_ALL_GATHER)
               ? REJECT_NONE
               : REJECT_DISPATCHER;
}

int device_attention_linears(const Model *model, int tp, Linear linears[MAX_LINEARS])
{
    int count = attention_linears(model, linears);
    for (int i = 0; i < count; i++) {
        linears[i].inputs /= linears[i].cut == CUT_INPUTS ? tp : 1;
        linears[i].outputs /= linears[i].cut == CUT_OUTPUTS ? tp : 1;
    }
    if (!model->mla.kv_rank && tp > model->kv_heads) {
        linears[0].outputs = ((double)model->heads / tp + 2) * model->head_dim;
    }
    return count;
}

double kv_token_bytes(const Job *job, int tp)
{
    const Model *model = &job->model;
    double values = model->mla.kv_rank
                        ? model->mla.kv_rank + model->mla.rope_dim
                        : fmax(1, (double)model->kv_heads / tp) * 2 * model->head_dim;
    return values * precision_bytes(job->serving.kv_precision);
}

double kv_kept_tokens(const Model *model, double context_tokens)
{
    const SlidingWindow *window = &model->window;
    double kept = window->size ? fmin(window->size, context_tokens) : context_tokens;
    int full_layers = window->full_every ? model->layers / window->full_every : 0;
    return kept + (context_tokens - kept) * full_layers / model->layers;
}

/* The head stays in 16 bits, as do the embedding, the routers and the norms. */
static void weight_bytes(const Job *job, const ParallelConfig *config, double bytes[BLOCK_COUNT])
{
    const Model *model = &job->model;
    const Moe *moe = &model->moe;
    double each = precision_bytes(job->serving.precision);
    double row_bytes = model->hidden * ACTIVATION_BYTES;
    Linear linears[MAX_LINEARS];
    bytes[BLOCK_ATTENTION] = 2 * row_bytes;
    for (int i = device_attention_linears(model, config->tp, linears) - 1; i >= 0; i--) {
        bytes[BLOCK_ATTENTION] += linears[i].inputs * linears[i].outputs * each;
    }
    double experts =
        (double)moe->experts / config->ep / config->etp + (double)moe->shared_experts / config->tp;
    bytes[BLOCK_MLP] = mlp_parameters(model, model->ffn) / config->tp * each;
    bytes[BLOCK_EXPERTS] =
        experts * mlp_parameters(model, moe->expert_ffn) * each + moe->experts * row_bytes;
    bytes[BLOCK_HEAD] = ceil_div(model->vocab, config->tp) * row_bytes;
    bool shared = model->tied_embeddings && config->pp == 1;
    bytes[BLOCK_EMBEDDING] = (shared ? 0 : bytes[BLOCK_HEAD]) + model->positions * row_bytes;
}

/* Layers `first` to `end`. Prediction layers are not loaded. */
static BlockCounts stage_counts(const Model *model, int first, int end, bool embeds, bool samples)
{
    int experts = model_expert_layers(model, end) - model_expert_layers(model, first);
    return (BlockCounts){.blocks = {[BLOCK_ATTENTION] = end - first,
                                    [BLOCK_MLP] = end - first - experts,
                                    [BLOCK_EXPERTS] = experts,
                                    [BLOCK_EMBEDDING] = embeds,
                                    [BLOCK_HEAD] = samples}};
}

/* As vLLM deals them: what is left over goes to the stages just before the last. */
static Split deal_layers(int layers, int pp)
{
    Split split = {.count = pp};
    for (int stage = 0; stage < pp; stage++) {
        bool extra = stage < pp - 1 && stage >= pp - 1 - layers % pp;
        split.layers[stage] = (short)(layers / pp + extra);
    }
    return split;
}

Instance instance_new(const Job *job, const ParallelConfig *config, Role role)
{
    const Model *model = &job->model;
    bool pinned = job->pins.split.count > 0 && role != ROLE_PREFILL;
    Instance instance = {
        .job = job,
        .config = *config,
        .role = role,
        .split = pinned ? job->pins.split : deal_layers(model->layers, config->pp),
        .whole = stage_counts(model, 0, model->layers, true, true),
    };
    double bytes[BLOCK_COUNT];
    weight_bytes(job, config, bytes);
    bytes[BLOCK_EMBEDDING] = 0; /* a pass reads only its tokens' rows */
    double most_bytes = -1;
    for (int stage = 0, first = 0; stage < config->pp; first += instance.split.layers[stage++]) {
        BlockCounts counts = stage_counts(model, first, first + instance.split.layers[stage],
                                          stage == 0, stage == config->pp - 1);
        if (counts_dot(counts.blocks, bytes) > most_bytes) {
            most_bytes = counts_dot(counts.blocks, bytes);
            instance.slowest = counts;
        }
    }
    return instance;
}

/* An engine sets aside what its largest pass needs: a few copies of the hidden state, and an MLP's
 * or the experts' inputs and outputs. */
static double working_bytes(const Instance *instance, int requests)
{
    const Job *job = instance->job;
    const Model *model = &job->model;
    const ParallelConfig *config = &instance->config;
    double tokens =
        requests + (instance->role == ROLE_DECODE ? 0.0 : job->software.engine.prefill_tokens);
    double gathered = config->dispatcher == DISPATCH_ALL_GATHER ? config->shard : 1;
    double routed = (double)config->shard * model->moe.top_k / config->ep;
    double expert_values = 2 * (gathered - 1) * model->hidden +
                           routed * (model->hidden + 3.0 * model->moe.expert_ffn / config->etp);
    double values = 4.0 * model->hidden + fmax(3.0 * model->ffn / config->tp, expert_values);
    return tokens * values * ACTIVATION_BYTES;
}

static double engine_limit_bytes(const Job *job, const Memory *memory)
{
    const Engine *engine = &job->software.engine;
    double capacity_bytes = job->cluster.accelerator.memory_bytes;
    double other_bytes = memory->peak_bytes - memory->bytes[MEMORY_KV_CACHE];
    double outside_bytes = other_bytes - memory->bytes[MEMORY_WEIGHTS];
    switch (engine->fraction_of) {
    case FRACTION_STATIC:
        return engine->memory_fraction * capacity_bytes + outside_bytes;
    case FRACTION_FREE:
        return fmin(capacity_bytes,
                    other_bytes + engine->memory_fraction * (capacity_bytes - other_bytes));
    default:
        return engine->memory_fraction * capacity_bytes;
    }
}

Footprint instance_footprint(const Instance *instance, int requests)
{
    const Job *job = instance->job;
    const ParallelConfig *config = &instance->config;
    const Accelerator *accelerator = &job->cluster.accelerator;
    const Serving *serving = &job->serving;
    /* A prefill instance still holds each batch while it is sent, and works on the next. */
    double tokens =
        instance->role == ROLE_PREFILL
            ? 2 * kv_kept_tokens(&job->model, serving->input_tokens)
            : kv_kept_tokens(&job->model, (double)serving->input_tokens + serving->output_tokens);
    double layer_kv_bytes = requests * tokens * kv_token_bytes(job, config->tp);
    double weights[BLOCK_COUNT];
    weight_bytes(job, config, weights);
    int groups = (config->tp > 1) + (config->pp > 1) + (config->shard > 1);
    Memory memory = {.bytes = {[MEMORY_WORKING] = working_bytes(instance, requests),
                               [MEMORY_RUNTIME] =
                                   accelerator->runtime_bytes + groups * accelerator->group_bytes}};
    Footprint worst = {.limit_bytes = INFINITY};
    for (int stage = 0, first = 0; stage < config->pp; first += instance->split.layers[stage++]) {
        BlockCounts counts = stage_counts(&job->model, first, first + instance->split.layers[stage],
                                          stage == 0, stage == config->pp - 1);
        double *bytes = memory.bytes;
        bytes[MEMORY_WEIGHTS] = counts_dot(counts.blocks, weights);
        bytes[MEMORY_KV_CACHE] = counts.blocks[BLOCK_ATTENTION] * layer_kv_bytes;
        bytes[MEMORY_LOGITS] =
            counts.blocks[BLOCK_HEAD] * requests * job->model.vocab * SAMPLED_LOGIT_BYTES;
        memory.rank = stage;
        memory.reserved_bytes = memory.tensors_bytes = bytes[MEMORY_WEIGHTS] +
                                                       bytes[MEMORY_KV_CACHE] +
                                                       bytes[MEMORY_LOGITS] + bytes[MEMORY_WORKING];
        memory.peak_bytes = memory.reserved_bytes + bytes[MEMORY_RUNTIME];
        double limit_bytes = fmin(job_memory_limit_bytes(job), engine_limit_bytes(job, &memory));
        if (limit_bytes - memory.peak_bytes < worst.limit_bytes - worst.memory.peak_bytes) {
            worst = (Footprint){memory, limit_bytes};
        }
    }
    return worst;
}

int instance_max_requests(const Instance *instance, int most)
{
    int fitting = 0;
    for (int tried = most; fitting < most; tried = most - (most - fitting) / 2) {
        Footprint footprint = instance_footprint(instance, tried);
        if (footprint_fits(&footprint)) {
            fitting = tried;
        } else {
            most = tried - 1;
        }
    }
    return fitting;
}
