#include "costmodel/run/sensitivity.h"

#include <stddef.h>

const char *const RESOURCE_NAMES[] = {"bandwidth",        "latency", "host_link",
                                      "memory_bandwidth", "compute", NULL};

double scale_hardware(Cluster *cluster, Resource resource, int level, double factor)
{
    Level *levels = cluster->levels;
    switch (resource) {
    case RESOURCE_BANDWIDTH:
        for (int outer = level + 1; outer < cluster->level_count && levels[outer].follows;
             outer++) {
            levels[outer].bandwidth_bytes_per_s *= factor;
        }
        return levels[level].bandwidth_bytes_per_s *= factor;
    case RESOURCE_LATENCY:
        return levels[level].latency_s *= factor;
    case RESOURCE_HOST_LINK:
        return cluster->host.link_bytes_per_s *= factor;
    case RESOURCE_MEMORY_BANDWIDTH:
        return cluster->accelerator.memory_bytes_per_s *= factor;
    default:
        for (Precision precision = 0; precision < PRECISION_COUNT; precision++) {
            cluster->accelerator.peak_flops_per_s[precision] *= factor;
        }
        return cluster->accelerator.peak_flops_per_s[PRECISION_BF16];
    }
}

static void add_upgrade(const Job *job, const Plan *plan, Resource resource, int level,
                        Sensitivity *sensitivity)
{
    Job changed = *job;
    double factor = resource == RESOURCE_LATENCY ? 0.5 : 2;
    double value = scale_hardware(&changed.cluster, resource, level, factor);
    Plan better;
    reprice_plan(&changed, plan, &better);
    double gain = better.tokens_per_s / plan->tokens_per_s - 1;
    int at = sensitivity->count++;
    for (; at > 0 && gain > sensitivity->upgrades[at - 1].gain + 1e-12; at--) {
        sensitivity->upgrades[at] = sensitivity->upgrades[at - 1];
    }
    sensitivity->upgrades[at] = (Upgrade){
        resource, level, factor, value, better.step_s, better.tokens_per_s, gain, better.serving};
}

Sensitivity plan_sensitivity(const Job *job, const Plan *plan)
{
    Sensitivity sensitivity = {0};
    add_upgrade(job, plan, RESOURCE_COMPUTE, -1, &sensitivity);
    add_upgrade(job, plan, RESOURCE_MEMORY_BANDWIDTH, -1, &sensitivity);
    for (int level = 0; level < job->cluster.level_count; level++) {
        add_upgrade(job, plan, RESOURCE_BANDWIDTH, level, &sensitivity);
        add_upgrade(job, plan, RESOURCE_LATENCY, level, &sensitivity);
    }
    if (plan->config.offload != OFFLOAD_NONE) {
        add_upgrade(job, plan, RESOURCE_HOST_LINK, -1, &sensitivity);
    }
    return sensitivity;
}
