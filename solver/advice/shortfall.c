#include "solver/advice/shortfall.h"

#include "costmodel/integers.h"
#include "costmodel/run/sensitivity.h"
#include "costmodel/software/slow_settings.h"
#include "costmodel/step/block_cost.h"
#include "solver/learning/learning.h"

#include <math.h>

const char *const SUSPECT_NAMES[] = {"scattered_allocation", "no_overlap",   "slow_link",
                                     "slow_host_link",       "device_speed", "routing_imbalance",
                                     "slow_launches",        "slow_input",   NULL};

const char *const PROBE_NAMES[] = {"without_settings", "nccl_tests", "trace", "job", NULL};

#define NEGLIGIBLE_SHARE 0.001 /* of the step */
#define WORST_FACTOR 1000.0    /* a part that much slower is broken, and would have been noticed */
#define BEST_FACTOR 0.5        /* no device is twice as fast as its preset */

enum { BISECTIONS = 24 }; /* leave the factor good to one part in a million */

typedef struct {
    const Job *job;
    const Plan *plan;
    Shortfall *shortfall;
} Diagnosis;

/* How the suspects are ranked. No measured run has a known fault, so these are judgements. Each
 * kind starts with the same odds. A fault's size, as the log of its factor, falls off exponentially
 * with this mean: a link at half its speed is commoner than one at a thirtieth. */
#define LINK_FAULT_SIZE 1.0
#define DEVICE_FAULT_SIZE 0.25 /* a throttled device seldom loses more than half */
#define ROUTING_FAULT_SIZE 0.5
#define USUAL_ERROR 0.15  /* in the log of a step, allowed to a true-or-false suspect */
#define LOADER_ODDS 0.25  /* a loader has to be slower than the step before it shows at all */
#define SETTING_ODDS 20.0 /* times likelier, if the job has a setting that causes it */

static unsigned settings_behind(const Job *job, const Suspect *suspect)
{
    static const unsigned of_kind[SUSPECT_INPUT + 1] = {
        [SUSPECT_NO_OVERLAP] = BIT(SLOW_BLOCKING_LAUNCHES) | BIT(SLOW_COLLECTIVE_CHECKS),
        [SUSPECT_DEVICE] = BIT(SLOW_DETERMINISM),
        [SUSPECT_LAUNCH] = BIT(SLOW_BLOCKING_LAUNCHES) | BIT(SLOW_NO_CACHING_ALLOCATOR) |
                           BIT(SLOW_COLLECTIVE_CHECKS),
        [SUSPECT_INPUT] = BIT(SLOW_NO_LOADER_WORKERS)};
    unsigned of_link = suspect->level == 0   ? BIT(SLOW_NO_PEER_ACCESS) | BIT(SLOW_NO_SHARED_MEMORY)
                       : suspect->level == 1 ? BIT(SLOW_NO_RDMA) | BIT(SLOW_NO_GPU_DIRECT)
                                             : 0;
    return job->slow_settings & (suspect->kind == SUSPECT_LINK ? of_link : of_kind[suspect->kind]);
}

/* The density of the log of the measured step, if a fault of this size gives it and the log of the
 * step rises with the size at this slope. */
static double fault_density(SuspectKind kind, double size, double slope)
{
    double mean = kind == SUSPECT_DEVICE      ? DEVICE_FAULT_SIZE
                  : kind == SUSPECT_IMBALANCE ? ROUTING_FAULT_SIZE
                                              : LINK_FAULT_SIZE;
    return exp(-fabs(size) / mean) / mean / fmax(slope, 0.05);
}

