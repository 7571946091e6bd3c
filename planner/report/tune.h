/* The report of `tune`. */
#ifndef PLANNER_REPORT_TUNE_H
#define PLANNER_REPORT_TUNE_H

#include "planner/export/exporter.h"
#include "planner/report/plan/report.h"
#include "solver/learning/trials.h"

/* A plan to try, or one that was. */
typedef struct {
    const Prospect *prospect; /* NULL if there is none */
    const PlanDetails *details;
    double chance;        /* that it beats the first trial; 0 if it is that, or has run */
    int number;           /* counted on from the runs */
    int candidate;        /* its place among --candidates; -1 if none */
    const Plan *cheaper;  /* the trial that stands in for it; may be NULL */
    const Launch *launch; /* of the trial, if scripts were asked for and it can have one */
    const char *script;   /* its file's name */
} Trial;

typedef struct {
    const Job *job; /* NULL if no job is known, so that there are only runs */
    const Lessons *lessons;
    const Notes *notes;
    const char *folder; /* of the scripts; may be NULL */
    Trial next[MOST_TRIALS];
    int count;
    Trial best;        /* the fastest that was measured at the job's full size */
    Trial winner;      /* the one to launch, for now or, without a next trial, for good */
    double least_gain; /* as in TrialChoice */
    double best_gain;
} TuneReport;

/* Returns false if it ran out of memory. */
bool write_tune_report(const Output *output, const TuneReport *report);

#endif
