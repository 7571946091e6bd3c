#include "costmodel/model/traits.h"

#include "costmodel/integers.h"

#include <string.h>

const char *const TRAIT_NAMES[] = {"sparse_attention",
                                   "compressed_attention",
                                   "mamba2",
                                   "gated_deltanet",
                                   "kda",
                                   "vision_tower",
                                   "residual_streams",
                                   "layer_inputs",
                                   "mixed_shapes",
                                   "lone_blocks",
                                   "shared_kv",
                                   "value_dim",
                                   "output_gate",
                                   "latent_attention",
                                   "window",
                                   "alternating_window",
                                   "chunked_window",
                                   "sinks",
                                   "qk_norm",
                                   "learned_positions",
                                   "partial_rotary",
                                   "layer_norm",
                                   "ungated_mlp",
                                   "other_gate",
                                   "dense_layers",
                                   "experts",
                                   "interleaved_experts",
                                   "shared_experts",
                                   "latent_experts",
                                   "capacity_factor",
                                   "prediction_layers",
                                   "muon",
                                   NULL};

#define IF(holds, trait) ((holds) ? BIT(TRAIT_##trait) : 0U)

static unsigned attention_traits(const AttentionSpec *spec)
{
    return IF(spec->mla.kv_rank, LATENT_ATTENTION) | IF(spec->window.tokens, WINDOW) |
           IF(spec->window.tokens && spec->window.chunked, CHUNKED_WINDOW) |
           IF(spec->output_gate, OUTPUT_GATE) |
           IF(spec->keys_as_values || spec->reuses_kv, SHARED_KV) |
           IF(!spec->mla.kv_rank && spec->value_dim && spec->value_dim != spec->head_dim,
              VALUE_DIM);
}

static unsigned block_traits(const BlockSpec *spec)
{
    switch (spec->kind) {
    case KIND_ATTENTION:
        return attention_traits(&spec->attention);
    case KIND_SPARSE_ATTENTION:
        return attention_traits(&spec->attention) | BIT(TRAIT_SPARSE_ATTENTION);
    case KIND_COMPRESSED_ATTENTION:
        return BIT(TRAIT_COMPRESSED_ATTENTION);
    case KIND_MAMBA2:
        return BIT(TRAIT_MAMBA2);
    case KIND_GATED_DELTANET:
        return BIT(TRAIT_GATED_DELTANET);
    case KIND_KDA:
        return BIT(TRAIT_KDA);
    case KIND_MLP:
        return BIT(TRAIT_DENSE_LAYERS) | IF(!spec->mlp.gated, UNGATED_MLP);
    case KIND_EXPERTS:
        return BIT(TRAIT_EXPERTS) | IF(!spec->experts.expert.gated, UNGATED_MLP) |
               IF(spec->experts.shared_width, SHARED_EXPERTS) |
               IF(spec->experts.latent, LATENT_EXPERTS);
    case KIND_TOWER:
        return BIT(TRAIT_VISION_TOWER);
    default:
        return 0;
    }
}

/* Whether two blocks of a kind are attention of one shape, with a window in one of them at most. */
static bool differ_only_in_window(const BlockSpec *first, const BlockSpec *second)
{
    const AttentionSpec *a = &first->attention;
    const AttentionSpec *b = &second->attention;
    return first->kind == KIND_ATTENTION && !(a->window.tokens && b->window.tokens) &&
           a->heads == b->heads && a->kv_heads == b->kv_heads && a->head_dim == b->head_dim &&
           a->value_dim == b->value_dim && a->output_gate == b->output_gate &&
           memcmp(&a->mla, &b->mla, sizeof a->mla) == 0;
}

static unsigned layer_traits(const Model *model)
{
    const Stack *stack = &model->stack;
    unsigned traits = 0;
    bool routed = false;
    for (int layer = 0; layer < model->layers; layer = stack->run_end[layer]) {
        const BlockSpec *feed = model_layer_block(model, layer, false);
        bool paired = feed && model_layer_block(model, layer, true) &&
                      __builtin_popcount(stack->specs[stack->spec_of[layer]]) == 2;
        traits |= IF(!paired, LONE_BLOCKS) |
                  IF(routed && feed && feed->kind == KIND_MLP, INTERLEAVED_EXPERTS);
        routed |= feed && feed->kind == KIND_EXPERTS;
    }
    return traits;
}

static bool model_gates_by_silu(const Model *model)
{
    const char *name = model->activation;
    return !*name || strcmp(name, "silu") == 0 || strcmp(name, "swish") == 0 ||
           strcmp(name, "swiglu") == 0;
}

unsigned model_traits(const Model *model)
{
    const Stack *stack = &model->stack;
    unsigned traits = layer_traits(model);
    for (Block block = 0; block < stack->block_count; block++) {
        const BlockSpec *spec = &stack->blocks[block];
        const BlockSpec *first = model_block_of(model, spec->kind);
        traits |= block_traits(spec);
        if (first && first != spec) {
            traits |= BIT(differ_only_in_window(first, spec) ? TRAIT_ALTERNATING_WINDOW
                                                             : TRAIT_MIXED_SHAPES);
        }
    }
    bool latent = mask_has(traits, TRAIT_LATENT_ATTENTION); /* which says both for itself */
    return traits | IF(model->residual_streams > 1, RESIDUAL_STREAMS) |
           IF(model->layer_inputs, LAYER_INPUTS) |
           IF(model->gated && !model_gates_by_silu(model), OTHER_GATE) | IF(model->sinks, SINKS) |
           IF(model->qk_norm && !latent, QK_NORM) | IF(model->positions, LEARNED_POSITIONS) |
           IF(model->rotary_share > 0 && model->rotary_share < 1 && !latent, PARTIAL_ROTARY) |
           IF(model->norm == NORM_LAYER, LAYER_NORM) |
           IF(model->moe.capacity_factor > 0, CAPACITY_FACTOR) |
           IF(model->mtp_layers, PREDICTION_LAYERS);
}

const BlockSpec *model_block_of(const Model *model, KindId kind)
{
    for (Block block = 0; block < model->stack.embedding; block++) {
        if (model->stack.blocks[block].kind == kind) {
            return &model->stack.blocks[block];
        }
    }
    return NULL;
}

const BlockSpec *model_layer_block(const Model *model, int layer, bool mixes)
{
    const Stack *stack = &model->stack;
    for (Block block = 0; block < stack->embedding; block++) {
        if (mask_has(stack->specs[stack->spec_of[layer]], block) &&
            stack->blocks[block].uses_cp == mixes) {
            return &stack->blocks[block];
        }
    }
    return NULL;
}

int model_cycle_layers(const Model *model)
{
    const unsigned char *specs = model->stack.spec_of;
    int cycle = 1;
    while (memcmp(specs, specs + cycle, (size_t)(model->layers - cycle)) != 0) {
        cycle++;
    }
    return cycle;
}