/* A suspect that has no `chance` yet is true or false. */
static void add_suspect(const Diagnosis *diagnosis, Suspect suspect)
{
    Shortfall *shortfall = diagnosis->shortfall;
    double extra_s = suspect.step_s - diagnosis->plan->step_s;
    suspect.explained = extra_s / shortfall->unexplained_s;
    if (suspect.explained > 0 && fabs(extra_s) >= NEGLIGIBLE_SHARE * diagnosis->plan->step_s) {
        double miss = log(shortfall->measured_s / suspect.step_s) / USUAL_ERROR;
        suspect.chance = suspect.chance > 0 ? suspect.chance : student_density(miss) / USUAL_ERROR;
        suspect.settings = settings_behind(diagnosis->job, &suspect);
        suspect.chance *= suspect.settings ? SETTING_ODDS : 1;
        int at = shortfall->count++;
        for (; at > 0 && shortfall->suspects[at - 1].chance < suspect.chance; at--) {
            shortfall->suspects[at] = shortfall->suspects[at - 1];
        }
        shortfall->suspects[at] = suspect;
    }
}

/* The same ranks, in the same order, on hosts that each sit under another leaf. */
static void suspect_scattering(const Diagnosis *diagnosis)
{
    const Plan *plan = diagnosis->plan;
    Job scattered = *diagnosis->job;
    Cluster *cluster = &scattered.cluster;
    if (cluster->allocation == ALLOCATION_SCATTERED || cluster->level_count < 3) {
        return;
    }
    cluster->allocation = ALLOCATION_SCATTERED;
    Grid grid;
    SliceShape slice = grid_slice(cluster, &plan->placement.grid);
    if (grid_packed(cluster, plan->config.devices,
                    grid_domain_devices(cluster, &plan->placement.grid, 0),
                    cluster->torus.dimensions ? &slice : NULL, &grid)) {
        GroupSizes groups = config_groups(&plan->config, &scattered.model);
        Plan moved = *plan;
        moved.placement = placement_in_order(cluster, &groups, &grid, plan->placement.order);
        add_suspect(diagnosis, (Suspect){SUSPECT_SCATTERED, -1,
                                         .step_s = repriced_step_s(&scattered, &moved)});
    }
}

static void suspect_overlaps(const Diagnosis *diagnosis)
{
    Job plain = *diagnosis->job;
    for (Switch which = SWITCH_TP_OVERLAP; which <= SWITCH_EP_OVERLAP; which++) {
        *job_switch(&plain, which) = false;
    }
    add_suspect(diagnosis, (Suspect){SUSPECT_NO_OVERLAP, -1,
                                     .step_s = repriced_step_s(&plain, diagnosis->plan)});
}

/* Makes the suspect `factor` times worse than was assumed, and returns its new value. A collective
 * runs at the pace of its slowest link, and a step at that of its slowest device. */
static double worsen(Job *job, const ParallelConfig *config, const Suspect *suspect, double factor)
{
    switch (suspect->kind) {
    case SUSPECT_LINK:
        return job->cluster.levels[suspect->level].bandwidth_bytes_per_s /= factor;
    case SUSPECT_HOST_LINK:
        return scale_hardware(&job->cluster, RESOURCE_HOST_LINK, -1, 1 / factor);
    case SUSPECT_DEVICE:
        scale_hardware(&job->cluster, RESOURCE_COMPUTE, -1, 1 / factor);
        return 1 / factor;
    case SUSPECT_IMBALANCE:
        return job->model.moe.imbalance = factor * expert_load(job, config);
    default:
        job->software.tuning.collective_launch_s *= factor;
        job->software.tuning.expert_launch_s *= factor;
        job->software.tuning.routing_launch_s *= factor;
        return job->software.tuning.kernel_launch_s *= factor;
    }
}

static void price_suspect(const Diagnosis *diagnosis, double factor, Suspect *suspect)
{
    Job worse = *diagnosis->job;
    suspect->value = worsen(&worse, &diagnosis->plan->config, suspect, factor);
    suspect->step_s = repriced_step_s(&worse, diagnosis->plan);
}

