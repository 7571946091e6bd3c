#include "costmodel/software/launch_checks.h"

#include "costmodel/integers.h"
#include "costmodel/model/hybrids.h"
#include "costmodel/software/family_limits.h"

#include <limits.h>
#include <stddef.h>

const char *const GRADIENT_RULE_NAMES[] = {"any", "fp32_or_half", "as_weights", NULL};
const char *const NETWORK_KIND_NAMES[] = {"any", "torus", "switches", NULL};

const LaunchRules NO_LAUNCH_RULES = {
    .unusual_blocks = true,
    .listed_layers = true,
    .torus = true,
    .precisions = ~0U,
    .lora_precisions = ~0U,
    .lora_precisions_with_experts = ~0U,
    .optimizers = ~0U,
    .optimizers_with_bf16_moments = ~0U,
    .fp16_without_master_weights = true,
    .bf16_moments_unfused = true,
    .fp8_attention = true,
    .cp_without_flash_attention = true,
    .etp_with_biases = true,
    .dispatchers_when_quantised = ~0U,
    .schedules_with_compile = ~0U,
    .schedules_with_recompute = ~0U,
    .chunks_cut_cycles = true,
    .uneven_loss_chunks = true,
    .replicas_beside_shards = true,
    .uneven_hosts = true,
    .zero_with_cp = ~0U,
    .zero_with_ep_and_tp = ~0U,
    .zero_with_muon = ~0U,
    .zero_with_adafactor = ~0U,
    .zero_with_bf16_moments = ~0U,
    .zero_with_quantised_base = ~0U,
    .zero_with_offloaded_optimizer = ~0U,
    .offloaded_optimizers = ~0U,
    .recompute_with_offloaded_activations = ~0U,
    .recompute_with_pipeline = ~0U,
};

unsigned job_traits(const Job *job)
{
    unsigned muon = job->training.optimizer == OPTIMIZER_MUON ? BIT(TRAIT_MUON) : 0;
    return (model_traits(&job->model) | muon) & ~job->software.launch.all_models_may_have;
}

const ModelFamily *job_family(const Job *job)
{
    const ModelFamilies *families = &job->software.launch.models;
    unsigned traits = job_traits(job);
    for (const ModelFamily *family = families->of; family < families->of + families->count;
         family++) {
        if (!(family->has & ~traits) && !(traits & ~(family->has | family->may_have)) &&
            family_takes_layers(job, family)) {
            return family;
        }
    }
    return NULL;
}

/* A trait that a definition needs says more of it than one that it lacks. */
const ModelFamily *nearest_family(const Job *job)
{
    const ModelFamilies *families = &job->software.launch.models;
    const ModelFamily *nearest = families->of;
    unsigned traits = job_traits(job);
    int least = INT_MAX;
    for (const ModelFamily *family = nearest; family < families->of + families->count; family++) {
        int distance = __builtin_popcount(traits & ~(family->has | family->may_have)) +
                       2 * __builtin_popcount(family->has & ~traits);
        nearest = distance < least ? family : nearest;
        least = int_min(least, distance);
    }
    return nearest;
}

static bool sums_gradients(const LaunchRules *rules, const Training *training)
{
    Precision half = training->precision == PRECISION_FP16 ? PRECISION_FP16 : PRECISION_BF16;
    switch (rules->gradients) {
    case GRADIENTS_FP32_OR_HALF:
        return training->gradients == PRECISION_FP32 || training->gradients == half;
    case GRADIENTS_AS_WEIGHTS:
        return training->gradients == training->weights;
    default:
        return true;
    }
}

static Bar bar_optimizer(const Job *job)
{
    const LaunchRules *rules = &job->software.launch;
    const Training *training = &job->training;
    bool narrowed = training->master_weights && training->optimizer_precision != PRECISION_FP32;
    if (!mask_has(rules->optimizers, (int)training->optimizer)) {
        return BARRED_BY_OPTIMIZER;
    }
    if (narrowed && !mask_has(rules->optimizers_with_bf16_moments, (int)training->optimizer)) {
        return BARRED_BY_BF16_MOMENTS;
    }
    if (narrowed && !rules->bf16_moments_unfused && !job->software.fused_optimizer) {
        return BARRED_BY_UNFUSED_MOMENTS;
    }
    if (training->weights == PRECISION_FP16 && !training->master_weights &&
        !rules->fp16_without_master_weights) {
        return BARRED_BY_FP16_IN_PLACE;
    }
    return sums_gradients(rules, training) ? BARRED_BY_NOTHING : BARRED_BY_GRADIENTS;
}

