/* The last depth of the tree of configs: as little recomputation as fits. */
#include "costmodel/software/launch_checks.h"
#include "solver/space/configs.h"

#include <math.h>

/* Returns why the workload's config does not fit, if it does not. */
static Rejection check_memory(Context *context, const Workload *work)
{
    Memory memory = worst_memory(work);
    bool host_fits =
        context->options->memory_limit_bytes > 0 || memory_fits_host(context->job, &memory);
    if (memory.peak_bytes <= context_memory_limit_bytes(context) && host_fits) {
        return REJECT_NONE;
    }
    Rejections *rejections = &context->result->rejections;
    rejections->least_peak_bytes = fmin(rejections->least_peak_bytes, memory.peak_bytes);
    return host_fits ? REJECT_MEMORY : REJECT_HOST_MEMORY;
}

static bool visit_if_it_fits(const ConfigWalk *walk, const Workload *work)
{
    bool barred = bar_complete(walk->context->job, work->config);
    bool fits = walk_passes(walk, barred ? REJECT_RECOMPUTE : check_memory(walk->context, work),
                            work->config);
    if (fits) {
        walk->context->result->candidates++;
        walk->visit(walk->visitor, work->config, DEPTH_COMPLETE);
    }
    return fits;
}

/* `recompute: full` alone means every layer. Left to the search, it is the fewest that fit. */
static void list_full_recomputation(const ConfigWalk *walk, ParallelConfig *config,
                                    const Workload *work)
{
    const Job *job = walk->context->job;
    bool partial = job->software.rules.partial_recompute;
    int all = work->stages->longest_chunk;
    const Choice *pinned = &job->pins.choices[KEY_RECOMPUTE_LAYERS];
    config->recompute = RECOMPUTE_FULL;
    for (int i = 0; i < pinned->count; i++) {
        config->recompute_layers = pinned->values[i];
        bool valid = config->recompute_layers >= (partial ? 1 : all);
        if (walk_passes(walk, valid ? REJECT_NONE : REJECT_RECOMPUTE, config)) {
            visit_if_it_fits(walk, work);
        }
    }
    if (pinned->count > 0) {
        return;
    }
    config->recompute_layers = all;
    if (partial && job->pins.choices[KEY_RECOMPUTE].count != 1 &&
        check_memory(walk->context, work) == REJECT_NONE) {
        int too_few = 0;
        int enough = all;
        while (too_few + 1 < enough) {
            config->recompute_layers = (too_few + enough) / 2;
            *(check_memory(walk->context, work) == REJECT_NONE ? &enough : &too_few) =
                config->recompute_layers;
        }
        config->recompute_layers = all;
        if (enough < all && config_offloads(config, OFFLOAD_ACTIVATIONS)) {
            visit_if_it_fits(walk, work);
        }
        config->recompute_layers = enough;
    }
    visit_if_it_fits(walk, work);
}

/* A job that asks for selective recomputation is priced with it under any profile. */
static bool is_offered(const Job *job, Recompute recompute)
{
    return job_allows(job, KEY_RECOMPUTE, (int)recompute) &&
           (recompute != RECOMPUTE_SELECTIVE || job->software.rules.selective_recompute ||
            job_pins(job, KEY_RECOMPUTE));
}

/* A config that fits without recomputation can only lose by it, unless that spares the host link.
 */
void list_recomputation(const ConfigWalk *walk, ParallelConfig settled)
{
    ParallelConfig *config = &settled;
    BlockCosts costs;
    Workload workload = context_workload(walk->context, config, &costs);
    const Workload *work = &workload;
    const Job *job = walk->context->job;
    config->recompute_layers = 0;
    for (config->recompute = RECOMPUTE_NONE; config->recompute < RECOMPUTE_FULL;
         config->recompute++) {
        if (is_offered(job, config->recompute) &&
            walk_passes(walk,
                        job_allows(job, KEY_RECOMPUTE_LAYERS, 0) ? REJECT_NONE : REJECT_RECOMPUTE,
                        config) &&
            visit_if_it_fits(walk, work) && config->recompute == RECOMPUTE_NONE &&
            !config_offloads(config, OFFLOAD_ACTIVATIONS)) {
            return;
        }
    }
    if (job_allows(job, KEY_RECOMPUTE, RECOMPUTE_FULL)) {
        list_full_recomputation(walk, config, work);
    }
}
