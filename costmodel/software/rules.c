#include "costmodel/software/rules.h"

#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"
#include "costmodel/training/pipeline.h"

static bool lacks_axis(const Job *job, Group axis, int degree)
{
    return degree > 1 && !mask_has(job->software.rules.axes, (int)axis);
}

Rejection check_tp(const Job *job, int tp)
{
    const Stack *stack = &job->model.stack;
    if (lacks_axis(job, GROUP_TP, tp)) {
        return REJECT_AXIS;
    }
    for (Block block = 0; block < stack->block_count; block++) {
        const Divisibility *counts = &stack->blocks[block].divisible;
        if (counts->heads % tp != 0 || counts->groups % tp != 0) {
            return REJECT_TP_HEADS;
        }
        if (counts->kv_heads % tp != 0 &&
            !(job->software.rules.tp_over_kv_heads && tp % counts->kv_heads == 0)) {
            return REJECT_TP_KV_HEADS;
        }
        if (counts->mlp_width % tp != 0) {
            return REJECT_TP_FFN;
        }
    }
    return REJECT_NONE;
}

/* Each device takes one piece from either half of the sequence, to even out the causal mask. */
Rejection check_cp(const Job *job, int cp)
{
    return cp > 1 && job->training.sequence % (2 * cp) != 0 ? REJECT_CP_SEQUENCE : REJECT_NONE;
}

/* The embedding and the head may each have a chunk to themselves. */
static int most_chunks(const Job *job)
{
    return int_min(MAX_CHUNKS, job->model.layers + (job->software.rules.uneven_stages ? 2 : 0));
}

Rejection check_dense_degrees(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    Range batch = job->training.global_batch;
    if (lacks_axis(job, GROUP_CP, config->cp) || lacks_axis(job, GROUP_PP, config->pp) ||
        bar_degrees(job, config)) {
        return REJECT_AXIS;
    }
    if (config->pp > most_chunks(job)) {
        return REJECT_PP_LAYERS;
    }
    if (config->pp > 1 && job->model.tied_embeddings && !rules->tied_embeddings_with_pipeline) {
        return REJECT_PP_TIED;
    }
    if (job->model.mtp_layers && config->pp * config->cp > 1 && !rules->mtp_with_pipeline_or_cp) {
        return REJECT_MTP;
    }
    return batch.max - batch.max % config->dp < batch.min ? REJECT_BATCH_DP : REJECT_NONE;
}

static bool ep_and_tp_stand_alone(const Rules *rules, const ParallelConfig *config)
{
    return config->ep > 1 && config->tp > 1 && !rules->ep_and_tp_with_others;
}

Rejection check_expert_degrees(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    const DegreeLimits *limits = &job->model.stack.degrees_divide;
    if (!model_has_experts(&job->model)) {
        return config->ep > 1 ? REJECT_EP_EXPERTS : REJECT_NONE;
    }
    if (lacks_axis(job, GROUP_EP, config->ep) || bar_degrees(job, config)) {
        return REJECT_AXIS;
    }
    if (limits->ep % config->ep != 0) {
        return REJECT_EP_EXPERTS;
    }
    if (limits->etp % config->etp != 0 || (rules->expert_tp == EXPERT_TP_NONE && config->etp > 1) ||
        (rules->expert_tp == EXPERT_TP_SAME && config->etp != config->tp)) {
        return REJECT_ETP;
    }
    if (config->devices / config->pp % ((long long)config->ep * config->etp) != 0) {
        return REJECT_EXPERT_PRODUCT;
    }
    if (rules->ep_divides_dp && config->dp % config->ep != 0) {
        return REJECT_EP_DP;
    }
    return config->pp * config->cp > 1 && ep_and_tp_stand_alone(rules, config) ? REJECT_EP_WITH_TP
                                                                               : REJECT_NONE;
}

Rejection check_sequence_parallel(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    bool valid =
        config->sequence_parallel
            ? rules->sequence_parallel && job->training.sequence / config->cp % config->tp == 0
            : !(model_has_experts(&job->model) && rules->experts_need_sequence_parallel);
    return valid || config->tp == 1 ? REJECT_NONE : REJECT_SEQUENCE_PARALLEL;
}

