/* A model's shape as MaxText's keys. They are read from its blocks, as its layers may be listed. */
#include "costmodel/integers.h"
#include "costmodel/software/family_limits.h"
#include "planner/export/maxtext.h"

/* Some of MaxText's code looks at the start of model_name, and not at decoder_block: for Gemma's
 * and OLMo's attention, and for DeepSeek's groups and bias. The keys then override that model's. */
static const char *borrowed_name(const Job *job)
{
    const Moe *moe = &job->model.moe;
    return block_is(job, "gemma3")                                          ? "gemma3-12b"
           : block_is(job, "gemma4")                                        ? "gemma4-31b"
           : block_is(job, "olmo3")                                         ? "olmo3-7b"
           : block_is(job, "deepseek") && (moe->groups || moe->expert_bias) ? "deepseek3-671b"
                                                                            : NULL;
}

static void write_latent_attention(FILE *out, const AttentionSpec *spec)
{
    const Mla *mla = &spec->mla;
    write_option(out, "base_num_kv_heads=%d", spec->heads);
    write_option(out, "attention_type=mla");
    write_option(out, "q_lora_rank=%d", mla->q_rank);
    write_option(out, "kv_lora_rank=%d", mla->kv_rank);
    write_option(out, "qk_nope_head_dim=%d", mla->nope_dim);
    write_option(out, "qk_rope_head_dim=%d", mla->rope_dim);
    write_option(out, "v_head_dim=%d", mla->v_dim);
    if (spec->indexer.heads) {
        write_option(out, "use_indexer=true");
        write_option(out, "indexer_n_heads=%d", spec->indexer.heads);
        write_option(out, "indexer_head_dim=%d", spec->indexer.dim);
        write_option(out, "indexer_topk=%d", spec->indexer.top_k);
        /* Otherwise a loss for the indexer would stop the training of all else. */
        write_option(out, "indexer_sparse_training=true");
    }
}

static void write_linear_attention(FILE *out, const RecurrentSpec *spec)
{
    write_option(out, "gdn_num_value_heads=%d", spec->heads);
    write_option(out, "gdn_num_key_heads=%d", spec->key_heads);
    write_option(out, "gdn_key_head_dim=%d", spec->key_dim);
    write_option(out, "gdn_value_head_dim=%d", spec->value_dim);
    write_option(out, "gdn_conv_kernel_dim=%d", spec->conv);
}

static void write_window(FILE *out, AttentionWindow window, int cycle)
{
    if (window.tokens && window.chunked) {
        write_option(out, "chunk_attn_window_size=%d", window.tokens);
        write_option_if(out, cycle == 1, "attention_type=chunk");
        write_option_if(out, cycle > 1, "nope_layer_interval=%d", cycle);
    } else if (window.tokens) {
        write_option(out, "sliding_window_size=%d", window.tokens);
    }
}

static void write_mixers(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    int cycle = model_block_step(model, true);
    const BlockSpec *first = model_layer_block(model, 0, true);
    const AttentionSpec *full = &model_layer_block(model, cycle - 1, true)->attention;
    const AttentionSpec *usual = first->kind == KIND_GATED_DELTANET ? full : &first->attention;
    write_option(out, "base_num_query_heads=%d", usual->heads);
    if (usual->mla.kv_rank) {
        write_latent_attention(out, usual);
        return;
    }
    write_option(out, "base_num_kv_heads=%d", usual->kv_heads);
    write_option(out, "head_dim=%d", usual->head_dim);
    write_option_if(out, model->qk_norm, "use_qk_norm=true");
    write_option_if(out, model->sinks, "attention_sink=true");
    write_window(out, usual->window, cycle);
    if (first->kind == KIND_GATED_DELTANET) {
        write_linear_attention(out, &first->recurrent);
    }
    if (block_is(job, "gemma4")) {
        write_option(out, "global_num_kv_heads=%d", full->kv_heads);
        write_option(out, "global_head_dim=%d", full->head_dim);
        write_option(out, "share_kv_projections=%s", show_boolean(full->keys_as_values));
    }
    if (cycle > 1 && !block_is(job, "gemma")) { /* Gemma's blocks know their own */
        int step = model_block_step(model, false);
        write_option(out, "inhomogeneous_layer_cycle_interval=%d",
                     cycle / int_gcd(cycle, step) * step);
    }
}

static int leading_dense_layers(const Model *model)
{
    int count = 0;
    while (count < model->layers && model_layer_block(model, count, false)->kind == KIND_MLP) {
        count++;
    }
    return count;
}

static void write_feeds(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    const BlockSpec *dense = model_block_of(model, KIND_MLP);
    const BlockSpec *routed = model_block_of(model, KIND_EXPERTS);
    int width = routed ? routed->experts.expert.width : 0;
    int shared = routed ? routed->experts.shared_width : 0;
    bool shares_mlp = block_is(job, "gemma4"); /* its one shared expert is the dense MLP */
    write_option(out, "base_mlp_dim=%d",
                 dense                  ? dense->mlp.width
                 : shares_mlp && shared ? shared
                                        : width);
    if (block_is(job, "deepseek")) {
        write_option(out, "first_num_dense_layers=%d", leading_dense_layers(model));
    } else if (dense && routed) {
        write_option(out, "interleave_moe_layer_step=%d", model_block_step(model, false));
    }
    if (routed) {
        write_option(out, "num_experts=%d", model->moe.experts);
        write_option(out, "num_experts_per_tok=%d", model->moe.top_k);
        write_option(out, "base_moe_mlp_dim=%d", width);
        write_option(out, "shared_experts=%d", shares_mlp ? shared > 0 : shared / width);
    }
}

void write_maxtext_model(FILE *out, const Job *job, int tp)
{
    const Model *model = &job->model;
    write_option(out, "# The model");
    if (borrowed_name(job)) {
        write_option(out, "model_name=%s", borrowed_name(job));
        write_option(out, "override_model_config=true");
    }
    write_option(out, "decoder_block=%s", job_family(job)->name);
    write_option(out, "base_num_decoder_layers=%d", maxtext_layers(job, model->layers));
    write_option(out, "base_emb_dim=%d", model->hidden);
    write_mixers(out, job);
    write_feeds(out, job);
    write_option(out, "vocab_size=%d", (model->vocab + tp - 1) / tp * tp); /* as it is priced */
    write_option(out, "logits_via_embedding=%s", show_boolean(model->tied_embeddings));
    write_option_if(out, model->positions, "trainable_position_size=%d", model->positions);
    write_option(out, "mtp_num_layers=%d", model->mtp_layers);
    write_maxtext_settings(out, job);
}
