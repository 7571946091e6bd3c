/* What the files of this folder share: the prior's covariance between two layouts. */
#ifndef SOLVER_LEARNING_SAMPLES_H
#define SOLVER_LEARNING_SAMPLES_H

#include "solver/learning/learning.h"

/* With its shares of time for slopes. */
Sample sample_of(const Job *job, const Plan *plan);

/* Of a team's effects, the share that two jobs have in common. */
double shared_between(const Prior *prior, const Job *a, const Job *b);

/* How alike two jobs are, from 0 to 1, whatever their layouts. */
double job_likeness(const Prior *prior, const Job *a, const Job *b);

double effect_variance(const Learning *learning, const Job *job, int effect);

/* Before any run, of the logs of two steps and of two peaks. */
double prior_step_covariance(const Learning *learning, const Sample *a, const Sample *b);
double prior_peak_covariance(const Learning *learning, const Sample *a, const Sample *b);

/* steps.c and peaks.c: each fills in its regressions. */
enum { NO_FAULT = -1, LIKELIEST_FAULT = -2 };
void learn_steps(Learning *learning, const Observation *runs, int count, int fault);
void learn_peaks(Learning *learning, const Observation *runs, int count);

/* The effects that could have a fault are those below this; none unless a run is slow. */
int suspected_effects(const Observation *runs, int count);

#endif
