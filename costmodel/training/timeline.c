#include "costmodel/training/timeline.h"

#include "costmodel/training/pipeline.h"
#include "costmodel/training/step.h"

#include <math.h>

void plan_stage_memories(const Job *job, const Plan *plan, Memory *memories)
{
    PreparedWorkload prepared;
    prepare_workload(job, &plan->config, &prepared);
    for (int rank = 0; rank < plan->config.pp; rank++) {
        memories[rank] =
            rank == plan->memory.rank ? plan->memory : rank_memory(&prepared.work, rank);
    }
}

typedef struct {
    Graph graph;
    FlowCost costs[MAX_FLOWS];
    WindowTime times[MAX_WINDOWS];
} Priced;

/* describe_step() opens a rank's work with its stage and its update, and a stage with its forward
 * and its backward pass. */
static int inner_window(const Graph *graph, int window, int index)
{
    return graph->terms[graph->windows[window].first_term + index].index;
}

static double traffic_s(const Priced *priced, int window, Part part)
{
    FlowCalls calls = graph_calls(&priced->graph, window, false);
    double time_s = 0;
    for (int f = 0; f < priced->graph.flow_count; f++) {
        time_s += priced->graph.flows[f].part == part ? calls.of[f] * priced->costs[f].time_s : 0;
    }
    return time_s;
}

static Overlap overlap_of(double time_s, double exposed_s)
{
    exposed_s = fmax(0, exposed_s);
    return (Overlap){fmax(0, time_s - exposed_s), exposed_s};
}

/* The windows inside the update: one gathers and one reduces, unless nothing moves. */
static void read_update(const Priced *priced, int update, Timeline *timeline)
{
    const Graph *graph = &priced->graph;
    timeline->gather = timeline->reduce = (Overlap){0};
    for (int i = 0; i < graph->windows[update].term_count; i++) {
        const Term *term = &graph->terms[graph->windows[update].first_term + i];
        if (term->kind != TERM_WINDOW) {
            continue;
        }
        FlowCalls calls = graph_calls(graph, term->index, false);
        bool gathers = false;
        for (int f = 0; f < graph->flow_count; f++) {
            gathers |= calls.of[f] > 0 && graph->flows[f].collective.op == OP_ALL_GATHER;
        }
        *(gathers ? &timeline->gather : &timeline->reduce) = overlap_of(
            traffic_s(priced, term->index, PART_DP), priced->times[term->index].duration_s);
    }
}

static void read_graph(const Workload *work, const Plan *plan, Timeline *timeline)
{
    Priced priced;
    const Graph *graph = &priced.graph;
    const WindowTime *times = priced.times;
    describe_step(work, &priced.graph);
    price_flows(&work->job->cluster, graph, &plan->spans, priced.costs);
    graph_evaluate(graph, priced.costs, priced.times);
    double factor = job_correction(work->job, CORRECTED_STEP, work->config); /* as the plan has */
    for (int f = 0; f < graph->flow_count; f++) {
        priced.costs[f].time_s *= factor;
    }
    for (int w = 0; w < graph->window_count; w++) {
        priced.times[w].duration_s *= factor;
    }
    const End *end = graph->ends;
    while (end->rank != plan->busiest_rank && end + 1 < graph->ends + graph->end_count) {
        end++;
    }
    int stage = inner_window(graph, end->work, 0);
    int update = inner_window(graph, end->work, 1);
    read_update(&priced, update, timeline);
    double state_s = timeline->gather.exposed_s + timeline->reduce.exposed_s;
    timeline->update_s = times[update].duration_s - state_s;
    /* Links that are busy for the whole step also hold the reduction up. */
    double late_s =
        traffic_s(&priced, stage, PART_DP) > 0 ? 0 : fmax(0, plan->part_s[PART_DP] - state_s);
    Overlap *reduce = &timeline->reduce;
    *reduce = overlap_of(reduce->hidden_s + reduce->exposed_s, reduce->exposed_s + late_s);
    double once_s = times[update].duration_s + late_s;
    timeline->passes_s = plan->step_s - once_s;
    for (Part part = 0; part < PART_COUNT; part++) {
        double time_s = config_micro_batches(work->config) * traffic_s(&priced, stage, part);
        double outside_s = part == PART_DP ? state_s : traffic_s(&priced, update, part);
        timeline->in_passes[part] =
            overlap_of(time_s, time_s > 0 ? plan->part_s[part] - outside_s : 0);
    }
    /* What is in neither pass, such as the sends, is shared evenly between the two. */
    double stage_s = (times[end->work].duration_s - once_s) / config_micro_batches(work->config);
    double forward_s = times[inner_window(graph, stage, 0)].duration_s;
    double backward_s = times[inner_window(graph, stage, 1)].duration_s;
    timeline->forward_s = (stage_s + forward_s - backward_s) / 2;
    timeline->backward_s = stage_s - timeline->forward_s;
}

