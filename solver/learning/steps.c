/* The effects that explain the timed runs. They act through the cost model, in which a slow link
 * costs nothing until its traffic outlasts what hides it. So the model is linearised about the
 * effects, the regression is solved, and that is repeated. */
#include "solver/learning/samples.h"

#include "costmodel/integers.h"

#include <math.h>

#define NUDGE 0.1       /* of an effect, to find a slope */
#define SETTLED 0.003   /* a round that moves no effect further is the last */
#define SUSPICIOUS 1.05 /* times its estimate: unless a run is this slow, no fault is sought */
#define LEAST_EFFECT (-1.0)
#define FIRST_FAULT 2.3 /* ten times slower */
#define MOST_EFFECT 3.5

enum {
    MOST_ROUNDS = 8,
    FREEDOM = 4,     /* of Student's t, for the noise */
    PRIOR_WEIGHT = 3 /* of the prior's spreads against those that the runs show, in runs */
};

typedef struct {
    Learning *learning;
    const Observation *runs[MAX_RUNS];
    int count;
    Effects effects[MAX_RUNS]; /* on each run */
    double noises[MAX_RUNS];
} Fit;

static void price(const Observation *run, const Effects *effects, Plan *plan)
{
    Job job = *run->job;
    apply_effects(&job, effects);
    reprice_plan(&job, &run->plan, plan);
}

static double log_step(const Observation *run, const Effects *effects)
{
    Plan plan;
    price(run, effects, &plan);
    return log(plan.step_s);
}

/* Finds the slope by each effect, or else by `only` that one. */
static void linearise(Fit *fit, int i, int only)
{
    Learning *learning = fit->learning;
    const Observation *run = fit->runs[i];
    double *slopes = learning->by_slopes[i].slopes.of;
    double here = log_step(run, &fit->effects[i]);
    for (int effect = 0; effect < EFFECT_COUNT; effect++) {
        if (only < 0 ? effect_variance(learning, run->job, effect) > 0 : effect == only) {
            Effects nudged = fit->effects[i];
            nudged.of[effect] += NUDGE;
            slopes[effect] = (log_step(run, &nudged) - here) / NUDGE;
        }
    }
    learning->steps.observed[i] =
        log(run->step_s) - here + dot(slopes, fit->effects[i].of, EFFECT_COUNT);
}

static void regress(const Fit *fit, const Sample *samples, Regression *regression)
{
    regression->count = fit->count;
    for (int i = 0; i < fit->count; i++) {
        for (int j = 0; j <= i; j++) {
            regression->covariance[i][j] =
                prior_step_covariance(fit->learning, &samples[i], &samples[j]) +
                (i == j ? fit->noises[i] : 0);
        }
    }
    regression_solve(regression);
}

Effects learned_effects(const Learning *learning, const Job *job)
{
    Effects effects = {{0}};
    for (int effect = 0; effect < EFFECT_COUNT; effect++) {
        double sum = 0;
        for (int i = 0; i < learning->steps.count; i++) {
            const Sample *run = &learning->by_slopes[i];
            sum += learning->steps.weights[i] * run->slopes.of[effect] *
                   shared_between(&learning->prior, job, run->job) *
                   sqrt(effect_variance(learning, job, effect) *
                        effect_variance(learning, run->job, effect));
        }
        effects.of[effect] = fmin(MOST_EFFECT, fmax(LEAST_EFFECT, sum));
    }
    return effects;
}

/* A run that the others contradict is given more noise, as under Student's t. Returns how far the
 * effects moved. */
static double refit(Fit *fit, int only)
{
    Learning *learning = fit->learning;
    double usual = learning->prior.repeat_spread * learning->prior.repeat_spread;
    for (int i = 0; i < fit->count; i++) {
        linearise(fit, i, only);
    }
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (int i = 0; round > 0 && i < fit->count; i++) {
            double residual = fit->noises[i] * learning->steps.weights[i];
            fit->noises[i] = (FREEDOM * usual + residual * residual) / (FREEDOM + 1);
        }
        regress(fit, learning->by_slopes, &learning->steps);
    }
    double moved = 0;
    for (int i = 0; i < fit->count; i++) {
        Effects next = learned_effects(learning, fit->runs[i]->job);
        for (int effect = 0; effect < EFFECT_COUNT; effect++) {
            moved = fmax(moved, fabs(next.of[effect] - fit->effects[i].of[effect]));
        }
        fit->effects[i] = next;
    }
    return moved;
}

