#include "solver/learning/neighbours.h"

#include "costmodel/run/run.h"
#include "solver/advice/advice.h"

/* One that is predicted this much slower would never be chosen for a trial. */
#define SLOWEST_SHARE 0.75

static Choice other_values(const Job *job, const ParallelConfig *config, LayoutKey key)
{
    int own = config_value(config, key);
    int count = key == KEY_SCHEDULE     ? (config->pp > 1 ? SCHEDULE_COUNT : 0)
                : key == KEY_DISPATCHER ? (config->ep * config->etp > 1 ? DISPATCHER_COUNT : 0)
                : key == KEY_ZERO       ? 4
                                        : 2;
    Choice others = {0};
    for (int i = 0; i < count; i++) {
        int value = key != KEY_MICRO_BATCH ? i : i == 0 ? 2 * own : own / 2;
        /* A pinned dispatcher is priced whether or not the cluster can run it. */
        bool runs = key != KEY_DISPATCHER || value < DISPATCH_DEEPEP || job_pins(job, key) ||
                    cluster_drives_deepep(&job->cluster, config->devices);
        bool offered = key == KEY_MICRO_BATCH ? value > 0
                       : key == KEY_DISPATCHER && !job_pins(job, key)
                           ? job->software.searched_dispatchers >> value & 1
                           : true;
        if (value != own && runs && offered && job_allows(job, key, value)) {
            others.values[others.count++] = value;
        }
    }
    return others;
}

int find_neighbours(const Job *job, const SearchOptions *options, const Plan *plan,
                    Plan found[MAX_NEIGHBOURS])
{
    static const LayoutKey keys[MAX_NEIGHBOURS] = {KEY_MICRO_BATCH, KEY_ZERO, KEY_SCHEDULE,
                                                   KEY_DISPATCHER};
    const ParallelConfig *config = &plan->config;
    Job fixed = job_at_size(job, config);
    for (LayoutKey key = KEY_TP; key <= KEY_EP; key++) {
        job_pin(&fixed, key, config_value(config, key));
    }
    SearchOptions one = {
        .top = 1, .stop = options->stop, .least_tokens_per_s = SLOWEST_SHARE * plan->tokens_per_s};
    int count = 0;
    for (int i = 0; i < MAX_NEIGHBOURS && !stop_wanted(options->stop); i++) {
        Job changed = fixed;
        changed.pins.choices[keys[i]] = other_values(job, config, keys[i]);
        count += job_pins(&changed, keys[i]) && find_best_plan(&changed, &one, &found[count]);
    }
    return count;
}
