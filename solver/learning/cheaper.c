#include "solver/learning/cheaper.h"

#include "costmodel/integers.h"
#include "solver/advice/advice.h"

bool same_but_for_size(const ParallelConfig *a, const ParallelConfig *b)
{
    bool same = true;
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        same &= key == KEY_DP || key == KEY_SHARD || config_value(a, key) == config_value(b, key);
    }
    return same;
}

bool same_config(const ParallelConfig *a, const ParallelConfig *b)
{
    return same_but_for_size(a, b) && a->devices == b->devices &&
           a->global_batch == b->global_batch && a->shard == b->shard;
}

bool find_full_plan(const Job *job, const ParallelConfig *trial, Plan *plan)
{
    Job pinned = *job;
    bool allowed = true;
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        if (key != KEY_DP && key != KEY_SHARD) {
            allowed &= job_allows(job, key, config_value(trial, key));
            job_pin(&pinned, key, config_value(trial, key));
        }
    }
    return allowed && find_best_plan(&pinned, &(SearchOptions){.top = 1}, plan);
}

/* State that was sharded over every replica still is. The trial is placed anew. */
static bool try_size(const Job *job, const Plan *plan, int dp, int micro_batches, Plan *trial)
{
    Plan smaller = *plan;
    ParallelConfig *config = &smaller.config;
    config->devices = config->devices / config->dp * dp;
    config->global_batch = dp * config->micro_batch * micro_batches;
    config->shard = int_gcd(config->shard, dp * config->cp);
    config->dp = dp;
    Job pinned = *job;
    job_pin_plan(&pinned, &smaller);
    if (dp < plan->config.dp) {
        job_unpin(&pinned, KEY_PLACEMENT);
        job_unpin(&pinned, KEY_PER_DOMAIN);
        pinned.cluster.torus.shape = (SliceShape){{0}};
    }
    return find_best_plan(&pinned, &(SearchOptions){.top = 1}, trial);
}

/* A pipeline needs as many micro-batches as it has stages, or a multiple, to hold what the job's
 * does. */
static int fewer_micro_batches(const Job *job, const Plan *plan, int most, Plan *trial)
{
    const ParallelConfig *config = &plan->config;
    int own = config_micro_batches(config);
    int unit = config->pp * config_rounds(config);
    for (int count = int_max(unit, most / unit * unit); most > 0 && count < own; count *= 2) {
        if (try_size(job, plan, config->dp, count, trial)) {
            return count;
        }
    }
    return own;
}

bool find_cheaper_trial(const Job *job, const Plan *plan, TrialLimits limits, Plan *trial)
{
    const ParallelConfig *config = &plan->config;
    int micro_batches = fewer_micro_batches(job, plan, limits.micro_batches, trial);
    int replica = config->devices / config->dp;
    int first = config->dp; /* the most replicas within the limit that divide the job's, or 1 */
    while (first > 1 && limits.devices > 0 &&
           (first * replica > limits.devices || config->dp % first != 0)) {
        first--;
    }
    for (int dp = first; dp > 0 && dp < config->dp; dp++) {
        if (config->dp % dp == 0 && try_size(job, plan, dp, micro_batches, trial)) {
            return true;
        }
    }
    return micro_batches < config_micro_batches(config);
}
