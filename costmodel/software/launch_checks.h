/* Checks a job and its configs against the LaunchRules of its software. */
#ifndef COSTMODEL_SOFTWARE_LAUNCH_CHECKS_H
#define COSTMODEL_SOFTWARE_LAUNCH_CHECKS_H

#include "costmodel/job.h"
#include "costmodel/model/traits.h"

/* Each is the member of LaunchRules that says no. */
typedef enum {
    BARRED_BY_NOTHING,
    BARRED_BY_TORUS,
    BARRED_BY_LORA,
    BARRED_BY_FROZEN_EXPERTS,
    BARRED_BY_PRECISION,
    BARRED_BY_OPTIMIZER,
    BARRED_BY_BF16_MOMENTS,
    BARRED_BY_UNFUSED_MOMENTS,
    BARRED_BY_GRADIENTS,
    BARRED_BY_FP16_IN_PLACE,
    BARRED_BY_FP8_ATTENTION,
    BARRED_BY_MODELS,
    BARRED_BY_FAMILY_LORA,
    BARRED_BY_UNUSUAL_BLOCKS,
    BARRED_BY_EXCLUSIVE_AXES,
    BARRED_BY_FAMILY_AXES,
    BARRED_BY_CP_TOKENS,
    BARRED_BY_CP_WITHOUT_FLASH,
    BARRED_BY_SPLIT_RECURRENCE,
    BARRED_BY_SPARSE_WHOLE_SEQUENCE,
    BARRED_BY_ETP_WITH_BIASES,
    BARRED_BY_CP_LIMITS,
    BARRED_BY_ATTENTION_TOKENS,
    BARRED_BY_QUANTISED_DISPATCH,
    BARRED_BY_COMPILED_SCHEDULE,
    BARRED_BY_RECOMPUTED_SCHEDULE,
    BARRED_BY_CUT_CYCLE,
    BARRED_BY_BARE_PREDICTION,
    BARRED_BY_LOSS_CHUNKS,
    BARRED_BY_REPLICAS,
    BARRED_BY_ZERO_WITH_CP,
    BARRED_BY_ZERO_WITH_EP_AND_TP,
    BARRED_BY_ZERO_WITH_MUON,
    BARRED_BY_ZERO_WITH_ADAFACTOR,
    BARRED_BY_ZERO_WITH_BF16_MOMENTS,
    BARRED_BY_ZERO_WITH_QUANTISED_BASE,
    BARRED_BY_ZERO_WITH_OFFLOAD,
    BARRED_BY_OFFLOADED_OPTIMIZER,
    BARRED_BY_OFFLOADED_ACTIVATIONS,
    BARRED_BY_RECOMPUTE_IN_PIPELINE,
    BARRED_BY_SELECTIVE, /* of Rules */
} Bar;

static inline const LaunchRules *job_launch_rules(const Job *job)
{
    return job->launchable ? &job->software.launch : &NO_LAUNCH_RULES;
}

/* Those of its model and its optimizer that not all of the software's models may have. */
unsigned job_traits(const Job *job);

/* The first of the software's model definitions that can build the job's model, or NULL. */
const ModelFamily *job_family(const Job *job);

/* The one that differs from the model in the fewest traits. The software must list some. */
const ModelFamily *nearest_family(const Job *job);

/* Why no layout of the job can be launched, whether or not it is `launchable`. */
Bar bar_job(const Job *job);

/* Of tp, cp, pp and ep, those above 1, as a mask of Group. */
unsigned config_axes(const ParallelConfig *config);

/* The first of the cp_limits that the job meets and that lacks the mode, or NULL. */
const CpLimit *cp_limit_against(const Job *job, CpMode mode);

/* Each reads only what the search has chosen by the check in rules.h that calls it. */
Bar bar_degrees(const Job *job, const ParallelConfig *config);
Bar bar_cp_mode(const Job *job, const ParallelConfig *config);
Bar bar_dispatcher(const Job *job, const ParallelConfig *config);
Bar bar_sharding(const Job *job, const ParallelConfig *config);
Bar bar_chunks(const Job *job, const ParallelConfig *config);

Bar bar_complete(const Job *job, const ParallelConfig *config); /* with its recomputation */

/* The zero stages that the launch rules leave the config, as a mask. */
unsigned launchable_zero_stages(const Job *job, const ParallelConfig *config);

/* Whether the software has no tp_overlap, or no ep_overlap, for the job's kind of model. */
bool lacks_overlap(const Job *job, Switch which);

bool last_chunk_needs_a_layer(const Job *job);

/* Whether weights are gathered in the job's 8 or 4 bits. */
bool gathers_quantised(const Job *job, const ParallelConfig *config);

/* Whether tp or cp needs its kernels launched in order, which FSDP and ep_overlap cannot have. */
bool needs_ordered_kernels(const Job *job, const ParallelConfig *config);

#endif
