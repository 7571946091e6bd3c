#include "solver/calibration/step_fit.h"

#include "solver/calibration/fitting.h"
#include "solver/calibration/link_fit.h"

#include <math.h>
#include <stdlib.h>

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
    Job job;
    Plan plan;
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

static double step_s(StepFit *fit, int index, const double *factors)
{
    const MeasuredStep *step = &fit->steps[index];
    fit->job = step->job;
    fit->job.cluster = scaled_cluster(fit, factors);
    estimate_plan(&fit->job, &step->plan.config, &step->plan.placement, &fit->plan);
    return fit->plan.step_s;
}

static void step_errors(void *context, const double *factors, double *errors)
{
    StepFit *fit = context;
    for (int i = 0; i < fit->count; i++) {
        errors[i] = log(step_s(fit, i, factors) / fit->steps[i].measured_s);
    }
}

/* A slow network can be told from a slow clock only if halving its speed would slow some steps
 * clearly more than others. */
static bool network_shows(StepFit *fit)
{
    double least = INFINITY;
    double most = 0;
    for (int i = 0; i < fit->count; i++) {
        double slowdown = step_s(fit, i, (double[FACTORS]){[NETWORK] = 0.5, [COMPUTE] = 1}) /
                          step_s(fit, i, (double[FACTORS]){1, 1});
        least = fmin(least, slowdown);
        most = fmax(most, slowdown);
    }
    return most - least >= VISIBLE_NETWORK;
}

/* Whether halving the share slows a step. Some shares are losses, and some are of kernels that
 * these jobs never run. */
static bool is_speed(StepFit *fit, size_t offset)
{
    for (int i = 0; i < fit->count; i++) {
        double usual_s = step_s(fit, i, (double[FACTORS]){1, 1});
        *kernel_share(&fit->job.cluster, offset) /= 2;
        estimate_plan(&fit->job, &fit->steps[i].plan.config, &fit->steps[i].plan.placement,
                      &fit->plan);
        if (fit->plan.step_s > usual_s) {
            return true;
        }
    }
    return false;
}

bool fit_steps(Cluster *cluster, const MeasuredStep *steps, int count, StepFreedom freedom)
{
    StepFit *fit = calloc(1, sizeof *fit);
    if (!fit) {
        return false;
    }
    *fit = (StepFit){cluster, steps, .count = count};
    for (int i = 0; i < freedom.kernel_share_count; i++) {
        if (is_speed(fit, freedom.kernel_shares[i])) {
            fit->speeds[fit->speed_count++] = freedom.kernel_shares[i];
        }
    }
    bool network = !freedom.network_is_known && count >= FEWEST_FOR_NETWORK && network_shows(fit);
    double clock = cluster->accelerator.kernels.sustained_clock;
    Constant constants[FACTORS] = {
        [NETWORK] = {1, network ? 0.05 : 1, network ? 2 : 1, .reluctance = NETWORK_RELUCTANCE},
        [COMPUTE] = {1, LEAST_SHARE / clock, 2 / clock, .reluctance = 0},
    };
    double factors[MAX_CONSTANTS];
    bool done = fit_constants(
        &(Fitting){constants, FACTORS, count, .errors = step_errors, .context = fit}, factors);
    if (done) {
        *cluster = scaled_cluster(fit, factors);
    }
    free(fit);
    return done;
}
