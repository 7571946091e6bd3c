/* From the user's runs to what an analysis learns from them. Nothing is kept between calls. */
#ifndef PLANNER_ANALYSIS_LEARN_LESSONS_H
#define PLANNER_ANALYSIS_LEARN_LESSONS_H

#include "planner/analysis/call.h"

/* Those of --runs; none without it. */
StepRuns *call_read_runs(Call *call);

/* Reads a run's job and prices it as `eval` would, but even if it is predicted not to fit. With a
 * `cluster`, that replaces the job's own. A job that the user wrote is refused if it cannot be
 * priced. One from a log gets a warning, and false, as does a run that measured nothing. */
bool observe_run(Call *call, const StepRun *run, const Node *context, const Node *cluster,
                 JobSource *source, Observation *seen);

/* Prices a job in that way. Returns NULL, or why it cannot be. */
const char *price_as_run(Call *call, Job *job, Plan *plan);

/* Why a run is called broken. */
const char *about_broken_run(Call *call, const Observation *seen, const Shortfall *shortfall);

/* Gives the call its lessons. Without runs they hold the prior. */
void call_learn(Call *call, const StepRuns *runs);

/* If the call has --runs, learns from them, once. It refuses them beside a serving job. */
void call_learn_if_asked(Call *call, const Job *job);

/* Each does nothing in a call without lessons. */
void teach_job(const Call *call, Job *job);
void give_learned_ranges(const Call *call, const Job *job, Plan *plans, int count);

/* What the call has learned, or else the prior. */
const Learning *call_learning(Call *call);

#endif