/* Whether a layer has a window, or with `latent` that or any attention but the plain one. */
static bool has_special_attention(const Model *model, bool latent)
{
    bool found = model->window.size || (latent && model->mla.kv_rank);
    for (Block block = 0; model->patterned && block < model->stack.embedding; block++) {
        const BlockSpec *spec = &model->stack.blocks[block];
        found |= spec->kind == KIND_ATTENTION
                     ? spec->attention.window.tokens || (latent && spec->attention.mla.kv_rank)
                     : spec->kind == KIND_COMPRESSED_ATTENTION ||
                           (latent && spec->kind == KIND_SPARSE_ATTENTION);
    }
    return found;
}

/* MaxText's Ulysses kernel runs inside one slice, and takes only plain, whole attention. */
bool torus_takes_all_to_all(const Job *job, int cp)
{
    int slice = job->cluster.levels[0].size;
    return job->cluster.torus.dimensions && (slice == 0 || cp <= slice) &&
           job->software.flash_attention && !has_special_attention(&job->model, true);
}

/* Its ring kernel for a torus has no window either. */
static bool square_ring_holds(const Job *job, int cp)
{
    return job->training.sequence / cp % cp == 0 &&
           !(job->cluster.torus.dimensions && has_special_attention(&job->model, false));
}

/* After an all-to-all, each device has the whole sequence for some whole heads. */
static bool cp_divides_heads(const Job *job, const ParallelConfig *config)
{
    const Stack *stack = &job->model.stack;
    bool divides = true;
    for (Block block = 0; block < stack->block_count; block++) {
        const Divisibility *counts = &stack->blocks[block].divisible;
        int kv_heads = int_max(1, counts->kv_heads / config->tp);
        bool copied = job->software.rules.all_to_all_cp_over_kv_heads && config->cp % kv_heads == 0;
        divides &= !counts->heads || (counts->heads / config->tp % config->cp == 0 &&
                                      (kv_heads % config->cp == 0 || copied));
    }
    return divides;
}

Rejection check_cp_mode(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    bool valid = mask_has(rules->cp_modes, (int)config->cp_mode) && !bar_cp_mode(job, config);
    if (config->cp_mode == CP_ALL_TO_ALL) {
        valid &= cp_divides_heads(job, config) &&
                 (!rules->all_to_all_cp_needs_torus || torus_takes_all_to_all(job, config->cp));
    } else if (config->cp_mode == CP_RING) { /* partial results are merged by their softmax sums */
        valid &= job->software.flash_attention &&
                 (!rules->ring_needs_square || square_ring_holds(job, config->cp));
    }
    return valid || config->cp == 1 ? REJECT_NONE : REJECT_CP_MODE;
}

Rejection check_dispatcher(const Job *job, const ParallelConfig *config)
{
    bool fused = config->dispatcher == DISPATCH_DEEPEP || config->dispatcher == DISPATCH_HYBRIDEP;
    bool valid = mask_has(job->software.rules.dispatchers, (int)config->dispatcher) &&
                 (!fused || config->ep * config->etp > 1) && !bar_dispatcher(job, config);
    return valid || !model_has_experts(&job->model) ? REJECT_NONE : REJECT_DISPATCHER;
}

static bool schedule_takes_chunks(const ParallelConfig *config)
{
    switch (config->schedule) {
    case SCHEDULE_INTERLEAVED:
        return config->chunks >= 2;
    case SCHEDULE_ZERO_BUBBLE:
        return true;
    case SCHEDULE_ZERO_BUBBLE_V:
    case SCHEDULE_DUALPIPE_V:
        return config->chunks == 2;
    default:
        return config->chunks == 1;
    }
}

