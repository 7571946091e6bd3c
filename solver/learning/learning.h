/* What a user's own runs say about a job. The log of a run's measured over its predicted step is
 *
 *     the team's effects on kinds of time + its effect on the whole step
 *     + what like layouts share + noise
 *
 * This header is the folder's interface; docs/learning.md has the method. */
#ifndef SOLVER_LEARNING_LEARNING_H
#define SOLVER_LEARNING_LEARNING_H

#include "costmodel/training/prior.h"
#include "costmodel/training/team.h"
#include "solver/learning/regression.h"

typedef enum {
    STANDING_USUAL,
    STANDING_FAR,    /* outside the prior, but other runs agree, so it is learned from */
    STANDING_BROKEN, /* outside it alone, or too far for any sound cluster */
} Standing;

typedef struct {
    const Job *job;
    Plan plan;         /* as the prior has it */
    double step_s;     /* 0 if unknown */
    double peak_bytes; /* likewise */
    bool peak_is_reserved;
    bool overflowed;
    bool trusted;      /* the user says that it is not broken */
    Standing standing; /* learn() sets this */
} Observation;

/* A layout of a job, as the regression sees it. */
typedef struct {
    const Job *job;
    Coordinates place;
    Effects slopes; /* of the log of its step, by each effect */
} Sample;

typedef struct {
    Prior prior;
    double distances[COORDINATE_COUNT];
    int fault;         /* the effect that has one, or -1 */
    double evidence;   /* the log of the chance of the timed runs, less a constant */
    double scale;      /* on every variance: above 1 if the runs scatter more than the prior */
    Regression steps;  /* gives the estimates */
    Regression ranges; /* the same runs by their shares of time, which any plan has at hand */
    Regression peaks;
    Sample by_slopes[MAX_RUNS];
    Sample by_shares[MAX_RUNS];
    Sample by_peaks[MAX_RUNS];
} Learning;

/* With no runs, it holds the prior. The runs' jobs must outlive it. */
void learn(Learning *learning, const Prior *prior, Observation *runs, int count);

/* One explanation of slow runs: that one effect has a fault, or that none has. */
typedef struct {
    Learning learning;
    double chance;
} Hypothesis;

typedef struct {
    Hypothesis of[EFFECT_COUNT + 1];
    int count; /* 0 unless a run is slow */
} Hypotheses;

/* learn() keeps only the likeliest explanation, and leaves broken runs out. This keeps every likely
 * one, for choosing a trial. It also learns from a slow run that no setting explains, and changes
 * that run's standing to say so. */
void weigh_faults(const Prior *prior, Observation *runs, int count, Hypotheses *hypotheses);

/* Sets each run's standing, and does nothing else. */
void judge_runs(Observation *runs, int count);

/* Whether a step lies so far from a plan's estimate that something must be wrong. */
bool is_far_outside(const Plan *plan, double step_s);

/* The team's effects on a job that has had none applied. */
Effects learned_effects(const Learning *learning, const Job *job);

/* Gives such a job the effects and the corrections. Serving jobs stay as they are. */
void apply_learning(const Learning *learning, Job *job);

/* The rest take plans of a job with the learning applied. */

/* Replaces step_range_s, if any run was timed. */
void set_learned_range(const Learning *learning, const Job *job, Plan *plan);

/* What is still unknown of a plan's step. */
typedef struct {
    Sample sample;
    double explained[MAX_RUNS];
} Uncertainty;

Uncertainty plan_uncertainty(const Learning *learning, const Job *job, const Plan *plan);

/* Of the logs of two plans' steps, without the noise of a single run. */
double step_covariance(const Learning *learning, const Uncertainty *a, const Uncertainty *b);

/* The variance of that noise. */
double noise_variance(const Learning *learning);

/* That a run of `a` takes less time for a token than one of `b`. */
double chance_of_beating(const Learning *learning, const Job *a_job, const Plan *a,
                         const Job *b_job, const Plan *b);

/* That a run of the plan stays within the device's memory. */
double chance_of_fitting(const Learning *learning, const Job *job, const Plan *plan);

#endif
