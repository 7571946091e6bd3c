/* What MaxText's keys say of a model besides its shape. An absent key leaves the named model's.
 * Source: maxtext 0.2.7 (configs/base.yml, layers/attentions.py, layers/moe.py). */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <stdio.h>
#include <string.h>

static void read_rope_scaling(Import *import, RopeScaling *scaling)
{
    const char *type = option_word(import, "rope_type", NULL);
    double linear = option_number(import, "rope_linear_scaling_factor", 0, 1e6, 1);
    if (type && strcmp(type, "yarn") == 0) {
        *scaling = (RopeScaling){
            "yarn", option_number(import, "rope_factor", 1, 1e6, 40),
            option_whole(import, "original_max_position_embeddings", 1, MAX_SEQUENCE, 4096),
            option_number(import, "beta_fast", 0, 1e6, 32),
            option_number(import, "mscale", 0, 1e6, 0)};
    } else if (strstr(option_text(import, "rope_type", ""), "llama3") &&
               option_on(import, "rope_use_scale", true)) {
        *scaling = (RopeScaling){"llama3", .factor = 8, .original_positions = 8192};
    } else if (linear > 1) {
        *scaling = (RopeScaling){"linear", .factor = linear};
    } else if (type) {
        *scaling = (RopeScaling){0};
    }
}

static void read_rope(Import *import, const char *block, Model *model)
{
    const char *key =
        strcmp(block, "gemma4") == 0 ? "global_rope_proportion" : "partial_rotary_factor";
    double share = option_number(import, key, 0, 1, model->rotary_share);
    model->rotary_share = share < 1 ? share : 0;
    model->rope_base = option_number(import, "rope_max_timescale", 1, 1e12, model->rope_base);
    read_rope_scaling(import, &model->rope_scaling);
}

/* jax.nn.gelu is the approximation by tanh. */
static void read_activation(Import *import, Model *model)
{
    const char *list = option_text(import, "mlp_activations", NULL);
    if (list) {
        model->gated = strchr(list, ',') != NULL;
        snprintf(model->activation, sizeof model->activation, "%s",
                 strstr(list, "gelu")   ? (model->gated ? "gelu_pytorch_tanh" : "")
                 : strstr(list, "relu") ? "relu"
                 : model->gated         ? ""
                                        : "silu");
    }
}

static void read_router(Import *import, const char *block, Moe *moe)
{
    const char *scoring = find_part(option_text(import, "routed_score_func", ""),
                                    NAMES("sigmoid", "softmax", "sqrtsoftplus"));
    scoring = strcmp(block, "llama4") == 0 ? "sigmoid" : scoring;
    if (scoring) {
        snprintf(moe->scoring, sizeof moe->scoring, "%s", scoring);
        moe->raw_weights = strcmp(block, "llama4") == 0 ||
                           (strcmp(block, "deepseek") == 0 && strcmp(scoring, "softmax") == 0);
    }
    if (strcmp(block, "gemma4") == 0) {
        moe->raw_weights = !option_on(import, "norm_topk_prob", true);
    }
    double scale = option_number(import, "routed_scaling_factor", 0, 1e6, moe->route_scale);
    moe->route_scale = scale == 1 ? 0 : scale;
    moe->aux_loss = option_number(import, "load_balance_loss_weight", 0, 1, moe->aux_loss);
    /* Beside mlp_bias it is only the bias of the router's matrix. */
    moe->expert_bias =
        option_on(import, "routed_bias", moe->expert_bias) && !option_on(import, "mlp_bias", false);
}

void read_maxtext_settings(Import *import, const char *block, Model *model)
{
    read_activation(import, model);
    model->norm_epsilon =
        option_number(import, "normalization_layer_epsilon", 0, 1, model->norm_epsilon);
    model->sinks = option_on(import, "attention_sink", model->sinks);
    if (option_on(import, "attention_bias", false)) {
        model->biases = strcmp(block, "qwen2") == 0            ? BIAS_QKV
                        : option_on(import, "mlp_bias", false) ? BIAS_ALL
                                                               : BIAS_ATTENTION;
    }
    if (!model->positions) {
        read_rope(import, block, model);
    }
    if (model_has_experts(model)) {
        read_router(import, block, &model->moe);
    }
}
