#include "solver/space/feasible.h"

#include "costmodel/integers.h"

unsigned pinned_keys(const Job *job)
{
    unsigned keys = 0;
    for (LayoutKey key = 0; key < LAYOUT_KEY_COUNT; key++) {
        keys |= job_pins(job, key) ? BIT(key) : 0;
    }
    return keys;
}

void unpin_keys(Job *job, unsigned keys)
{
    for (LayoutKey key = 0; key < LAYOUT_KEY_COUNT; key++) {
        if (mask_has(keys, (int)key)) {
            job_unpin(job, key);
        }
    }
}

typedef struct {
    ConfigWalk walk;
    ParallelConfig first; /* of the children last listed */
    bool has_first;
    bool cannot_shard; /* these degrees, whatever their micro-batch */
    bool reached_pipeline;
    ParallelConfig pipeline;
    bool doomed; /* these dense degrees have no pipeline, and the reason has been counted */
} Probe;

static void keep_first(void *visitor, const ParallelConfig *config, Depth depth)
{
    (void)depth;
    Probe *probe = visitor;
    probe->first = probe->has_first ? probe->first : *config;
    probe->has_first = true;
}

/* Follows only the first child: from the micro-batch down, no rule depends on the choices of the
 * depths in between. Rejections are counted only if there is no child, as only then do they explain
 * anything. */
static bool descend(Probe *probe, ParallelConfig *config, Depth depth)
{
    ConfigWalk walk = {probe->walk.context, keep_first, probe, true};
    probe->has_first = false;
    list_children(&walk, config, depth);
    if (probe->has_first) {
        *config = probe->first;
        return true;
    }
    walk.looks_ahead = false;
    list_children(&walk, config, depth);
    return false;
}

/* It may say yes where the tree lists no pipeline, but never the reverse. At DEPTH_DENSE it ignores
 * the number of micro-batches. */
static bool has_pipeline(const Job *job, ParallelConfig config, Depth depth)
{
    for (config.chunks = 0; next_pipeline(job, &config);) {
        if (check_chunks(job, &config) == REJECT_NONE &&
            (depth == DEPTH_DENSE || check_micro_batches(job, &config) == REJECT_NONE)) {
            return true;
        }
    }
    return false;
}

/* A cached has_pipeline(). On a first no, it lists the pipelines, only to count why each is
 * rejected. */
static bool leaves_a_pipeline(Context *context, const ParallelConfig *config, Depth depth)
{
    const int key[] = {config->pp, depth == DEPTH_DENSE ? 0 : config_micro_batches(config)};
    bool added;
    int *leaves =
        hash_find(&context->store, &context->piped, key, sizeof key, sizeof *leaves, &added);
    if (added && !(*leaves = has_pipeline(context->job, *config, depth))) {
        Probe probe = {.has_first = false};
        list_children(&(ConfigWalk){context, keep_first, &probe, false}, config, DEPTH_SHARDING);
    }
    return *leaves;
}

bool branch_has_configs(Context *context, const ParallelConfig *config, Depth depth)
{
    const Job *job = context->job;
    Range batch = job->training.global_batch;
    if (depth == DEPTH_DENSE || (depth == DEPTH_MICRO_BATCH && batch.min == batch.max)) {
        return leaves_a_pipeline(context, config, depth);
    }
    if (depth != DEPTH_DEGREES || !(job_pins(job, KEY_ZERO) || job_pins(job, KEY_SHARD))) {
        return true;
    }
    Probe probe = {.has_first = false};
    list_children(&(ConfigWalk){context, keep_first, &probe, true}, config, DEPTH_EXCHANGES);
    return probe.has_first;
}

static void visit(void *visitor, const ParallelConfig *config, Depth depth)
{
    Probe *probe = visitor;
    probe->cannot_shard &= depth == DEPTH_MICRO_BATCH;
    probe->doomed &= depth > DEPTH_DENSE;
    /* The search that follows then gives up, and says so. */
    probe->reached_pipeline |=
        depth <= DEPTH_DENSE && stop_overdue(probe->walk.context->options->stop);
    if (probe->reached_pipeline || probe->cannot_shard || probe->doomed) {
        return;
    }
    if (depth < DEPTH_MICRO_BATCH) {
        list_children(&probe->walk, config, depth);
        return;
    }
    probe->pipeline = *config;
    if (descend(probe, &probe->pipeline, DEPTH_MICRO_BATCH)) {
        probe->cannot_shard = !descend(probe, &probe->pipeline, DEPTH_EXCHANGES);
        probe->reached_pipeline =
            !probe->cannot_shard && descend(probe, &probe->pipeline, DEPTH_SHARDING);
        probe->doomed =
            !probe->cannot_shard && !has_pipeline(probe->walk.context->job, *config, DEPTH_DENSE);
    }
}

/* Full recomputation goes with some layers, and any other with none. */
static bool recomputation_agrees(const Job *job)
{
    const Choice *layers = &job->pins.choices[KEY_RECOMPUTE_LAYERS];
    bool some_layers = layers->count != 1 || layers->values[0] > 0;
    bool less_than_full = job_allows(job, KEY_RECOMPUTE, RECOMPUTE_NONE) ||
                          job_allows(job, KEY_RECOMPUTE, RECOMPUTE_SELECTIVE);
    return (some_layers && job_allows(job, KEY_RECOMPUTE, RECOMPUTE_FULL)) ||
           (less_than_full && job_allows(job, KEY_RECOMPUTE_LAYERS, 0));
}

bool rules_leave_a_config(Context *context)
{
    const Job *job = context->job;
    Rejections before = context->result->rejections;
    Probe probe = {.walk = {context, visit, &probe, false}};
    list_children(&probe.walk, NULL, DEPTH_ROOT);
    if (!probe.reached_pipeline) {
        return false;
    }
    context->result->rejections = before;
    return walk_passes(&probe.walk, recomputation_agrees(job) ? REJECT_NONE : REJECT_RECOMPUTE,
                       &probe.pipeline);
}
