/* torchtitan has no options for a model's architecture, its number format, its dispatcher or LoRA.
 * It takes a Python function that returns the whole configuration. That is two records written
 * here, then recipe.py, and then the file of the model's family. */
#include "planner/export/torchtitan/recipe.h"

#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"
#include "planner/assets.h"

#include <string.h>

static const char *family_code(const Job *job)
{
    static const char *const codes[][2] = {{"llama3", LLAMA3_PY},
                                           {"qwen3", QWEN3_PY},
                                           {"deepseek_v3", DEEPSEEK_V3_PY},
                                           {"gpt_oss", GPT_OSS_PY},
                                           {"qwen3_5", QWEN3_5_PY}};
    const ModelFamily *family = job_family(job);
    for (size_t i = 0; family && i < sizeof codes / sizeof *codes; i++) {
        if (strcmp(family->name, codes[i][0]) == 0) {
            return codes[i][1];
        }
    }
    return NULL;
}

static bool scales_rope_by(const Model *model, const char *kind)
{
    return strcmp(model->rope_scaling.kind, kind) == 0;
}

static bool scores_by(const Model *model, const char *function)
{
    return strcmp(model->moe.scoring, function) == 0;
}

bool prepare_torchtitan_recipe(Launch *launch)
{
    const Job *job = launch->job;
    const Model *model = &job->model;
    const char *code = family_code(job);
    if (!code) {
        return obstructed(launch, "meshplan has no recipe for this model");
    }
    bool grouped = code == LLAMA3_PY || code == QWEN3_PY;
    bool stretches =
        scales_rope_by(model, "yarn") || (scales_rope_by(model, "llama3") && code != QWEN3_5_PY);
    if (*model->rope_scaling.kind && !stretches) {
        note_unsaid(launch, phrase("%s scaling of the rotary base", model->rope_scaling.kind).text);
    }
    if (code != GPT_OSS_PY && model->biases > (grouped ? BIAS_QKV : BIAS_NONE)) {
        note_unsaid(launch, grouped ? "biases but those of queries, keys and values" : "biases");
    }
    if (*model->moe.scoring && !scores_by(model, "sigmoid") && !scores_by(model, "softmax")) {
        note_unsaid(launch, phrase("router that scores by %s", model->moe.scoring).text);
    }
    if (model->moe.aux_loss > 0) {
        notes_warn(&launch->caveats, "torchtitan balances the experts by a bias on the router, "
                                     "and not by the model's auxiliary loss");
    }
    if (job->training.lora.rank && model_has_experts(model) &&
        job->training.lora.targets >> TARGET_GATE) {
        notes_warn(&launch->caveats, "torchtitan's LoRA leaves the routed experts frozen, so the "
                                     "run may beat the estimate");
    }
    return true;
}

static const char *python_boolean(bool value)
{
    return value ? "True" : "False";
}

/* A letter for each layer: a for attention, w for a window and g for gated DeltaNet; or d for a
 * dense MLP and e for experts. */
static void write_letters(FILE *out, const Model *model, bool mixes)
{
    fprintf(out, "    %s=\"", mixes ? "mixers" : "feeds");
    for (int layer = 0; layer < model->layers; layer++) {
        const BlockSpec *spec = model_layer_block(model, layer, mixes);
        fputc(spec->kind == KIND_ATTENTION ? (spec->attention.window.tokens ? 'w' : 'a')
              : mixes                      ? 'g'
              : spec->kind == KIND_MLP     ? 'd'
                                           : 'e',
              out);
    }
    fputs("\",\n", out);
}

static void write_rope(FILE *out, const Model *model, bool takes_llama)
{
    const RopeScaling *scaling = &model->rope_scaling;
    double factor = scaling->factor > 0 ? scaling->factor : 1;
    fprintf(out, "    rope=dict(theta=%.15g", model->rope_base > 0 ? model->rope_base : 10000);
    if (scales_rope_by(model, "llama3") && takes_llama) {
        fprintf(out,
                ", scaling=\"llama\", scaling_factor=%.15g,\n              "
                "original_max_position_embeddings=%d",
                factor, scaling->original_positions ? scaling->original_positions : 8192);
    } else if (scales_rope_by(model, "yarn")) {
        fprintf(out,
                ", scaling=\"yarn\", rope_factor=%.15g, original_seq_len=%d, beta_fast=%.15g%s",
                factor, scaling->original_positions ? scaling->original_positions : 4096,
                scaling->beta_fast > 0 ? scaling->beta_fast : 32,
                model->sinks ? ",\n              truncate=False" : "");
    }
    fputs("),\n", out);
}

static void write_mixers(FILE *out, const Model *model)
{
    const BlockSpec *block = model_block_of(model, KIND_ATTENTION);
    const BlockSpec *scan = model_block_of(model, KIND_GATED_DELTANET);
    const AttentionSpec *spec = &block->attention;
    int window = 0;
    for (const BlockSpec *other = block; other < model->stack.blocks + model->stack.embedding;
         other++) {
        window =
            int_max(window, other->kind == KIND_ATTENTION ? other->attention.window.tokens : 0);
    }
    write_letters(out, model, true);
    write_option(out, "heads=%d, kv_heads=%d, head_dim=%d, window=%d, qk_norm=%s, qkv_bias=%s,",
                 spec->heads, spec->kv_heads, spec->head_dim, window,
                 python_boolean(model->qk_norm), python_boolean(model->biases >= BIAS_QKV));
    if (spec->mla.kv_rank) {
        write_option(out,
                     "mla=dict(q_lora_rank=%d, kv_lora_rank=%d, qk_nope_head_dim=%d, "
                     "qk_rope_head_dim=%d,\n             v_head_dim=%d, mscale=%.15g),",
                     spec->mla.q_rank, spec->mla.kv_rank, spec->mla.nope_dim, spec->mla.rope_dim,
                     spec->mla.v_dim,
                     model->rope_scaling.mscale > 0 ? model->rope_scaling.mscale : 1);
    }
    if (scan) {
        const RecurrentSpec *sizes = &scan->recurrent;
        write_option(out, "rotary_dim=%.0f,",
                     spec->head_dim * (model->rotary_share > 0 ? model->rotary_share : 1));
        write_option(out,
                     "deltanet=dict(n_key_heads=%d, n_value_heads=%d, key_head_dim=%d, "
                     "value_head_dim=%d,\n                  conv_kernel_size=%d),",
                     sizes->key_heads, sizes->heads, sizes->key_dim, sizes->value_dim,
                     int_max(1, sizes->conv));
    }
    write_rope(out, model, !scan);
}

