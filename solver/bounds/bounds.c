/* The bounds add the pieces of a step up as step.c does, and leave out or relax what a branch has
 * not settled yet. */
#include "solver/bounds/bounds.h"

#include "costmodel/integers.h"
#include "costmodel/step/operators.h"
#include "costmodel/training/pipeline.h"
#include "costmodel/training/state_traffic.h"
#include "costmodel/training/step.h"
#include "solver/bounds/crossings.h"
#include "solver/bounds/degree_bounds.h"
#include "solver/bounds/memory_bound.h"

#include <math.h>
#include <string.h>

double peak_bound(const Job *job, int devices)
{
    Flops flops = job_sequence_flops(job);
    return (flops.weights + flops.attention) / (best_flops_per_s(job) * devices);
}

static double least_step_s(Context *context, const PlacementSpace *space, const Graph *graph)
{
    FlowCost costs[MAX_FLOWS];
    WindowTime times[MAX_WINDOWS];
    least_costs(context, space, graph, costs);
    return graph_evaluate(graph, costs, times);
}

double space_bound(Context *context, const ParallelConfig *config, const PlacementSpace *space,
                   const Graph *graph, bool close)
{
    if (!close || !space->by_factors || job_pins(context->job, KEY_PLACEMENT)) {
        return least_step_s(context, space, graph) / config->global_batch;
    }
    double least_s = INFINITY;
    for (const Crossing *way = config_crossings(context, config); way; way = way->next) {
        for (int i = 0; i < way->spaces.count; i++) {
            if (way->spaces.spaces[i].number == space->number) {
                least_s = smaller(least_s, least_step_s(context, &way->spaces.spaces[i], graph));
            }
        }
    }
    if (isinf(least_s)) {
        context_reject(context, REJECT_PLACEMENT, config);
    }
    return least_s / config->global_batch;
}

/* The config as it was at DEPTH_EXCHANGES. */
static ParallelConfig up_to_exchanges(const Job *job, const ParallelConfig *config)
{
    ParallelConfig own = *config;
    int step = own.dp * own.micro_batch;
    own.global_batch = job->training.global_batch.max / step * step;
    own.shard = own.chunks = 1;
    own.zero = 0;
    own.offload = OFFLOAD_NONE;
    own.schedule = SCHEDULE_1F1B;
    own.split = SPLIT_EVEN;
    return own;
}

static void find_terms(const Bounder *bounder, const PlacementSpaces *spaces, BoundTerms *terms)
{
    Context *context = bounder->context;
    const ParallelConfig *config = &bounder->blocks_of;
    double stragglers = straggler_share(context->job, config->devices);
    double block_s[BLOCK_COUNT];
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        const BlockCost *cost = &bounder->costs.of[block];
        BlockTerm *term = &terms->blocks[block];
        *term = least_block(context, config, spaces, block,
                            block_key(context->job, config, block).options);
        term->both_passes.time_s += stragglers * term->compute_s;
        term->replay_s += stragglers * pass_s(&cost->pass[PASS_FORWARD]) * cost->replayed_share;
        block_s[block] = term->both_passes.time_s;
    }
    terms->pipeline = least_pipeline(context, config, block_s);
    terms->send = config->pp > 1 ? least_send(context, config, spaces) : (SendTerm){0};
}

static void find_blocks(Bounder *bounder, const ParallelConfig *config)
{
    ParallelConfig own = up_to_exchanges(bounder->context->job, config);
    if (memcmp(&own, &bounder->blocks_of, sizeof own) != 0) {
        bounder->blocks_of = own;
        bounder->has_terms = false;
        bounder->crossing_count = 0;
        context_block_costs(bounder->context, &own, &bounder->costs);
    }
}

typedef struct {
    const BoundTerms *terms;
    const Workload *work;
    const StateTerm *state; /* NULL while the sharding is open */
    MemoryBound memory;
} Sum;

static FlowCost blocks_cost(const Sum *sum, const BlockCounts *counts)
{
    FlowCost cost = {0};
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        add_cost(&cost, &sum->terms->blocks[block].both_passes, counts->blocks[block]);
    }
    return cost;
}

