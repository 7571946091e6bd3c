/* The sizes of a model's blocks, as Megatron's options. The launch rules leave one size to each
 * kind of block. */
#include "planner/export/megatron.h"

/* The model's plain or sparse attention, or NULL. */
static const AttentionSpec *megatron_attention(const Model *model)
{
    const BlockSpec *plain = model_block_of(model, KIND_ATTENTION);
    const BlockSpec *spec = plain ? plain : model_block_of(model, KIND_SPARSE_ATTENTION);
    return spec ? &spec->attention : NULL;
}

bool megatron_is_latent(const Model *model)
{
    const AttentionSpec *spec = megatron_attention(model);
    return spec ? spec->mla.kv_rank > 0 : model_block_of(model, KIND_COMPRESSED_ATTENTION) != NULL;
}

static void write_attention(FILE *out, const Model *model, const AttentionSpec *spec)
{
    const Mla *mla = &spec->mla;
    write_option(out, "--num-attention-heads %d", spec->heads);
    write_option(out, "--kv-channels %d", mla->kv_rank ? mla->v_dim : spec->head_dim);
    if (mla->kv_rank) {
        write_option(out, "--multi-latent-attention");
        write_option_if(out, mla->q_rank, "--q-lora-rank %d", mla->q_rank);
        write_option(out, "--kv-lora-rank %d", mla->kv_rank);
        write_option(out, "--qk-head-dim %d", mla->nope_dim);
        write_option(out, "--qk-pos-emb-head-dim %d", mla->rope_dim);
        write_option(out, "--v-head-dim %d", mla->v_dim);
    } else if (spec->kv_heads < spec->heads) {
        write_option(out, "--group-query-attention");
        write_option(out, "--num-query-groups %d", spec->kv_heads);
    }
    write_option_if(out, mla->kv_rank || model->qk_norm, "--qk-layernorm");
    write_option_if(out, spec->output_gate, "--attention-output-gate");
    write_option_if(out, model->sinks, "--softmax-type learnable");
}

/* Its sinks are built in. */
static void write_compressed_attention(FILE *out, const CompressedSpec *spec)
{
    write_option(out, "--num-attention-heads %d", spec->heads);
    write_option(out, "--kv-channels %d", spec->head_dim);
    write_option(out, "--multi-latent-attention");
    write_option(out, "--q-lora-rank %d", spec->q_rank);
    write_option(out, "--v-head-dim %d", spec->head_dim);
    write_option(out, "--qk-layernorm");
    write_option(out, "--output-projection-groups %d", spec->output_groups);
    write_option(out, "--output-projection-lora-rank %d", spec->output_rank);
    write_option(out, "--csa-window-size %d", spec->window);
}

/* An indexer learns only from its own loss, here over the keys that it chose. */
static void write_indexer(FILE *out, const Indexer *indexer)
{
    if (indexer->heads) {
        write_option(out, "--dsa-indexer-n-heads %d", indexer->heads);
        write_option(out, "--dsa-indexer-head-dim %d", indexer->dim);
        write_option(out, "--dsa-indexer-topk %d", indexer->top_k);
        write_option(out, "--dsa-indexer-loss-coeff 0.01");
        write_option(out, "--dsa-indexer-use-sparse-loss");
    }
}

static void write_mamba2(FILE *out, const RecurrentSpec *spec)
{
    write_option(out, "--mamba-num-heads %d", spec->heads);
    write_option(out, "--mamba-head-dim %d", spec->value_dim);
    write_option(out, "--mamba-state-dim %d", spec->key_dim);
    write_option(out, "--mamba-num-groups %d", spec->key_heads);
}

static void write_gated_deltanet(FILE *out, const RecurrentSpec *spec)
{
    write_option(out, "--linear-num-value-heads %d", spec->heads);
    write_option(out, "--linear-num-key-heads %d", spec->key_heads);
    write_option(out, "--linear-key-head-dim %d", spec->key_dim);
    write_option(out, "--linear-value-head-dim %d", spec->value_dim);
    write_option(out, "--linear-conv-kernel-dim %d", spec->conv);
}

static void write_experts(FILE *out, const Moe *moe, const ExpertsSpec *spec)
{
    write_option(out, "--num-experts %d", moe->experts);
    write_option(out, "--moe-router-topk %d", moe->top_k);
    write_option(out, "--moe-ffn-hidden-size %d", spec->expert.width);
    write_option_if(out, spec->shared_width, "--moe-shared-expert-intermediate-size %d",
                    spec->shared_width);
    write_option_if(out, spec->latent, "--moe-latent-size %d", spec->latent);
    write_option_if(out, moe->groups, "--moe-router-num-groups %d", moe->groups);
    write_option_if(out, moe->groups, "--moe-router-group-topk %d", moe->top_groups);
}

static void write_block(FILE *out, const Model *model, const BlockSpec *spec)
{
    bool first = spec == model_block_of(model, spec->kind);
    if (spec->kind == KIND_COMPRESSED_ATTENTION) {
        write_indexer(out, &spec->compressed.indexer);
    } else if (first && spec->kind == KIND_SPARSE_ATTENTION) {
        write_indexer(out, &spec->attention.indexer);
    } else if (first && spec->kind == KIND_MAMBA2) {
        write_mamba2(out, &spec->recurrent);
    } else if (first && spec->kind == KIND_GATED_DELTANET) {
        write_gated_deltanet(out, &spec->recurrent);
    } else if (first && spec->kind == KIND_EXPERTS) {
        write_experts(out, &model->moe, &spec->experts);
    }
}

/* Megatron checks the heads against tp even in a model without attention. */
static void write_heads(FILE *out, const Launch *launch)
{
    const Model *model = &launch->job->model;
    const BlockSpec *compressed = model_block_of(model, KIND_COMPRESSED_ATTENTION);
    if (megatron_attention(model)) {
        write_attention(out, model, megatron_attention(model));
    } else if (compressed) {
        write_compressed_attention(out, &compressed->compressed);
    } else {
        write_option(out, "--num-attention-heads %d", launch->plan.config.tp);
        write_option(out, "--kv-channels 128");
    }
}

void write_megatron_model(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const Model *model = &job->model;
    const BlockSpec *mlp = model_block_of(model, KIND_MLP);
    int ffn = mlp ? mlp->mlp.width : model->ffn ? model->ffn : model->moe.expert_ffn;
    write_option(out, "# The model");
    write_megatron_layers(out, launch);
    write_option(out, "--hidden-size %d", model->hidden);
    write_option_if(out, ffn, "--ffn-hidden-size %d", ffn);
    write_heads(out, launch);
    for (Block block = 0; block < model->stack.embedding; block++) {
        write_block(out, model, &model->stack.blocks[block]);
    }
    if (model->residual_streams > 1) {
        write_option(out, "--enable-mhc-connections");
        write_option(out, "--mhc-num-residual-streams %d", model->residual_streams);
    }
    write_option(out, "--vocab-size %d", model->vocab);
    write_option(out, "--make-vocab-size-divisible-by %d", job->software.behaviour.vocab_multiple);
    write_option_if(out, !model->tied_embeddings, "--untie-embeddings-and-output-weights");
    write_megatron_settings(out, job);
}
