#include "costmodel/step/engine_cost.h"

#include "costmodel/hardware/kernels.h"
#include "costmodel/integers.h"
#include "costmodel/rounding.h"
#include "costmodel/serving/requests.h"

#include <math.h>

/* The fewest rows that a tensor core works on. */
#define LEAST_ROWS 16.0

/* Decode attention writes the new keys, works through slices of the context, and merges those. */
#define DECODE_ATTENTION_KERNELS 3.0

/* The share of its rated bandwidth that HBM can give at all: refresh takes the rest. */
#define MOST_HBM_SHARE 0.95

/* What vLLM's kernels for mxfp4 experts round their two sizes up to (fused_moe/oracle/mxfp4.py). */
enum { MXFP4_HIDDEN_TILE = 256, MXFP4_WIDTH_TILE = 128 };

static void add_kernels(EngineTally *t, double kernels, double floor_s, double compute_s,
                        double bytes)
{
    double hbm_s = memory_s(&t->job->cluster.accelerator, bytes);
    t->time.wait_s[compute_s > hbm_s ? WAIT_COMPUTE : WAIT_HBM] +=
        t->repeats * soft_max(compute_s, hbm_s);
    t->time.wait_s[WAIT_OVERHEAD] += t->repeats * kernels * floor_s;
    t->time.kernels += t->repeats * kernels;
}

/* A compiler, as on a torus, fuses them into the matmuls. */
void add_small_kernels(EngineTally *t, double kernels, double values)
{
    bool fused = t->job->cluster.torus.dimensions > 0;
    add_kernels(t, kernels, fused ? 0 : t->job->software.engine.small_kernel_s, 0,
                values * ACTIVATION_BYTES);
}

Precision serving_matmul_precision(const Job *job)
{
    const double *peak = job->cluster.accelerator.peak_flops_per_s;
    Precision precision = job->serving.precision;
    precision = precision == PRECISION_MXFP4 && peak[precision] == 0 ? PRECISION_MXFP8 : precision;
    bool weight_only = job->model.quantization.applies && job->model.quantization.weight_only;
    return peak[precision] > 0 && !weight_only ? precision : PRECISION_BF16;
}

Precision stored_precision(const Job *job, const Operator *op)
{
    const Quantization *checkpoint = &job->model.quantization;
    if (op->kind != OPERATOR_MATMUL || op->matmul.in_16_bits) {
        return PRECISION_BF16;
    }
    Precision own = op->routed          ? checkpoint->experts
                    : op->matmul.as_mlp ? checkpoint->mlp
                                        : PRECISION_BF16;
    return checkpoint->applies && precision_is_quantised(own) ? own : job->serving.precision;
}

/* The formats with a scale for every 16 or 32 values are padded to their kernels' tiles. */
int quantised_block(const Job *job, Precision stored)
{
    const Quantization *checkpoint = &job->model.quantization;
    bool grouped = stored == PRECISION_FP8 || stored == PRECISION_INT8 || stored == PRECISION_INT4;
    return checkpoint->applies && grouped ? int_max(1, checkpoint->block) : 1;
}

static double padding(double width, double multiple)
{
    return round_up(width, multiple) / width;
}

double stored_weight_bytes(const Job *job, const Operator *op)
{
    Precision stored = stored_precision(job, op);
    if (op->kind != OPERATOR_MATMUL || !op->routed) {
        return precision_bytes(stored);
    }
    bool down = op->matmul.ends_mlp;
    double hidden = down ? op->outputs : op->inputs;
    double width = down ? op->inputs : op->outputs / (op->modules & MODULE_BIT(MLP_GATE) ? 2 : 1);
    if (stored == PRECISION_MXFP4) {
        return precision_bytes(stored) * padding(hidden, MXFP4_HIDDEN_TILE) *
               padding(width, MXFP4_WIDTH_TILE);
    }
    int block = job->model.quantization.on_request ? 1 : quantised_block(job, stored);
    return precision_bytes(stored) * (block > 1 ? padding(width, block) : 1);
}

