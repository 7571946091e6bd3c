/* What the parts of one search share: the job, caches that are filled on first use, and scratch
 * buffers. */
#ifndef SOLVER_CONTEXT_H
#define SOLVER_CONTEXT_H

#include "solver/search.h"
#include "solver/store.h"

typedef struct {
    const Job *job;
    const SearchOptions *options;
    SearchResult *result;
    BlockWeights weights;
    Store store;
    HashTable block_costs;
    HashTable stages;
    HashTable stage_layouts;
    HashTable bubbles;
    HashTable grids;
    HashTable spaces;
    HashTable factor_sets;
    HashTable merged_sets;
    HashTable span_sets;
    HashTable factor_subsets;
    HashTable crossings;
    HashTable least_costs;
    HashTable block_bounds;
    HashTable least_compute;
    HashTable state_bounds;
    HashTable zero_stages;
    HashTable piped;
    HashTable pipelines;
    struct Pipelines *every_pipeline[MAX_CHUNKS + 1]; /* by pp */
    HashTable sizes;
    HashTable meshes;
    Buffer found_meshes;
    Buffer found_spaces;
    Buffer found_factors;
    Buffer found_spans;
    Buffer found_pipelines;
    Buffer found_sizes;
    Buffer factor_costs;
    Buffer coefficients;
    Buffer columns;
} Context;

static inline const Stack *context_stack(const Context *context)
{
    return &context->job->model.stack;
}

/* Runs `work` in a new context, and returns false if it failed. */
bool context_run(const Job *job, const SearchOptions *options, SearchResult *result,
                 void (*work)(Context *context, const void *argument), const void *argument);

void context_reject(Context *context, Rejection reason, const ParallelConfig *config);

/* Gives the result room for so many plans, or fails the search. */
void context_make_plans(Context *context, int count);

/* All that a block's cost depends on. It has no padding, so that it can be part of a key. */
typedef struct {
    double tokens;
    int tp, cp, ep, etp;
    short block;
    short sequence_parallel;
    unsigned options; /* a mask of cp modes or of dispatchers, if the block uses either */
} BlockKey;

BlockKey block_key(const Job *job, const ParallelConfig *config, Block block);

/* A block's cost, for a bound. Bounds price far more blocks than the search ever opens, so these
 * are cached only up to a limit. */
BlockCost context_bound_block_cost(Context *context, const ParallelConfig *config, Block block);

void context_block_costs(Context *context, const ParallelConfig *config, BlockCosts *costs);

/* What a pipeline's shape decides, whatever its number of micro-batches. */
typedef struct {
    ParallelConfig config; /* only its pp, chunks, schedule and split count */
    const Stages *stages;
    double least_bubble;
} StageLayout;

const StageLayout *context_stage_layout(Context *context, const ParallelConfig *config);
double context_bubble(Context *context, const StageLayout *layout, int micro_batches);

/* Gives a workload the stages and the bubble of its config. */
void context_add_stages(Context *context, Workload *work);

/* The workload points to `config` and to `costs`, which this fills. */
Workload context_workload(Context *context, const ParallelConfig *config, BlockCosts *costs);

double context_memory_limit_bytes(const Context *context);

#endif