/* The log of the chance of these runs, less a constant, with the scale of the spreads unknown. */
static double evidence(const Learning *learning)
{
    const Regression *steps = &learning->steps;
    return -steps->log_determinant / 2 -
           (PRIOR_WEIGHT + steps->count) * log1p(steps->misfit / PRIOR_WEIGHT) / 2 +
           (learning->fault < 0 ? 0 : log(learning->prior.fault_odds));
}

/* A fault starts large, as a small one may be hidden. A `quick` fit finds only its slopes anew.
 * Returns the evidence. */
static double fit_with_fault(Fit *fit, int fault, bool quick)
{
    Learning *learning = fit->learning;
    learning->fault = fault;
    for (int i = 0; i < fit->count; i++) {
        fit->effects[i] = (Effects){{0}};
        fit->noises[i] = learning->prior.repeat_spread * learning->prior.repeat_spread;
        if (fault >= 0) {
            fit->effects[i].of[fault] = FIRST_FAULT;
        }
    }
    for (int round = 0; round < MOST_ROUNDS && refit(fit, quick ? fault : -1) > SETTLED; round++) {
    }
    return evidence(learning);
}

int suspected_effects(const Observation *runs, int count)
{
    int levels = 0;
    for (const Observation *run = runs; run < runs + count; run++) {
        if (run->standing != STANDING_BROKEN && run->step_s > SUSPICIOUS * run->plan.step_s) {
            levels = int_max(levels, int_max(FIRST_OUTER_LEVEL, run->job->cluster.level_count));
        }
    }
    return levels ? TIME_BUBBLE + levels - FIRST_OUTER_LEVEL : 0;
}

/* Of the effects, the one whose fault would explain the runs best; NO_FAULT if they need none. */
static int likeliest_fault(Fit *fit, int suspected)
{
    Learning *learning = fit->learning;
    double most = fit_with_fault(fit, NO_FAULT, false);
    Sample sound[MAX_RUNS];
    for (int i = 0; i < fit->count; i++) {
        sound[i] = learning->by_slopes[i];
    }
    int likeliest = NO_FAULT;
    for (int effect = 0; effect < suspected; effect++) {
        double found = fit_with_fault(fit, effect, true);
        if (found > most && learned_effects(learning, fit->runs[0]->job).of[effect] > 0) {
            most = found;
            likeliest = effect;
        }
        for (int i = 0; i < fit->count; i++) {
            learning->by_slopes[i] = sound[i];
        }
    }
    return likeliest;
}

void learn_steps(Learning *learning, const Observation *runs, int count, int fault)
{
    Fit fit = {learning, .count = 0};
    for (const Observation *run = runs; run < runs + count; run++) {
        if (run->step_s > 0 && run->standing != STANDING_BROKEN) {
            learning->by_slopes[fit.count] = sample_of(run->job, &run->plan);
            fit.runs[fit.count++] = run;
        }
    }
    int suspected = suspected_effects(runs, count);
    if (fault == LIKELIEST_FAULT) {
        fault = suspected ? likeliest_fault(&fit, suspected) : NO_FAULT;
    }
    learning->evidence = fit_with_fault(&fit, fault, false);
    learning->scale = (PRIOR_WEIGHT + learning->steps.misfit) / (PRIOR_WEIGHT + fit.count);
    for (int i = 0; i < fit.count; i++) {
        Plan plan;
        price(fit.runs[i], &fit.effects[i], &plan);
        learning->by_shares[i] = sample_of(fit.runs[i]->job, &plan);
    }
    regress(&fit, learning->by_shares, &learning->ranges);
}
