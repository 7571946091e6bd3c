/* Which layouts are worth a trial run. */
#ifndef SOLVER_LEARNING_TRIALS_H
#define SOLVER_LEARNING_TRIALS_H

#include "solver/learning/learning.h"

enum { MAX_PROSPECTS = 512, MOST_TRIALS = 16, USUAL_TRIALS = 3 };

/* A plan that the job could run with. */
typedef struct {
    const Job *job; /* with the learning applied */
    const Job *untaught;
    Plan plan;
    bool tried; /* itself, or in a cheaper trial */
    bool overflowed;
    bool sound;        /* a trial of it ran to its end, and was not broken */
    double measured_s; /* of the plan itself; 0 if none */
    /* choose_trials() sets the rest. */
    double fit_chance;
    double expected_gain; /* as a share, over the best trial before it; 0 if there is none */
    double win_chance;    /* that it beats that one */
    double hedged_gain;   /* the same two, over all the hypotheses */
    double hedged_chance;
    Uncertainty uncertainty;
    double assumed[MOST_TRIALS]; /* what the trials before it would explain */
} Prospect;

typedef struct {
    int trials[MOST_TRIALS]; /* places among the prospects, the most useful first */
    int count;
    int winner;        /* the fastest that is sound; -1 if none is */
    double least_gain; /* that makes a trial worth its time */
    double best_gain;  /* that any untried plan offers */
} TrialChoice;

/* Chooses up to `most` trials. Until one has run soundly, the first is `opener`, or the fastest
 * plan if that is -1. */
TrialChoice choose_trials(const Learning *learning, const Hypotheses *hypotheses,
                          Prospect *prospects, int count, int most, int opener);

#endif
