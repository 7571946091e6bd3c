/* What a model has besides its shape. Names in a model are a user's text, so none is written out:
 * each selects one of MaxText's. */
#include "costmodel/integers.h"
#include "inputs/syntax/names.h"
#include "planner/export/maxtext.h"

#include <math.h>

/* MaxText has Llama 3's scaling only with these. */
enum { LLAMA3_FACTOR = 8, LLAMA3_POSITIONS = 8192 };

/* The function of jax.nn, or NULL. */
static const char *activation(const Model *model)
{
    const char *name = model->activation;
    return !*name ? model->gated ? "silu" : "gelu"
           : name_index(NAMES("silu", "swish", "swiglu"), name) >= 0 ? "silu"
           : starts_with(name, "gelu") || strcmp(name, "geglu") == 0 ? "gelu"
           : strcmp(name, "relu") == 0                               ? "relu"
                                                                     : NULL;
}

static void write_activation(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    if (block_is(job, "gpt_oss")) { /* its experts always clamp, and scale the gate themselves */
        write_option(out, "mlp_activations='[\"sigmoid\",\"linear\"]'");
        write_option(out, "mlp_activations_limit=7.0");
        return;
    }
    write_option(out, "mlp_activations='[\"%s\"%s]'",
                 activation(model) ? activation(model) : "gelu", model->gated ? ",\"linear\"" : "");
}

static bool scales_by(const Model *model, const char *kind)
{
    return strcmp(model->rope_scaling.kind, kind) == 0 && model->rope_scaling.factor >= 1;
}

/* Where the rotation covers a part of a head, a scaled one would cover all. */
static bool can_scale_rope(const Job *job)
{
    const Model *model = &job->model;
    return !mask_has(model_traits(&job->model), TRAIT_PARTIAL_ROTARY) && !block_is(job, "gemma4") &&
           (scales_by(model, "llama3") || scales_by(model, "linear") ||
            (scales_by(model, "yarn") && model->rope_scaling.original_positions));
}

static void write_yarn(FILE *out, const Job *job)
{
    const RopeScaling *scaling = &job->model.rope_scaling;
    bool latent = mask_has(model_traits(&job->model), TRAIT_LATENT_ATTENTION);
    write_option(out, "rope_factor=%.0f", scaling->factor);
    write_option(out, "original_max_position_embeddings=%d", scaling->original_positions);
    write_option(out, "max_position_embeddings=%.0f",
                 fmax(scaling->factor * scaling->original_positions, job->training.sequence));
    write_option_if(out, scaling->beta_fast > 0, "beta_fast=%.0f", scaling->beta_fast);
    write_option_if(out, scaling->mscale > 0, "mscale=%.15g", scaling->mscale);
    /* The defaults are DeepSeek's, which scales the softmax instead. */
    write_option_if(out, !latent, "rope_interleave=false");
    write_option_if(out, !latent, "rope_attention_scaling=true");
    write_option_if(out, block_is(job, "gpt_oss"), "rope_truncate=false");
}

static void write_rope(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    bool scaled = can_scale_rope(job);
    bool yarn = scaled && scales_by(model, "yarn");
    if (model->rope_base > 0) {
        write_option(out, "rope_max_timescale=%.0f", model->rope_base);
        write_option_if(out, block_is(job, "gemma4"), "global_rope_max_timescale=%.0f",
                        model->rope_base);
    }
    write_option(out, "rope_type=%s",
                 yarn                                   ? "yarn"
                 : scaled && scales_by(model, "llama3") ? "llama3.1"
                                                        : "default");
    if (yarn) {
        write_yarn(out, job);
    } else if (block_is(job, "deepseek")) { /* its softmax is scaled by this, whatever the type */
        write_option(out, "rope_factor=1");
    }
    bool linear = scaled && scales_by(model, "linear");
    write_option_if(out, linear || block_is(job, "gemma3"), "rope_linear_scaling_factor=%.15g",
                    linear ? model->rope_scaling.factor : 1);
    write_option_if(out, mask_has(model_traits(&job->model), TRAIT_PARTIAL_ROTARY), "%s=%.15g",
                    block_is(job, "gemma4") ? "global_rope_proportion" : "partial_rotary_factor",
                    model->rotary_share);
}

static void write_biases(FILE *out, const Job *job)
{
    Biases biases = job->model.biases;
    if (block_is(job, "qwen2") || block_is(job, "gpt_oss")) {
        write_option_if(out, biases >= BIAS_QKV, "attention_bias=true");
    }
    if (block_is(job, "gpt_oss") && biases == BIAS_ALL) {
        write_option(out, "mlp_bias=true");
        write_option(out, "routed_bias=true");
    }
}

static bool has_biases_asked(const Job *job)
{
    Biases biases = job->model.biases;
    return biases == BIAS_USUAL || (block_is(job, "gpt3")      ? biases == BIAS_ALL
                                    : block_is(job, "qwen2")   ? biases <= BIAS_QKV
                                    : block_is(job, "gpt_oss") ? biases != BIAS_QKV
                                                               : biases == BIAS_NONE);
}

