/* A model's settings that cost next to nothing: positions, activation, norms, biases and routing.
 * Each becomes Megatron's options, or else a note. */
#include "costmodel/integers.h"
#include "costmodel/model/hybrids.h"
#include "inputs/syntax/names.h"
#include "planner/export/megatron.h"

#include <math.h>
#include <string.h>

/* What Megatron has no option to change. */
enum { LLAMA3_POSITIONS = 8192, LATENT_BETA_FAST = 32 };

typedef enum { SCALING_NONE, SCALING_LLAMA3, SCALING_YARN, SCALING_LINEAR } Scaling;

static bool is_among(const char *name, const char *const *names)
{
    return name_index(names, name) >= 0;
}

/* Mamba-2 tells positions apart by itself. */
static bool rotates(const Model *model)
{
    return megatron_is_latent(model) ||
           (!model->positions && (model->rope_base > 0 || !model_block_of(model, KIND_MAMBA2)));
}

/* The model's, if Megatron has it beside these layers. */
static Scaling scaling_of(const Model *model)
{
    const RopeScaling *scaling = &model->rope_scaling;
    bool latent = megatron_is_latent(model);
    if (!rotates(model) || scaling->factor < 1) {
        return SCALING_NONE;
    }
    if (strcmp(scaling->kind, "yarn") == 0 && (latent || !model->mtp_layers)) {
        return SCALING_YARN;
    }
    if (strcmp(scaling->kind, "llama3") == 0 && !latent && !model_is_hybrid(model)) {
        return SCALING_LLAMA3;
    }
    return strcmp(scaling->kind, "linear") == 0 && !latent && fmod(scaling->factor, 1) == 0
               ? SCALING_LINEAR
               : SCALING_NONE;
}

/* Experts with biases, beside sinks, are gpt-oss's, whose config calls its activation silu. */
static bool clamps_gate(const Model *model)
{
    return model->gated &&
           (strcmp(model->activation, "swigluoai") == 0 ||
            (model->sinks && model->biases == BIAS_ALL && model_has_experts(model)));
}

MegatronActivation megatron_activation(const Model *model)
{
    const char *name = model->activation;
    if (model->gated) {
        return clamps_gate(model) || strstr(name, "gelu") ? ACTIVATION_QUICK_GEGLU
                                                          : ACTIVATION_SWIGLU;
    }
    return is_among(name, NAMES("relu2", "squared_relu")) ? ACTIVATION_SQUARED_RELU
                                                          : ACTIVATION_GELU;
}

static bool has_activation(const Model *model)
{
    const char *name = model->activation;
    return !*name || clamps_gate(model) ||
           (model->gated ? is_among(name, NAMES("silu", "swish", "swiglu", "quick_gelu"))
                         : strncmp(name, "gelu", 4) == 0 ||
                               megatron_activation(model) == ACTIVATION_SQUARED_RELU);
}

/* Shared experts, and sparse or compressed attention, take no biases. */
bool megatron_biases_all(const Model *model)
{
    const BlockSpec *experts = model_block_of(model, KIND_EXPERTS);
    bool usual = !model->gated && !experts && !model_is_hybrid(model);
    return (model->biases ? model->biases == BIAS_ALL : usual) &&
           !(experts && experts->experts.shared_width) &&
           !model_block_of(model, KIND_SPARSE_ATTENTION) &&
           !model_block_of(model, KIND_COMPRESSED_ATTENTION);
}

static void write_yarn(FILE *out, const Model *model)
{
    const RopeScaling *scaling = &model->rope_scaling;
    bool latent = megatron_is_latent(model);
    write_option(out, "--rotary-scaling-factor %.15g", scaling->factor);
    write_option_if(out, scaling->original_positions, "--%soriginal-max-position-embeddings %d",
                    latent ? "" : "yarn-", scaling->original_positions);
    write_option_if(out, scaling->beta_fast > 0 && !latent, "--yarn-beta-fast %.15g",
                    scaling->beta_fast);
    write_option_if(out, scaling->mscale > 0, "--mscale %.15g", scaling->mscale);
    write_option_if(out, scaling->mscale > 0, "--mscale-all-dim %.15g", scaling->mscale);
    write_option_if(out, clamps_gate(model) && !latent, "--no-yarn-correction-range-round-to-int");
}

/* Latent attention always takes YaRN, which at its default factor of 1 changes nothing. */
static void write_positions(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    Scaling scaling = scaling_of(model);
    bool latent = megatron_is_latent(model);
    double factor = model->rope_scaling.factor;
    write_option(out, "--position-embedding-type %s",
                 model->positions                     ? "learned_absolute"
                 : !rotates(model)                    ? "none"
                 : scaling == SCALING_YARN && !latent ? "yarn"
                                                      : "rope");
    write_option(out, "--max-position-embeddings %d",
                 int_max(model->positions, job->training.sequence));
    write_option_if(out, model->rope_base > 0, "--rotary-base %.0f", model->rope_base);
    write_option_if(out, model->rotary_share > 0 && model->rotary_share < 1 && !latent,
                    "--rotary-percent %.15g", model->rotary_share);
    write_option_if(out, scaling == SCALING_LLAMA3, "--use-rope-scaling");
    write_option_if(out, scaling == SCALING_LLAMA3, "--rope-scaling-factor %.15g", factor);
    write_option_if(out, scaling == SCALING_LINEAR, "--rotary-seq-len-interpolation-factor %.0f",
                    factor);
    if (scaling == SCALING_YARN) {
        write_yarn(out, model);
    }
}

