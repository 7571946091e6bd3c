/* Each term is a window of the cost model's own graph, with every overlap that any schedule allows.
 * This file only weighs them:
 *
 *     step >= m x slowest stage + bubble x mean stage + sends while filling + update */
#include "solver/bounds/relaxed_step.h"

#include "costmodel/training/pipeline.h"
#include "costmodel/training/state_traffic.h"

#include <math.h>

/* The least that a stage spends on recomputation, if it replays `share` times as many layers as
 * rank 0 must. */
static double recomputation_s(const RelaxedStep *step, const BlockCounts *counts, double share)
{
    const Stack *stack = workload_stack(step->work);
    const MemoryBound *memory = &step->memory;
    if (memory->plain) {
        return 0;
    }
    double selective_s = 0;
    double unhidden_s = 0;
    double replay_s[MAX_BLOCKS];
    for (Block block = 0; block < stack->block_count; block++) {
        selective_s += counts->blocks[block] * step->work->costs->of[block].selective_s;
        const BlockTerm *term = &step->terms->blocks[block];
        unhidden_s += counts->blocks[block] * (term->unpaired_s - term->both_passes.time_s);
        replay_s[block] = term->replay_s;
    }
    double full_s =
        isinf(memory->replayed_layers)
            ? INFINITY
            : unhidden_s + share * memory->replayed_layers * least_layer_sum(stack, replay_s);
    return memory->selective ? smaller(selective_s, full_s) : full_s;
}

typedef struct {
    double blocks_s; /* with their recomputation */
    double whole_s;  /* with the sends and the state too, or its traffic on any class of links */
} StageTime;

static StageTime stage_time(const RelaxedStep *step, const BlockCounts *counts,
                            double replayed_share, const FlowCost *sends)
{
    FlowCost cost = {.time_s = recomputation_s(step, counts, replayed_share)};
    for (Block block = 0; block < workload_stack(step->work)->block_count; block++) {
        add_cost(&cost, &step->terms->blocks[block].both_passes, counts->blocks[block]);
    }
    double blocks_s = cost.time_s;
    add_cost(&cost, sends, 1);
    if (step->state) {
        State state = rank_state(step->work, counts);
        /* PyTorch's FSDP may gather the head less often than the layers. */
        state.of[STATE_DENSE].held -=
            step->work->job->software.behaviour.pytorch_fsdp ? state.head.held : 0;
        for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
            add_cost(&cost, &step->state->each_parameter[kind], state.of[kind].held);
        }
    }
    return (StageTime){blocks_s, larger(cost.time_s, busiest_s(&cost))};
}

static double update_s(const RelaxedStep *step, const BlockCounts *mean)
{
    double total_s = step->state->optimizer_s;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        const FlowCost *cost = &step->state->each_step[pass];
        total_s += larger(cost->time_s, busiest_s(cost) - most_hiding_s(step->work, mean, pass));
    }
    return total_s;
}

/* The share of rank 0's recomputed layers that the mean rank recomputes. In a split by count, every
 * rank but the last holds at least as many layers as rank 0. */
static double mean_replayed_share(const Workload *work)
{
    SplitRule split = work->stages ? work->config->split : last_split_rule(work->job);
    double p = work->config->pp;
    return (split <= SPLIT_BY_COUNT ? larger(1, p - 1) : 1) / p;
}

double relaxed_step_s(const RelaxedStep *step)
{
    const Workload *work = step->work;
    const ParallelConfig *config = work->config;
    const SendTerm *send = &step->terms->send;
    const PipelineTerm *pipeline = &step->pipeline;
    double m = config_micro_batches(config);
    double chunk_s = config->pp > 1 ? work->job->software.tuning.chunk_s : 0;
    FlowCost sends = {.time_s = config->chunks * chunk_s};
    add_cost(&sends, &send->steady, pipeline_sends(config));
    BlockCounts mean = mean_counts(work->job, config, NULL);
    StageTime mean_time = stage_time(step, &mean, mean_replayed_share(work), &sends);
    double slowest_s =
        larger(mean_time.whole_s, stage_time(step, &step->memory.first, 1, &sends).whole_s);
    for (int k = 0; work->stages && k < work->stages->bottleneck_count; k++) {
        slowest_s =
            larger(slowest_s, stage_time(step, &work->stages->bottlenecks[k], 0, &sends).whole_s);
    }
    double bubble = work->stages ? work->bubble : m * pipeline->bubble_each_micro_batch;
    double plain_sends_s =
        chunk_s +
        send->steady.time_s * pipeline_sends(&(ParallelConfig){.pp = config->pp, .chunks = 1});
    double pipeline_s = larger(m * slowest_s + bubble * mean_time.blocks_s,
                               m * (pipeline->each_micro_batch_s + plain_sends_s));
    double filling_s = (config->pp - 1) * (2 * send->blocking_s + chunk_s);
    return pipeline_s + filling_s + (step->state ? update_s(step, &mean) : 0);
}
