#include "costmodel/model/model.h"

#include "costmodel/integers.h"
#include "costmodel/model/layers/kinds.h"

#include <assert.h>

int model_expert_layers(const Model *model, int layers)
{
    const Moe *moe = &model->moe;
    if (!model_has_experts(model) || layers <= moe->dense_layers) {
        return 0;
    }
    return layers / moe->every - moe->dense_layers / moe->every;
}

/* Returns the new block as a mask. */
static unsigned add_block(Model *model, BlockSpec spec)
{
    Stack *stack = &model->stack;
    const LayerKind *kind = layer_kind(spec.kind);
    spec.uses_cp = kind->uses_cp;
    spec.uses_ep = kind->uses_ep;
    spec.divisible = kind->divisibility ? kind->divisibility(&spec, model) : (Divisibility){0};
    DegreeLimits *limits = &stack->degrees_divide;
    limits->tp = int_gcd(limits->tp, spec.divisible.heads);
    limits->ep = int_gcd(limits->ep, spec.divisible.experts);
    limits->etp = int_gcd(limits->etp, spec.divisible.expert_width);
    assert(stack->block_count < MAX_BLOCKS);
    stack->blocks[stack->block_count] = spec;
    return BIT(stack->block_count++);
}

/* Returns the spec's index, and adds it if it is new. */
static unsigned char find_spec(Stack *stack, unsigned blocks)
{
    int index = 0;
    while (index < stack->spec_count && stack->specs[index] != blocks) {
        index++;
    }
    assert(index < MAX_LAYER_SPECS);
    stack->specs[index] = (LayerSpec)blocks;
    stack->spec_count = int_max(stack->spec_count, index + 1);
    return (unsigned char)index;
}

/* A layer is attention, in the window or not, and then an MLP or experts. A block that no layer has
 * is left out. */
void model_expand(Model *model)
{
    Stack *stack = &model->stack;
    const Moe *moe = &model->moe;
    const SlidingWindow *window = &model->window;
    *stack = (Stack){0};
    BlockSpec attention = {KIND_ATTENTION, .attention = {model->heads, model->kv_heads,
                                                         model->head_dim, .mla = model->mla}};
    int full_every = window->size ? window->full_every : 1;
    unsigned full = full_every && full_every <= model->layers ? add_block(model, attention) : 0;
    attention.attention.window = (AttentionWindow){window->size, window->chunked};
    unsigned windowed = full_every != 1 ? add_block(model, attention) : 0;
    BlockSpec mlp = {KIND_MLP, .mlp = {model->ffn, model->gated}};
    BlockSpec experts = {KIND_EXPERTS,
                         .experts = {{moe->expert_ffn, model->gated}, moe->shared_experts}};
    int expert_layers = model_expert_layers(model, model->layers);
    unsigned dense = expert_layers < model->layers ? add_block(model, mlp) : 0;
    unsigned routed = expert_layers > 0 ? add_block(model, experts) : 0;
    for (int layer = 0; layer < model->layers; layer++) {
        unsigned mixer = full_every && (layer + 1) % full_every == 0 ? full : windowed;
        bool routes = model_expert_layers(model, layer + 1) > model_expert_layers(model, layer);
        stack->spec_of[layer] = find_spec(stack, mixer | (routes ? routed : dense));
        stack->typical = (LayerSpec)(mixer | (routed ? routed : dense));
    }
    if (model->mtp_layers) {
        find_spec(stack, stack->typical);
    }
    stack->embedding = stack->block_count;
    add_block(model, (BlockSpec){.kind = KIND_EMBEDDING});
    stack->head = stack->block_count;
    add_block(model, (BlockSpec){.kind = KIND_HEAD});
    stack_finish(stack, model->layers, model->mtp_layers);
}