/* Engines score and cache an indexer's keys in fp8 where the chip has it. */
static Precision index_precision(const Job *job)
{
    return job->cluster.accelerator.peak_flops_per_s[PRECISION_FP8] > 0 ? PRECISION_FP8
                                                                        : PRECISION_BF16;
}

static double entry_bytes(const Job *job, const Operator *op)
{
    return op->scores.cached_width * precision_bytes(op->kind == OPERATOR_INDEX
                                                         ? index_precision(job)
                                                         : job->serving.kv_precision);
}

double operator_cache_bytes(const Job *job, const Operator *op, double context_tokens)
{
    switch (op->kind) {
    case OPERATOR_SCORES:
    case OPERATOR_INDEX:
        return op->scores.shares_cache
                   ? 0
                   : scores_cached_entries(&op->scores, context_tokens) * entry_bytes(job, op);
    case OPERATOR_SCAN:
        return scan_state_bytes(op->scan);
    case OPERATOR_CONVOLUTION:
        return op->inputs * (op->outputs - 1) * ACTIVATION_BYTES;
    default:
        return 0;
    }
}

/* Kernels whose benchmark time is known, and is mostly spent in this way. */
static void add_timed_kernels(EngineTally *t, double kernels, double time_s, Wait wait)
{
    double floor_s = t->job->cluster.accelerator.kernels.floor_s;
    t->time.wait_s[wait] += t->repeats * fmax(0, time_s - kernels * floor_s);
    add_kernels(t, kernels, floor_s, 0, 0);
}

/* The speed of reading experts' weights, over that of a plain matmul's. It follows the chip's
 * grouped matmuls. */
static double expert_read_speed(const Job *job)
{
    const KernelCurves *curves = &job->cluster.accelerator.kernels;
    return fmin(job->software.engine.expert_speed * curves->grouped_efficiency,
                fmax(1, MOST_HBM_SHARE / curves->memory_efficiency));
}

/* A single matrix computes whole tiles of rows, once it has more than one. Of several that share
 * the tokens, each has a last tile that is half empty on average. */
static void add_matmul(EngineTally *t, const Operator *op, double tokens)
{
    const Job *job = t->job;
    const Accelerator *accelerator = &job->cluster.accelerator;
    Precision precision = op->matmul.in_16_bits ? PRECISION_BF16 : serving_matmul_precision(job);
    double count = op->routed ? t->experts_read : op->matmul.count;
    double tile = accelerator->tile;
    double rows = tokens < tile ? fmax(tokens, LEAST_ROWS) : units_to_hold(tokens / tile) * tile;
    rows = count > 1 ? fmax(rows, tokens + fmin(tokens, count * tile / 2)) : rows;
    Matmul tiles = {tile, op->outputs, op->inputs, rows / tile, precision, 0};
    double compute_s = matmul_compute_s(accelerator, tiles) /
                       (op->routed ? accelerator->kernels.grouped_efficiency : 1);
    double weight_bytes = count * op->inputs * op->outputs * stored_weight_bytes(job, op);
    double bytes =
        weight_bytes / (op->routed ? expert_read_speed(job) : 1) +
        tokens * (op->inputs * precision_bytes(precision) + op->outputs * ACTIVATION_BYTES);
    add_kernels(t, 1, accelerator->kernels.floor_s, compute_s, bytes);
    /* Scales for each block of the input take a kernel of their own. One for all is fused. */
    if (precision == PRECISION_FP8 && quantised_block(job, stored_precision(job, op)) > 1) {
        add_kernels(t, 1, job->software.engine.cast_s, 0,
                    tokens * op->inputs * (ACTIVATION_BYTES + 1));
    }
}

/* Each request reads the cache of its mean context, once for all its queries. */
static void add_decode_attention(EngineTally *t, const Operator *op)
{
    const Job *job = t->job;
    const Scores *scores = &op->scores;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double keys = t->batch.requests * scores_last_keys(scores, mean_context_tokens(&job->serving)) /
                  job->software.engine.attention_speed;
    double flops = 2 * keys * t->queries * scores->decode_width * scores->heads;
    double rate =
        accelerator->peak_flops_per_s[PRECISION_BF16] * accelerator->kernels.attention_forward;
    add_kernels(t, DECODE_ATTENTION_KERNELS, accelerator->kernels.floor_s, flops / rate,
                keys * (scores->gathered ? t->queries : 1) * entry_bytes(job, op));
}

