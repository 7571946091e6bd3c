/* Whether a config can be launched. The checks come in the order that a search chooses things, and
 * each reads only what has been chosen by then. */
#ifndef COSTMODEL_SOFTWARE_RULES_H
#define COSTMODEL_SOFTWARE_RULES_H

#include "costmodel/job.h"

/* A later reason means that the config got further. */
typedef enum {
    REJECT_NONE,
    REJECT_JOB, /* the framework can launch no layout of it */
    REJECT_NO_GRID,
    REJECT_PRODUCT,
    REJECT_AXIS,
    REJECT_TP_HEADS,
    REJECT_TP_KV_HEADS,
    REJECT_TP_FFN,
    REJECT_CP_SEQUENCE,
    REJECT_PP_LAYERS,
    REJECT_PP_TIED,
    REJECT_MTP,
    REJECT_BATCH_DP,
    REJECT_EP_EXPERTS,
    REJECT_ETP,
    REJECT_EXPERT_PRODUCT,
    REJECT_EP_DP,
    REJECT_EP_WITH_TP,
    REJECT_MICRO_BATCH,
    REJECT_SEQUENCE_PARALLEL,
    REJECT_CP_MODE,
    REJECT_DISPATCHER,
    REJECT_SCHEDULE,
    REJECT_CHUNKS,
    REJECT_STAGE_COUNT,
    REJECT_UNEVEN,
    REJECT_BARRED_PIPELINE,
    REJECT_MICRO_BATCHES,
    REJECT_ZERO,
    REJECT_SHARD,
    REJECT_OFFLOAD,
    REJECT_BARRED_SHARDING,
    REJECT_RECOMPUTE,
    REJECT_PLACEMENT,
    REJECT_HOST_MEMORY,
    REJECT_MEMORY,
    REJECT_LATENCY,
    REJECT_COUNT
} Rejection;

Rejection check_tp(const Job *job, int tp);
Rejection check_cp(const Job *job, int cp);
/* tp, cp, pp and dp together */
Rejection check_dense_degrees(const Job *job, const ParallelConfig *config);
Rejection check_expert_degrees(const Job *job, const ParallelConfig *config);
Rejection check_sequence_parallel(const Job *job, const ParallelConfig *config);
Rejection check_cp_mode(const Job *job, const ParallelConfig *config);
Rejection check_dispatcher(const Job *job, const ParallelConfig *config);
/* schedule, chunks and split */
Rejection check_chunks(const Job *job, const ParallelConfig *config);
Rejection check_micro_batches(const Job *job, const ParallelConfig *config);
/* zero, shard and offload */
Rejection check_sharding(const Job *job, const ParallelConfig *config);

/* What `all_to_all_cp_needs_torus` asks of the job. */
bool torus_takes_all_to_all(const Job *job, int cp);

/* A mask; reads pp and ep. */
unsigned zero_stages_allowed(const Rules *rules, const ParallelConfig *config);

/* Whether the framework can number its ranks in this order of its own. */
bool order_suits(const Job *job, const ParallelConfig *config, RankOrder order);

/* overlaps.c: the overlap switches that take effect in a config. */
typedef struct {
    bool tp;
    bool ep;
    bool gradients;
    bool parameters;
    bool sends;
} Overlaps;

Overlaps config_overlaps(const Job *job, const ParallelConfig *config);

#endif
