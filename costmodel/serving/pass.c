#include "costmodel/serving/pass.h"

#include "costmodel/hardware/kernels.h"

#include <math.h>

/* The fewest rows that a tensor core works on. */
#define LEAST_ROWS 16.0

/* Decode attention writes the new keys, works through slices of the context, and merges those. */
#define DECODE_ATTENTION_KERNELS 3.0

typedef struct {
    const Job *job;
    const ParallelConfig *config;
    Role role;
    Batch batch;
    double tokens;
    double repeats; /* of the block being added */
    DeviceTime time;
} Builder;

static void add_kernels(Builder *b, double kernels, double floor_s, double compute_s, double bytes)
{
    double hbm_s = memory_s(&b->job->cluster.accelerator, bytes);
    b->time.wait_s[compute_s > hbm_s ? WAIT_COMPUTE : WAIT_HBM] +=
        b->repeats * soft_max(compute_s, hbm_s);
    b->time.wait_s[WAIT_OVERHEAD] += b->repeats * kernels * floor_s;
    b->time.kernels += b->repeats * kernels;
}

/* Norms, casts and activations that move so many 16-bit values between them. A compiler, as on a
 * torus, fuses them into the matmuls. */
static void add_small(Builder *b, double kernels, double values)
{
    bool fused = b->job->cluster.torus.dimensions > 0;
    add_kernels(b, kernels, fused ? 0 : b->job->software.engine.small_kernel_s, 0,
                values * ACTIVATION_BYTES);
}

Precision serving_matmul_precision(const Job *job)
{
    const double *peak = job->cluster.accelerator.peak_flops_per_s;
    Precision precision = job->serving.precision;
    precision = precision == PRECISION_MXFP4 ? PRECISION_MXFP8 : precision;
    return peak[precision] > 0 ? precision : PRECISION_BF16;
}

/* `count` matrices share `tokens` between them. A single one computes whole tiles of rows, once it
 * has more than one; each of several has a last tile that is half empty on average. */
static void add_matmul(Builder *b, Linear linear, double tokens, double count, bool quantised)
{
    const Job *job = b->job;
    const Accelerator *accelerator = &job->cluster.accelerator;
    Precision precision = quantised ? serving_matmul_precision(job) : PRECISION_BF16;
    double tile = accelerator->tile;
    double rows = tokens < tile ? fmax(tokens, LEAST_ROWS) : ceil(tokens / tile) * tile;
    rows = count > 1 ? fmax(rows, tokens + fmin(tokens, count * tile / 2)) : rows;
    Matmul tiles = {tile, linear.outputs, linear.inputs, rows / tile, precision, 0};
    double compute_s = matmul_compute_s(accelerator, tiles, accelerator->kernels.wave_loss);
    double weight_bytes = precision_bytes(quantised ? job->serving.precision : PRECISION_BF16);
    double bytes =
        count * linear.inputs * linear.outputs * weight_bytes +
        tokens * (linear.inputs * precision_bytes(precision) + linear.outputs * ACTIVATION_BYTES);
    add_kernels(b, 1, accelerator->kernels.floor_s, compute_s, bytes);
}

static void add_mlp(Builder *b, double width, double tokens, double count)
{
    const Model *model = &b->job->model;
    Linear linears[MAX_LINEARS];
    mlp_linears(model, width, linears);
    add_matmul(b, linears[0], tokens, count, true);
    add_small(b, 1, tokens * (linears[0].outputs + width));
    add_matmul(b, linears[1], tokens, count, true);
}

/* The residual sum and the norm, in one kernel that reads two tensors and writes two. */
static void add_norm(Builder *b)
{
    add_small(b, 1, 4 * b->tokens * b->job->model.hidden);
}

/* Each request reads the cache of its mean context. With a latent, every head scores against the
 * latent itself, which makes that kind nearly compute-bound. */
