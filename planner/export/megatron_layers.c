/* Which blocks each layer has, as Megatron's options. A hybrid lists its blocks one by one, and
 * Megatron counts each as a layer. */
#include "costmodel/integers.h"
#include "costmodel/model/hybrids.h"
#include "planner/export/megatron.h"

enum { MOST_BLOCKS = MAX_LAYERS * MAX_LAYER_BLOCKS };

static char symbol_of(const BlockSpec *spec)
{
    static const char symbols[] = {
        [KIND_ATTENTION] = '*', [KIND_SPARSE_ATTENTION] = 'D', [KIND_COMPRESSED_ATTENTION] = 'W',
        [KIND_MAMBA2] = 'M',    [KIND_GATED_DELTANET] = 'G',   [KIND_KDA] = 'K',
        [KIND_MLP] = '-',       [KIND_EXPERTS] = 'E'};
    if (spec->kind == KIND_COMPRESSED_ATTENTION && spec->compressed.ratio) {
        return spec->compressed.indexer.heads ? 'C' : 'H';
    }
    if (spec->kind == KIND_ATTENTION && spec->attention.mla.kv_rank) {
        return '+';
    }
    return symbols[spec->kind];
}

/* The mixers come first. Returns how many there are. */
static int list_blocks(const Stack *stack, LayerSpec layer, const BlockSpec *blocks[MAX_BLOCKS])
{
    int count = 0;
    for (int mixes = 1; mixes >= 0; mixes--) {
        for (Block block = 0; block < stack->embedding; block++) {
            if (mask_has(layer, block) && stack->blocks[block].uses_cp == mixes) {
                blocks[count++] = &stack->blocks[block];
            }
        }
    }
    return count;
}

static void write_symbols(FILE *out, const Stack *stack, LayerSpec layer)
{
    const BlockSpec *blocks[MAX_BLOCKS];
    int count = list_blocks(stack, layer, blocks);
    for (int i = 0; i < count; i++) {
        fputc(symbol_of(blocks[i]), out);
    }
}

/* A bar ends a chunk, and a slash starts a prediction layer. */
static void write_pattern(FILE *out, const Model *model, const Split *split)
{
    const Stack *stack = &model->stack;
    fputs("    --hybrid-layer-pattern '", out);
    for (int chunk = 0, layer = 0; chunk < split->count; chunk++) {
        fputs(chunk ? "|" : "", out);
        for (int end = layer + split->layers[chunk]; layer < end; layer++) {
            write_symbols(out, stack, stack->specs[stack->spec_of[layer]]);
        }
    }
    for (int i = 0; i < model->mtp_layers; i++) {
        fputc('/', out);
        write_symbols(out, stack, stack->typical);
    }
    fputs("'\n", out);
}

static bool is_windowed(const BlockSpec *spec)
{
    return spec->kind == KIND_ATTENTION && spec->attention.window.tokens;
}

static bool is_linear(const BlockSpec *spec)
{
    return spec->kind == KIND_GATED_DELTANET;
}

static bool is_routed(const BlockSpec *spec)
{
    return spec->kind == KIND_EXPERTS;
}

/* One mark for each of Megatron's layers. Returns how many there are. */
static int mark_layers(const Model *model, bool (*holds)(const BlockSpec *), bool *marks)
{
    const Stack *stack = &model->stack;
    bool hybrid = model_is_hybrid(model);
    int count = 0;
    for (int layer = 0; layer < model->layers; layer++) {
        const BlockSpec *blocks[MAX_BLOCKS];
        int size = list_blocks(stack, stack->specs[stack->spec_of[layer]], blocks);
        for (int i = 0; i < size; i++) {
            count += hybrid || i == 0;
            marks[count - 1] |= holds(blocks[i]);
        }
    }
    return count;
}

/* N, if each Nth layer and no other lacks the mark; otherwise 0. */
static int period_of(const bool *marks, int count)
{
    int period = 1;
    while (period <= count && marks[period - 1]) {
        period++;
    }
    for (int i = 0; i < count; i++) {
        if (marks[i] == ((i + 1) % period == 0)) {
            return 0;
        }
    }
    return period;
}

/* As a period where `periodic` allows one, and otherwise as a Python list. */
static void write_marks(FILE *out, const Model *model, const char *option,
                        bool (*holds)(const BlockSpec *), bool periodic)
{
    bool marks[MOST_BLOCKS] = {0};
    int count = mark_layers(model, holds, marks);
    int period = periodic ? period_of(marks, count) : 0;
    if (period) {
        write_option(out, "%s %d", option, period);
        return;
    }
    fprintf(out, "    %s '(", option);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && marks[end] == marks[first]) {
            end++;
        }
        fprintf(out, "%s[%d]*%d", first ? "+" : "", marks[first], end - first);
    }
    fputs(")'\n", out);
}

/* Megatron's window counts the tokens before the query's own. */
static void write_window(FILE *out, const Model *model)
{
    int tokens = 0;
    bool whole = false;
    for (Block block = 0; block < model->stack.embedding; block++) {
        const BlockSpec *spec = &model->stack.blocks[block];
        tokens = is_windowed(spec) ? spec->attention.window.tokens : tokens;
        whole |= spec->kind == KIND_ATTENTION && !is_windowed(spec);
    }
    write_option_if(out, tokens, "--window-size %d,0", tokens - 1);
    if (tokens && whole) {
        write_marks(out, model, "--window-attn-skip-freq", is_windowed, true);
    }
}

void write_megatron_layers(FILE *out, const Launch *launch)
{
    const Model *model = &launch->job->model;
    if (model_is_hybrid(model)) {
        write_pattern(out, model, &launch->plan.split);
    } else {
        write_option(out, "--num-layers %d", model->layers);
        write_option_if(out, model_block_of(model, KIND_SPARSE_ATTENTION),
                        "--experimental-attention-variant dsa");
        if (model_block_of(model, KIND_GATED_DELTANET)) {
            write_option(out, "--experimental-attention-variant gdn");
            write_marks(out, model, "--linear-attention-freq", is_linear, true);
        }
        if (model_has_experts(model) && model_block_of(model, KIND_MLP)) {
            write_marks(out, model, "--moe-layer-freq", is_routed, false);
        }
    }
    write_window(out, model);
    write_option_if(out, model->mtp_layers, "--mtp-num-layers %d", model->mtp_layers);
}