/* What a stage must spend on recomputation, if it replays `share` of what rank 0 must. */
static double recomputation_s(const Sum *sum, const BlockCounts *counts, double share)
{
    const BlockTerm *blocks = sum->terms->blocks;
    if (sum->memory.plain) {
        return 0;
    }
    double selective_s = 0;
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        selective_s += counts->blocks[block] * sum->work->costs->of[block].selective_s;
    }
    BlockCounts model = model_counts(&sum->work->job->model);
    double layer_s =
        blocks[BLOCK_ATTENTION].replay_s +
        smaller(model.blocks[BLOCK_MLP] > 0 ? blocks[BLOCK_MLP].replay_s : INFINITY,
                model.blocks[BLOCK_EXPERTS] > 0 ? blocks[BLOCK_EXPERTS].replay_s : INFINITY);
    double full_s = isinf(sum->memory.replayed_layers)
                        ? INFINITY
                        : share * sum->memory.replayed_layers * layer_s;
    return sum->memory.selective ? smaller(selective_s, full_s) : full_s;
}

/* A stage lasts as long as its blocks, and as their traffic on any class of links. */
static double stage_s(const Sum *sum, const BlockCounts *counts, double replayed_share,
                      double extra_s)
{
    FlowCost cost = blocks_cost(sum, counts);
    FlowCost sends = sum->terms->send.blocking;
    sends.time_s = 0; /* which is in extra_s */
    add_cost(&cost, &sends, pipeline_sends(sum->work->config));
    if (sum->state) {
        State state = rank_state(sum->work, counts);
        for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
            add_cost(&cost, &sum->state->each_parameter[kind], state.of[kind].held);
        }
    }
    return larger(cost.time_s + recomputation_s(sum, counts, replayed_share) + extra_s,
                  busiest_s(&cost));
}

static double update_s(const Sum *sum, const BlockCounts *mean, Depth depth)
{
    const ParallelConfig *config = sum->work->config;
    double total_s = sum->state->optimizer_s;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        const FlowCost *cost = &sum->state->each_step[pass];
        double busy_s = busiest_s(cost);
        double compute_s = hiding_pass_s(sum->work, mean, pass);
        double exposed_s = busy_s - compute_s * int_min(config->pp, config_micro_batches(config));
        if (depth == DEPTH_PIPELINE) {
            exposed_s = larger((busy_s - compute_s) / config->chunks,
                               busy_s - compute_s * passes_that_hide_state(config));
        }
        total_s += larger(cost->time_s, exposed_s);
    }
    return total_s;
}

/* Unless the split is pinned, every rank but the last holds at least as many layers as rank 0. */
static double step_s(const Sum *sum, Depth depth)
{
    const Job *job = sum->work->job;
    const ParallelConfig *config = sum->work->config;
    const Stages *stages = sum->work->stages;
    const SendTerm *send = &sum->terms->send;
    double p = config->pp;
    double chunk_s = p > 1 ? job->software.tuning.chunk_s : 0;
    bool hidden =
        stages ? config_overlaps(job, config).sends : job->software.behaviour.pipeline_send_overlap;
    double sends_s = pipeline_sends(config) * (hidden ? send->hidden_s : send->blocking.time_s) +
                     config->chunks * chunk_s;
    double replayed_share = (job_pins(job, KEY_STAGE_LAYERS) ? 1 : larger(1, p - 1)) / p;
    BlockCounts mean = mean_counts(job, config, NULL);
    double slowest_s = larger(stage_s(sum, &mean, replayed_share, sends_s),
                              stage_s(sum, &sum->memory.first, 1, sends_s));
    double idle_s = (p - 1) * (2 * send->blocking.time_s + chunk_s);
    double m = config_micro_batches(config);
    const PipelineTerm *pipeline = &sum->terms->pipeline;
    for (int k = 0; stages && k < stages->bottleneck_count; k++) {
        slowest_s = larger(slowest_s, stage_s(sum, &stages->bottleneck_counts[k], 0, sends_s));
    }
    double bubble_s =
        (stages ? stages->bubble : m * pipeline->bubble_each_micro_batch) *
        (blocks_cost(sum, &mean).time_s + recomputation_s(sum, &mean, replayed_share));
    double pipeline_s =
        larger(m * slowest_s + bubble_s, m * (pipeline->each_micro_batch_s + sends_s));
    return pipeline_s + idle_s + (sum->state ? update_s(sum, &mean, depth) : 0);
}