/* The router's function, as the block will have it. */
static const char *scoring(const Job *job)
{
    const char *asked = job->model.moe.scoring;
    if (!block_is(job, "deepseek")) {
        return block_is(job, "llama4") ? "sigmoid" : "softmax";
    }
    return strcmp(asked, "sigmoid") == 0        ? "sigmoid"
           : strcmp(asked, "sqrtsoftplus") == 0 ? "sqrtsoftplus"
                                                : "softmax";
}

static bool keeps_raw_weights(const Job *job)
{
    return block_is(job, "llama4") ||
           (block_is(job, "deepseek") ? strcmp(scoring(job), "softmax") == 0
                                      : block_is(job, "gemma4") && job->model.moe.raw_weights);
}

static void write_router(FILE *out, const Job *job)
{
    const Moe *moe = &job->model.moe;
    write_option_if(out, moe->aux_loss > 0, "load_balance_loss_weight=%.15g", moe->aux_loss);
    if (!block_is(job, "deepseek")) {
        write_option(out, "norm_topk_prob=%s", show_boolean(!keeps_raw_weights(job)));
        return;
    }
    write_option(out, "routed_score_func=%s", scoring(job));
    write_option(out, "routed_scaling_factor=%.15g", moe->route_scale > 0 ? moe->route_scale : 1);
    write_option(out, "routed_bias=%s", show_boolean(moe->expert_bias));
    /* The bias has no gradient, and by default would stay at zero. */
    write_option_if(out, moe->expert_bias, "routed_bias_update_rate=0.001");
    write_option(out, "n_routing_groups=%d", moe->groups ? moe->groups : -1);
    write_option(out, "topk_routing_group=%d", moe->groups ? moe->top_groups : -1);
}

void write_maxtext_settings(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    write_activation(out, job);
    write_option_if(out, model->norm_epsilon > 0, "normalization_layer_epsilon=%.15g",
                    model->norm_epsilon);
    if (block_is(job, "gemma2")) {
        write_option(out, "use_post_attn_norm=true");
        write_option(out, "use_post_ffw_norm=true");
    }
    /* Gemma's blocks make up for this division of the logits in their embedding. */
    write_option_if(out, model->tied_embeddings && !block_is(job, "gemma"),
                    "normalize_embedding_logits=false");
    write_option_if(out, block_is(job, "llama4"), "temperature_tuning=true");
    write_biases(out, job);
    if (!model->positions) {
        write_rope(out, job);
    }
    if (model_has_experts(model)) {
        write_router(out, job);
    }
}

static bool has_rope_scaling_asked(const Job *job)
{
    const Model *model = &job->model;
    const RopeScaling *scaling = &model->rope_scaling;
    if (!can_scale_rope(job)) {
        return !*scaling->kind || strcmp(scaling->kind, "default") == 0;
    }
    return scales_by(model, "llama3")
               ? scaling->factor == LLAMA3_FACTOR && scaling->original_positions == LLAMA3_POSITIONS
               : scales_by(model, "linear") || scaling->factor == floor(scaling->factor);
}

static void add_if(Phrase *list, bool lost, const char *key)
{
    if (lost) {
        phrase_add(list, "%s%s", *list->text ? ", " : "", key);
    }
}

static void list_lost_routing(const Job *job, Phrase *lost)
{
    const Moe *moe = &job->model.moe;
    bool fixed = !block_is(job, "deepseek");
    add_if(lost, *moe->scoring && strcmp(moe->scoring, scoring(job)) != 0, "moe.scoring");
    add_if(lost, moe->raw_weights != keeps_raw_weights(job), "moe.raw_weights");
    add_if(lost, fixed && moe->route_scale > 0 && moe->route_scale != 1, "moe.route_scale");
    add_if(lost, fixed && moe->expert_bias, "moe.expert_bias");
    add_if(lost, fixed && moe->groups > moe->top_groups, "moe.groups");
}

void note_maxtext_settings(Launch *launch)
{
    const Job *job = launch->job;
    Phrase lost = {""};
    add_if(&lost, !activation(&job->model), "activation");
    add_if(&lost, !has_rope_scaling_asked(job), "rope_scaling");
    add_if(&lost, !has_biases_asked(job), "biases");
    if (model_has_experts(&job->model)) {
        list_lost_routing(job, &lost);
    }
    if (*lost.text) {
        notes_warn(&launch->caveats, "MaxText's %s layers have no key for this model's %s",
                   job_family(job)->name, lost.text);
    }
    if (block_is(job, "gemma2")) {
        notes_warn(&launch->caveats, "a job has no soft caps; for Gemma 2's, give the script "
                                     "attn_logits_soft_cap and final_logits_soft_cap");
    } else if (block_is(job, "gemma3")) {
        notes_warn(&launch->caveats, "queries are scaled by the width of a head; to scale them by "
                                     "hidden / heads, give the script model_name=gemma3-27b");
    }
}
