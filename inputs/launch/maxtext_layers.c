/* MaxText's models whose layers a job must list. Source: maxtext 0.2.7 (models/). */
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"

#include <string.h>

enum { GEMMA_CYCLE = 6 };

/* Runs of `usual` that each end in `last`, and what is left over. */
static void pin_pattern(Import *import, const Model *model, const char *usual, const char *last,
                        int cycle)
{
    Reader *reader = import->reader;
    const char *feed = model_has_experts(model) ? "moe" : "mlp";
    const char *run =
        reader_format(reader, "%d x %s + %s, %s + %s", cycle - 1, usual, feed, last, feed);
    const char *list = run;
    int left = model->layers % cycle;
    for (int layers = 2 * cycle; left && layers <= model->layers; layers += cycle) {
        list = reader_format(reader, "%s, %s", list, run);
    }
    if (left) {
        list = reader_format(reader, "%s, %d x %s + %s", list, left, usual, feed);
    }
    pin(import, "model.pattern", NULL, reader_format(reader, "[%s]", list));
}

static void pin_linear_layers(Import *import, const Model *model)
{
    pin(import, "model.blocks", NULL,
        reader_format(import->reader,
                      "{linear: {kind: gated_deltanet, heads: %d, key_heads: %d, key_dim: %d, "
                      "value_dim: %d, conv: %d}, attention: {output_gate: true}}",
                      option_whole(import, "gdn_num_value_heads", 1, MAX_WIDTH, 32),
                      option_whole(import, "gdn_num_key_heads", 1, MAX_WIDTH, 16),
                      option_whole(import, "gdn_key_head_dim", 1, MAX_WIDTH, 128),
                      option_whole(import, "gdn_value_head_dim", 1, MAX_WIDTH, 128),
                      option_whole(import, "gdn_conv_kernel_dim", 1, MAX_WIDTH, 4)));
    pin_pattern(import, model, "linear", "attention",
                option_whole(import, "inhomogeneous_layer_cycle_interval", 2, MAX_LAYERS, 4));
}

static void pin_gemma_layers(Import *import, const Model *model)
{
    int kv_heads = option_whole(import, "global_num_kv_heads", 0, MAX_WIDTH, 0);
    int head_dim = option_whole(import, "global_head_dim", 0, MAX_WIDTH, 0);
    pin(import, "model.blocks", NULL,
        reader_format(import->reader,
                      "{window: {kind: attention, window: %d}, attention: {kv_heads: %d, head_dim: "
                      "%d, keys_as_values: %s}}",
                      option_whole(import, "sliding_window_size", 1, MAX_SEQUENCE, 1024),
                      kv_heads ? kv_heads : model->kv_heads, head_dim ? head_dim : model->head_dim,
                      option_on(import, "share_kv_projections", false) ? "true" : "false"));
    pin_pattern(import, model, "window", "attention", GEMMA_CYCLE);
}

static void pin_sparse_layers(Import *import, Model *model)
{
    Reader *reader = import->reader;
    int dense = model_has_experts(model) ? model->moe.dense_layers : model->layers;
    const char *first = reader_format(reader, "%d x sparse + mlp", dense);
    const char *rest = reader_format(reader, "%d x sparse + moe", model->layers - dense);
    pin(import, "model.blocks", NULL,
        reader_format(
            reader, "{sparse: {kind: sparse_attention, indexer: {heads: %d, dim: %d, top_k: %d}}}",
            option_whole(import, "indexer_n_heads", 1, MAX_WIDTH, 64),
            option_whole(import, "indexer_head_dim", 1, MAX_WIDTH, 128),
            option_whole(import, "indexer_topk", 1, MAX_SEQUENCE, 2048)));
    pin(import, "model.pattern", NULL,
        dense == 0               ? reader_format(reader, "[%s]", rest)
        : dense == model->layers ? reader_format(reader, "[%s]", first)
                                 : reader_format(reader, "[%s, %s]", first, rest));
    model->moe.dense_layers = 0;
}

/* An export's hint also has the model's name and tower. It holds while the counts are its own. */
static bool hint_lists_layers_of(Import *import, const Model *model)
{
    Reader *reader = import->reader;
    const Node *hint = node_get(import->hints, "model");
    if (!hint) {
        return false;
    }
    Model *hinted = reader_take(reader, sizeof *hinted);
    read_model(reader, resolve(reader, node_copy(reader, hint, 0), PRESET_MODEL, "model"), hinted);
    return hinted->patterned && hinted->layers == model->layers &&
           hinted->hidden == model->hidden && hinted->vocab == model->vocab &&
           hinted->moe.experts == model->moe.experts && hinted->mtp_layers == model->mtp_layers;
}

bool read_maxtext_layers(Import *import, const char *block, Model *model)
{
    bool linear = strcmp(block, "qwen3_next") == 0 || strcmp(block, "qwen3_5") == 0;
    bool gemma = strcmp(block, "gemma4") == 0;
    bool sparse = model->mla.kv_rank && option_on(import, "use_indexer", false);
    if (!linear && !gemma && !sparse) {
        return false;
    }
    bool hinted = hint_lists_layers_of(import, model);
    model->qk_norm |= !sparse;
    if (gemma && model->moe.shared_experts) { /* each is as wide as a dense MLP */
        model->moe.shared_ffn =
            int_min(MAX_WIDTH / model->ffn, model->moe.shared_experts) * model->ffn;
        model->moe.shared_experts = 0;
    }
    if (linear) {
        pin_linear_layers(import, model);
    } else if (gemma) {
        pin_gemma_layers(import, model);
    } else {
        pin_sparse_layers(import, model);
    }
    *model->name = '\0';
    pin_model(import, model);
    if (!hinted) {
        node_set(import->hints, "model",
                 node_copy(import->reader, node_get(import->job, "model"), 0));
    }
    return true;
}
