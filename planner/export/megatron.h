/* What the files of the Megatron exporter share. */
#ifndef PLANNER_EXPORT_MEGATRON_H
#define PLANNER_EXPORT_MEGATRON_H

#include "costmodel/model/traits.h"
#include "costmodel/step/launches.h"
#include "planner/export/script.h"

#define MEGATRON_FORCE_BALANCE "--moe-router-force-load-balancing"

/* megatron.c: what Megatron does of what the plan asks for. */
bool megatron_overlaps_experts(const Launch *launch);
bool megatron_overlaps_tp(const Launch *launch);
bool megatron_offloads_whole_layers(const Job *job, const ParallelConfig *config);
CudaGraphs megatron_graphs(const Job *job, const ParallelConfig *config);

/* A graph cannot hold a module that draws random numbers and is recomputed. */
bool megatron_replays_dropout(const Job *job, const ParallelConfig *config, Module module);

/* A mask of Module. Megatron stops at a module that the model does not have. */
unsigned megatron_recomputed_modules(const Job *job, const ParallelConfig *config);

/* Only the grouped experts can recompute their activation. */
bool megatron_groups_experts(const Job *job, const ParallelConfig *config);

/* That takes the distributed Adam, on the device. */
bool megatron_gathers_quantised(const Job *job, const ParallelConfig *config);

/* megatron_model.c */
void write_megatron_model(FILE *out, const Launch *launch);

/* Compressed attention counts as latent. */
bool megatron_is_latent(const Model *model);

/* megatron_layers.c */
void write_megatron_layers(FILE *out, const Launch *launch);

/* megatron_settings.c */
typedef enum {
    ACTIVATION_GELU,
    ACTIVATION_SWIGLU,
    ACTIVATION_QUICK_GEGLU,
    ACTIVATION_SQUARED_RELU
} MegatronActivation;

/* The nearest to the model's. */
MegatronActivation megatron_activation(const Model *model);

bool megatron_biases_all(const Model *model);
void write_megatron_settings(FILE *out, const Job *job);
void note_megatron_settings(Launch *launch);

/* megatron_speed.c: the environment, and the options for overlap, kernels and graphs. */
void write_megatron_environment(FILE *out, const Launch *launch);
void write_megatron_speed(FILE *out, const Launch *launch);

/* megatron_script.c. Returns false if it ran out of memory. */
bool write_megatron_script(FILE *out, const Launch *launch);

#endif