static void compute_times(const Workload *work, const ParallelConfig *config, int rank,
                          double times_s[TASK_KINDS])
{
    BlockCounts counts = rank_counts(work->job, config, work->stages, rank);
    times_s[TASK_FORWARD] = times_s[TASK_BACKWARD] = times_s[TASK_WEIGHT_GRADIENT] = 0;
    for (Block block = 0; block < workload_stack(work)->block_count; block++) {
        const BlockCost *cost = &work->costs->of[block];
        double forward_s = pass_s(&cost->pass[PASS_FORWARD]);
        times_s[TASK_FORWARD] += counts.blocks[block] * forward_s;
        times_s[TASK_BACKWARD] += counts.blocks[block] * pass_s(&cost->pass[PASS_BACKWARD]) +
                                  counts.replayed[block] * cost->replayed_share * forward_s;
        times_s[TASK_WEIGHT_GRADIENT] += counts.blocks[block] * cost->weight_gradient_s;
    }
}

/* Each chunk's compute, scaled so that the busiest rank's passes last as long as in the graph. The
 * scale includes that rank's traffic, which another may not have, so none may outlast it. */
static void time_tasks(const Workload *work, int busiest, const Timeline *timeline,
                       TaskTimes *times)
{
    const ParallelConfig *config = work->config;
    double rank_s[TASK_KINDS];
    compute_times(work, config, busiest, rank_s);
    double forward = timeline->forward_s / rank_s[TASK_FORWARD];
    double backward = timeline->backward_s / rank_s[TASK_BACKWARD];
    ParallelConfig unlooped = *config; /* a rank for each chunk */
    unlooped.pp *= unlooped.chunks;
    unlooped.chunks = 1;
    unlooped.schedule = SCHEDULE_1F1B;
    for (int rank = 0; rank < config->pp; rank++) {
        compute_times(work, config, rank, rank_s);
        double cap =
            fmin(1, (timeline->forward_s + timeline->backward_s) /
                        (forward * rank_s[TASK_FORWARD] + backward * rank_s[TASK_BACKWARD]));
        for (int turn = 0; turn < config->chunks; turn++) {
            int chunk = pipeline_chunk(config, rank, turn);
            double *of = times->of[chunk];
            compute_times(work, &unlooped, chunk, of);
            of[TASK_FORWARD] *= cap * forward;
            of[TASK_BACKWARD] *= cap * backward;
            of[TASK_WEIGHT_GRADIENT] *= cap * backward;
            of[TASK_INPUT_GRADIENT] = of[TASK_BACKWARD] - of[TASK_WEIGHT_GRADIENT];
        }
    }
}

/* The schedule's length is convex and piecewise linear in the delay, so a secant from two delays
 * that are too long closes in from above. Returns the length with the delay that it found. */
static double run_until(TaskList *list, const TaskTimes *times, double wanted_s)
{
    enum { MOST_TRIES = 8 };
    double free_s = schedule_run(list, times, 0);
    if (list->chunks == 1 || free_s >= wanted_s) {
        return free_s;
    }
    double hop_s[2] = {2 * wanted_s, wanted_s};
    double length_s[2] = {schedule_run(list, times, hop_s[0]), schedule_run(list, times, hop_s[1])};
    for (int i = 0; i < MOST_TRIES && length_s[1] > wanted_s * (1 + 1e-9); i++) {
        double slope = (length_s[0] - length_s[1]) / (hop_s[0] - hop_s[1]);
        hop_s[0] = hop_s[1];
        length_s[0] = length_s[1];
        hop_s[1] = fmax(0, hop_s[0] - (length_s[0] - wanted_s) / slope);
        length_s[1] = schedule_run(list, times, hop_s[1]);
    }
    return length_s[1];
}

void plan_timeline(const Job *job, const Plan *plan, Timeline *timeline)
{
    PreparedWorkload prepared;
    TaskList *list = &timeline->list;
    prepare_workload(job, &plan->config, &prepared);
    read_graph(&prepared.work, plan, timeline);
    timeline->listed = schedule_order(&job->software.rules, &plan->config, list);
    if (!timeline->listed) {
        return;
    }
    TaskTimes times;
    time_tasks(&prepared.work, plan->busiest_rank, timeline, &times);
    double round_s = timeline->passes_s / config_rounds(&plan->config);
    timeline->stretch = round_s / run_until(list, &times, round_s);
    timeline->listed = timeline->stretch > 0;
    for (Task *task = list->tasks;
         timeline->listed && task < list->tasks + list->first[list->ranks]; task++) {
        task->start_s = timeline->gather.exposed_s + timeline->stretch * task->start_s;
        task->end_s = timeline->gather.exposed_s + timeline->stretch * task->end_s;
    }
    schedule_repeat(list, config_rounds(&plan->config), round_s);
}
