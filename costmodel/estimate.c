#include "costmodel/estimate.h"

#include "costmodel/serving/estimate.h"
#include "costmodel/step/ledger.h"
#include "costmodel/training/pipeline.h"
#include "costmodel/training/range.h"
#include "costmodel/training/step.h"

#include <math.h>
#include <stddef.h>

double placement_step_s(const Workload *work, const Graph *graph, const Placement *placement)
{
    Spans spans = placement_spans(&work->job->cluster, &work->groups, placement);
    FlowCost costs[MAX_FLOWS];
    WindowTime times[MAX_WINDOWS];
    price_flows(&work->job->cluster, graph, &spans, costs);
    double step_s = graph_evaluate(graph, costs, times);
    return graph_under_ceilings(graph, times) ? step_s : INFINITY;
}

double model_flops_utilisation(const Job *job, double sequences_per_s, int devices)
{
    return total_flops(job_sequence_flops(job)) * sequences_per_s /
           (devices * job->cluster.accelerator.peak_flops_per_s[job->training.precision]);
}

void estimate_plan(const Job *job, const ParallelConfig *config, const Placement *placement,
                   Plan *plan)
{
    if (job_serves(job)) {
        estimate_serving_plan(job, config, placement, plan);
        return;
    }
    begin_plan(job, config, placement, plan);
    finish_training_plan(job, config, plan);
}

static void stretch_step(Plan *plan, double factor)
{
    plan->step_s *= factor;
    plan->step_range_s[0] *= factor;
    plan->step_range_s[1] *= factor;
    for (Part part = 0; part < PART_COUNT; part++) {
        plan->part_s[part] *= factor;
    }
    for (Traffic *line = plan->traffic; line < plan->traffic + plan->traffic_count; line++) {
        line->time_s *= factor;
        line->exposed_s *= factor;
    }
}

void finish_training_plan(const Job *job, const ParallelConfig *config, Plan *plan)
{
    PreparedWorkload prepared;
    const Workload *work = prepare_workload(job, config, &prepared);
    bool grouped = config->pp > 1 && config->schedule == SCHEDULE_INTERLEAVED;
    plan->split = work->stages->split;
    plan->overlaps = config_overlaps(job, config);
    plan->expert_load = expert_load(job, config);
    plan->upcasts_shards =
        !job->training.master_weights && parameter_bytes(job, config).weight > ACTIVATION_BYTES;
    plan->micro_batch_group = grouped ? pipeline_group(&job->software.rules, config) : 0;
    plan->memory = reported_memory(work);
    plan->fits = memory_fits(job, &plan->memory);
    Graph graph;
    describe_step(work, &graph);
    record_step(&job->cluster, &graph, plan);
    record_cuts(&job->cluster, plan);
    record_range(work, plan);
    stretch_step(plan, job_correction(job, CORRECTED_STEP, config));
    double sequences_per_s = config->global_batch / plan->step_s;
    plan->tokens_per_s = sequences_per_s * job->training.sequence;
    plan->mfu = model_flops_utilisation(job, sequences_per_s, config->devices);
}

void reprice_plan(const Job *changed, const Plan *plan, Plan *repriced)
{
    if (changed->serving.disaggregated) {
        estimate_disaggregated_plan(changed, &plan->serving.prefill_pool,
                                    &plan->serving.decode_pool, repriced);
    } else {
        estimate_plan(changed, &plan->config, &plan->placement, repriced);
    }
}

double repriced_step_s(const Job *changed, const Plan *plan)
{
    Plan repriced;
    reprice_plan(changed, plan, &repriced);
    return repriced.step_s;
}

Part plan_limit(const Plan *plan)
{
    Part limit = PART_RECOMPUTE;
    for (Part part = PART_RECOMPUTE; part < PART_COUNT; part++) {
        /* Stragglers cost every layout the same, so they say nothing about this one. */
        limit = part != PART_STRAGGLER && plan->part_s[part] > plan->part_s[limit] ? part : limit;
    }
    return plan->part_s[limit] >= 0.05 * plan->step_s ? limit : PART_COMPUTE;
}

const Traffic *plan_worst_traffic(const Plan *plan, Part axis)
{
    const Traffic *worst = NULL;
    for (int i = 0; i < plan->traffic_count; i++) {
        const Traffic *line = &plan->traffic[i];
        if (line->axis == axis && (!worst || line->exposed_s > worst->exposed_s)) {
            worst = line;
        }
    }
    return worst;
}
