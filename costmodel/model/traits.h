/* What sets a model apart from a plain Llama. A framework's profile lists the traits that each of
 * its model definitions can have, and so says which models it can build. */
#ifndef COSTMODEL_MODEL_TRAITS_H
#define COSTMODEL_MODEL_TRAITS_H

#include "costmodel/model/model.h"

typedef enum {
    TRAIT_SPARSE_ATTENTION,
    TRAIT_COMPRESSED_ATTENTION,
    TRAIT_MAMBA2,
    TRAIT_GATED_DELTANET,
    TRAIT_KDA,
    TRAIT_VISION_TOWER, /* that the job runs */
    TRAIT_RESIDUAL_STREAMS,
    TRAIT_LAYER_INPUTS,
    TRAIT_MIXED_SHAPES, /* two blocks of a kind differ in more than their window */
    TRAIT_LONE_BLOCKS,  /* a layer is not one mixer and then one MLP or set of experts */
    TRAIT_SHARED_KV,    /* between layers, or between keys and values */
    TRAIT_VALUE_DIM,    /* other than the keys', outside latent attention */
    TRAIT_OUTPUT_GATE,
    TRAIT_LATENT_ATTENTION,
    TRAIT_WINDOW,
    TRAIT_ALTERNATING_WINDOW, /* some layers have it, and some see the whole sequence */
    TRAIT_CHUNKED_WINDOW,
    TRAIT_SINKS,
    TRAIT_QK_NORM,
    TRAIT_LEARNED_POSITIONS,
    TRAIT_PARTIAL_ROTARY,
    TRAIT_LAYER_NORM,
    TRAIT_UNGATED_MLP,
    TRAIT_OTHER_GATE, /* a gated MLP whose activation is not silu */
    TRAIT_DENSE_LAYERS,
    TRAIT_EXPERTS,
    TRAIT_INTERLEAVED_EXPERTS, /* a dense layer follows one with experts */
    TRAIT_SHARED_EXPERTS,
    TRAIT_LATENT_EXPERTS,
    TRAIT_CAPACITY_FACTOR,
    TRAIT_PREDICTION_LAYERS,
    TRAIT_MUON, /* the job's optimizer, which must know each matrix of the model */
    TRAIT_COUNT
} Trait;

extern const char *const TRAIT_NAMES[];

/* A mask of Trait. */
unsigned model_traits(const Model *model);

/* The first block of the kind in the layers, or NULL. */
const BlockSpec *model_block_of(const Model *model, KindId kind);

/* The layer's block that mixes tokens, or with `mixes` false its other one; NULL without it. */
const BlockSpec *model_layer_block(const Model *model, int layer, bool mixes);

/* The fewest layers after which the layers repeat; all of them if they never do. */
int model_cycle_layers(const Model *model);

#endif