/* They are those of the unsharded config's like crossing, so that all shardings can share them. */
static const BoundTerms *crossing_terms(Bounder *bounder, const Crossing *way)
{
    for (int i = 0; i < bounder->crossing_count; i++) {
        const CrossingTerms *kept = &bounder->crossings[i];
        if (kept->pp_children == way->pp_children && kept->tp_children == way->tp_children) {
            return &kept->terms;
        }
    }
    const Crossing *like = config_crossings(bounder->context, &bounder->blocks_of);
    while (like &&
           (like->pp_children != way->pp_children || like->tp_children != way->tp_children)) {
        like = like->next;
    }
    bounder->crossing_count += bounder->crossing_count < KEPT_CROSSINGS;
    CrossingTerms *last = &bounder->crossings[bounder->crossing_count - 1];
    last->pp_children = way->pp_children;
    last->tp_children = way->tp_children;
    find_terms(bounder,
               like ? &like->spaces : context_spaces(bounder->context, &bounder->blocks_of),
               &last->terms);
    return &last->terms;
}

static double crossings_step_s(Bounder *bounder, Sum sum, Depth depth)
{
    Context *context = bounder->context;
    double least_s = INFINITY;
    for (const Crossing *way = config_crossings(context, sum.work->config); way; way = way->next) {
        sum.terms = crossing_terms(bounder, way);
        sum.state = least_state(context, sum.work, &way->spaces);
        least_s = smaller(least_s, step_s(&sum, depth));
    }
    if (isinf(least_s)) {
        context_reject(context, REJECT_PLACEMENT, sum.work->config);
    }
    return least_s;
}

static double step_bound(Bounder *bounder, const ParallelConfig *config, Depth depth, bool close)
{
    Context *context = bounder->context;
    const Job *job = context->job;
    find_blocks(bounder, config);
    Workload work = {job, config, &bounder->costs,
                     depth == DEPTH_PIPELINE ? context_stages(context, config) : NULL,
                     config_groups(config, &job->model)};
    if (close && depth < DEPTH_PIPELINE && config->pp > 1 &&
        !fullest_can_fit(context, &work, depth)) {
        return INFINITY;
    }
    if (close && (depth == DEPTH_EXCHANGES || job_pins(job, KEY_PLACEMENT))) {
        return 0;
    }
    Sum sum = {&bounder->terms, &work, NULL, memory_bound(context, &work, depth)};
    const PlacementSpaces *spaces = NULL;
    if (!sum.memory.possible ||
        (depth >= DEPTH_SHARDING && !find_spaces(context, config, &spaces))) {
        return INFINITY;
    }
    if (close) {
        return crossings_step_s(bounder, sum, depth) / config->global_batch;
    }
    if (!bounder->has_terms) {
        find_terms(bounder, spaces_for_bounds(context, &bounder->blocks_of), &bounder->terms);
        bounder->has_terms = true;
    }
    sum.state = depth >= DEPTH_SHARDING ? least_state(context, &work, spaces) : NULL;
    return step_s(&sum, depth) / config->global_batch;
}

double branch_bound(Bounder *bounder, const ParallelConfig *config, Depth depth, bool close)
{
    Context *context = bounder->context;
    const Job *job = context->job;
    if (!close && (depth == DEPTH_DEVICES || depth == DEPTH_DEGREES) &&
        !state_can_fit(context, config, depth)) {
        return INFINITY;
    }
    if (depth == DEPTH_DEVICES) {
        return peak_bound(job, config->devices);
    }
    if (depth <= DEPTH_MICRO_BATCH) {
        return degrees_bound(context, config, depth, close);
    }
    return step_bound(bounder, config, depth, close);
}
