/* The reports of `sweep` and `compare`. Each writer returns false if it ran out of memory. */
#ifndef PLANNER_REPORT_STUDY_REPORT_H
#define PLANNER_REPORT_STUDY_REPORT_H

#include "planner/analysis/study/breakpoints.h"
#include "planner/analysis/study/comparison.h"
#include "planner/report/page.h"

/* These two pick by the format. */
bool write_sweep_report(const Output *output, const SweepReport *report);
bool write_comparison_report(const Output *output, const Comparison *comparison);

bool write_sweep_json(FILE *out, const SweepReport *report);
bool write_comparison_json(FILE *out, const Comparison *comparison);
bool write_sweep_csv(const Output *output, const Sweep *sweep);
bool write_comparison_csv(const Output *output, const Comparison *comparison);

/* Line charts and, for two keys, a heat map. */
void put_sweep_charts(Page *page, const SweepReport *report);

/* A turning point in a sentence, which says where the other key is held. */
Phrase show_breakpoint(const Sweep *sweep, const Breakpoint *breakpoint);

/* With two keys, the turns of this one's kind along its axis, in one sentence. It is empty unless
 * the turn is the first of them, and of a kind that can be listed. */
Phrase show_breakpoints_alike(const SweepReport *report, const Breakpoint *first);

extern const char *const EQUALITY_WORDS[];

enum { MAX_VERDICTS = 2 + 2 * MAX_SIDES };

/* Which side wins and why, in sentences. Returns their number. */
int comparison_verdict(const Comparison *comparison, Phrase sentences[MAX_VERDICTS]);

#endif
