#include "solver/advice/resplit.h"

#include "costmodel/software/launch_checks.h"
#include "costmodel/training/step.h"

#include <math.h>

#define NOTABLE_GAIN 1.01 /* from which a split is reported */
#define LEAST_GAIN 1.0001 /* from which a move is kept */

/* The budget is in chunks priced, not in seconds, so that every run gives the same answer. */
enum { MOST_CHUNKS_PRICED = 20000 };

typedef struct {
    Job job; /* with the split pinned */
    ParallelConfig config;
    const Placement *placement;
    BlockWeights weights;
    BlockCosts costs;
} Resplitter;

/* Infinite if the pinned split cannot be launched, or does not fit. */
static double split_step_s(const Resplitter *r)
{
    const Job *job = &r->job;
    if (check_chunks(job, &r->config) != REJECT_NONE) {
        return INFINITY;
    }
    Stages stages;
    stages_of(job, &r->weights, &r->config, &stages);
    Workload work = {job, &r->config, &r->costs, .stages = &stages,
                     .groups = config_groups(&r->config, &job->model)};
    Memory memory = worst_memory(&work);
    bool replays_all = r->config.recompute != RECOMPUTE_FULL ||
                       job->software.rules.partial_recompute ||
                       r->config.recompute_layers >= stages.longest_chunk;
    if (!replays_all || !memory_fits(job, &memory)) {
        return INFINITY;
    }
    work.bubble = stages_bubble(job, &r->weights, &r->config, &stages);
    Graph graph;
    describe_step(&work, &graph);
    return placement_step_s(&work, &graph, r->placement);
}

/* Moves are tried by their distance, the nearest first, and in a cycle until all have failed. */
bool find_faster_split(const Job *job, const Plan *plan, Stop *stop, Plan *faster)
{
    if (plan->config.pp == 1 || !job->software.rules.uneven_stages ||
        job_pins(job, KEY_STAGE_LAYERS)) {
        return false;
    }
    Resplitter r = {*job, plan->config, &plan->placement, block_weights(job),
                    block_costs(job, &plan->config)};
    Split *split = &r.job.pins.split;
    *split = plan->split;
    r.config.split = SPLIT_PINNED;
    int count = split->count;
    int moves = count * (count - 1);
    double best_s = split_step_s(&r);
    for (int move = 0, failures = 0;
         failures < moves && move < MOST_CHUNKS_PRICED / count && !stop_wanted(stop); move++) {
        int from = move % count;
        int turn = move % moves / count;
        int to = (from + (turn % 2 ? 1 + turn / 2 : count - 1 - turn / 2)) % count;
        failures++;
        if (split->layers[from] <= fewest_layers(from, count)) {
            continue;
        }
        split->layers[from]--;
        split->layers[to]++;
        double step_s = split_step_s(&r);
        if (step_s * LEAST_GAIN < best_s) {
            best_s = step_s;
            failures = 0;
        } else {
            split->layers[from]++;
            split->layers[to]--;
        }
    }
    estimate_plan(&r.job, &r.config, &plan->placement, faster);
    return faster->fits && faster->tokens_per_s >= NOTABLE_GAIN * plan->tokens_per_s;
}
