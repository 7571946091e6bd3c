/* A decoder-only transformer: its shape, parameters and FLOPs. */
#ifndef COSTMODEL_MODEL_MODEL_H
#define COSTMODEL_MODEL_MODEL_H

#include "costmodel/limits.h"

#include <stdbool.h>

typedef struct {
    int experts; /* 0 in a dense model */
    int top_k;
    int expert_ffn;
    int shared_experts; /* each as wide as a routed one */
    int dense_layers;   /* leading layers without experts */
    int every;          /* after them, layer i has experts if (i + 1) % every == 0 */
    int groups;         /* of experts, of which the router picks top_groups; 0 for no such limit */
    int top_groups;
    double imbalance; /* tokens on the busiest expert rank over the mean */
} Moe;

typedef struct {
    int q_rank;  /* 0 when queries are not compressed */
    int kv_rank; /* 0 without latent attention */
    int rope_dim;
    int nope_dim;
    int v_dim;
} Mla;

typedef struct {
    int size;       /* tokens; 0 without a sliding window */
    int full_every; /* one layer in so many sees the whole sequence; 0 for none */
    bool chunked;   /* the sequence is cut into fixed windows instead */
} SlidingWindow;

typedef struct {
    char name[MAX_NAME];
    int layers;
    int hidden;
    int heads;
    int kv_heads;
    int head_dim;
    int ffn;
    int vocab;
    int positions; /* rows of a learned position table; 0 without one */
    int mtp_layers;
    bool gated;
    bool tied_embeddings;
    Moe moe;
    Mla mla;
    SlidingWindow window;
} Model;

/* The projections that LoRA can adapt. */
typedef enum { TARGET_Q, TARGET_K, TARGET_V, TARGET_O, TARGET_GATE, TARGET_UP, TARGET_DOWN } Target;

/* How tensor parallelism cuts a weight matrix. */
typedef enum { CUT_OUTPUTS, CUT_INPUTS, CUT_NONE } TensorCut;

/* One matmul, as frameworks fuse it. */
typedef struct {
    double inputs;
    double outputs;
    TensorCut cut;
} Linear;

enum { MAX_LINEARS = 5 };

/* Each writes the matmuls of one block and returns their number. */
int attention_linears(const Model *model, Linear linears[MAX_LINEARS]);
int mlp_linears(const Model *model, double width, Linear linears[MAX_LINEARS]);

static inline bool model_has_experts(const Model *model)
{
    return model->moe.experts > 0;
}

/* Layers with experts among the first `layers`. */
int model_expert_layers(const Model *model, int layers);

/* Width of one head's queries and keys, and of its values. */
int model_key_dim(const Model *model);
int model_value_dim(const Model *model);

double attention_parameters(const Model *model);
double mlp_parameters(const Model *model, double width);

/* Parameters that LoRA adds to one attention block or MLP; `targets` is a mask of Target. */
double attention_adapter_parameters(const Model *model, int rank, unsigned targets);
double mlp_adapter_parameters(const Model *model, double width, int rank, unsigned targets);

/* Both leave out the multi-token prediction layers, as model cards do. */
double model_parameters(const Model *model);
double model_active_parameters(const Model *model);

/* Keys that the mean query of the mean layer attends to, under a causal mask and within runs of
 * `run_tokens`. */
double model_mean_keys(const Model *model, double run_tokens);

typedef struct {
    double weights;
    double attention;
} Flops;

/* Forward FLOPs per token, when attention stays within runs of `run_tokens`. */
Flops model_forward_flops(const Model *model, double run_tokens);

#endif
