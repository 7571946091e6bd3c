/* Picks the bound for each depth. Once a branch's pipeline is settled, its close bound is the
 * step's own graph with every flow at its least cost. Before that, relaxed_step.c stands in. */
#include "solver/bounds/bounds.h"

#include "costmodel/training/step.h"
#include "solver/bounds/crossings.h"
#include "solver/bounds/degree_bounds.h"
#include "solver/bounds/zero_stages.h"

#include <math.h>
#include <string.h>

double peak_bound(const Job *job, int devices)
{
    return total_flops(job_sequence_flops(job)) / (best_flops_per_s(job) * devices);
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
    return least_s / config->global_batch;
}

double graph_bound(Context *context, const ParallelConfig *config, const Graph *graph)
{
    const PlacementSpaces *spaces = context_merged_spaces(context, config);
    double least = INFINITY;
    for (int i = 0; i < spaces->count; i++) {
        least = smaller(least, space_bound(context, config, &spaces->spaces[i], graph, true));
    }
    if (isinf(least)) {
        context_reject(context, REJECT_PLACEMENT, config);
    }
    return least;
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

/* Valid until the next call. The pipelines of one sharding share the weights of their blocks. */
static const ForcedReplay *replay_costs(Bounder *bounder, const Workload *work,
                                        const BoundTerms *terms)
{
    ParallelConfig sharded = *work->config;
    sharded.chunks = 1;
    sharded.schedule = SCHEDULE_1F1B;
    sharded.split = SPLIT_EVEN;
    if (memcmp(&sharded, &bounder->forced_of, sizeof sharded) != 0) {
        bounder->forced_of = sharded;
        weigh_blocks(&(Workload){work->job, &sharded, work->costs, .groups = work->groups},
                     &bounder->forced);
    }
    bounder->forced.limit_bytes = bounds_limit_bytes(bounder->context, &sharded);
    time_replays(terms->blocks, &bounder->forced);
    return &bounder->forced;
}

static PipelineTerm pipeline_of_blocks(const Bounder *bounder, const RelaxedStep *step,
                                       const double block_s[MAX_BLOCKS], const ForcedReplay *forced)
{
    Context *context = bounder->context;
    PipelineExtras extras = {context->job->software.tuning.chunk_s, step->terms->send.steady.time_s,
                             forced};
    return step->state && step->work->stages
               ? own_pipeline(step->work, context_stage_layout(context, step->work->config),
                              block_s, extras)
               : least_pipeline(context, &bounder->blocks_of, block_s, extras);
}

/* With `step->state` NULL, the term holds for any sharding, and leaves recomputation out. */
static PipelineTerm pipeline_term(Bounder *bounder, const RelaxedStep *step)
{
    const Stack *stack = context_stack(bounder->context);
    const BoundTerms *terms = step->terms;
    const StateTerm *state = step->state;
    double block_s[MAX_BLOCKS];
    double launch_s[MAX_BLOCKS];
    for (Block block = 0; block < stack->block_count; block++) {
        launch_s[block] = terms->blocks[block].launch_s;
        const BlockCost *cost = &bounder->costs.of[block];
        block_s[block] = terms->blocks[block].both_passes.time_s;
        if (state && block_is_in_layers(stack, block)) {
            block_s[block] += cost->dense.held * state->each_parameter[STATE_DENSE].time_s +
                              cost->routed.held * state->each_parameter[STATE_ROUTED].time_s;
        }
    }
    PipelineTerm term = pipeline_of_blocks(bounder, step, block_s,
                                           state ? replay_costs(bounder, step->work, terms) : NULL);
    if (host_sets_pace(stack, block_s, launch_s)) {
        term.each_micro_batch_s =
            larger(term.each_micro_batch_s,
                   pipeline_of_blocks(bounder, step, launch_s, NULL).each_micro_batch_s);
    }
    return term;
}

static void find_terms(Bounder *bounder, const PlacementSpaces *spaces, BoundTerms *terms)
{
    Context *context = bounder->context;
    const ParallelConfig *config = &bounder->blocks_of;
    double stragglers = straggler_share(context->job, config->devices);
    for (Block block = 0; block < context_stack(context)->block_count; block++) {
        const BlockCost *cost = &bounder->costs.of[block];
        BlockTerm *term = &terms->blocks[block];
        *term = least_block(context, config, spaces, block,
                            block_key(context->job, config, block).options);
        term->both_passes.time_s += stragglers * term->compute_s;
        term->unpaired_s += stragglers * term->compute_s;
        term->replay_s += stragglers * pass_s(&cost->pass[PASS_FORWARD]) * cost->replayed_share;
    }
    terms->send = config->pp > 1 ? least_send(context, config, spaces) : (SendTerm){0};
    terms->pipeline = pipeline_term(bounder, &(RelaxedStep){.terms = terms});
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

/* Sharding moves only the groups of the state. So these terms are found on the unsharded config's
 * crossing with the same pp and tp, and all its shardings share them. */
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
               like ? &like->spaces : context_merged_spaces(bounder->context, &bounder->blocks_of),
               &last->terms);
    return &last->terms;
}

