/* The user's own runs, and what was learned from them, as any report shows it. */
#ifndef PLANNER_REPORT_RUNS_H
#define PLANNER_REPORT_RUNS_H

#include "inputs/measurements/step_runs.h"
#include "planner/report/json_values.h"
#include "planner/report/page.h"
#include "solver/advice/shortfall.h"
#include "solver/learning/learning.h"

typedef struct {
    const StepRun *given;
    const Observation *seen; /* NULL if its job could not be priced */
    JobSource source;        /* of that job */
    double learned_s;        /* the estimate after all the runs */
    Shortfall shortfall;     /* of a step that is far outside the prior */
} RunOutcome;

typedef struct {
    Learning learning;
    RunOutcome runs[MAX_RUNS];
    int count;
    /* On the first run that was learned from: */
    const Job *job;
    Effects effects;
} Lessons;

/* Both write nothing without runs. `lessons` may be NULL. */
void put_runs(Page *page, const Lessons *lessons);
void put_json_runs(json_t **root, const Lessons *lessons);

/* shortfall.c: why a measured step is not the estimate. */
void put_shortfall(Page *page, const Job *job, const Shortfall *shortfall);
json_t *json_shortfall(const Job *job, const Shortfall *shortfall);

/* One sentence on a broken run: its likeliest causes, and what to measure. */
Phrase show_likely_causes(const Job *job, const Shortfall *shortfall);

/* trace.c: beside the plan's estimate, unless that is NULL. */
void put_trace(Page *page, const Trace *trace, const Plan *plan);
json_t *json_trace(const Trace *trace, const Plan *plan);

#endif