static void add_decode_attention(Builder *b)
{
    const Job *job = b->job;
    const Model *model = &job->model;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double context = job->serving.input_tokens + job->serving.output_tokens / 2.0;
    double keys = b->batch.requests * kv_kept_tokens(model, context);
    double widths =
        model->mla.kv_rank ? 2.0 * model->mla.kv_rank + model->mla.rope_dim : 2.0 * model->head_dim;
    double flops = 2 * keys * widths * model->heads / b->config->tp;
    double rate =
        accelerator->peak_flops_per_s[PRECISION_BF16] * accelerator->kernels.attention_forward;
    add_kernels(b, DECODE_ATTENTION_KERNELS, accelerator->kernels.floor_s, flops / rate,
                keys * kv_token_bytes(job, b->config->tp));
}

double prompt_piece_tokens(const Job *job)
{
    double tokens = job->serving.input_tokens;
    return tokens / ceil(tokens / job->software.engine.prefill_tokens);
}

static void add_prefill_attention(Builder *b)
{
    const Job *job = b->job;
    const Model *model = &job->model;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double piece = prompt_piece_tokens(job);
    Attention attention = {b->batch.prompt_tokens / piece * model->heads / b->config->tp, piece,
                           model_mean_keys(model, job->serving.input_tokens), model_key_dim(model),
                           model_value_dim(model)};
    double floor_s = accelerator->kernels.floor_s;
    add_kernels(b, 1, floor_s, attention_forward_s(accelerator, attention) - floor_s, 0);
}

static void add_attention(Builder *b)
{
    const Model *model = &b->job->model;
    Linear linears[MAX_LINEARS];
    int count = device_attention_linears(model, b->config->tp, linears);
    Linear latents = {model->hidden, 0, CUT_NONE}; /* engines fuse the projections down to them */
    add_norm(b);
    for (int i = 0; i < count; i++) {
        if (linears[i].cut == CUT_NONE) {
            latents.outputs += linears[i].outputs;
        } else {
            add_matmul(b, linears[i], b->tokens, 1, true);
        }
    }
    if (latents.outputs > 0) {
        add_matmul(b, latents, b->tokens, 1, true);
        add_small(b, 1, 2 * b->tokens * latents.outputs);
    }
    add_small(b, 1, 2 * b->tokens * linears[model->mla.q_rank > 0].outputs); /* the rotation */
    if (b->batch.requests > 0) {
        add_decode_attention(b);
    }
    if (b->batch.prompt_tokens > 0) {
        add_prefill_attention(b);
    }
}

/* The first token picks k of E experts. If their popularity is gamma-distributed with variance v,
 * an expert stays unused by t - 1 more with the chance (1 + v (t - 1) k / E)^(-1/v). Devices differ
 * by a binomial's deviation, and the busiest of ep lies at Blom's quantile (in Tukey's form). */
double experts_read(const Job *job, int ep, double tokens)
{
    const Moe *moe = &job->model.moe;
    double variance = job->software.engine.popularity_variance;
    double share = (double)moe->top_k / moe->experts;
    double used = 1 - (1 - share) * pow(1 + variance * fmax(0, tokens - 1) * share, -1 / variance);
    double held = (double)moe->experts / ep;
    double quantile = (ep - 0.375) / (ep + 0.25);
    double deviations = 4.91 * (pow(quantile, 0.14) - pow(1 - quantile, 0.14));
    return fmin(held, fmax(1, held * used + deviations * sqrt(held * used * (1 - used))));
}

