/* The model that MaxText's keys describe, over that of its model_name or of base.yml.
 * Source: maxtext 0.2.7 (configs/base.yml, types.py). */
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <string.h>

enum { MOST_SCALE = 1 << 20 };

/* Lays the key, if the file has it, over what the named model has. */
static void override(Import *import, const char *key, int least, int most, int *count)
{
    *count = option_whole(import, key, least, most, *count);
}

static void read_experts(Import *import, Model *model)
{
    Moe *moe = &model->moe;
    int experts = option_whole(import, "num_experts", 1, MAX_EXPERTS, moe->experts);
    int dense = option_whole(import, "first_num_dense_layers", 0, MAX_LAYERS, moe->dense_layers);
    if (experts <= 1 || dense >= model->layers) {
        *moe = (Moe){0};
        return;
    }
    int width = option_whole(import, "base_moe_mlp_dim", -1, MAX_WIDTH, moe->expert_ffn);
    moe->experts = experts;
    moe->dense_layers = dense;
    moe->top_k =
        option_whole(import, "num_experts_per_tok", 1, experts, moe->top_k ? moe->top_k : 1);
    moe->expert_ffn = width > 0 ? width : model->ffn;
    override(import, "shared_experts", 0, MAX_EXPERTS, &moe->shared_experts);
    moe->every = option_whole(import, "interleave_moe_layer_step", 1, MAX_LAYERS,
                              moe->every ? moe->every : 1);
    override(import, "n_routing_groups", -1, experts, &moe->groups);
    override(import, "topk_routing_group", -1, experts, &moe->top_groups);
    moe->groups = moe->top_groups > 0 ? moe->groups : 0;
}

/* The family of layers decides which of them have the window. */
static void read_window(Import *import, const char *block, Model *model)
{
    static const char *const blocks[] = {"gemma2", "gpt_oss", "gemma3", "olmo3", "llama4", NULL};
    static const int periods[] = {2, 2, 6, 4, 0};
    SlidingWindow *window = &model->window;
    int family = name_index(blocks, block);
    window->chunked |=
        option_is(import, "attention_type", "chunk") || name_index(blocks + 4, block) == 0;
    if (family < 0 && !window->chunked && !window->size &&
        !option_is(import, "attention_type", "local_sliding")) {
        return;
    }
    override(import, window->chunked ? "chunk_attn_window_size" : "sliding_window_size", 0,
             MAX_SEQUENCE, &window->size);
    window->full_every = family >= 0 && periods[family] ? periods[family] : window->full_every;
    if (window->chunked) {
        int period =
            option_whole(import, "nope_layer_interval", -1, MAX_LAYERS, window->full_every);
        window->full_every = period > 0 ? period : 0;
    }
}

static void read_latent_attention(Import *import, Mla *mla)
{
    if (option_peek(import, "attention_type") ? !option_is(import, "attention_type", "mla")
                                              : mla->kv_rank == 0) {
        *mla = (Mla){0};
        return;
    }
    *mla =
        mla->kv_rank ? *mla : (Mla){.kv_rank = 512, .rope_dim = 64, .nope_dim = 128, .v_dim = 128};
    override(import, "q_lora_rank", 0, MAX_WIDTH, &mla->q_rank);
    override(import, "kv_lora_rank", 1, MAX_WIDTH, &mla->kv_rank);
    override(import, "qk_rope_head_dim", 0, MAX_WIDTH, &mla->rope_dim);
    override(import, "qk_nope_head_dim", 1, MAX_WIDTH, &mla->nope_dim);
    override(import, "v_head_dim", 1, MAX_WIDTH, &mla->v_dim);
}

/* Each doubling goes in step to the heads and the MLP, to the width, and to the layers. */
static void scale_model(Import *import, Model *model)
{
    int scale = option_whole(import, "global_parameter_scale", 1, MOST_SCALE, 1);
    if (scale & (scale - 1)) {
        option_fail(import, "global_parameter_scale", "cannot use %d; expected a power of two",
                    scale);
    }
    int *const doubled[][4] = {
        {&model->heads, &model->kv_heads, &model->ffn, &model->moe.expert_ffn},
        {&model->hidden},
        {&model->layers}};
    for (int step = 0; scale > 1; scale /= 2, step++) {
        for (int i = 0; i < 4 && doubled[step % 3][i]; i++) {
            int *count = doubled[step % 3][i];
            *count = *count <= MAX_WIDTH ? 2 * *count : *count; /* past that, the job is refused */
        }
    }
}

int maxtext_layers_in_a_block(Import *import)
{
    return option_is(import, "decoder_block", "gemma2") ||
                   strncmp(option_text(import, "model_name", ""), "gemma2", 6) == 0
               ? 2
               : 1;
}

bool read_maxtext_model(Import *import, Model *model)
{
    static const char *const unread[] = {"deepseek4",   "deepseek41", "gemma4_small",
                                         "kimi_linear", "hy4",        NULL};
    const char *name = option_text(import, "model_name", "default");
    const char *block = option_word(import, "decoder_block", "");
    if (name_index(unread, block) >= 0) {
        option_fail(import, "decoder_block",
                    "cannot read the layers of %s from its keys; expected another block", block);
    }
    find_known_model(import->reader, "default", model);
    *model->name = '\0';
    if (strcmp(name, "default") != 0 && !find_known_model(import->reader, name, model) &&
        !(option_peek(import, "base_emb_dim") && option_peek(import, "base_num_decoder_layers"))) {
        remark(import, true,
               "meshplan does not know the shape of %.60s; the run's log would give it.", name);
        return false;
    }
    Model named = *model;
    int pair = maxtext_layers_in_a_block(import);
    model->layers =
        pair * option_whole(import, "base_num_decoder_layers", 1, MAX_LAYERS, model->layers / pair);
    override(import, "base_emb_dim", 1, MAX_WIDTH, &model->hidden);
    override(import, "base_num_query_heads", 1, MAX_WIDTH, &model->heads);
    override(import, "base_num_kv_heads", 1, MAX_WIDTH, &model->kv_heads);
    override(import, "head_dim", 1, MAX_WIDTH, &model->head_dim);
    override(import, "base_mlp_dim", 1, MAX_WIDTH, &model->ffn);
    override(import, "vocab_size", 1, MAX_WIDTH, &model->vocab);
    override(import, "trainable_position_size", -1, MAX_WIDTH, &model->positions);
    model->positions = model->positions > 0 ? model->positions : 0;
    override(import, "mtp_num_layers", 0, MAX_LAYERS, &model->mtp_layers);
    model->tied_embeddings = option_on(import, "logits_via_embedding", model->tied_embeddings);
    read_experts(import, model);
    read_latent_attention(import, &model->mla);
    model->qk_norm =
        (option_on(import, "use_qk_norm", model->qk_norm) || starts_with(block, "gemma3")) &&
        !model->mla.kv_rank;
    read_window(import, block, model);
    read_maxtext_settings(import, block, model);
    scale_model(import, model);
    if (read_maxtext_layers(import, block, model)) {
        return false;
    }
    if (!same_model_shape(model, &named)) {
        *model->name = '\0';
    }
    return true;
}
