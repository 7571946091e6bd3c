/* Words and sections that sweeps and comparisons share. */
#ifndef PLANNER_REPORT_STUDY_WORDS_H
#define PLANNER_REPORT_STUDY_WORDS_H

#include "planner/analysis/study/study.h"
#include "planner/report/page.h"

/* The first point that has a job; there is one in any report. */
const Point *first_with_job(const Study *study);

/* What the points' jobs have in common: llama3-70b, dgx-h100, 512 x 8,192 tokens, bf16. */
Phrase show_common_job(const Study *study);

bool study_serves(const Study *study);

/* Of the matmuls in training, and of the weights in serving. */
const char *show_precision(const Job *job);

/* The degrees of the point's plan in few letters, as in tp8 pp4 dp32; or "no fit", "impossible" or
 * "not planned". */
Phrase show_best_layout(const Point *point);

/* The options that matter, likewise: zero 1 over 32, micro-batch 1, interleaved x11. */
Phrase show_short_options(const Job *job, const ParallelConfig *config);

/* What the objective goes by: "1.21M tokens/s", or "48.2 for a billion tokens". */
Phrase show_merit(const Point *point);

/* The plans after each point's best, if --top asked for any. */
void put_runners_up(Page *page, const Study *study, const char *header);

/* Why each point without a plan has none. */
void put_reasons(Page *page, const Study *study);

/* For the formats that are read away from standard error. */
void put_study_warnings(Page *page, const Study *study);

#endif
