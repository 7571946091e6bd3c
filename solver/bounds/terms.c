#include "solver/bounds/terms.h"

#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"
#include "costmodel/step/launches.h"
#include "costmodel/training/state_traffic.h"
#include "solver/space/configs.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

const PlacementSpaces *spaces_for_bounds(Context *context, const ParallelConfig *config)
{
    return job_pins(context->job, KEY_PLACEMENT) ? NULL : context_merged_spaces(context, config);
}

bool find_spaces(Context *context, const ParallelConfig *config, const PlacementSpaces **spaces)
{
    *spaces = spaces_for_bounds(context, config);
    if (*spaces && (*spaces)->count == 0) {
        context_reject(context, REJECT_PLACEMENT, config);
        return false;
    }
    return true;
}

/* Evaluates a graph on one placement space, or with free traffic. */
static void evaluate_least(Context *context, const PlacementSpace *space, const Graph *graph,
                           WindowTime times[MAX_WINDOWS])
{
    FlowCost costs[MAX_FLOWS];
    if (space) {
        least_costs(context, space, graph, costs);
    } else {
        memset(costs, 0, (size_t)graph->flow_count * sizeof *costs);
    }
    graph_evaluate(graph, costs, times);
}

static FlowCost as_cost(const WindowTime *time, double scale)
{
    FlowCost cost = {.time_s = scale * time->duration_s};
    for (int link = 0; link < MAX_LINKS; link++) {
        cost.busy_s[link] = scale * time->busy_s[link];
    }
    return cost;
}

static int space_count(const PlacementSpaces *spaces)
{
    return spaces ? spaces->count : 1;
}

static const PlacementSpace *space_at(const PlacementSpaces *spaces, int i)
{
    return spaces ? &spaces->spaces[i] : NULL;
}

static uint64_t spans_key(const PlacementSpace *space, Group group, bool matters)
{
    return space && matters && space->sets[group] ? (uintptr_t)space->sets[group]->least : 0;
}

/* The config with every overlap that some schedule would allow. */
static ParallelConfig most_overlapped(const ParallelConfig *config)
{
    ParallelConfig best = *config;
    best.chunks = 2;
    best.global_batch = 2 * config->dp * config->micro_batch;
    return best;
}

static BlockTerm price_passes(Context *context, const ParallelConfig *config,
                              const PlacementSpace *space, Block block, const BlockCost *cost)
{
    Graph graph;
    Description d = describe_begin(&graph, context->job, config);
    int passes[PASS_COUNT];
    describe_block(&d, block, cost, passes);
    int replay = describe_replay(&d, block, cost, passes[PASS_FORWARD]);
    graph_add_window(&graph, TERM_WINDOW, passes[PASS_FORWARD], 1);
    graph_add_window(&graph, TERM_WINDOW, passes[PASS_BACKWARD], 1);
    int both = graph_close(&graph, NO_LINK_LIMIT, 0);
    WindowTime times[MAX_WINDOWS];
    evaluate_least(context, space, &graph, times);
    double launch_s = 0;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        launch_s += block_launch_s(context->job, config, &graph, passes[pass], &cost->pass[pass]);
    }
    return (BlockTerm){as_cost(&times[both], 1), both_passes_s(cost), times[both].duration_s,
                       times[replay].duration_s, launch_s};
}

static BlockTerm price_block(Context *context, const ParallelConfig *config,
                             const PlacementSpace *space, Block block, const BlockCost *cost)
{
    ParallelConfig best = most_overlapped(config);
    BlockTerm term = price_passes(context, &best, space, block, cost);
    if (context_stack(context)->blocks[block].uses_ep && config_overlaps(context->job, &best).ep) {
        best.recompute = RECOMPUTE_FULL;
        BlockTerm unpaired = price_passes(context, &best, space, block, cost);
        term.unpaired_s = unpaired.unpaired_s;
        term.replay_s = unpaired.replay_s;
    }
    return term;
}

static void keep_least_block(BlockTerm *least, const BlockTerm *other, bool first)
{
    *least = first ? *other
                   : (BlockTerm){flow_cost_min(&least->both_passes, &other->both_passes),
                                 smaller(least->compute_s, other->compute_s),
                                 smaller(least->unpaired_s, other->unpaired_s),
                                 smaller(least->replay_s, other->replay_s),
                                 smaller(least->launch_s, other->launch_s)};
}

