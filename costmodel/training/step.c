#include "costmodel/training/step.h"

#include "costmodel/step/launches.h"
#include "costmodel/step/memory.h"
#include "costmodel/training/pipeline.h"
#include "costmodel/training/state_traffic.h"

#include <math.h>

typedef struct {
    Description d;
    const Workload *work;
    int blocks[MAX_BLOCKS][PASS_COUNT]; /* windows */
    int recomputed[MAX_BLOCKS];         /* likewise; -1 where nothing is */
    double launch_s[MAX_BLOCKS][PASS_COUNT];
    double selective_launch_s[MAX_BLOCKS];
} StepBuilder;

/* The slowest of n normal draws lies about sqrt(2 ln n) deviations above their mean. */
double straggler_share(const Job *job, int devices)
{
    return job->software.tuning.straggler_spread * sqrt(2 * log(devices));
}

typedef struct {
    double compute_s;

    double selective_s; /* of that */
    double launch_s;
} PassTotals;

/* Recomputation is part of the backward pass. */
static PassTotals pass_totals(const StepBuilder *b, const BlockCounts *counts, Pass pass)
{
    const Workload *work = b->work;
    PassTotals totals = {0};
    bool backward = pass == PASS_BACKWARD;
    for (Block block = 0; block < workload_stack(b->work)->block_count; block++) {
        const BlockCost *cost = &work->costs->of[block];
        double replayed = backward ? counts->replayed[block] * cost->replayed_share : 0;
        totals.compute_s += counts->blocks[block] * pass_s(&cost->pass[pass]) +
                            replayed * pass_s(&cost->pass[PASS_FORWARD]);
        totals.launch_s += counts->blocks[block] * b->launch_s[block][pass] +
                           replayed * b->launch_s[block][PASS_FORWARD];
        if (backward && work->config->recompute == RECOMPUTE_SELECTIVE) {
            totals.selective_s += counts->blocks[block] * cost->selective_s;
            totals.launch_s += counts->blocks[block] * b->selective_launch_s[block];
        }
    }
    totals.compute_s += totals.selective_s;
    return totals;
}

/* Adds the blocks of one pass to the open window, and returns the least time that the host lets
 * them take. */
static double add_blocks(const StepBuilder *b, const BlockCounts *counts, Pass pass,
                         const PassTotals *totals)
{
    Graph *graph = b->d.graph;
    for (Block block = 0; block < workload_stack(b->work)->block_count; block++) {
        if (counts->blocks[block] == 0) {
            continue;
        }
        graph_add_window(graph, TERM_WINDOW, b->blocks[block][pass], counts->blocks[block]);
        if (pass == PASS_BACKWARD && b->recomputed[block] >= 0) {
            bool full = b->d.config->recompute == RECOMPUTE_FULL;
            graph_add_window(graph, TERM_REPLAY, b->recomputed[block],
                             full ? counts->replayed[block] : counts->blocks[block]);
        }
    }
    graph_add_time(graph, PART_RECOMPUTE, totals->selective_s);
    graph_add_time(graph, PART_STRAGGLER,
                   totals->compute_s * straggler_share(b->d.job, b->d.config->devices));
    double gaps_s = launch_gaps_s(totals->compute_s, totals->launch_s);
    graph_add_time(graph, PART_HOST, gaps_s);
    return totals->launch_s + gaps_s;
}

static int describe_pass(const StepBuilder *b, const BlockCounts *counts, Pass pass)
{
    PassTotals totals = pass_totals(b, counts, pass);
    double floor_s = add_blocks(b, counts, pass, &totals);
    State state = rank_state(b->work, counts);
    describe_pass_state(&b->d, b->work, &state, pass);
    double layers = fmax(1, counts->layers);
    if (config_offloads(b->d.config, OFFLOAD_ACTIVATIONS)) {
        describe_flow(&b->d, GROUP_COUNT, OP_HOST_COPY,
                      job_offload_share(b->d.job, b->d.config) *
                          saved_activation_bytes(b->work, counts) / layers,
                      layers, b->d.job->software.tuning.overlap_cost);
    }
    /* When the links set the pace, one layer still computes before or after them. Under
     * ep_overlap, a pass's traffic also has the other pass to hide under. */
    double offset_s = totals.compute_s / layers;
    return graph_close(b->d.graph, b->d.overlaps.ep ? NO_LINK_LIMIT : offset_s, floor_s);
}

/* One micro-batch on one rank. */
static int describe_stage(const StepBuilder *b, const BlockCounts *counts)
{
    const Description *d = &b->d;
    const Tuning *tuning = &d->job->software.tuning;
    int forward = describe_pass(b, counts, PASS_FORWARD);
    int backward = describe_pass(b, counts, PASS_BACKWARD);
    graph_add_window(d->graph, TERM_WINDOW, forward, 1);
    graph_add_window(d->graph, TERM_WINDOW, backward, 1);
    if (d->config->pp > 1) {
        describe_sends(d, pipeline_sends(d->config), true);
        graph_add_time(d->graph, PART_HOST, d->config->chunks * tuning->chunk_s);
    }
    return graph_close(d->graph, 0, 0);
}

/* A looped schedule starts by taking pp micro-batches through all but the last chunk, and ends
 * likewise. Each arrives just as its rank falls free, so none of those sends is hidden. Returns
 * their number, less the share that the stage has already paid as overlap cost. */
