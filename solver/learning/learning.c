#include "solver/learning/samples.h"

#include <math.h>
#include <string.h>

/* A hypothesis this much less likely than the likeliest is dropped. */
#define NEGLIGIBLE_ODDS 0.02

static void start_from_prior(Learning *learning, const Prior *prior)
{
    const Distances *of = &prior->distances;
    const double distances[COORDINATE_COUNT] = {[AT_DEVICES] = of->scale,
                                                [AT_SEQUENCE] = of->scale,
                                                [AT_TP] = of->degree,
                                                [AT_CP] = of->degree,
                                                [AT_PP] = of->degree,
                                                [AT_EP] = of->degree,
                                                [AT_ETP] = of->degree,
                                                [AT_TOKENS] = of->micro_batch,
                                                [AT_CP_MODE] = of->option,
                                                [AT_ZERO] = of->option,
                                                [AT_DISPATCHER] = of->dispatcher,
                                                [AT_OFFLOAD] = of->option,
                                                [AT_CHUNKS] = of->option,
                                                [AT_SCHEDULE] = of->option,
                                                [AT_MICRO_BATCHES] = of->scale,
                                                [AT_RECOMPUTE] = of->option};
    learning->prior = *prior;
    memcpy(learning->distances, distances, sizeof distances);
    learning->peaks.count = 0;
}

void learn(Learning *learning, const Prior *prior, Observation *runs, int count)
{
    start_from_prior(learning, prior);
    judge_runs(runs, count);
    learn_steps(learning, runs, count, LIKELIEST_FAULT);
    learn_peaks(learning, runs, count);
}

static void settle_chances(Hypotheses *hypotheses)
{
    Hypothesis *of = hypotheses->of;
    double most = -INFINITY;
    for (int i = 0; i < hypotheses->count; i++) {
        most = fmax(most, of[i].learning.evidence);
    }
    double total = 0;
    for (int i = 0; i < hypotheses->count; i++) {
        double odds = exp(of[i].learning.evidence - most);
        of[i].chance = odds >= NEGLIGIBLE_ODDS ? odds : 0;
        total += of[i].chance;
    }
    for (int i = 0; i < hypotheses->count; i++) {
        of[i].chance /= total;
    }
}

void weigh_faults(const Prior *prior, Observation *runs, int count, Hypotheses *hypotheses)
{
    const Observation *slow = NULL;
    for (Observation *run = runs; run < runs + count; run++) {
        bool unexplained = run->step_s > run->plan.step_s && !run->job->slow_settings;
        run->standing =
            run->standing == STANDING_BROKEN && unexplained ? STANDING_FAR : run->standing;
        slow = run->step_s > run->plan.step_s && run->standing != STANDING_BROKEN ? run : slow;
    }
    int suspected = suspected_effects(runs, count);
    hypotheses->count = 0;
    for (int fault = NO_FAULT; slow && suspected > 0 && fault < suspected; fault++) {
        Learning *learning = &hypotheses->of[hypotheses->count].learning;
        start_from_prior(learning, prior);
        learn_steps(learning, runs, count, fault);
        learn_peaks(learning, runs, count);
        hypotheses->count +=
            fault == NO_FAULT || learned_effects(learning, slow->job).of[fault] > 0;
    }
    settle_chances(hypotheses);
}

/* A run that has both a step and a peak is one anchor. */
static Anchor *anchor_at(Corrections *corrections, const Coordinates *place)
{
    Anchor *anchor = corrections->anchors;
    while (anchor < corrections->anchors + corrections->anchor_count &&
           coordinate_distance(corrections->distances, &anchor->place, place, COORDINATE_COUNT) >
               0) {
        anchor++;
    }
    corrections->anchor_count += anchor == corrections->anchors + corrections->anchor_count;
    anchor->place = *place;
    return anchor;
}

static void add_corrections(const Learning *learning, Corrected what, Job *job)
{
    const Prior *prior = &learning->prior;
    bool of_step = what == CORRECTED_STEP;
    const Regression *regression = of_step ? &learning->steps : &learning->peaks;
    double shared_spread = of_step ? prior->step_spread : prior->peak_spread;
    double layout_spread = of_step ? prior->layout_spread : prior->layout_peak_spread;
    for (int i = 0; i < regression->count; i++) {
        const Sample *run = of_step ? &learning->by_slopes[i] : &learning->by_peaks[i];
        double weight = regression->weights[i];
        job->corrections.shared[what] +=
            weight * shared_spread * shared_spread * shared_between(prior, job, run->job);
        anchor_at(&job->corrections, &run->place)->weights[what] +=
            weight * layout_spread * layout_spread * job_likeness(prior, job, run->job);
    }
}

void apply_learning(const Learning *learning, Job *job)
{
    if (job_serves(job) || learning->steps.count + learning->peaks.count == 0) {
        return;
    }
    Effects effects = learned_effects(learning, job);
    apply_effects(job, &effects);
    memcpy(job->corrections.distances, learning->distances, sizeof learning->distances);
    add_corrections(learning, CORRECTED_STEP, job);
    add_corrections(learning, CORRECTED_PEAK, job);
}

Uncertainty plan_uncertainty(const Learning *learning, const Job *job, const Plan *plan)
{
    Uncertainty own = {.sample = sample_of(job, plan)};
    for (int i = 0; i < learning->ranges.count; i++) {
        own.explained[i] = prior_step_covariance(learning, &own.sample, &learning->by_shares[i]);
    }
    regression_whiten(&learning->ranges, own.explained);
    return own;
}

double step_covariance(const Learning *learning, const Uncertainty *a, const Uncertainty *b)
{
    return learning->scale * (prior_step_covariance(learning, &a->sample, &b->sample) -
                              dot(a->explained, b->explained, learning->ranges.count));
}

double noise_variance(const Learning *learning)
{
    return learning->scale * learning->prior.repeat_spread * learning->prior.repeat_spread;
}

void set_learned_range(const Learning *learning, const Job *job, Plan *plan)
{
    if (learning->steps.count == 0 || job_serves(job)) {
        return;
    }
    Uncertainty own = plan_uncertainty(learning, job, plan);
    double deviation = sqrt(step_covariance(learning, &own, &own) + noise_variance(learning));
    plan->step_range_s[0] = plan->step_s * exp(-learning->prior.range_width * deviation);
    plan->step_range_s[1] = plan->step_s * exp(learning->prior.range_width * deviation);
}

double chance_of_beating(const Learning *learning, const Job *a_job, const Plan *a,
                         const Job *b_job, const Plan *b)
{
    Uncertainty first = plan_uncertainty(learning, a_job, a);
    Uncertainty second = plan_uncertainty(learning, b_job, b);
    double variance = step_covariance(learning, &first, &first) +
                      step_covariance(learning, &second, &second) -
                      2 * step_covariance(learning, &first, &second) + 2 * noise_variance(learning);
    return student_below(log(a->tokens_per_s / b->tokens_per_s) / sqrt(variance));
}