static void write_feeds(FILE *out, const Model *model)
{
    const BlockSpec *dense = model_block_of(model, KIND_MLP);
    const BlockSpec *routed = model_block_of(model, KIND_EXPERTS);
    const Moe *moe = &model->moe;
    write_letters(out, model, false);
    write_option_if(out, dense, "ffn=%d,", dense ? dense->mlp.width : 0);
    if (!routed) {
        return;
    }
    write_option(out, "experts=%d, top_k=%d, expert_ffn=%d, shared_ffn=%d,", moe->experts,
                 moe->top_k, routed->experts.expert.width, routed->experts.shared_width);
    fprintf(out, "    router=dict(score_func=\"%s\", route_norm=%s, route_scale=%.15g",
            scores_by(model, "sigmoid") ? "sigmoid" : "softmax", python_boolean(!moe->raw_weights),
            moe->route_scale > 0 ? moe->route_scale : 1);
    if (moe->groups > 1 && moe->experts >= 2 * moe->groups) { /* it scores a group by its top two */
        fprintf(out, ",\n                num_expert_groups=%d, num_limited_groups=%d", moe->groups,
                moe->top_groups);
    }
    fputs("),\n", out);
}

bool torchtitan_chunks_loss(const Job *job)
{
    return job->software.chunked_loss && !job->model.mtp_layers;
}

/* Queries, keys and values are one matmul, except in latent and in gated attention. */
static void write_lora_targets(FILE *out, const Job *job)
{
    static const char *const modules[][TARGET_DOWN + 1] = {
        {"wqkv", "wqkv", "wqkv", "wo", "w1", "w3", "w2"},
        {"wq wq_a wq_b", "wkv_a wkv_b", "wkv_a wkv_b", "wo", "w1", "w3", "w2"},
        {"wq in_proj_q", "wk in_proj_k", "wv in_proj_v", "wo out_proj", "w1", "w3", "w2"}};
    const char *code = family_code(job);
    const char *const *names = modules[code == DEEPSEEK_V3_PY ? 1 : code == QWEN3_5_PY ? 2 : 0];
    const char *last = "";
    fputs("    lora_targets=\"", out);
    for (Target target = 0; target <= TARGET_DOWN; target++) {
        if (mask_has(job->training.lora.targets, (int)target) && strcmp(names[target], last) != 0) {
            fprintf(out, "%s%s", *last ? " " : "", names[target]);
            last = names[target];
        }
    }
    fputs("\".split(),\n", out);
}

static void write_run(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const Training *training = &job->training;
    const ParallelConfig *config = &launch->plan.config;
    fputs("RUN = SimpleNamespace(\n", out);
    write_option(out, "learning_rate=3e-4,");
    write_option(out, "sequence=%d, document_tokens=%.0f, cp=%d,", training->sequence,
                 job_attention_run(job), config->cp);
    write_option(out, "precision=\"%s\", compile=%s, chunked_loss=%s, moe_comm_backend=\"%s\",",
                 PRECISION_NAMES[training->precision], python_boolean(job->software.compile),
                 python_boolean(torchtitan_chunks_loss(job)),
                 config->ep > 1 && config->dispatcher == DISPATCH_DEEPEP ? "deepep" : "standard");
    write_option(out, "lora_rank=%d,", training->lora.rank);
    if (training->lora.rank) {
        write_lora_targets(out, job);
    }
    fputs(")\n", out);
}

/* Each file is a module of its own for the linters. Its code starts after the last line that only
 * they need. */
static const char *after_line(const char *code, const char *start)
{
    return strchr(strstr(code, start), '\n') + 1;
}

void write_torchtitan_recipe(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const Model *model = &job->model;
    const char *imports = strstr(RECIPE_PY, "import importlib");
    fprintf(out, "from types import SimpleNamespace\n%.*s",
            (int)(strstr(imports, "MODEL: Any") - imports), imports);
    fputs("MODEL = SimpleNamespace(\n", out);
    write_option(out, "family=\"%s\", layers=%d, hidden=%d, vocab=%d, mtp_layers=%d,",
                 job_family(job)->name, model->layers, model->hidden, model->vocab,
                 model->mtp_layers);
    write_option(out, "tied_embeddings=%s, norm_epsilon=%.15g,",
                 python_boolean(model->tied_embeddings),
                 model->norm_epsilon > 0 ? model->norm_epsilon : 1e-5);
    write_mixers(out, model);
    write_feeds(out, model);
    fputs(")\n", out);
    write_run(out, launch);
    fputs(after_line(RECIPE_PY, "model: Any"), out);
    fputs(after_line(family_code(job), "from recipe import"), out);
}