static void price_options(Context *context, ParallelConfig config, const PlacementSpace *space,
                          Block block, unsigned options, BlockTerm *least)
{
    ParallelConfig sharded = config; /* which may yet be chosen, and may turn tp_overlap off */
    sharded.zero = 3;
    bool first = true;
    for (int option = 0; options >> option; option++) {
        if (mask_has(options, option)) {
            take_block_option(&config, &context_stack(context)->blocks[block], option);
            BlockCost cost = context_bound_block_cost(context, &config, block);
            BlockTerm term = price_block(context, &config, space, block, &cost);
            keep_least_block(least, &term, first);
            first = false;
            if (config_overlaps(context->job, &sharded).tp !=
                config_overlaps(context->job, &config).tp) {
                take_block_option(&sharded, &context_stack(context)->blocks[block], option);
                term = price_block(context, &sharded, space, block, &cost);
                keep_least_block(least, &term, false);
            }
        }
    }
}

BlockTerm least_block(Context *context, const ParallelConfig *config, const PlacementSpaces *spaces,
                      Block block, unsigned options)
{
    const BlockSpec *spec = &context_stack(context)->blocks[block];
    struct {
        BlockKey block;
        uint64_t overlaps; /* which degrees outside the block can rule out */
        uint64_t spans[3];
    } key = {block_key(context->job, config, block),
             config_overlaps(context->job, config).tp +
                 2U * (config->cp > 1 && needs_ordered_kernels(context->job, config)),
             {0}};
    key.block.options = options;
    BlockTerm least = {0};
    for (int i = 0; i < space_count(spaces); i++) {
        const PlacementSpace *space = space_at(spaces, i);
        const uint64_t spans[] = {
            spans_key(space, GROUP_TP, true),
            spans_key(space, spec->uses_ep ? GROUP_EP : GROUP_CP, spec->uses_ep || spec->uses_cp),
            spans_key(space, GROUP_ETP, spec->uses_ep)};
        if (i > 0 && memcmp(key.spans, spans, sizeof spans) == 0) {
            continue;
        }
        memcpy(key.spans, spans, sizeof spans);
        bool added;
        BlockTerm *term = hash_find(&context->store, &context->block_bounds, &key, sizeof key,
                                    sizeof *term, &added);
        if (added) {
            price_options(context, *config, space, block, options, term);
        }
        keep_least_block(&least, term, i == 0);
    }
    return least;
}

double least_compute_s(Context *context, const ParallelConfig *config, Block block)
{
    BlockKey key = block_key(context->job, config, block);
    key.ep = key.etp = 1;
    key.options = 0;
    bool added;
    double *least_s = hash_find(&context->store, &context->least_compute, &key, sizeof key,
                                sizeof *least_s, &added);
    if (added) {
        ParallelConfig fused = *config; /* DeepEP sorts in fused kernels on any stack */
        fused.dispatcher = DISPATCH_DEEPEP;
        *least_s = least_block_compute_s(context->job, &fused, block);
    }
    return *least_s;
}

/* ep_overlap may hide the wait for the busiest rank. */
static double even_compute_s(const Job *job, ParallelConfig config, Block block,
                             Dispatcher dispatcher)
{
    config.dispatcher = dispatcher;
    BlockCost cost = block_cost(job, &config, block);
    return both_passes_s(&cost) - cost.pass[PASS_FORWARD].uneven_s -
           cost.pass[PASS_BACKWARD].uneven_s;
}

/* DeepEP sorts the least. HybridEP differs from it only in mxfp8, by its fused experts. */
double least_routed_s(Context *context, const ParallelConfig *config, Block block)
{
    const Job *job = context->job;
    BlockKey key = block_key(job, config, block);
    key.options = BIT(DISPATCH_DEEPEP);
    bool added;
    double *least_s = hash_find(&context->store, &context->least_compute, &key, sizeof key,
                                sizeof *least_s, &added);
    if (added) {
        *least_s = even_compute_s(job, *config, block, DISPATCH_DEEPEP);
    }
    if (added && job->training.precision == PRECISION_MXFP8) {
        *least_s = smaller(*least_s, even_compute_s(job, *config, block, DISPATCH_HYBRIDEP));
    }
    return *least_s;
}