static Bar bar_model(const Job *job)
{
    const LaunchRules *rules = &job->software.launch;
    const ModelFamily *family = job_family(job);
    if (rules->models.count && !family) {
        return BARRED_BY_MODELS;
    }
    if (family && family->lacks_lora && job->training.lora.rank) {
        return BARRED_BY_FAMILY_LORA;
    }
    return !rules->unusual_blocks && model_unusual_blocks(&job->model, job->training.precision)
               ? BARRED_BY_UNUSUAL_BLOCKS
               : BARRED_BY_NOTHING;
}

static bool attention_takes(const Job *job, const LaunchRules *rules, int tokens)
{
    return !rules->torus_attention_tokens || !job->cluster.torus.dimensions ||
           !job->software.flash_attention || tokens % rules->torus_attention_tokens == 0;
}

Bar bar_job(const Job *job)
{
    const LaunchRules *rules = &job->software.launch;
    const Training *training = &job->training;
    if (job_serves(job)) {
        return BARRED_BY_NOTHING;
    }
    if (job->cluster.torus.dimensions && !rules->torus) {
        return BARRED_BY_TORUS;
    }
    if (training->lora.rank &&
        !mask_has(rules->lora_precisions, (int)training->lora.base_precision)) {
        return BARRED_BY_LORA;
    }
    if (training->lora.rank && model_has_experts(&job->model) &&
        !mask_has(rules->lora_precisions_with_experts, (int)training->lora.base_precision)) {
        return BARRED_BY_FROZEN_EXPERTS;
    }
    if (!mask_has(rules->precisions, (int)training->precision)) {
        return BARRED_BY_PRECISION;
    }
    if (job->software.fp8_attention && job->software.flash_attention && !rules->fp8_attention) {
        return BARRED_BY_FP8_ATTENTION;
    }
    if (!attention_takes(job, rules, training->sequence)) {
        return BARRED_BY_ATTENTION_TOKENS;
    }
    Bar bar = bar_optimizer(job);
    return bar ? bar : bar_model(job);
}

unsigned config_axes(const ParallelConfig *config)
{
    return (config->tp > 1 ? BIT(GROUP_TP) : 0) | (config->cp > 1 ? BIT(GROUP_CP) : 0) |
           (config->pp > 1 ? BIT(GROUP_PP) : 0) | (config->ep > 1 ? BIT(GROUP_EP) : 0);
}

/* Each device takes whole heads. Only Mamba-2 copies its groups, and only along cp. */
static bool heads_split(const BlockSpec *block, const ParallelConfig *config)
{
    const RecurrentSpec *spec = &block->recurrent;
    int groups = spec->key_heads / config->tp;
    return spec->key_heads % config->tp == 0 && spec->heads / config->tp % config->cp == 0 &&
           (groups % config->cp == 0 || (block->kind == KIND_MAMBA2 && config->cp % groups == 0));
}

static Bar bar_block(const Job *job, const BlockSpec *spec, const ParallelConfig *config)
{
    const LaunchRules *rules = job_launch_rules(job);
    switch (spec->kind) {
    case KIND_ATTENTION:
        return config->cp > 1 && !job->software.flash_attention &&
                       !rules->cp_without_flash_attention
                   ? BARRED_BY_CP_WITHOUT_FLASH
                   : BARRED_BY_NOTHING;
    case KIND_MAMBA2:
    case KIND_GATED_DELTANET:
    case KIND_KDA:
        return rules->splits_recurrence_by_heads && !heads_split(spec, config)
                   ? BARRED_BY_SPLIT_RECURRENCE
                   : BARRED_BY_NOTHING;
    case KIND_EXPERTS:
        return config->etp > 1 && job->model.biases == BIAS_ALL && !rules->etp_with_biases
                   ? BARRED_BY_ETP_WITH_BIASES
                   : BARRED_BY_NOTHING;
    default:
        return BARRED_BY_NOTHING;
    }
}

Bar bar_degrees(const Job *job, const ParallelConfig *config)
{
    const unsigned *exclusive = job_launch_rules(job)->exclusive_axes;
    unsigned used = config_axes(config);
    for (int i = 0; i < MAX_EXCLUSIVE_AXES && exclusive[i]; i++) {
        if (__builtin_popcount(used & exclusive[i]) > 1) {
            return BARRED_BY_EXCLUSIVE_AXES;
        }
    }
    Bar bar = BARRED_BY_NOTHING;
    for (Block block = 0; block < job->model.stack.embedding && !bar; block++) {
        bar = bar_block(job, &job->model.stack.blocks[block], config);
    }
    const ModelFamily *family = job->launchable && used ? job_family(job) : NULL;
    return family && (family->lacks_axes & used) ? BARRED_BY_FAMILY_AXES : bar;
}

