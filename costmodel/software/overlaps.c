/* Which of the software's overlap switches take effect in a config. */
#include "costmodel/software/rules.h"

#include "costmodel/hardware/span.h"
#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"

/* Whether tp stays in one scale-up domain, as far as can be told before the config is placed. In a
 * domain of several hosts it need only fit, as the job can use a part that it divides. */
static bool tp_is_in_one_domain(const Job *job, const ParallelConfig *config)
{
    const Cluster *cluster = &job->cluster;
    const Pins *pins = &job->pins;
    int domain = cluster->levels[0].size;
    const Choice *per_domain = &pins->choices[KEY_PER_DOMAIN];
    bool could_be = (per_domain->count == 1 ? per_domain->values[0] : domain) % config->tp == 0;
    if (could_be && pins->placed[GROUP_TP] &&
        factors_top_level(cluster, &pins->factors[GROUP_TP]) > 0) {
        return false;
    }
    const int sizes[DENSE_AXES] = {config->tp, config->cp, config->dp, config->pp};
    int reach = config->tp;
    for (int i = 0; pins->has_order && !pins->placed[GROUP_TP] && pins->order.axis[i] != GROUP_TP;
         i++) {
        reach *= sizes[pins->order.axis[i]];
    }
    return domain == 0 || config->devices <= domain ||
           (cluster->host.devices < domain ? reach <= domain : domain % reach == 0);
}

static bool replays_dispatch(const Job *job, const ParallelConfig *config)
{
    return config->recompute == RECOMPUTE_FULL ||
           (config->recompute == RECOMPUTE_SELECTIVE &&
            mask_has(job->pins.recompute_modules, MODULE_MOE));
}

/* Kernels that are launched in order let tp_overlap start a transfer before the matmul that hides
 * it, but keep FSDP's and the experts' transfers from running beside others. */
Overlaps config_overlaps(const Job *job, const ParallelConfig *config)
{
    const Software *software = &job->software;
    /* Under ordered kernels, cp's overlap wins over ep's, and ep's over tp's, as in NVIDIA's
     * recipes. A switch that the job names always holds. */
    bool ordered = needs_ordered_kernels(job, config);
    bool ep = software->ep_overlap && config->ep > 1 &&
              (mask_has(software->named_switches, SWITCH_EP_OVERLAP) ||
               !((ordered && config->cp > 1) || lacks_overlap(job, SWITCH_EP_OVERLAP)));
    bool tp = software->tp_overlap &&
              (mask_has(software->named_switches, SWITCH_TP_OVERLAP) ||
               !((ordered && (ep || config->zero >= 2)) || lacks_overlap(job, SWITCH_TP_OVERLAP)));
    bool dp = software->dp_overlap && (config->pp == 1 || software->behaviour.pipeline_dp_overlap);
    bool paired = config->pp == 1 || config->chunks > 1 || config->schedule == SCHEDULE_DUALPIPE;
    return (Overlaps){
        /* It copies straight into its peers' memory, which only the scale-up fabric can do. */
        .tp = tp && config->tp > 1 && config->sequence_parallel && tp_is_in_one_domain(job, config),
        /* One micro-batch's forward pass runs beside another's backward. */
        .ep = ep && paired && config_micro_batches(config) > 1 &&
              config->dispatcher != DISPATCH_ALL_GATHER && !replays_dispatch(job, config),
        .gradients = dp,
        .parameters = dp && software->param_overlap,
        .sends = software->behaviour.pipeline_send_overlap &&
                 (config->chunks > 1 || config->schedule >= SCHEDULE_ZERO_BUBBLE),
    };
}
