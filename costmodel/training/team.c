#include "costmodel/training/team.h"

#include <math.h>

static void slow_kernels(Tuning *tuning, const double *factors)
{
    tuning->matmul_speed /= factors[TIME_MATMUL];
    tuning->expert_speed *= factors[TIME_MATMUL] / factors[TIME_EXPERTS];
    tuning->routing_passes *= factors[TIME_EXPERTS];
    tuning->routing_row_bytes *= factors[TIME_EXPERTS];
    tuning->attention_speed /= factors[TIME_ATTENTION];
    tuning->scan_speed /= factors[TIME_ATTENTION];
    tuning->score_passes *= factors[TIME_ATTENTION];
    tuning->memory_passes *= factors[TIME_MEMORY_BOUND];
    tuning->cast_passes *= factors[TIME_MEMORY_BOUND];
    tuning->optimizer_passes *= factors[TIME_MEMORY_BOUND];
}

static void slow_host(Tuning *tuning, double factor)
{
    double *const times_s[] = {&tuning->kernel_launch_s, &tuning->collective_launch_s,
                               &tuning->expert_launch_s, &tuning->routing_launch_s,
                               &tuning->host_sync_s,     &tuning->chunk_s,
                               &tuning->step_s,          &tuning->collective_gap_s};
    for (unsigned i = 0; i < sizeof times_s / sizeof *times_s; i++) {
        *times_s[i] *= factor;
    }
}

static void slow_links(LinkCurves *links, double factor)
{
    double *const shares[] = {&links->efficiency, &links->send_efficiency,
                              &links->all_to_all_efficiency, &links->tree_efficiency,
                              &links->in_switch_efficiency};
    for (unsigned i = 0; i < sizeof shares / sizeof *shares; i++) {
        *shares[i] = fmin(fmax(1, *shares[i]), *shares[i] / factor);
    }
    links->launch_s *= factor;
}

void apply_effects(Job *job, const Effects *effects)
{
    double factors[EFFECT_COUNT];
    for (int effect = 0; effect < EFFECT_COUNT; effect++) {
        factors[effect] = exp(effects->of[effect]);
    }
    slow_kernels(&job->software.tuning, factors);
    slow_host(&job->software.tuning, factors[TIME_HOST]);
    for (int level = 0; level < job->cluster.level_count; level++) {
        Level *own = &job->cluster.levels[level];
        slow_links(&own->links, factors[level == 0 ? TIME_SCALE_UP : TIME_SCALE_OUT]);
        if (level >= FIRST_OUTER_LEVEL) { /* as if it were oversubscribed, or shared */
            own->bandwidth_bytes_per_s /= fmax(1, factors[TIME_BUBBLE + level - FIRST_OUTER_LEVEL]);
        }
    }
}

Effects effect_shares(const Plan *plan)
{
    Effects shares = {{0}};
    for (TimeKind kind = 0; kind < TIME_BUBBLE; kind++) {
        shares.of[kind] = plan->kind_shares[kind];
    }
    for (const Traffic *line = plan->traffic; line < plan->traffic + plan->traffic_count; line++) {
        if (line->level >= FIRST_OUTER_LEVEL) {
            shares.of[TIME_BUBBLE + line->level - FIRST_OUTER_LEVEL] +=
                line->exposed_s / plan->step_s;
        }
    }
    return shares;
}