static void add_experts(Builder *b)
{
    const Model *model = &b->job->model;
    const Moe *moe = &model->moe;
    const ParallelConfig *config = b->config;
    add_norm(b);
    if (moe->shared_experts) { /* its kernels start on another stream, beside the router's */
        double overhead_s = b->time.wait_s[WAIT_OVERHEAD];
        add_mlp(b, (double)moe->shared_experts * moe->expert_ffn / config->tp, b->tokens, 1);
        b->time.wait_s[WAIT_OVERHEAD] = overhead_s;
    }
    double read = experts_read(b->job, config->ep, b->batch.shared_tokens);
    double routed = fmax(read, b->batch.shared_tokens * moe->top_k / config->ep *
                                   expert_imbalance(model, config));
    add_matmul(b, (Linear){model->hidden, moe->experts, CUT_NONE}, b->tokens, 1, false);
    /* Tokens are copied into expert order, and summed back. */
    add_kernels(b, 4, b->job->software.engine.routing_s / 4, 0,
                2 * (b->tokens + routed) * model->hidden * ACTIVATION_BYTES);
    add_mlp(b, (double)moe->expert_ffn / config->etp, routed, read);
}

/* Only a prompt's last token needs logits. Sampling widens them, and reads them twice more. */
static double sampled_tokens(const Builder *b)
{
    return b->batch.requests + b->batch.prompt_tokens / b->job->serving.input_tokens;
}

static void add_head(Builder *b)
{
    const Model *model = &b->job->model;
    add_norm(b);
    add_matmul(b, (Linear){model->hidden, (double)model->vocab / b->config->tp, CUT_OUTPUTS},
               sampled_tokens(b), 1, false);
    add_small(b, 3, 7 * sampled_tokens(b) * model->vocab);
}

static void add_block(Builder *b, Block block)
{
    const Model *model = &b->job->model;
    if (block == BLOCK_ATTENTION) {
        add_attention(b);
    } else if (block == BLOCK_MLP) {
        add_norm(b);
        add_mlp(b, (double)model->ffn / b->config->tp, b->tokens, 1);
    } else if (block == BLOCK_EXPERTS) {
        add_experts(b);
    } else if (block == BLOCK_HEAD) {
        add_head(b);
    } else {
        add_small(b, 1, 2 * b->tokens * model->hidden);
    }
}

bool overlaps_dispatch(const Job *job, const ParallelConfig *config)
{
    return job->software.ep_overlap && config->shard > 1 &&
           config->dispatcher != DISPATCH_ALL_GATHER;
}

/* Each collective is a kernel too. */
static void add_flow(Builder *b, Graph *graph, Flow flow, int members, double calls)
{
    bool hidden = flow.part == PART_EP && overlaps_dispatch(b->job, b->config);
    if (members > 1) {
        graph_add_flow(graph, flow, calls, hidden ? b->job->software.engine.ep_overlap_cost : 1);
        b->repeats = calls;
        add_small(b, 1, 0);
    }
}

/* Tokens reach the experts of other attention groups. Either every group gathers all of them, or
 * each device sends its 1/tp to the devices that want them: in the matmul's format there, and in
 * 16 bits back. DeepEP merges the copies for one node only in the kernels that an instance which
 * never decodes can use. */
static void add_dispatch(Builder *b, Graph *graph, double layers)
{
    const Model *model = &b->job->model;
    const ParallelConfig *config = b->config;
    double bytes = b->tokens * model->hidden * ACTIVATION_BYTES;
    if (config->dispatcher == DISPATCH_ALL_GATHER) {
        Collective all = {.bytes = bytes * config->shard, .op = OP_ALL_GATHER};
        add_flow(b, graph, (Flow){all, GROUP_SHARD, PART_EP}, config->shard, layers);
        all.op = OP_REDUCE_SCATTER;
        add_flow(b, graph, (Flow){all, GROUP_SHARD, PART_EP}, config->shard, layers);
        return;
    }
    Collective exchange = {.bytes = bytes / config->tp * model->moe.top_k *
                                    expert_imbalance(model, config),
                           .op = OP_ALL_TO_ALL};
    if (config->dispatcher != DISPATCH_ALL_TO_ALL && b->role == ROLE_PREFILL) {
        exchange.copies = (short)model->moe.top_k;
        exchange.groups = (unsigned char)model->moe.groups;
        exchange.top_groups = (unsigned char)model->moe.top_groups;
    }
    add_flow(b, graph, (Flow){exchange, GROUP_EP, PART_EP}, config->ep, layers);
    exchange.bytes *= precision_bytes(serving_matmul_precision(b->job)) / ACTIVATION_BYTES;
    add_flow(b, graph, (Flow){exchange, GROUP_EP, PART_EP}, config->ep, layers);
}