Rejection check_chunks(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    if (config->pp > 1 && (!mask_has(rules->schedules, (int)config->schedule) ||
                           (config->schedule == SCHEDULE_DUALPIPE && config->pp % 2 != 0))) {
        return REJECT_SCHEDULE;
    }
    if (config->pp == 1 ? config->chunks != 1 : !schedule_takes_chunks(config)) {
        return REJECT_CHUNKS;
    }
    long long count = (long long)config->pp * config->chunks;
    const Split *pinned = &job->pins.split;
    if (config->split == SPLIT_PINNED ? count != pinned->count : count > most_chunks(job)) {
        return REJECT_STAGE_COUNT;
    }
    if (config->pp > 1 && job->model.moe.dense_layers && !rules->uneven_stages) {
        return REJECT_UNEVEN; /* the first stage would differ in kind */
    }
    bool even = config->split == SPLIT_PINNED ? split_is_even(pinned) : config->split == SPLIT_EVEN;
    if (even ? job->model.layers % count != 0 : !rules->uneven_stages) {
        return REJECT_UNEVEN;
    }
    return bar_chunks(job, config) ? REJECT_BARRED_PIPELINE : REJECT_NONE;
}

Rejection check_micro_batches(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    int m = round_micro_batches(config);
    if (config_micro_batches(config) % config_rounds(config) != 0) {
        return REJECT_MICRO_BATCHES;
    }
    bool valid = true;
    switch (config->schedule) {
    case SCHEDULE_1F1B:
        valid = rules->short_1f1b || m >= config->pp;
        break;
    case SCHEDULE_GPIPE:
        valid = rules->interleaving != INTERLEAVE_CIRCULAR || m % config->pp == 0;
        break;
    case SCHEDULE_INTERLEAVED:
    case SCHEDULE_ZERO_BUBBLE:
        valid = pipeline_group(rules, config) > 0;
        break;
    case SCHEDULE_DUALPIPE_V:
    case SCHEDULE_DUALPIPE:
        valid = m >= 2 * config->pp && (config->schedule == SCHEDULE_DUALPIPE_V || m % 2 == 0);
        break;
    default:
        break;
    }
    return valid || config->pp == 1 ? REJECT_NONE : REJECT_MICRO_BATCHES;
}

unsigned zero_stages_allowed(const Rules *rules, const ParallelConfig *config)
{
    return rules->zero & (config->pp > 1 ? rules->zero_with_pipeline : ~0U) &
           (config->ep > 1 ? rules->zero_with_experts : ~0U);
}

Rejection check_sharding(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    bool experts = model_has_experts(&job->model);
    if (!mask_has(zero_stages_allowed(rules, config), config->zero)) {
        return REJECT_ZERO;
    }
    int gradient = config->dp * config->cp;
    if (config->zero == 0 ? config->shard != 1 : gradient % config->shard != 0) {
        return REJECT_SHARD;
    }
    bool hybrid = config->zero > 0 && config->shard < gradient;
    if (hybrid && !mask_has(rules->zero_with_replicas, config->zero)) {
        return REJECT_SHARD;
    }
    /* A mesh with the replicas outermost cuts cp and the experts out of one replica's devices. */
    bool experts_cross_replicas =
        experts && config->tp * config->shard % (config->ep * config->etp) != 0;
    if ((experts_cross_replicas && (hybrid || rules->shard_holds_cp)) ||
        (rules->shard_holds_cp && config->shard % config->cp != 0)) {
        return REJECT_SHARD;
    }
    /* Where ep is an axis of its own beside cp, both lie in the shard of the weights. */
    if (rules->ep_divides_dp && config->zero == 3 &&
        config->shard % (config->cp * config->ep) != 0) {
        return REJECT_SHARD;
    }
    bool offloads = mask_has(rules->offloads, (int)config->offload) &&
                    (config->offload == OFFLOAD_NONE || !ep_and_tp_stand_alone(rules, config));
    return !offloads                   ? REJECT_OFFLOAD
           : bar_sharding(job, config) ? REJECT_BARRED_SHARDING
                                       : REJECT_NONE;
}

/* With pp inside dp, the dense and the expert grids must put their stages on the same ranks. */
bool order_suits(const Job *job, const ParallelConfig *config, RankOrder order)
{
    return job_serves(job) || job->software.rules.any_placement ||
           !model_has_experts(&job->model) || config->pp == 1 ||
           order.axis[DENSE_AXES - 1] == GROUP_PP ||
           config->etp * config->ep == config->tp * config->cp;
}
