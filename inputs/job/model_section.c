#include "inputs/job/sections.h"

#include <limits.h>

#define WHOLE(type, member, least, most, required)                                                 \
    {                                                                                              \
#member, FIELD_WHOLE, offsetof(type, member), UNIT_NONE, least, most, required, NULL       \
    }

enum { MAX_EXPERTS = 1 << 14, MAX_MTP_LAYERS = 8 };

static const Field MODEL_FIELDS[] = {
    WHOLE(Model, layers, 1, MAX_LAYERS, true),
    WHOLE(Model, hidden, 1, MAX_WIDTH, true),
    WHOLE(Model, heads, 1, MAX_WIDTH, true),
    WHOLE(Model, kv_heads, 1, MAX_WIDTH, false),
    WHOLE(Model, head_dim, 1, MAX_WIDTH, false),
    WHOLE(Model, ffn, 1, MAX_WIDTH, false),
    WHOLE(Model, vocab, 1, MAX_WIDTH, true),
    WHOLE(Model, positions, 0, MAX_WIDTH, false),
    WHOLE(Model, mtp_layers, 0, MAX_MTP_LAYERS, false),
    {"gated", FIELD_BOOLEAN, .offset = offsetof(Model, gated)},
    {"tied_embeddings", FIELD_BOOLEAN, .offset = offsetof(Model, tied_embeddings)},
    {"name", FIELD_TEXT, .offset = offsetof(Model, name)},
    {.key = "moe"},
    {.key = "mla"},
    {.key = "window"},
    {.key = "base"},
    {0},
};

static const Field MOE_FIELDS[] = {
    WHOLE(Moe, experts, 1, MAX_EXPERTS, true),
    WHOLE(Moe, top_k, 1, MAX_EXPERTS, true),
    WHOLE(Moe, expert_ffn, 1, MAX_WIDTH, false),
    WHOLE(Moe, shared_experts, 0, 64, false),
    WHOLE(Moe, dense_layers, 0, MAX_LAYERS, false),
    WHOLE(Moe, every, 1, MAX_LAYERS, false),
    WHOLE(Moe, groups, 0, UCHAR_MAX, false),
    WHOLE(Moe, top_groups, 0, UCHAR_MAX, false),
    {"imbalance", FIELD_QUANTITY, offsetof(Moe, imbalance), .least = 1, .most = 100},
    {0},
};

static const Field MLA_FIELDS[] = {
    WHOLE(Mla, q_rank, 0, MAX_WIDTH, false),  WHOLE(Mla, kv_rank, 1, MAX_WIDTH, true),
    WHOLE(Mla, rope_dim, 0, MAX_WIDTH, true), WHOLE(Mla, nope_dim, 1, MAX_WIDTH, true),
    WHOLE(Mla, v_dim, 1, MAX_WIDTH, true),    {0},
};

static const Field WINDOW_FIELDS[] = {
    {"size", FIELD_WHOLE, offsetof(SlidingWindow, size), UNIT_COUNT, 1, MAX_SEQUENCE,
     .required = true},
    WHOLE(SlidingWindow, full_every, 0, MAX_LAYERS, false),
    {"chunked", FIELD_BOOLEAN, .offset = offsetof(SlidingWindow, chunked)},
    {0},
};

static void read_moe(Reader *reader, const Node *map, Model *model)
{
    Moe *moe = &model->moe;
    *moe = (Moe){.expert_ffn = model->ffn, .every = 1, .imbalance = 1};
    read_fields(reader, map, MOE_FIELDS, moe);
    if (moe->expert_ffn == 0) {
        require_key(reader, map, "expert_ffn", "the width of one expert");
    }
    if (moe->top_k > moe->experts) {
        node_clash(reader, node_get(map, "top_k"),
                   "%d is more than there are experts; expected at most %d", moe->top_k,
                   moe->experts);
    }
    if (moe->top_groups > moe->groups || (moe->groups > 0 && moe->top_groups == 0)) {
        node_clash(reader, map, "top_groups is %d; expected 1 to groups (%d)", moe->top_groups,
                   moe->groups);
    }
    if (model_expert_layers(model, model->layers) == 0) {
        node_clash(reader, map,
                   "dense_layers and every leave none of the %d layers with experts; expected at "
                   "least one",
                   model->layers);
    }
}

void read_model(Reader *reader, const Node *map, Model *model)
{
    *model = (Model){.name = "model", .gated = true};
    read_fields(reader, map, MODEL_FIELDS, model);
    if (node_get(map, "moe")) {
        read_moe(reader, node_get(map, "moe"), model);
    }
    if (node_get(map, "mla")) {
        read_fields(reader, node_get(map, "mla"), MLA_FIELDS, &model->mla);
    }
    if (node_get(map, "window")) {
        read_fields(reader, node_get(map, "window"), WINDOW_FIELDS, &model->window);
    }
    if (model_expert_layers(model, model->layers) < model->layers) {
        require_key(reader, map, "ffn", "the inner width of the MLP");
    }
    model->kv_heads = model->kv_heads ? model->kv_heads : model->heads;
    if (model->heads % model->kv_heads != 0) {
        node_clash(reader, node_get(map, "kv_heads"),
                   "%d does not divide the %d heads; expected a divisor", model->kv_heads,
                   model->heads);
    }
    if (model->head_dim == 0 && model->mla.kv_rank == 0) {
        if (model->hidden % model->heads != 0) {
            node_clash(reader, node_get(map, "heads"),
                       "%d does not divide hidden (%d); expected a divisor, or head_dim as well",
                       model->heads, model->hidden);
        }
        model->head_dim = model->hidden / model->heads;
    }
}
