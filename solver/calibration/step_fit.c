#include "solver/calibration/step_fit.h"

#include "solver/calibration/fitting.h"
#include "solver/calibration/link_fit.h"

#include <math.h>

#define LEAST_SHARE 0.01
#define NETWORK_RELUCTANCE 3
#define VISIBLE_NETWORK 0.05 /* see network_shows() */

enum { NETWORK, COMPUTE, FACTORS, FEWEST_FOR_NETWORK = 3 };

typedef struct {
    const Cluster *start;
    const MeasuredStep *steps;
    int count;
    size_t speeds[MAX_KERNEL_SHARES]; /* the kernel shares that make these steps faster */
    int speed_count;
} StepFit;

static double *kernel_share(Cluster *cluster, size_t offset)
{
    return (double *)((char *)&cluster->accelerator.kernels + offset);
}

/* The compute factor scales the sustained clock up to 1, and then the kernels' efficiencies. */
static Cluster scaled_cluster(const StepFit *fit, const double *factors)
{
    Cluster cluster = *fit->start;
    KernelCurves *kernels = &cluster.accelerator.kernels;
    double clock = kernels->sustained_clock * factors[COMPUTE];
    for (int i = 0; clock > 1 && i < fit->speed_count; i++) {
        double *share = kernel_share(&cluster, fit->speeds[i]);
        *share = fmin(1, *share * clock);
    }
    kernels->sustained_clock = fmin(1, clock);
    for (Level *level = cluster.levels + 1; level < cluster.levels + cluster.level_count; level++) {
        for (LinkConstant constant = LINK_RING; constant < LINK_CONSTANTS; constant++) {
            double share = link_value(level, constant);
            double scaled = fmin(1, fmax(fmin(share, LEAST_SHARE), share * factors[NETWORK]));
            set_link_value(level, constant, scaled);
        }
    }
    return cluster;
}

static double step_s(const MeasuredStep *step, const Cluster *cluster)
{
    Job job = step->job;
    job.cluster = *cluster;
    Plan plan;
    estimate_plan(&job, &step->plan.config, &step->plan.placement, &plan);
    return plan.step_s;
}

static void step_errors(void *context, const double *factors, double *errors)
{
    const StepFit *fit = context;
    Cluster cluster = scaled_cluster(fit, factors);
    for (int i = 0; i < fit->count; i++) {
        errors[i] = log(step_s(&fit->steps[i], &cluster) / fit->steps[i].measured_s);
    }
}

typedef struct {
    double least, most;
} Slowdown;

/* How many times longer the steps take on a slower cluster. */
static Slowdown slowdown_on(const StepFit *fit, const Cluster *slower)
{
    Slowdown slowdown = {INFINITY, 0};
    for (const MeasuredStep *step = fit->steps; step < fit->steps + fit->count; step++) {
        double factor = step_s(step, slower) / step_s(step, fit->start);
        slowdown = (Slowdown){fmin(slowdown.least, factor), fmax(slowdown.most, factor)};
    }
    return slowdown;
}

/* A slow network can be told from a slow clock only if halving its speed would slow some steps
 * clearly more than others. */
static bool network_shows(const StepFit *fit)
{
    Cluster slower = scaled_cluster(fit, (double[FACTORS]){[NETWORK] = 0.5, [COMPUTE] = 1});
    Slowdown slowdown = slowdown_on(fit, &slower);
    return slowdown.most - slowdown.least >= VISIBLE_NETWORK;
}

bool fit_steps(Cluster *cluster, const MeasuredStep *steps, int count, StepFreedom freedom)
{
    StepFit fit = {cluster, steps, .count = count};
    /* A share is a speed if halving it slows a step. Some shares are losses, and some are of
     * kernels that these jobs never run. */
    for (int i = 0; i < freedom.kernel_share_count; i++) {
        Cluster halved = *cluster;
        *kernel_share(&halved, freedom.kernel_shares[i]) /= 2;
        if (slowdown_on(&fit, &halved).most > 1) {
            fit.speeds[fit.speed_count++] = freedom.kernel_shares[i];
        }
    }
    bool network = !freedom.network_is_known && count >= FEWEST_FOR_NETWORK && network_shows(&fit);
    double clock = cluster->accelerator.kernels.sustained_clock;
    Constant constants[FACTORS] = {
        [NETWORK] = {1, network ? 0.05 : 1, network ? 2 : 1, .reluctance = NETWORK_RELUCTANCE},
        [COMPUTE] = {1, LEAST_SHARE / clock, 2 / clock, .reluctance = 0},
    };
    double factors[MAX_CONSTANTS];
    bool done = fit_constants(
        &(Fitting){constants, FACTORS, count, .errors = step_errors, .context = &fit}, factors);
    if (done) {
        *cluster = scaled_cluster(&fit, factors);
    }
    return done;
}