/* The keys of the mean query that is prefilled, by one of the scores' functions of a run's length:
 * those of the whole prompt's queries, less those of the cached ones. */
static double prefill_keys(const Serving *serving, const Scores *scores,
                           double (*mean_keys)(const Scores *, double))
{
    double all = serving->input_tokens;
    double cached = all - prefilled_tokens(serving);
    double cached_pairs = cached > 0 ? cached * mean_keys(scores, cached) : 0;
    return fmin(all, (all * mean_keys(scores, all) - cached_pairs) / (all - cached));
}

static void add_prefill_attention(EngineTally *t, const Operator *op)
{
    const Job *job = t->job;
    const Scores *scores = &op->scores;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double tokens = scores->image_patches ? op->tokens : t->batch.prompt_tokens;
    double piece = scores->image_patches ? scores->image_patches : prompt_piece_tokens(job);
    double keys = scores->image_patches ? scores->image_patches
                                        : prefill_keys(&job->serving, scores, scores_kernel_keys);
    double time_s =
        scores->gathered
            ? gathered_forward_s(accelerator, (GatheredAttention){tokens * scores->kv_heads,
                                                                  scores->heads / scores->kv_heads,
                                                                  keys, scores->decode_width})
            : attention_forward_s(accelerator,
                                  (Attention){tokens / piece * scores->heads, piece, keys,
                                              scores->key_dim, scores->value_dim});
    add_timed_kernels(t, 1, time_s, WAIT_COMPUTE);
}

/* A decoding request reads all its indexer's keys. */
static void add_index(EngineTally *t, const Operator *op)
{
    const Job *job = t->job;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double decoded =
        t->batch.requests * scores_last_keys(&op->scores, mean_context_tokens(&job->serving));
    double pairs =
        decoded * t->queries +
        t->batch.prompt_tokens * prefill_keys(&job->serving, &op->scores, scores_mean_keys);
    double floor_s = accelerator->kernels.floor_s;
    double width = op->scores.heads * op->scores.key_dim;
    add_kernels(t, 1, floor_s,
                index_scores_s(accelerator, pairs, width, index_precision(job)) - floor_s,
                decoded * entry_bytes(job, op));
    add_timed_kernels(t, 1, index_choice_s(accelerator, op->tokens, pairs), WAIT_OVERHEAD);
}

static void add_convolution(EngineTally *t, const Operator *op)
{
    const Accelerator *accelerator = &t->job->cluster.accelerator;
    double requests = t->batch.requests * t->queries;
    double prompt_tokens = t->batch.prompt_tokens;
    if (requests > 0) {
        add_timed_kernels(
            t, 1, convolution_decode_s(accelerator, requests * op->inputs, op->outputs), WAIT_HBM);
    }
    if (prompt_tokens > 0) {
        add_timed_kernels(t, 1, convolution_s(accelerator, prompt_tokens * op->inputs), WAIT_HBM);
    }
}

/* Prompts are scanned in chunks, and each decoding request updates its state. */
static void add_scan(EngineTally *t, const Operator *op)
{
    const Accelerator *accelerator = &t->job->cluster.accelerator;
    double requests = t->batch.requests * t->queries;
    double prompt_tokens = t->batch.prompt_tokens;
    ScanHeads heads = op->scan;
    if (requests > 0) {
        heads.count = requests * op->scan.count;
        add_timed_kernels(t, 1, scan_decode_s(accelerator, heads), WAIT_HBM);
    }
    if (prompt_tokens > 0) {
        double piece = fmin(prompt_tokens, prompt_piece_tokens(t->job));
        heads.count = prompt_tokens / piece * op->scan.count;
        add_timed_kernels(t, SCAN_KERNELS, scan_forward_s(accelerator, heads, piece), WAIT_COMPUTE);
    }
}

/* The experts of a layer on each of `ep` ranks, redundant ones included. */
static int experts_held(const Job *job, int ep)
{
    return ceil_div(job->model.moe.experts + (ep > 1 ? job->serving.redundant_experts : 0), ep);
}

