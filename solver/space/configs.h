/* The configs that a job allows, as a tree. Each depth settles a few more keys, so that a search
 * can rule out a whole branch by a bound. */
#ifndef SOLVER_SPACE_CONFIGS_H
#define SOLVER_SPACE_CONFIGS_H

#include "solver/context.h"

typedef enum {
    DEPTH_ROOT,
    DEPTH_DEVICES,
    DEPTH_DENSE,       /* tp cp pp dp */
    DEPTH_DEGREES,     /* ep etp */
    DEPTH_MICRO_BATCH, /* and sequence_parallel */
    DEPTH_EXCHANGES,   /* cp_mode and dispatcher */
    DEPTH_SHARDING,    /* zero, shard and offload */
    DEPTH_PIPELINE,    /* schedule, chunks, split and the global batch */
    DEPTH_COMPLETE,    /* recomputation; the config fits in memory */
} Depth;

typedef struct {
    Context *context;
    void (*visit)(void *visitor, const ParallelConfig *config, Depth depth);
    void *visitor;
    bool looks_ahead; /* for a bound, so its rejections are not counted */
} ConfigWalk;

/* Visits each child of a config that is settled down to `depth`, and counts those that it rejects.
 * The root's config is ignored. */
void list_children(const ConfigWalk *walk, const ParallelConfig *parent, Depth depth);

/* The children of a config that is settled down to its pipeline. */
void list_recomputation(const ConfigWalk *walk, ParallelConfig settled);

/* The last of the rules for splitting the layers that the search tries. */
SplitRule last_split_rule(const Job *job);

/* Steps through the chunks and schedules that the pins allow `config->pp` ranks, each with the
 * first split rule to try. Start it from 0 chunks; it returns false after the last. It checks no
 * rule. */
bool next_pipeline(const Job *job, ParallelConfig *config);

/* Returns whether `reason` is REJECT_NONE, and otherwise counts the rejection. */
bool walk_passes(const ConfigWalk *walk, Rejection reason, const ParallelConfig *config);

/* A mask of the cp modes, or of the dispatchers, that a block can take. One that uses neither has
 * the one option 0. */
unsigned block_options(const Job *job, const ParallelConfig *config, Block block);
void take_block_option(ParallelConfig *config, const BlockSpec *spec, int option);

#endif
