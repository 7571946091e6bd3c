#include "costmodel/software/family_limits.h"

#include "costmodel/integers.h"
#include "costmodel/model/traits.h"

int model_block_step(const Model *model, bool mixes)
{
    const BlockSpec *usual = model_layer_block(model, 0, mixes);
    int step = 1;
    while (step <= model->layers && model_layer_block(model, step - 1, mixes) == usual) {
        step++;
    }
    if (step > model->layers) {
        return 1;
    }
    const BlockSpec *other = model_layer_block(model, step - 1, mixes);
    for (int layer = step; layer < model->layers; layer++) {
        if (model_layer_block(model, layer, mixes) != ((layer + 1) % step ? usual : other)) {
            return 0;
        }
    }
    return step;
}

static int count_blocks(const Stack *stack, bool mixes)
{
    int count = 0;
    for (Block block = 0; block < stack->embedding; block++) {
        count += stack->blocks[block].uses_cp == mixes;
    }
    return count;
}

/* Attention to the whole sequence ends a cycle. It alone may take its keys as values. */
static bool mixers_follow_counts(const Model *model)
{
    int step = model_block_step(model, true);
    if (step == 0 || count_blocks(&model->stack, true) != int_min(step, 2)) {
        return false;
    }
    const BlockSpec *first = model_layer_block(model, 0, true);
    const BlockSpec *last = model_layer_block(model, step - 1, true);
    if (step == 1) {
        return last->kind == KIND_ATTENTION ||
               (last->kind == KIND_SPARSE_ATTENTION && last->attention.mla.q_rank > 0);
    }
    const AttentionSpec *local = &first->attention;
    return last->kind == KIND_ATTENTION && !last->attention.window.tokens &&
           !last->attention.reuses_kv &&
           (first->kind == KIND_GATED_DELTANET ||
            (first->kind == KIND_ATTENTION && local->window.tokens && !local->reuses_kv &&
             !local->keys_as_values && local->heads == last->attention.heads));
}

/* One width of MLP and one of experts, with the experts after the dense layers or at a step. */
static bool feeds_follow_counts(const Model *model, const FamilyLimits *limits)
{
    const BlockSpec *dense = model_block_of(model, KIND_MLP);
    const BlockSpec *routed = model_block_of(model, KIND_EXPERTS);
    if (count_blocks(&model->stack, false) != (dense && routed ? 2 : 1) ||
        (routed && routed->experts.shared_width % routed->experts.expert.width)) {
        return false;
    }
    if (!dense || !routed) {
        return true;
    }
    return mask_has(model_traits(model), TRAIT_INTERLEAVED_EXPERTS)
               ? model_layer_block(model, 0, false) == dense && model_block_step(model, false) > 0
               : limits->dense_first;
}

static bool experts_are_within(const Model *model, const FamilyLimits *limits)
{
    const BlockSpec *routed = model_block_of(model, KIND_EXPERTS);
    return !routed || ((!limits->top_k || model->moe.top_k <= limits->top_k) &&
                       (!limits->shared_experts ||
                        routed->experts.shared_width <=
                            (long long)limits->shared_experts * routed->experts.expert.width));
}

bool family_takes_layers(const Job *job, const ModelFamily *family)
{
    const Model *model = &job->model;
    const FamilyLimits *limits = &family->limits;
    int cycle = limits->cycle || limits->whole_cycles ? model_block_step(model, true) : 1;
    int step = limits->whole_cycles ? model_block_step(model, false) : 1;
    return (job->software.launch.listed_layers ||
            (mixers_follow_counts(model) && feeds_follow_counts(model, limits))) &&
           (!limits->cycle || cycle == limits->cycle) &&
           (!limits->whole_cycles ||
            (cycle && step && model->layers % cycle == 0 && model->layers % step == 0)) &&
           (!limits->biases || mask_has(limits->biases, (int)model->biases)) &&
           (!limits->torus_only || job->cluster.torus.dimensions) &&
           experts_are_within(model, limits);
}