/* Finds the factor between `least` and `most` that gives the measured step, if there is one. */
static void solve_for_suspect(const Diagnosis *diagnosis, SuspectKind kind, int level, double least,
                              double most)
{
    double measured_s = diagnosis->shortfall->measured_s;
    Job same = *diagnosis->job;
    Suspect suspect = {.kind = kind, .level = level};
    suspect.assumed = worsen(&same, &diagnosis->plan->config, &suspect, 1);
    price_suspect(diagnosis, least < 1 ? least : most, &suspect);
    if (least < 1 ? suspect.step_s > measured_s : suspect.step_s < measured_s) {
        return;
    }
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(least * most);
        price_suspect(diagnosis, middle, &suspect);
        *(suspect.step_s < measured_s ? &least : &most) = middle;
    }
    Suspect further = suspect;
    price_suspect(diagnosis, 1.1 * most, &further);
    suspect.chance =
        fault_density(kind, log(most), log(further.step_s / suspect.step_s) / log(1.1));
    add_suspect(diagnosis, suspect);
}

static void suspect_slow_parts(const Diagnosis *diagnosis)
{
    const Job *job = diagnosis->job;
    const Plan *plan = diagnosis->plan;
    for (int level = 0; level < job->cluster.level_count; level++) {
        solve_for_suspect(diagnosis, SUSPECT_LINK, level, 1, WORST_FACTOR);
    }
    solve_for_suspect(diagnosis, SUSPECT_HOST_LINK, -1, 1, WORST_FACTOR);
    solve_for_suspect(diagnosis, SUSPECT_DEVICE, -1, 1, WORST_FACTOR);
    double load = expert_load(job, &plan->config);
    if (plan->config.ep > load && job->model.moe.capacity_factor == 0) {
        /* At worst, one rank gets every token. */
        solve_for_suspect(diagnosis, SUSPECT_IMBALANCE, -1, 1, plan->config.ep / load);
    }
    solve_for_suspect(diagnosis, SUSPECT_LAUNCH, -1, 1, WORST_FACTOR);
    double measured_s = diagnosis->shortfall->measured_s;
    add_suspect(
        diagnosis,
        (Suspect){SUSPECT_INPUT, -1, plan->tokens_per_s * plan->step_s / measured_s,
                  plan->tokens_per_s, .step_s = measured_s,
                  .chance = LOADER_ODDS *
                            fault_density(SUSPECT_INPUT, log(measured_s / plan->step_s), 1)});
}

static void settle_chances(const Job *job, Shortfall *shortfall)
{
    double total = 0;
    double on_links = 0;
    for (int i = 0; i < shortfall->count; i++) {
        const Suspect *suspect = &shortfall->suspects[i];
        total += suspect->chance;
        on_links += suspect->kind == SUSPECT_LINK || suspect->kind == SUSPECT_SCATTERED
                        ? suspect->chance
                        : 0;
    }
    for (int i = 0; i < shortfall->count; i++) {
        shortfall->suspects[i].chance /= total;
    }
    /* A benchmark of the links costs less than a trace, but speaks only of them. */
    shortfall->probe = shortfall->unexplained_s < 0                             ? PROBE_JOB
                       : job->slow_settings                                     ? PROBE_SETTINGS
                       : on_links > total / 2 && !job->cluster.torus.dimensions ? PROBE_COLLECTIVES
                                                                                : PROBE_TRACE;
}

Shortfall explain_shortfall(const Job *job, const Plan *plan, double measured_s)
{
    Shortfall shortfall = {
        .measured_s = measured_s,
        .unexplained_s = measured_s - plan->step_s,
        .within_range = measured_s >= plan->step_range_s[0] && measured_s <= plan->step_range_s[1],
        .broken = is_far_outside(plan, measured_s),
        .settings = job->slow_settings,
    };
    Diagnosis diagnosis = {job, plan, &shortfall};
    if (shortfall.unexplained_s >= NEGLIGIBLE_SHARE * plan->step_s) {
        suspect_scattering(&diagnosis);
        suspect_overlaps(&diagnosis);
        suspect_slow_parts(&diagnosis);
    } else if (shortfall.unexplained_s < 0) {
        solve_for_suspect(&diagnosis, SUSPECT_DEVICE, -1, BEST_FACTOR, 1);
    }
    settle_chances(job, &shortfall);
    return shortfall;
}