static double pipeline_stalled_sends(const Description *d)
{
    const ParallelConfig *config = d->config;
    bool loops =
        config->schedule == SCHEDULE_INTERLEAVED || config->schedule == SCHEDULE_ZERO_BUBBLE;
    double unpaid = 1 - d->job->software.tuning.overlap_cost;
    return loops && d->overlaps.sends ? unpaid * 2 * config->pp * (config->chunks - 1) : 0;
}

/* The time that the slowest rank idles. The first forward and the last backward pass have no
 * partner, so their sends and dispatches block. */
static int describe_bubble(const StepBuilder *b, const BlockCounts *mean)
{
    const Description *d = &b->d;
    const Workload *work = b->work;

    double bubble = work->bubble;
    if (bubble > 0) {
        double floor_s = 0;
        State state = rank_state(work, mean);
        for (Pass pass = 0; pass < PASS_COUNT; pass++) {
            PassTotals totals = pass_totals(b, mean, pass);
            floor_s += add_blocks(b, mean, pass, &totals);
            describe_pass_state(d, work, &state, pass);
        }
        int stage =
            graph_close(d->graph, state_moves_once(d->job, d->config) ? NO_LINK_LIMIT : 0, floor_s);
        graph_add_window(d->graph, TERM_WINDOW, stage, bubble);
    }
    double hops = config_rounds(d->config) * (d->config->pp - 1.0);
    describe_sends(d, 2 * hops + config_rounds(d->config) * pipeline_stalled_sends(d), false);
    graph_add_time(d->graph, PART_HOST, hops * d->job->software.tuning.chunk_s);
    if (d->overlaps.ep) {
        describe_dispatches(d, mean, 2 * fmax(bubble, 1.0 / d->config->chunks),
                            1 - dispatch_exposure(d));
    }
    return graph_close(d->graph, NO_LINK_LIMIT, 0);
}

/* All ranks update together, so the most that any holds decides. */
static int describe_slowest_update(const StepBuilder *b, const BlockCounts *bottlenecks, int count,
                                   const BlockCounts *mean)
{
    State most = {0};

    for (int k = 0; k < count; k++) {
        State state = rank_state(b->work, &bottlenecks[k]);
        most.head = state.of[STATE_DENSE].held > most.of[STATE_DENSE].held ? state.head : most.head;

        for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
            most.of[kind].held = fmax(most.of[kind].held, state.of[kind].held);
            most.of[kind].trained = fmax(most.of[kind].trained, state.of[kind].trained);
            most.of[kind].tables = fmax(most.of[kind].tables, state.of[kind].tables);
        }
    }
    return describe_update(&b->d, b->work, &most, mean);
}

static void describe_blocks(StepBuilder *b)
{
    const Description *d = &b->d;
    const Stack *stack = workload_stack(b->work);
    for (Block block = 0; block < stack->block_count; block++) {
        const BlockCost *cost = &b->work->costs->of[block];
        describe_block(d, block, cost, b->blocks[block]);
        for (Pass pass = 0; pass < PASS_COUNT; pass++) {
            b->launch_s[block][pass] = block_launch_s(d->job, d->config, d->graph,
                                                      b->blocks[block][pass], &cost->pass[pass]);
        }
        b->recomputed[block] = -1;
        if (d->config->recompute == RECOMPUTE_FULL && block_is_in_layers(stack, block)) {
            b->recomputed[block] = describe_replay(d, block, cost, b->blocks[block][PASS_FORWARD]);
        } else if (d->config->recompute == RECOMPUTE_SELECTIVE &&
                   block_is_in_layers(stack, block)) {
            b->recomputed[block] = describe_selective_traffic(d, block, cost);
            b->selective_launch_s[block] = block_launch_s(
                d->job, d->config, d->graph, b->recomputed[block], &cost->selective_launches);
        }
    }
}

void describe_step(const Workload *work, Graph *graph)
{
    const ParallelConfig *config = work->config;
    const Stages *stages = work->stages;
    StepBuilder b = {.d = describe_begin(graph, work->job, config), .work = work};
    describe_blocks(&b);
    BlockCounts bottlenecks[MAX_BOTTLENECKS];
    for (int k = 0; k < stages->bottleneck_count; k++) {
        bottlenecks[k] = bottleneck_counts(work->job, config, stages, k);
    }
    BlockCounts mean = mean_counts(work->job, config, stages);
    int bubble = describe_bubble(&b, &mean);
    int update = describe_slowest_update(&b, bottlenecks, stages->bottleneck_count, &mean);
    for (int k = 0; k < stages->bottleneck_count; k++) {
        End *end = &graph->ends[graph->end_count++];
        end->rank = stages->contenders[k];
        graph_add_window(graph, TERM_WINDOW, describe_stage(&b, &bottlenecks[k]),
                         config_micro_batches(config));
        graph_add_window(graph, TERM_WINDOW, update, 1);
        end->work = graph_close(graph, 0, 0);
        graph_add_window(graph, TERM_WINDOW, end->work, 1);
        graph_add_window(graph, TERM_WINDOW, bubble, 1);
        end->step = graph_close(graph, NO_LINK_LIMIT, 0);
    }
}
