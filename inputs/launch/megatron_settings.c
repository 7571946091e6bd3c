/* A model's settings that cost next to nothing, from Megatron's options. One that is the usual for
 * such a model is left unsaid. Source: megatron-core 0.21.0 (arguments.py, argument_utils.py). */
#include "inputs/launch/import.h"

#include <stdio.h>
#include <string.h>

static RopeScaling read_yarn(Import *import, bool latent)
{
    const char *original =
        latent ? "original_max_position_embeddings" : "yarn_original_max_position_embeddings";
    option_find(import, "mscale");
    option_find(import, "no_yarn_correction_range_round_to_int");
    return (RopeScaling){"yarn", option_number(import, "rotary_scaling_factor", 0, 1e9, 1),
                         option_whole(import, original, 1, MAX_SEQUENCE, 4096),
                         option_number(import, "yarn_beta_fast", 0, 1e9, 32),
                         option_number(import, "mscale_all_dim", 0, 1e9, 0)};
}

static RopeScaling read_scaling(Import *import, const Model *model)
{
    bool latent = model->mla.kv_rank > 0;
    if (latent ? !option_is(import, "rope_type", "rope")
               : option_is(import, "position_embedding_type", "yarn")) {
        return read_yarn(import, latent);
    }
    if (option_on(import, "use_rope_scaling", false)) {
        return (RopeScaling){"llama3", option_number(import, "rope_scaling_factor", 0, 1e9, 8),
                             .original_positions = 8192};
    }
    return (RopeScaling){"linear", .factor = option_number(
                                       import, "rotary_seq_len_interpolation_factor", 0, 1e9, 1)};
}

static void read_rotation(Import *import, Model *model)
{
    if (model->positions ||
        (!model->mla.kv_rank && option_is(import, "position_embedding_type", "none"))) {
        return;
    }
    double share = option_number(import, "rotary_percent", 0, 1, 1);
    RopeScaling scaling = read_scaling(import, model);
    model->rope_base = option_number(import, "rotary_base", 0, 1e18, 0);
    model->rotary_share = share < 1 ? share : 0;
    model->rope_scaling = scaling.factor > 1 ? scaling : (RopeScaling){0};
}

static void read_router(Import *import, Moe *moe)
{
    const char *scoring = option_word(import, "moe_router_score_function", "softmax");
    bool softmax = strcmp(scoring, "softmax") == 0;
    snprintf(moe->scoring, sizeof moe->scoring, "%s", softmax ? "" : scoring);
    moe->raw_weights = option_on(import, "moe_router_pre_softmax", false) && softmax;
    moe->expert_bias = option_on(import, "moe_router_enable_expert_bias", false);
    moe->route_scale = option_number(import, "moe_router_topk_scaling_factor", 0, 1e6, 0);
    /* A job has one coefficient, where Megatron may list several. */
    const Option *loss = option_peek(import, "moe_aux_loss_coeff");
    bool single = loss && loss->value && !strpbrk(loss->value, " [");
    bool used = !option_is(import, "moe_router_load_balancing_type", "none");
    moe->aux_loss = single && used ? option_number(import, "moe_aux_loss_coeff", 0, 1e6, 0) : 0;
}

/* A script turns the biases off by one name, and a log lists them under another. */
static Biases read_biases(Import *import, const Model *model)
{
    bool all = option_on(import, "add_bias_linear", true);
    bool qkv = option_on(import, "add_qkv_bias", false);
    if (!option_on(import, "disable_bias_linear", false) && all) {
        return model->gated || model_has_experts(model) || megatron_pattern_option(import)
                   ? BIAS_ALL
                   : BIAS_USUAL;
    }
    return qkv ? BIAS_QKV : model->gated ? BIAS_USUAL : BIAS_NONE;
}

static const char *read_activation(Import *import, const Model *model)
{
    if (!option_on(import, "quick_geglu", false)) {
        return option_on(import, "squared_relu", false) && !model->gated ? "relu2" : "";
    }
    option_find(import, "activation_func_clamp_value");
    return option_number(import, "glu_linear_offset", -1e9, 1e9, 0) == 1 ? "swigluoai"
                                                                         : "quick_gelu";
}

/* These cost nothing, so one that only running the script would tell must not stop the import. */
static void forget_unknown(Import *import)
{
    static const char *const names[] = {"activation_func_clamp_value",
                                        "add_qkv_bias",
                                        "disable_bias_linear",
                                        "glu_linear_offset",
                                        "layernorm_epsilon",
                                        "moe_aux_loss_coeff",
                                        "moe_router_enable_expert_bias",
                                        "moe_router_load_balancing_type",
                                        "moe_router_pre_softmax",
                                        "moe_router_score_function",
                                        "moe_router_topk_scaling_factor",
                                        "mscale_all_dim",
                                        "norm_epsilon",
                                        "normalization",
                                        "original_max_position_embeddings",
                                        "rope_scaling_factor",
                                        "rope_type",
                                        "rotary_base",
                                        "rotary_percent",
                                        "rotary_scaling_factor",
                                        "rotary_seq_len_interpolation_factor",
                                        "softmax_type",
                                        "squared_relu",
                                        "use_rope_scaling",
                                        "yarn_beta_fast",
                                        "yarn_original_max_position_embeddings"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        Option *option = option_as_written(import, names[i]);
        if (option && (option->doubt || (option->value && find_mark(option->value)))) {
            words_add(import->reader, &import->ignored, option->spelled);
            option->value = "None";
            option->doubt = NULL;
            option->used = true;
        }
    }
}

void read_megatron_settings(Import *import, Model *model)
{
    forget_unknown(import);
    bool rms = option_is(import, "normalization", "RMSNorm");
    read_rotation(import, model);
    model->norm = rms == model->gated ? NORM_USUAL : rms ? NORM_RMS : NORM_LAYER;
    model->norm_epsilon = option_number(import, "norm_epsilon", 0, 1,
                                        option_number(import, "layernorm_epsilon", 0, 1, 0));
    model->biases = read_biases(import, model);
    model->sinks = option_is(import, "softmax_type", "learnable");
    snprintf(model->activation, sizeof model->activation, "%s", read_activation(import, model));
    if (model_has_experts(model)) {
        read_router(import, &model->moe);
    }
}
