#include "planner/export/exporter.h"

#include <stdarg.h>

const Exporter *const EXPORTERS[] = {
    &MEGATRON_EXPORTER, &TORCHTITAN_EXPORTER, &DEEPSPEED_EXPORTER, &MAXTEXT_EXPORTER,
    &JAX_EXPORTER,      &SLURM_EXPORTER,      &VLLM_EXPORTER,
};

bool obstructed(Launch *launch, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(launch->obstacle.text, sizeof launch->obstacle.text, format, values);
    va_end(values);
    return false;
}

bool shard_offloaded_optimizer(Launch *launch)
{
    ParallelConfig *config = &launch->plan.config;
    if (config->zero > 0 || !config_offloads(config, OFFLOAD_OPTIMIZER)) {
        return true;
    }
    bool copies_experts =
        model_has_experts(&launch->job->model) && config->ep * config->etp < config->tp;
    config->zero = config->dp * config->cp == 1 && !copies_experts;
    return config->zero > 0;
}
