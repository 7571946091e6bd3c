/* What a released framework can be launched with, beyond the Rules of its layouts. A team's fork
 * may well have more, so these bind only a job that is `launchable`. A mask holds the values
 * allowed. docs/software.md explains each. */
#ifndef COSTMODEL_SOFTWARE_LAUNCH_RULES_H
#define COSTMODEL_SOFTWARE_LAUNCH_RULES_H

#include "costmodel/limits.h"

#include <stdbool.h>

enum { MAX_FAMILIES = 24, MAX_EXCLUSIVE_AXES = 6, MAX_CP_LIMITS = 12 };

/* What a model definition asks for besides its traits. 0 sets no limit. */
typedef struct {
    int cycle;          /* one layer in so many sees the whole sequence */
    bool whole_cycles;  /* the layers end where their pattern does */
    bool dense_first;   /* without `listed_layers`, dense layers may come before the experts */
    int top_k;          /* at most */
    int shared_experts; /* at most */
    unsigned biases;
    bool torus_only;
} FamilyLimits;

/* One of a framework's model definitions. */
typedef struct {
    char name[MAX_NAME];
    unsigned has;        /* of Trait */
    unsigned may_have;   /* likewise */
    unsigned lacks_axes; /* of Group: those that it cannot be split by */
    bool lacks_lora;
    FamilyLimits limits;
} ModelFamily;

typedef struct {
    ModelFamily of[MAX_FAMILIES];
    int count; /* 0 where any model can be built */
} ModelFamilies;

typedef enum { ON_ANY, ON_TORUS, ON_SWITCHES } NetworkKind;

/* The cp modes that are left to a job which has all of this. */
typedef struct {
    NetworkKind network;
    unsigned has; /* a mask of Trait */
    bool dropout;
    bool packing;
    unsigned modes;
} CpLimit;

typedef struct {
    CpLimit of[MAX_CP_LIMITS];
    int count;
} CpLimits;

extern const char *const NETWORK_KIND_NAMES[];

/* The formats that gradients can be summed in. `half` is the 16 bits that the job computes in. */
typedef enum { GRADIENTS_ANY, GRADIENTS_FP32_OR_HALF, GRADIENTS_AS_WEIGHTS } GradientRule;

typedef struct {
    char framework[MAX_NAME]; /* the preset that they start from */
    char own_mesh[MAX_NAME];  /* the profile that is this one without `meshes_by_axis_order` */

    /* Of the job as a whole. */
    ModelFamilies models;
    unsigned all_models_may_have; /* of Trait */
    bool unusual_blocks;          /* see model_unusual_blocks() */
    bool listed_layers; /* layers may come in any order, and not only as a few counts give them */
    bool torus;
    unsigned precisions;
    unsigned lora_precisions; /* of the frozen weights; none without LoRA */
    unsigned lora_precisions_with_experts;
    unsigned optimizers;
    unsigned optimizers_with_bf16_moments; /* beside master weights */
    GradientRule gradients;
    bool fp16_without_master_weights;
    bool bf16_moments_unfused;
    bool fp8_attention;

    /* Of a layout. */
    unsigned
        exclusive_axes[MAX_EXCLUSIVE_AXES]; /* masks of Group: at most one of each is above 1 */
    int cp_tokens_multiple;                 /* divides a device's part of the sequence; 0 for any */
    bool cp_without_flash_attention;
    bool splits_recurrence_by_heads; /* and in no other way */
    bool sparse_attention_needs_sequence_parallel;
    bool etp_with_biases;
    CpLimits cp_limits;
    int torus_attention_tokens; /* flash attention on a torus takes a multiple of them */
    unsigned dispatchers_when_quantised;
    unsigned schedules_with_compile;
    unsigned schedules_with_recompute;
    bool chunks_cut_cycles; /* a chunk may hold a part of the layers' repeating pattern */
    bool uneven_loss_chunks;
    bool replicas_beside_shards;
    unsigned zero_with_cp;
    unsigned zero_with_ep_and_tp;
    unsigned zero_with_muon;
    unsigned zero_with_adafactor;
    unsigned zero_with_bf16_moments;
    unsigned zero_with_quantised_base;
    unsigned zero_with_offloaded_optimizer;
    unsigned offloaded_optimizers;
    unsigned recompute_with_offloaded_activations;
    bool uneven_hosts; /* they may run different numbers of ranks */
    unsigned recompute_with_pipeline;
    bool meshes_by_axis_order; /* JAX lays the mesh, given only the order and sizes of its axes */

    /* Of features that exclude each other. These hold for any job, but a switch that the job names
     * wins. */
    bool tp_overlap_needs_compile;
    bool hybrids_lack_overlaps; /* see lacks_overlap() */
    bool prediction_needs_whole_loss;
    bool sparse_prediction_needs_a_layer; /* in its chunk, to take its kind of attention from */
    bool quantised_gather_needs_resident_adam;
    bool orders_kernels_for_tp; /* before Blackwell, by CUDA_DEVICE_MAX_CONNECTIONS=1 */
} LaunchRules;

extern const char *const GRADIENT_RULE_NAMES[];

/* Allows everything. */
extern const LaunchRules NO_LAUNCH_RULES;

#endif
