#include "solver/advice/advice.h"

void job_pin_plan(Job *job, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    Pins *pins = &job->pins;
    *pins = (Pins){.split = plan->split,
                   .has_order = true,
                   .order = plan->placement.order,
                   .recompute_modules = pins->recompute_modules,
                   .offload_share = pins->offload_share,
                   .rounds = pins->rounds};
    job->devices = (Range){config->devices, config->devices};
    job->training.global_batch = (Range){config->global_batch, config->global_batch};
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        job_pin(job, key, config_value(config, key));
    }
    job_pin(job, KEY_PER_DOMAIN, grid_domain_devices(&job->cluster, &plan->placement.grid, 0));
    for (int group = 0; group < NAMED_GROUPS && plan->placement.factored; group++) {
        pins->placed[group] = true;
        pins->factors[group] = plan->placement.factors[group];
    }
}
