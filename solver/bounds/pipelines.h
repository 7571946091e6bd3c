/* The pipelines that a config may still take, and the best that any of them can do. */
#ifndef SOLVER_BOUNDS_PIPELINES_H
#define SOLVER_BOUNDS_PIPELINES_H

#include "solver/bounds/forced_replay.h"

/* A pipeline's least cost, for blocks of given times. A config that can take no pipeline gets that
 * of a perfect one. */
typedef struct {
    double each_micro_batch_s;      /* the slowest stage, and its share of the bubble */
    double bubble_each_micro_batch; /* in mean stages */
} PipelineTerm;

/* What else a pipeline costs, once that is known. All zero is nothing. */
typedef struct {
    double chunk_s; /* for each chunk after the first, and each micro-batch */
    double send_s;  /* likewise for each further send */
    const ForcedReplay *forced;
} PipelineExtras;

/* For a config with its micro-batch settled, and the largest batch that this allows. */
PipelineTerm least_pipeline(Context *context, const ParallelConfig *config,
                            const double block_s[MAX_BLOCKS], PipelineExtras extras);

/* The same for the workload's own pipeline. */
PipelineTerm own_pipeline(const Workload *work, const StageLayout *layout,
                          const double block_s[MAX_BLOCKS], PipelineExtras extras);

/* Whether the host takes longer to launch the whole model than its devices to run it. Only then is
 * it worth bounding a pipeline by its launches too. */
bool host_sets_pace(const Stack *stack, const double block_s[MAX_BLOCKS],
                    const double launch_s[MAX_BLOCKS]);

/* What holds of every schedule and split of `pp` ranks that the job allows. */
typedef struct Pipeline Pipeline;
typedef struct Pipelines {
    const Stack *stack;
    BlockCounts first;   /* the least of each block that rank 0 holds */
    BlockCounts fullest; /* the same for the rank with the most layers */
    BlockCounts mean;
    Pipeline *options;
    int count;
} Pipelines;

const Pipelines *pipelines_of(Context *context, int pp);

/* At most least_pipeline()'s each_micro_batch_s, and found without running a schedule. */
double rough_pipeline_s(const Pipelines *pipelines, int micro_batches,
                        const double block_s[MAX_BLOCKS]);

#endif