const CpLimit *cp_limit_against(const Job *job, CpMode mode)
{
    const CpLimits *limits = &job_launch_rules(job)->cp_limits;
    unsigned traits = limits->count ? model_traits(&job->model) : 0;
    NetworkKind network = job->cluster.torus.dimensions ? ON_TORUS : ON_SWITCHES;
    for (const CpLimit *limit = limits->of; limit < limits->of + limits->count; limit++) {
        if ((limit->network == ON_ANY || limit->network == network) && !(limit->has & ~traits) &&
            (!limit->dropout || job->training.dropout) &&
            (!limit->packing || job->training.mean_document_tokens) &&
            !mask_has(limit->modes, (int)mode)) {
            return limit;
        }
    }
    return NULL;
}

Bar bar_cp_mode(const Job *job, const ParallelConfig *config)
{
    const LaunchRules *rules = job_launch_rules(job);
    if (config->cp == 1) {
        return BARRED_BY_NOTHING;
    }
    if (rules->cp_tokens_multiple &&
        job->training.sequence / config->cp % rules->cp_tokens_multiple != 0) {
        return BARRED_BY_CP_TOKENS;
    }
    if (cp_limit_against(job, config->cp_mode)) {
        return BARRED_BY_CP_LIMITS;
    }
    return config->cp_mode != CP_ALL_TO_ALL &&
                   !attention_takes(job, rules, job->training.sequence / config->cp)
               ? BARRED_BY_ATTENTION_TOKENS
               : BARRED_BY_NOTHING;
}

Bar bar_dispatcher(const Job *job, const ParallelConfig *config)
{
    unsigned allowed = job_launch_rules(job)->dispatchers_when_quantised;
    return precision_is_quantised(job->training.precision) &&
                   !mask_has(allowed, (int)config->dispatcher)
               ? BARRED_BY_QUANTISED_DISPATCH
               : BARRED_BY_NOTHING;
}

enum { ZERO_RULES = BARRED_BY_ZERO_WITH_OFFLOAD - BARRED_BY_ZERO_WITH_CP + 1 };

/* The stages that each rule leaves, in the order of Bar. */
static void list_zero_rules(const Job *job, const ParallelConfig *config, unsigned left[ZERO_RULES])
{
    const LaunchRules *rules = job_launch_rules(job);
    const Training *training = &job->training;
    bool quantised_base = training->lora.rank && precision_bytes(training->lora.base_precision) < 2;
    *left++ = config->cp > 1 ? rules->zero_with_cp : ~0U;
    *left++ = config->ep > 1 && config->tp > 1 ? rules->zero_with_ep_and_tp : ~0U;
    *left++ = training->optimizer == OPTIMIZER_MUON ? rules->zero_with_muon : ~0U;
    *left++ = training->optimizer == OPTIMIZER_ADAFACTOR ? rules->zero_with_adafactor : ~0U;
    *left++ = training->optimizer_precision != PRECISION_FP32 ? rules->zero_with_bf16_moments : ~0U;
    *left++ = quantised_base ? rules->zero_with_quantised_base : ~0U;
    *left = config_offloads(config, OFFLOAD_OPTIMIZER) ? rules->zero_with_offloaded_optimizer : ~0U;
}

unsigned launchable_zero_stages(const Job *job, const ParallelConfig *config)
{
    unsigned left[ZERO_RULES];
    unsigned stages = ~0U;
    list_zero_rules(job, config, left);
    for (int i = 0; i < ZERO_RULES; i++) {
        stages &= left[i];
    }
    return stages;
}

/* Where no weight has a second copy, every stage is the same plan as zero 0. */
static unsigned equivalent_stages(const Job *job, const ParallelConfig *config)
{
    bool copies_experts = model_has_experts(&job->model) && config->ep * config->etp < config->tp;
    return config->zero == 0 && config->dp * config->cp == 1 && !copies_experts
               ? job->software.rules.zero
               : BIT(config->zero);
}

Bar bar_sharding(const Job *job, const ParallelConfig *config)
{
    const LaunchRules *rules = job_launch_rules(job);
    if (config_offloads(config, OFFLOAD_OPTIMIZER) &&
        !mask_has(rules->offloaded_optimizers, (int)job->training.optimizer)) {
        return BARRED_BY_OFFLOADED_OPTIMIZER;
    }
    if (!rules->replicas_beside_shards && config->zero > 0 &&
        config->shard < config->dp * config->cp) {
        return BARRED_BY_REPLICAS;
    }
    unsigned left[ZERO_RULES];
    unsigned stages = equivalent_stages(job, config);
    list_zero_rules(job, config, left);
    for (int i = 0; i < ZERO_RULES; i++) {
        stages &= left[i];
        if (!stages) {
            return (Bar)(BARRED_BY_ZERO_WITH_CP + i);
        }
    }
    return BARRED_BY_NOTHING;
}

bool last_chunk_needs_a_layer(const Job *job)
{
    const Model *model = &job->model;
    return job->software.launch.sparse_prediction_needs_a_layer && model->mtp_layers &&
           model_block_of(model, KIND_SPARSE_ATTENTION) && !model_is_hybrid(model);
}

