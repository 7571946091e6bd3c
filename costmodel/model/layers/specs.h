/* The kinds of layer, and the sizes that each takes. Each kind is a file of this folder. */
#ifndef COSTMODEL_MODEL_LAYERS_SPECS_H
#define COSTMODEL_MODEL_LAYERS_SPECS_H

#include <stdbool.h>

typedef enum { KIND_ATTENTION, KIND_MLP, KIND_EXPERTS, KIND_EMBEDDING, KIND_HEAD } KindId;

/* Multi-head latent attention. */
typedef struct {
    int q_rank;  /* 0 when queries are not compressed */
    int kv_rank; /* 0 without latent attention */
    int rope_dim;
    int nope_dim;
    int v_dim;
} Mla;

/* The keys that a query may see, under the causal mask. */
typedef struct {
    int tokens;   /* 0 for all */
    bool chunked; /* the sequence is cut into fixed windows, which do not slide */
} AttentionWindow;

typedef struct {
    int heads;
    int kv_heads;
    int head_dim;
    Mla mla;
    AttentionWindow window;
} AttentionSpec;

typedef struct {
    int width;
    bool gated;
} MlpSpec;

/* How many experts there are, and how tokens are routed, is the same in all layers: see Moe. */
typedef struct {
    MlpSpec expert;
    int shared_experts;
} ExpertsSpec;

/* The counts that a block's parallel degrees must divide. 0 sets no limit. */
typedef struct {
    int heads;           /* by tp, and then by cp if it exchanges heads */
    int kv_heads;        /* the same, unless the framework copies them */
    long long mlp_width; /* by tp */
    int experts;         /* by ep */
    int expert_width;    /* by etp */
} Divisibility;

/* A block is one residual branch of a layer, such as its attention or its MLP; or the embedding;
 * or the head. */
typedef struct {
    KindId kind;
    union {
        AttentionSpec attention;
        MlpSpec mlp;
        ExpertsSpec experts;
    };
    /* model_expand() fills in the rest. A block uses at most one of cp and ep. */
    Divisibility divisible;
    bool uses_cp; /* it mixes tokens, so its cost depends on cp and cp_mode */
    bool uses_ep; /* it routes tokens, so its cost depends on ep, etp and the dispatcher */
} BlockSpec;

#endif
