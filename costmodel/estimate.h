/* A plan: a layout, and everything that the cost model says about it. Reports only format this. */
#ifndef COSTMODEL_ESTIMATE_H
#define COSTMODEL_ESTIMATE_H

#include "costmodel/hardware/placement.h"
#include "costmodel/serving/figures.h"
#include "costmodel/software/rules.h"
#include "costmodel/step/graph.h"
#include "costmodel/step/memory.h"

/* One kind of collective of one axis on one level, as the busiest rank sees it in one step. */
typedef struct {
    Part axis;
    Op op;
    Algorithm algorithm;
    int level; /* -1 for the host link */
    int hops;
    double bytes; /* that one device sends */
    double calls;
    double time_s;    /* for which it holds the level's links */
    double exposed_s; /* that it adds to the step; counted on its slowest level */
} Traffic;

enum { MAX_TRAFFIC = 16 * MAX_LEVELS };

/* The links by which one child of a level reaches the rest. */
typedef struct {
    double bytes;
    double bandwidth_bytes_per_s; /* one-way, less the background load */
    double bound_s;               /* their ratio, which no step can beat */
} Cut;

typedef struct {
    ParallelConfig config;
    Split split;
    Placement placement;
    Spans spans;
    Overlaps overlaps;
    bool upcasts_shards; /* of a 16-bit model without master weights, to fp32 */
    bool in_rank_order;  /* hosts in their natural order give this placement */
    bool fits;
    int micro_batch_group; /* of an interleaved schedule; otherwise 0 */
    int idle_devices;      /* left over in the innermost domains that the job occupies */
    double expert_load;    /* rows on the busiest expert rank, over an even share */

    double step_s;
    double step_range_s[2];         /* holds 80% of measured runs */
    double part_s[PART_COUNT];      /* sums to step_s */
    double kind_shares[TIME_KINDS]; /* of step_s; the bubble's is counted in the others too */
    double tokens_per_s;
    double mfu;
    int busiest_rank;
    int traffic_count;
    Memory memory;
    Traffic traffic[MAX_TRAFFIC];
    Cut cuts[MAX_LEVELS];
    ServingEstimate serving; /* zero in a training plan */
} Plan;

/* Each flow's cost when the groups lie as in `spans`. */
void price_flows(const Cluster *cluster, const Graph *graph, const Spans *spans,
                 FlowCost costs[MAX_FLOWS]);

/* The step's time alone; infinite if a window passes its ceiling. */
double placement_step_s(const Workload *work, const Graph *graph, const Placement *placement);

/* Prices a launchable config on a placement, from nothing but the job. */
void estimate_plan(const Job *job, const ParallelConfig *config, const Placement *placement,
                   Plan *plan);

/* What estimate_plan() does after begin_plan(), for a caller that sets the plan's spans itself. */
void finish_training_plan(const Job *job, const ParallelConfig *config, Plan *plan);

/* Prices the plan's layout and placement again, on a job with other speeds or switches. */
void reprice_plan(const Job *changed, const Plan *plan, Plan *repriced);

/* The same, for the step's time alone. */
double repriced_step_s(const Job *changed, const Plan *plan);

static inline double plan_device_tokens_per_s(const Plan *plan)
{
    return plan->tokens_per_s / plan->config.devices;
}

/* The highest peak that counts as fitting; a serving engine may allow less than the margin does. */
static inline double plan_limit_bytes(const Job *job, const Plan *plan)
{
    return job_serves(job) ? plan->serving.memory_limit_bytes : job_memory_limit_bytes(job);
}

/* The part that costs the most, other than compute and stragglers; compute if none costs 5% of the
 * step. */
Part plan_limit(const Plan *plan);

/* The line of the axis's traffic with the most exposed time, or NULL. */
const Traffic *plan_worst_traffic(const Plan *plan, Part axis);

double model_flops_utilisation(const Job *job, double sequences_per_s, int devices);

#endif
