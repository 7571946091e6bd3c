/* Model state: the weights, gradients and optimizer values that one pipeline rank is in charge of.
 */
#ifndef COSTMODEL_TRAINING_STATE_H
#define COSTMODEL_TRAINING_STATE_H

#include "costmodel/training/stages.h"

/* A config with what has been worked out about it: all that its memory and its step depend on. */
typedef struct {
    const Job *job;
    const ParallelConfig *config;
    const BlockCosts *costs;
    const Stages *stages;
    GroupSizes groups;
    double bubble; /* in mean stages; see pipeline.h */
} Workload;

/* `work` points into the rest, so this must not move. */
typedef struct {
    BlockCosts costs;
    Stages stages;
    Workload work;
} PreparedWorkload;

/* Works it all out from the job, and returns the workload. A search remembers the parts instead. */
const Workload *prepare_workload(const Job *job, const ParallelConfig *config,
                                 PreparedWorkload *prepared);

static inline const Stack *workload_stack(const Workload *work)
{
    return &work->job->model.stack;
}

/* Dense parameters are sharded over `shard`, and routed ones over the expert shard. */
typedef enum { STATE_DENSE, STATE_ROUTED, STATE_KINDS } StateKind;

static inline Group state_shard(StateKind kind)
{
    return kind == STATE_DENSE ? GROUP_SHARD : GROUP_EXPERT_SHARD;
}

static inline Group state_replica(StateKind kind)
{
    return kind == STATE_DENSE ? GROUP_REPLICA : GROUP_EXPERT_REPLICA;
}

typedef struct {
    Parameters of[STATE_KINDS];
    Parameters head; /* among the dense ones */
} State;

/* On one device of a rank, before sharding. A tied table counts once. */
State rank_state(const Workload *work, const BlockCounts *counts);

/* The same for one layer: the unit that is gathered at a time. */
State layer_state(const Workload *work);

/* The bytes of one trained parameter. */
typedef struct {
    double weight;   /* between steps */
    double gradient; /* as accumulated */
    double reduced;  /* as sent */
    double moments;
    double master;    /* the optimizer's own copy of the weight */
    double temporary; /* during the update */
} ParameterBytes;

/* Reads pp, zero and shard. */
ParameterBytes parameter_bytes(const Job *job, const ParallelConfig *config);

static inline double optimizer_bytes(ParameterBytes bytes)
{
    return bytes.moments + bytes.master;
}

/* Of those that LoRA freezes; 0 without it. */
double frozen_weight_bytes(const Job *job, Parameters parameters);

/* Of all these parameters, as they are gathered for use. */
double gathered_weight_bytes(const Job *job, const ParallelConfig *config, Parameters parameters);

/* Whether weights rest in shards and are gathered for use. Those held in fp32 do from ZeRO-2 on,
 * since their 16-bit copy is made by the gather. */
bool weights_rest_sharded(const Job *job, const ParallelConfig *config);

/* Whether sharded weights and gradients move once a step, not once a micro-batch. */
bool state_moves_once(const Job *job, const ParallelConfig *config);

/* Whether the gradients do, which some frameworks let them even where the weights do not. */
bool gradients_move_once(const Job *job, const ParallelConfig *config);

#endif
