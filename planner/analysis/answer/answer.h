/* What `plan`, `eval` and `place` share: reading the job, judging an empty search, and printing. */
#ifndef PLANNER_ANALYSIS_ANSWER_ANSWER_H
#define PLANNER_ANALYSIS_ANSWER_ANSWER_H

#include "planner/cli/arguments.h"
#include "planner/report/plan/report.h"

typedef struct {
    const Arguments *arguments;
    Job job;
    Notes notes;
    char *job_json;
    SearchOptions options;
    SearchResult result;
    SearchResult other; /* the nearest fit, or the best layout, for comparison */
    Report report;
    Tweaks tweaks;
    ServingFindings serving;
} Answer;

/* Reads the job, runs `work` on it, and prints the report unless that returns bad input or a fault.
 */
Status answer_job(const Arguments *arguments, Status (*work)(Answer *answer));

/* The steps of answer_job() around the work, for a command with a report of its own. The answer
 * starts zeroed. `report_rank` is as in JobSource. */
void answer_open(Answer *answer, const Arguments *arguments);
Status answer_read_job(Answer *answer, int report_rank);
void answer_close(Answer *answer);

/* For a search without plans. An impossible pinned layout is bad input; anything else is no fit,
 * with the reason, the advice and, in `other`, the layout that comes nearest. */
Status answer_empty_search(Answer *answer);

Status answer_fault(const SearchResult *result);

#endif