/* Every block but the head ends in an all-reduce over tp. That also sums the experts' outputs, so
 * a single attention group dispatches nothing. */
static void add_traffic(Builder *b, Graph *graph, const double blocks[BLOCK_COUNT], double halves)
{
    const Model *model = &b->job->model;
    const ParallelConfig *config = b->config;
    double bytes = b->tokens * model->hidden * ACTIVATION_BYTES;
    double sums = blocks[BLOCK_ATTENTION] + blocks[BLOCK_MLP] + blocks[BLOCK_EXPERTS] +
                  blocks[BLOCK_EMBEDDING];
    Collective sum = {.bytes = bytes, .op = OP_ENGINE_ALL_REDUCE};
    Collective logits = {.bytes = sampled_tokens(b) * model->vocab * ACTIVATION_BYTES,
                         .op = OP_ALL_GATHER};
    Collective slice = {.bytes = halves * bytes / config->tp, .op = OP_SHIFT};
    Collective slices = {.bytes = halves * bytes, .op = OP_ALL_GATHER};
    add_flow(b, graph, (Flow){sum, GROUP_TP, PART_TP}, config->tp, sums);
    add_flow(b, graph, (Flow){logits, GROUP_TP, PART_TP}, config->tp, blocks[BLOCK_HEAD]);
    add_flow(b, graph, (Flow){slice, GROUP_PP, PART_PP}, config->pp,
             iteration_sends(config, b->batch));
    add_flow(b, graph, (Flow){slices, GROUP_TP, PART_TP}, config->tp, config->pp - 1);
    if (config->shard > 1) {
        add_dispatch(b, graph, blocks[BLOCK_EXPERTS]);
    }
}

/* One micro-batch alone passes each block once. A full pipeline also waits for what its slowest
 * stage has over an even share. Passes with prompts have sizes that no CUDA graph was captured for,
 * so the host must launch each kernel. */
int describe_iteration(const Instance *instance, Batch batch, Graph *graph, DeviceTime *time)
{
    const Job *job = instance->job;
    const ParallelConfig *config = &instance->config;
    const Engine *engine = &job->software.engine;
    double halves = overlaps_dispatch(job, config) ? 2 : 1;
    Builder b = {job,
                 config,
                 instance->role,
                 {batch.requests / halves, batch.prompt_tokens / halves,
                  batch.shared_tokens / halves, batch.micro_batches_in_flight},
                 .tokens = (batch.requests + batch.prompt_tokens) / halves};
    double full = config->pp > 1 ? (batch.micro_batches_in_flight - 1) / (config->pp - 1) : 0;
    double blocks[BLOCK_COUNT];
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        double once = instance->whole.blocks[block];
        blocks[block] = b.repeats =
            halves * (once + full * fmax(0, config->pp * instance->slowest.blocks[block] - once));
        if (b.repeats > 0) {
            add_block(&b, block);
        }
    }
    add_traffic(&b, graph, blocks, halves);
    double *wait_s = b.time.wait_s;
    graph_add_time(graph, PART_COMPUTE,
                   wait_s[WAIT_COMPUTE] + wait_s[WAIT_HBM] + wait_s[WAIT_OVERHEAD]);
    double host_s = batch.requests * engine->request_s;
    graph_add_time(graph, PART_HOST, host_s);
    bool captured =
        job->cluster.torus.dimensions || (job->software.cuda_graphs && batch.prompt_tokens == 0);
    if (time) {
        *time = b.time;
    }
    double launches_s = captured ? 0 : b.time.kernels * engine->launch_s;
    return graph_close(graph, halves > 1 ? 0 : NO_LINK_LIMIT,
                       fmax(launches_s + host_s, batch.micro_batches_in_flight * host_s));
}