int redundant_expert_count(const Job *job, int ep)
{
    return experts_held(job, ep) * ep - job->model.moe.experts;
}

/* The deviations by which the greatest of n draws lies above their mean, as Blom has it. */
static double greatest_of(int n)
{
    return normal_quantile((n - 0.375) / (n + 0.25));
}

/* The first token picks k of E experts. If their popularity is gamma-distributed with variance v,
 * an expert stays unused by t - 1 more with the chance (1 + v (t - 1) k / E)^(-1/v). Devices differ
 * by a binomial's deviation. */
double experts_read(const Job *job, int ep, double tokens)
{
    double variance = job->software.engine.popularity_variance;
    double held = experts_held(job, ep);
    double share = job->model.moe.top_k / (held * ep);
    double used = 1 - (1 - share) * pow(1 + variance * fmax(0, tokens - 1) * share, -1 / variance);
    return fmin(held, fmax(1, held * used + greatest_of(ep) * sqrt(held * used * (1 - used))));
}

/* A rank's load is the sum of its experts', unless the model states the imbalance. */
double served_expert_load(const Job *job, const ParallelConfig *config)
{
    const Moe *moe = &job->model.moe;
    if (moe->imbalance > 0 || config->ep == 1) {
        return expert_imbalance(moe, config);
    }
    double deviation = sqrt(job->software.engine.load_variance / experts_held(job, config->ep));
    return fmin(config->ep, 1 + greatest_of(config->ep) * deviation);
}

/* Every expert that is read has at least one token. A kernel on a side stream adds no gap. */
void add_engine_operator(EngineTally *t, const Operator *op)
{
    double tokens = op->routed ? fmax(t->experts_read, op->tokens) : op->tokens;
    double own_tokens = t->batch.requests * t->queries + t->batch.prompt_tokens;
    double overhead_s = t->time.wait_s[WAIT_OVERHEAD];
    switch (op->kind) {
    case OPERATOR_MATMUL:
        add_matmul(t, op, tokens);
        break;
    case OPERATOR_SCORES:
        if (t->batch.requests > 0 && !op->scores.image_patches) {
            add_decode_attention(t, op);
        }
        if (t->batch.prompt_tokens > 0) {
            add_prefill_attention(t, op);
        }
        break;
    case OPERATOR_INDEX:
        add_index(t, op);
        break;
    case OPERATOR_SCAN:
        add_scan(t, op);
        break;
    case OPERATOR_CONVOLUTION:
        add_convolution(t, op);
        break;
    case OPERATOR_NORM: /* one kernel with the residual sum: it reads two tensors and writes two */
        add_small_kernels(t, 1, 4 * tokens * op->inputs);
        break;
    case OPERATOR_LATENT_NORM:
    case OPERATOR_ROTARY:
        add_small_kernels(t, 1, 2 * tokens * op->inputs);
        break;
    case OPERATOR_ACTIVATION:
    case OPERATOR_ELEMENTWISE:
        add_small_kernels(t, 1, tokens * (op->inputs + op->outputs));
        break;
    case OPERATOR_SORT:
        add_kernels(t, 4, t->job->software.engine.routing_s / 4, 0,
                    2 * (own_tokens + tokens) * op->inputs * ACTIVATION_BYTES);
        break;
    case OPERATOR_LOOKUP:
        add_small_kernels(t, 1, 2 * tokens * op->outputs);
        break;
    case OPERATOR_LOGITS: /* sampling widens them, and reads them twice more */
        add_small_kernels(t, 3, 7 * tokens * op->inputs);
        break;
    case OPERATOR_HEAD_NORM:
    case OPERATOR_ADAPTERS:
    case OPERATOR_TP_ENTER:
    case OPERATOR_TP_EXIT:
    case OPERATOR_DISPATCH:
    case OPERATOR_COLLECTIVE:
        break;
    }
    t->time.wait_s[WAIT_OVERHEAD] = op->side_stream ? overhead_s : t->time.wait_s[WAIT_OVERHEAD];
}