static bool scores_by_softmax(const Moe *moe)
{
    return !is_among(moe->scoring, NAMES("sigmoid", "sqrtsoftplus"));
}

/* A softmax over one chosen expert is always 1, so Megatron takes it before the choice. A router
 * that is balanced by its bias has a loss only within each sequence. */
static void write_router(FILE *out, const Moe *moe)
{
    bool softmax = scores_by_softmax(moe);
    bool biased = moe->expert_bias && !softmax;
    write_option_if(out, !softmax, "--moe-router-score-function %s", moe->scoring);
    write_option_if(out, softmax && (moe->raw_weights || moe->top_k == 1),
                    "--moe-router-pre-softmax");
    write_option_if(out, biased, "--moe-router-enable-expert-bias");
    write_option_if(out, moe->route_scale > 0, "--moe-router-topk-scaling-factor %.15g",
                    moe->route_scale);
    write_option(out, "--moe-router-load-balancing-type %s",
                 !biased             ? "aux_loss"
                 : moe->aux_loss > 0 ? "seq_aux_loss"
                                     : "none");
    write_option_if(out, moe->aux_loss > 0, "--moe-aux-loss-coeff %.15g", moe->aux_loss);
}

void write_megatron_settings(FILE *out, const Job *job)
{
    static const char *const activations[] = {[ACTIVATION_SWIGLU] = "--swiglu",
                                              [ACTIVATION_QUICK_GEGLU] = "--quick-geglu",
                                              [ACTIVATION_SQUARED_RELU] = "--squared-relu"};
    const Model *model = &job->model;
    MegatronActivation activation = megatron_activation(model);
    bool unbiased = !megatron_biases_all(model);
    write_positions(out, job);
    if (activation != ACTIVATION_GELU) {
        write_option(out, "%s", activations[activation]);
    }
    write_option_if(out, clamps_gate(model), "--glu-linear-offset 1");
    write_option_if(out, clamps_gate(model), "--activation-func-clamp-value 7");
    write_option_if(out, model->norm ? model->norm == NORM_RMS : model->gated,
                    "--normalization RMSNorm");
    write_option_if(out, model->norm_epsilon > 0, "--norm-epsilon %.15g", model->norm_epsilon);
    write_option_if(out, unbiased, "--disable-bias-linear");
    write_option_if(out, unbiased && model->biases >= BIAS_QKV, "--add-qkv-bias");
    if (model_has_experts(model)) {
        write_router(out, &model->moe);
    }
}

static void note_scaling(Notes *caveats, const Model *model)
{
    const RopeScaling *own = &model->rope_scaling;
    Scaling scaling = scaling_of(model);
    if (*own->kind && !scaling && rotates(model)) {
        notes_warn(caveats,
                   "Megatron has no %s scaling of the rotary base for this model, so the "
                   "script has none",
                   own->kind);
    } else if (scaling == SCALING_LLAMA3 && own->original_positions &&
               own->original_positions != LLAMA3_POSITIONS) {
        notes_warn(caveats, "Megatron's llama3 scaling starts from %d positions, and not %d",
                   LLAMA3_POSITIONS, own->original_positions);
    } else if (scaling == SCALING_YARN && megatron_is_latent(model) && own->beta_fast > 0 &&
               own->beta_fast != LATENT_BETA_FAST) {
        notes_warn(caveats, "Megatron's latent attention has a beta_fast of %d, and not %g",
                   LATENT_BETA_FAST, own->beta_fast);
    }
}

static void note_router(Notes *caveats, const Moe *moe)
{
    bool softmax = scores_by_softmax(moe);
    if (softmax && *moe->scoring && strcmp(moe->scoring, "softmax") != 0) {
        notes_warn(caveats, "Megatron's router has no %s, so it scores by softmax", moe->scoring);
    }
    if (softmax && moe->expert_bias) {
        notes_warn(caveats, "Megatron's router has no expert_bias beside a softmax");
    }
    if (!softmax && moe->raw_weights && moe->top_k > 1) {
        notes_warn(caveats, "Megatron scales the chosen %s scores to sum to 1", moe->scoring);
    }
}

void note_megatron_settings(Launch *launch)
{
    static const char *const activations[] = {"gelu", "silu", "quick_gelu", "relu2"};
    const Model *model = &launch->job->model;
    Notes *caveats = &launch->caveats;
    note_scaling(caveats, model);
    if (!has_activation(model)) {
        notes_warn(caveats, "Megatron has no option for %s in this MLP, so the script has %s",
                   model->activation, activations[megatron_activation(model)]);
    }
    if (model->biases > BIAS_QKV && !megatron_biases_all(model)) {
        notes_warn(caveats, "Megatron can give this model biases only on queries, keys and values");
    }
    if (model_has_experts(model)) {
        note_router(caveats, &model->moe);
    }
}
