#include "costmodel/model/model.h"

#include "costmodel/integers.h"

#include <math.h>

int model_key_dim(const Model *model)
{
    return model->mla.kv_rank ? model->mla.nope_dim + model->mla.rope_dim : model->head_dim;
}

int model_value_dim(const Model *model)
{
    return model->mla.kv_rank ? model->mla.v_dim : model->head_dim;
}

int attention_linears(const Model *model, Linear linears[MAX_LINEARS])
{
    const Mla *mla = &model->mla;
    double hidden = model->hidden;
    double heads = model->heads;
    int count = 0;
    if (mla->kv_rank == 0) {
        double outputs = (heads + 2.0 * model->kv_heads) * model->head_dim;
        linears[count++] = (Linear){hidden, outputs, CUT_OUTPUTS};
    } else {
        if (mla->q_rank) {
            linears[count++] = (Linear){hidden, mla->q_rank, CUT_NONE};
        }
        double query_inputs = mla->q_rank ? mla->q_rank : hidden;
        linears[count++] = (Linear){query_inputs, heads * model_key_dim(model), CUT_OUTPUTS};
        linears[count++] = (Linear){hidden, mla->kv_rank + mla->rope_dim, CUT_NONE};
        linears[count++] =
            (Linear){mla->kv_rank, heads * (mla->nope_dim + mla->v_dim), CUT_OUTPUTS};
    }
    linears[count++] = (Linear){heads * model_value_dim(model), hidden, CUT_INPUTS};
    return count;
}

int mlp_linears(const Model *model, double width, Linear linears[MAX_LINEARS])
{
    linears[0] = (Linear){model->hidden, model->gated ? 2 * width : width, CUT_OUTPUTS};
    linears[1] = (Linear){width, model->hidden, CUT_INPUTS};
    return 2;
}

int model_expert_layers(const Model *model, int layers)
{
    const Moe *moe = &model->moe;
    if (!model_has_experts(model) || layers <= moe->dense_layers) {
        return 0;
    }
    return layers / moe->every - moe->dense_layers / moe->every;
}

double attention_parameters(const Model *model)
{
    Linear linears[MAX_LINEARS];
    int count = attention_linears(model, linears);
    double parameters = 0;
    for (int i = 0; i < count; i++) {
        parameters += linears[i].inputs * linears[i].outputs;
    }
    return parameters;
}

double mlp_parameters(const Model *model, double width)
{
    return (model->gated ? 3.0 : 2.0) * model->hidden * width;
}

/* An adapter on an inputs x outputs matrix has rank x (inputs + outputs) parameters. */
double attention_adapter_parameters(const Model *model, int rank, unsigned targets)
{
    const double outputs[] = {
        [TARGET_Q] = (double)model->heads * model_key_dim(model),
        [TARGET_K] = (double)model->kv_heads * model_key_dim(model),
        [TARGET_V] = (double)model->kv_heads * model_value_dim(model),
        [TARGET_O] = (double)model->heads * model_value_dim(model),
    };
    double parameters = 0;
    for (int target = TARGET_Q; target <= TARGET_O; target++) {
        parameters += mask_has(targets, target) ? rank * (model->hidden + outputs[target]) : 0;
    }
    return parameters;
}

double mlp_adapter_parameters(const Model *model, double width, int rank, unsigned targets)
{
    int matrices = (model->gated && mask_has(targets, TARGET_GATE)) + mask_has(targets, TARGET_UP) +
                   mask_has(targets, TARGET_DOWN);
    return matrices * rank * (model->hidden + width);
}

/* Matrices of `dense` plain layers and `sparse` expert layers with `routed` experts each. */
static double layer_matrices(const Model *model, int dense, int sparse, int routed)
{
    const Moe *moe = &model->moe;
    double experts = mlp_parameters(model, moe->expert_ffn) * (routed + moe->shared_experts);
    double router = (double)model->hidden * moe->experts;
    return (dense + sparse) * attention_parameters(model) +
           dense * mlp_parameters(model, model->ffn) + sparse * (experts + router);
}

static double parameters_with(const Model *model, int routed)
{
    int sparse = model_expert_layers(model, model->layers);
    double table_rows = (model->tied_embeddings ? 1.0 : 2.0) * model->vocab + model->positions;
    double norms = 2.0 * model->layers + 1;
    return layer_matrices(model, model->layers - sparse, sparse, routed) +
           (table_rows + norms) * model->hidden;
}

double model_parameters(const Model *model)
{
    return parameters_with(model, model->moe.experts);
}

double model_active_parameters(const Model *model)
{
    return parameters_with(model, model->moe.top_k);
}

/* A query at position i of a run sees min(i, w) keys, which averages w - w^2 / (2 run). In chunks
 * it sees w / 2, or r / 2 among the r tokens after the last whole chunk. */
double model_mean_keys(const Model *model, double run_tokens)
{
    const SlidingWindow *window = &model->window;
    double reach = window->size ? fmin(window->size, run_tokens) : run_tokens;
    double rest = window->chunked ? fmod(run_tokens, reach) : 0;
    double windowed_keys = window->chunked ? (reach - rest * (reach - rest) / run_tokens) / 2
                                           : reach - reach * reach / (2 * run_tokens);
    int full_layers = window->full_every ? model->layers / window->full_every : 0;
    return (full_layers * run_tokens / 2 + (model->layers - full_layers) * windowed_keys) /
           model->layers;
}

Flops model_forward_flops(const Model *model, double run_tokens)
{
    int mtp = model->mtp_layers;
    int sparse = model_expert_layers(model, model->layers) + (model_has_experts(model) ? mtp : 0);
    int layers = model->layers + mtp;
    double hidden = model->hidden;
    /* A prediction layer also merges two hidden states and passes through the head again. */
    double matrices = layer_matrices(model, layers - sparse, sparse, model->moe.top_k) +
                      (1 + mtp) * hidden * model->vocab + mtp * 2 * hidden * hidden;
    double keys = model_mean_keys(model, run_tokens);
    double widths = (double)model->heads * (model_key_dim(model) + model_value_dim(model));
    return (Flops){.weights = 2 * matrices, .attention = 2 * keys * widths * layers};
}