static double crossings_step_s(Bounder *bounder, RelaxedStep step, bool replays)
{
    Context *context = bounder->context;
    double least_s = INFINITY;
    for (const Crossing *way = config_crossings(context, step.work->config); way; way = way->next) {
        step.terms = crossing_terms(bounder, way);
        step.state = least_state(context, step.work, &way->spaces);
        step.pipeline = replays ? pipeline_term(bounder, &step) : step.terms->pipeline;
        least_s = smaller(least_s, relaxed_step_s(&step));
    }
    if (isinf(least_s)) {
        context_reject(context, REJECT_PLACEMENT, step.work->config);
    }
    return least_s;
}

/* Recomputation is not yet chosen, so this prices the step without any. It can speed a step up in
 * three ways, which the bound allows for. It spares the host link, so no activations are offloaded
 * here. Its launches can narrow the gaps between kernels, so those gaps are dropped. And it turns
 * off ep_overlap, which can be a loss where the links are the bottleneck, so a config with
 * ep_overlap gets no bound until it is complete. */
static double pipeline_bound(Context *context, Workload work)
{
    ParallelConfig config = *work.config;
    if (config_overlaps(work.job, &config).ep) {
        return 0;
    }
    config.offload = config_offloads(&config, OFFLOAD_OPTIMIZER) ? OFFLOAD_OPTIMIZER : OFFLOAD_NONE;
    work.config = &config;
    Graph graph;
    describe_step(&work, &graph);
    graph_drop_launch_gaps(&graph);
    return graph_bound(context, &config, &graph);
}

static const BoundTerms *terms_on_any_space(Bounder *bounder)
{
    if (!bounder->has_terms) {
        find_terms(bounder, spaces_for_bounds(bounder->context, &bounder->blocks_of),
                   &bounder->terms);
        bounder->has_terms = true;
    }
    return &bounder->terms;
}

/* A higher ZeRO stage saves memory but adds traffic to every micro-batch, so each stage is bounded
 * with its own least memory and its own least traffic. */
static double zero_stages_step_s(Bounder *bounder, const Workload *work)
{
    Context *context = bounder->context;
    const ZeroStages *stages = zero_stages(context, work);
    double least_s = INFINITY;
    for (int i = 0; i < stages->count; i++) {
        const ZeroStage *stage = &stages->of[i];
        MemoryBound memory = memory_bound(context, work, DEPTH_EXCHANGES, stage->zero);
        if (memory.possible) {
            const BoundTerms *terms = terms_on_any_space(bounder);
            least_s = smaller(least_s, relaxed_step_s(&(RelaxedStep){terms, work, &stage->state,
                                                                     memory, terms->pipeline}));
        }
    }
    return stages->count ? least_s : 0; /* opening the branch then counts the reasons */
}

static double step_bound(Bounder *bounder, const ParallelConfig *config, Depth depth, bool close)
{
    Context *context = bounder->context;
    const Job *job = context->job;
    find_blocks(bounder, config);
    Workload work = {job, config, &bounder->costs, .groups = config_groups(config, &job->model)};
    RelaxedStep step = {.work = &work};
    if (depth == DEPTH_PIPELINE) {
        context_add_stages(context, &work);
        step.memory = (MemoryBound){true, true, .first = work.stages->first_counts};
        if (close) {
            return memory_bound(context, &work, depth, MOST_ZERO).possible
                       ? pipeline_bound(context, work)
                       : INFINITY;
        }
    }
    if (close && config->pp > 1 && !fullest_can_fit(context, &work, depth)) {
        return INFINITY;
    }
    if (close && job_pins(job, KEY_PLACEMENT)) {
        return 0;
    }
    if (close && depth == DEPTH_EXCHANGES) {
        return zero_stages_step_s(bounder, &work) / config->global_batch;
    }
    step.memory = work.stages ? step.memory : memory_bound(context, &work, depth, MOST_ZERO);
    const PlacementSpaces *spaces = NULL;
    if (!step.memory.possible ||
        (depth >= DEPTH_SHARDING && !find_spaces(context, config, &spaces))) {
        return INFINITY;
    }
    if (close || (bounder->always_by_crossing && spaces)) {
        return crossings_step_s(bounder, step, close || work.stages) / config->global_batch;
    }
    step.terms = terms_on_any_space(bounder);
    step.state = depth >= DEPTH_SHARDING ? least_state(context, &work, spaces) : NULL;
    step.pipeline = work.stages ? pipeline_term(bounder, &step) : step.terms->pipeline;
    return relaxed_step_s(&step) / config->global_batch;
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