SendTerm least_send(Context *context, const ParallelConfig *config, const PlacementSpaces *spaces)
{
    ParallelConfig best = most_overlapped(config);
    Graph graph;
    Description d = describe_begin(&graph, context->job, &best);
    describe_sends(&d, 1, false);
    int blocking = graph_close(&graph, NO_LINK_LIMIT, 0);
    describe_sends(&d, 1, true);
    int steady = graph_close(&graph, NO_LINK_LIMIT, 0);
    SendTerm least = {.blocking_s = INFINITY};
    for (int i = 0; i < space_count(spaces); i++) {
        WindowTime times[MAX_WINDOWS];
        evaluate_least(context, space_at(spaces, i), &graph, times);
        FlowCost cost = as_cost(&times[steady], 1);
        least = (SendTerm){i ? flow_cost_min(&least.steady, &cost) : cost,
                           smaller(least.blocking_s, times[blocking].duration_s)};
    }
    return least;
}

static Parameters scaled_parameters(Parameters parameters, double factor)
{
    return (Parameters){factor * parameters.held, factor * parameters.trained,
                        factor * parameters.tables};
}

/* One window for each pass. Nothing hides the first bucket of state, so larger buckets stream
 * better but more buckets expose less. For a bound, this takes the best of both: the most chunks,
 * each with a whole stage's state, of which it prices one. */
static void describe_least_step_state(const Description *d, const Workload *work, State stage)
{
    ParallelConfig config = *work->config;
    bool buckets = config.pp > 1 && !weights_rest_sharded(work->job, &config);
    config.chunks = buckets ? MAX_CHUNKS / config.pp : 1;
    Description looped = *d;
    looped.config = &config;
    for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
        stage.of[kind] = scaled_parameters(stage.of[kind], config.chunks);
    }
    stage.head = scaled_parameters(stage.head, config.chunks);
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        describe_step_state(&looped, work, &stage, pass, 1.0 / config.chunks);
        graph_close(d->graph, NO_LINK_LIMIT, 0);
    }
}

/* The cost per parameter falls with the amount, as nothing hides the first piece. So the traffic of
 * a micro-batch is priced on twice the whole model, more than any stage holds, and then scaled
 * down. */
void price_state(Context *context, const Workload *work, const PlacementSpaces *spaces,
                 StateTerm *least)
{
    State whole = rank_state(work, &context_stack(context)->whole);
    BlockCounts mean_stage = mean_counts(work->job, work->config, NULL);
    State mean = rank_state(work, &mean_stage);
    Graph graph;
    Description d = describe_begin(&graph, work->job, work->config);
    for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
        State alone = {0};
        alone.of[kind] = (Parameters){2 * whole.of[kind].held, 2 * whole.of[kind].trained, 0};
        describe_pass_state(&d, work, &alone, PASS_FORWARD);
        describe_pass_state(&d, work, &alone, PASS_BACKWARD);
        graph_close(&graph, NO_LINK_LIMIT, 0);
    }
    describe_least_step_state(&d, work, mean);
    describe_optimizer(&d, &mean);
    int optimizer = graph_close(&graph, NO_LINK_LIMIT, 0);
    for (int i = 0; i < space_count(spaces); i++) {
        WindowTime times[MAX_WINDOWS];
        evaluate_least(context, space_at(spaces, i), &graph, times);
        for (int k = 0; k < STATE_KINDS; k++) {
            FlowCost cost = as_cost(&times[k], 1 / fmax(1, 2 * whole.of[k].held));
            least->each_parameter[k] = i ? flow_cost_min(&least->each_parameter[k], &cost) : cost;
        }
        for (int pass = 0; pass < PASS_COUNT; pass++) {
            FlowCost cost = as_cost(&times[STATE_KINDS + pass], 1);
            least->each_step[pass] = i ? flow_cost_min(&least->each_step[pass], &cost) : cost;
        }
        least->optimizer_s = times[optimizer].duration_s;
    }
}

const StateTerm *least_state(Context *context, const Workload *work, const PlacementSpaces *spaces)
{
    const ParallelConfig *s = work->config;
    const struct {
        uint64_t spaces;
        int values[10];
    } key = {(uintptr_t)spaces,
             {s->tp, s->cp, s->pp, s->dp, s->ep, s->etp, s->zero, s->shard, (int)s->offload,
              config_micro_batches(s) == 1}};
    bool added;
    StateTerm *least =
        hash_find(&context->store, &context->state_bounds, &key, sizeof key, sizeof *least, &added);
    if (added) {
        price_state(context, work, spaces, least);
    }
    return least;
}
