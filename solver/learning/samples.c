#include "solver/learning/samples.h"

#include <math.h>
#include <string.h>

Sample sample_of(const Job *job, const Plan *plan)
{
    return (Sample){job, config_coordinates(&plan->config, job->training.sequence),
                    effect_shares(plan)};
}

/* A profile that launches nothing has no framework, and so differs only by its name. */
static int stacks_apart(const Job *a, const Job *b)
{
    bool same_software = strcmp(a->software.name, b->software.name) == 0 ||
                         (*a->software.launch.framework &&
                          strcmp(a->software.launch.framework, b->software.launch.framework) == 0);
    return !same_software + (strcmp(a->cluster.accelerator.name, b->cluster.accelerator.name) != 0);
}

double shared_between(const Prior *prior, const Job *a, const Job *b)
{
    return pow(prior->carried_share, stacks_apart(a, b));
}

static bool same_features(const Job *a, const Job *b)
{
    bool same = true;
    for (Switch which = 0; which < SWITCH_COUNT; which++) {
        same &= job_has_switch(a, which) == job_has_switch(b, which);
    }
    return same;
}

double job_likeness(const Prior *prior, const Job *a, const Job *b)
{
    const Distances *distances = &prior->distances;
    bool same_model = a->model.layers == b->model.layers && a->model.hidden == b->model.hidden &&
                      a->model.moe.experts == b->model.moe.experts;
    return exp(-(distances->accelerator * stacks_apart(a, b) + distances->model * !same_model +
                 distances->width * fabs(log2((double)a->model.hidden / b->model.hidden)) +
                 distances->precision * (a->training.precision != b->training.precision) +
                 distances->features * !same_features(a, b)));
}

static double sample_likeness(const Learning *learning, const Sample *a, const Sample *b)
{
    return job_likeness(&learning->prior, a->job, b->job) *
           exp(-coordinate_distance(learning->distances, &a->place, &b->place, COORDINATE_COUNT));
}

/* Unless it has a fault, a level beyond the NIC varies with the whole network. */
double effect_variance(const Learning *learning, const Job *job, int effect)
{
    const Prior *prior = &learning->prior;
    double spread = effect == learning->fault ? prior->fault_spread
                    : effect < TIME_BUBBLE
                        ? prior->kind_share * job->software.tuning.spreads[effect]
                        : 0;
    return spread * spread;
}

double prior_step_covariance(const Learning *learning, const Sample *a, const Sample *b)
{
    const Prior *prior = &learning->prior;
    double shared = prior->step_spread * prior->step_spread;
    for (int effect = 0; effect < EFFECT_COUNT; effect++) {
        shared += a->slopes.of[effect] * b->slopes.of[effect] *
                  sqrt(effect_variance(learning, a->job, effect) *
                       effect_variance(learning, b->job, effect));
    }
    return shared * shared_between(prior, a->job, b->job) +
           prior->layout_spread * prior->layout_spread * sample_likeness(learning, a, b);
}

double prior_peak_covariance(const Learning *learning, const Sample *a, const Sample *b)
{
    const Prior *prior = &learning->prior;
    return prior->peak_spread * prior->peak_spread * shared_between(prior, a->job, b->job) +
           prior->layout_peak_spread * prior->layout_peak_spread * sample_likeness(learning, a, b);
}
