#include "costmodel/model/hybrids.h"

#include "costmodel/integers.h"

#include <string.h>

enum { MAMBA2_CONVOLUTION = 4, INDEXED_RATIO = 4, HEAVY_RATIO = 128, ROTARY_DIM = 64 };

bool model_is_hybrid(const Model *model)
{
    const Stack *stack = &model->stack;
    unsigned kinds = 0;
    unsigned mixers = 0;
    for (Block block = 0; block < stack->embedding; block++) {
        kinds |= stack->blocks[block].uses_cp ? BIT(stack->blocks[block].kind) : 0;
        mixers |= stack->blocks[block].uses_cp ? BIT(block) : 0;
    }
    bool paired = true;
    for (int i = 0; i < stack->spec_count; i++) {
        paired &= __builtin_popcount(stack->specs[i] & mixers) == 1 &&
                  __builtin_popcount(stack->specs[i]) == 2;
    }
    return !paired || model->residual_streams > 1 ||
           (kinds != BIT(KIND_SPARSE_ATTENTION) &&
            (kinds & ~(BIT(KIND_ATTENTION) | BIT(KIND_GATED_DELTANET))));
}

LayerSizes model_blocks_in_a_layer(const Model *model)
{
    const Stack *stack = &model->stack;
    LayerSizes counts = {MAX_BLOCKS, 1};
    for (int layer = 0; layer < model->layers; layer++) {
        int blocks = __builtin_popcount(stack->specs[stack->spec_of[layer]]);
        counts = (LayerSizes){int_min(counts.min, blocks), int_max(counts.max, blocks)};
    }
    return counts;
}

static bool same_attention(const AttentionSpec *a, const AttentionSpec *b)
{
    return a->heads == b->heads && a->output_gate == b->output_gate &&
           memcmp(&a->mla, &b->mla, sizeof a->mla) == 0 &&
           (a->mla.kv_rank || (a->kv_heads == b->kv_heads && a->head_dim == b->head_dim)) &&
           (!a->window.tokens || !b->window.tokens || a->window.tokens == b->window.tokens);
}

static bool same_compressed(const CompressedSpec *a, const CompressedSpec *b)
{
    return a->heads == b->heads && a->head_dim == b->head_dim && a->q_rank == b->q_rank &&
           a->output_groups == b->output_groups && a->output_rank == b->output_rank &&
           a->window == b->window &&
           (a->ratio != b->ratio || memcmp(&a->indexer, &b->indexer, sizeof a->indexer) == 0);
}

/* Whether one set of options gives both. */
static bool share_options(const BlockSpec *a, const BlockSpec *b)
{
    bool attend = a->kind <= KIND_COMPRESSED_ATTENTION && b->kind <= KIND_COMPRESSED_ATTENTION;
    if (a->kind != b->kind) {
        return !attend ||
               (a->kind != KIND_COMPRESSED_ATTENTION && b->kind != KIND_COMPRESSED_ATTENTION &&
                same_attention(&a->attention, &b->attention));
    }
    switch (a->kind) {
    case KIND_ATTENTION:
    case KIND_SPARSE_ATTENTION:
        return same_attention(&a->attention, &b->attention) &&
               memcmp(&a->attention.indexer, &b->attention.indexer, sizeof(Indexer)) == 0;
    case KIND_COMPRESSED_ATTENTION:
        return same_compressed(&a->compressed, &b->compressed);
    case KIND_MLP:
        return a->mlp.width == b->mlp.width;
    case KIND_EXPERTS:
        return a->experts.expert.width == b->experts.expert.width &&
               a->experts.shared_width == b->experts.shared_width;
    default:
        return memcmp(&a->recurrent, &b->recurrent, sizeof a->recurrent) == 0;
    }
}

static const char *unusual_compressed(const CompressedSpec *spec)
{
    const Indexer *indexer = &spec->indexer;
    bool usual = spec->ratio == INDEXED_RATIO
                     ? indexer->heads && indexer->block <= 1
                     : (spec->ratio == 0 || spec->ratio == HEAVY_RATIO) && !indexer->top_k;
    return !usual ? "compressed attention at a ratio other than 128, or 4 with an indexer"
           : spec->head_dim <= ROTARY_DIM ? "compressed attention with a head_dim of 64 or less"
                                          : NULL;
}

/* All of a mixer's inputs come from one matrix, which 8-bit kernels take only in whole tiles. */
static const char *unusual_recurrent(const BlockSpec *block, Precision precision)
{
    const RecurrentSpec *spec = &block->recurrent;
    bool mamba = block->kind == KIND_MAMBA2;
    long long inputs = 2LL * spec->key_heads * spec->key_dim + 2LL * spec->heads * spec->value_dim +
                       (mamba ? 1LL : 2LL) * spec->heads;
    int tile = precision == PRECISION_MXFP8 && !mamba                       ? 32
               : precision == PRECISION_MXFP8 || precision == PRECISION_FP8 ? 16
                                                                            : 1;
    return mamba && spec->conv != MAMBA2_CONVOLUTION ? "a conv other than 4 in mamba2"
           : spec->gate_rank                         ? "a gate_rank"
           : inputs % tile != 0 ? "a recurrent mixer whose inputs do not fill 8-bit tiles"
                                : NULL;
}

static const char *unusual_block(const Model *model, const BlockSpec *spec, Precision precision)
{
    switch (spec->kind) {
    case KIND_SPARSE_ATTENTION:
        return !spec->attention.indexer.heads      ? "sparse attention without its own indexer"
               : spec->attention.indexer.block > 1 ? "an indexer that chooses runs of keys"
                                                   : NULL;
    case KIND_COMPRESSED_ATTENTION:
        return unusual_compressed(&spec->compressed);
    case KIND_MAMBA2:
    case KIND_GATED_DELTANET:
        return unusual_recurrent(spec, precision);
    case KIND_MLP:
        return spec->mlp.gated != model->gated ? "a block that overrides model.gated" : NULL;
    case KIND_EXPERTS:
        return model->moe.groups && model->moe.experts % model->moe.groups != 0
                   ? "unequal groups of experts"
                   : NULL;
    default:
        return NULL;
    }
}

const char *model_unusual_blocks(const Model *model, Precision precision)
{
    const Stack *stack = &model->stack;
    const char *words = NULL;
    for (Block block = 0; block < stack->embedding && !words; block++) {
        words = unusual_block(model, &stack->blocks[block], precision);
        for (Block other = 0; other < block && !words; other++) {
            words = share_options(&stack->blocks[block], &stack->blocks[other])
                        ? NULL
                        : "two shapes of one kind of block";
        }
    }
    return words;
}