Bar bar_chunks(const Job *job, const ParallelConfig *config)
{
    const LaunchRules *rules = job_launch_rules(job);
    if (config->pp == 1) {
        return BARRED_BY_NOTHING;
    }
    if (job->software.compile && !mask_has(rules->schedules_with_compile, (int)config->schedule)) {
        return BARRED_BY_COMPILED_SCHEDULE;
    }
    int chunks = config->pp * config->chunks;
    const Split *pinned = &job->pins.split;
    if (job->launchable && last_chunk_needs_a_layer(job) &&
        (pinned->count ? pinned->layers[pinned->count - 1] == 0 : chunks > job->model.layers + 1)) {
        return BARRED_BY_BARE_PREDICTION;
    }
    int chunk_layers = job->model.layers / chunks;
    return !rules->chunks_cut_cycles && chunk_layers % model_cycle_layers(&job->model) != 0
               ? BARRED_BY_CUT_CYCLE
               : BARRED_BY_NOTHING;
}

/* The loss is taken once for each run of the pipeline, with its tokens spread over every device. */
static bool loss_chunks_are_even(const Job *job, const ParallelConfig *config)
{
    int losses = config->pp > 1 ? config_rounds(config) : config_micro_batches(config);
    long long tokens = (long long)config->global_batch / losses * job->training.sequence;
    int chunks = job->software.chunked_loss ? job->software.behaviour.loss_chunks : 1;
    long long parts =
        (long long)chunks * config->devices * int_max(1, job->cluster.accelerator.devices_per_chip);
    return tokens % parts == 0;
}

Bar bar_complete(const Job *job, const ParallelConfig *config)
{
    const LaunchRules *rules = job_launch_rules(job);
    if (job->launchable && config->recompute == RECOMPUTE_SELECTIVE &&
        !job->software.rules.selective_recompute) {
        return BARRED_BY_SELECTIVE;
    }
    if (config->tp > 1 && !config->sequence_parallel &&
        rules->sparse_attention_needs_sequence_parallel &&
        model_block_of(&job->model, KIND_SPARSE_ATTENTION)) {
        return BARRED_BY_SPARSE_WHOLE_SEQUENCE;
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) &&
        !mask_has(rules->recompute_with_offloaded_activations, (int)config->recompute)) {
        return BARRED_BY_OFFLOADED_ACTIVATIONS;
    }
    if (config->pp > 1 && config->recompute != RECOMPUTE_NONE &&
        !mask_has(rules->schedules_with_recompute, (int)config->schedule)) {
        return BARRED_BY_RECOMPUTED_SCHEDULE;
    }
    if (config->pp > 1 && !mask_has(rules->recompute_with_pipeline, (int)config->recompute)) {
        return BARRED_BY_RECOMPUTE_IN_PIPELINE;
    }
    return !rules->uneven_loss_chunks && !loss_chunks_are_even(job, config) ? BARRED_BY_LOSS_CHUNKS
                                                                            : BARRED_BY_NOTHING;
}

static bool has_latent_attention(const Stack *stack)
{
    bool found = false;
    for (const BlockSpec *spec = stack->blocks; spec < stack->blocks + stack->embedding; spec++) {
        found |= spec->kind <= KIND_SPARSE_ATTENTION && spec->attention.mla.kv_rank;
    }
    return found;
}

/* A list of single blocks cannot be run beside another micro-batch's. Its latent attention and its
 * prediction layers do not fit the buffers that tp_overlap sends through. */
bool lacks_overlap(const Job *job, Switch which)
{
    const Model *model = &job->model;
    return job->software.launch.hybrids_lack_overlaps && !model_has_plain_layers(model) &&
           (which == SWITCH_EP_OVERLAP || model->mtp_layers ||
            has_latent_attention(&model->stack)) &&
           model_is_hybrid(model);
}

bool gathers_quantised(const Job *job, const ParallelConfig *config)
{
    const Software *software = &job->software;
    return software->fp8_param_gather && !job->training.lora.rank &&
           (mask_has(software->named_switches, SWITCH_FP8_PARAM_GATHER) ||
            !software->launch.quantised_gather_needs_resident_adam ||
            (job->training.optimizer == OPTIMIZER_ADAM &&
             !config_offloads(config, OFFLOAD_OPTIMIZER)));
}

/* Blackwell orders kernels in hardware. It is recognised by having 4-bit matmuls. */
bool needs_ordered_kernels(const Job *job, const ParallelConfig *config)
{
    return job->software.launch.orders_kernels_for_tp && config->tp * config->cp > 1 &&
           job->cluster.accelerator.peak_flops_per_s[PRECISION_NVFP4] == 0;
}
