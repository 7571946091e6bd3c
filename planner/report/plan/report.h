/* The report of `plan` and `eval`. Writers format it, and never compute a cost. */
#ifndef PLANNER_REPORT_PLAN_REPORT_H
#define PLANNER_REPORT_PLAN_REPORT_H

#include "costmodel/run/sensitivity.h"
#include "inputs/syntax/notes.h"
#include "planner/report/figures.h"
#include "planner/report/format.h"
#include "solver/advice/advice.h"
#include "solver/advice/shortfall.h"
#include "solver/advice/tweaks.h"
#include "solver/serving/search.h"

#include <stdio.h>

/* What a serving job's report has besides its plans. */
typedef struct {
    Front front;
    bool tried_other_way; /* with the phases apart if the job has them together, and the reverse */
    bool has_other_way;
    Plan other_way;
    Phrase advice[MAX_CHANGES];
    int advice_count;
} ServingFindings;

typedef struct {
    Format format;
    bool colour;
    bool evaluates; /* one layout, not a ranking */
    const Job *job;
    const char *job_json; /* the same, for a saved report to be read back; may be NULL */
    const SearchOptions *options;
    const SearchResult *result;
    const Notes *notes;
    const Plan *best; /* that an evaluated layout is set against; may be NULL */
    Advice advice;
    const ServingFindings *serving; /* NULL for a training job */
    /* About the first plan: */
    Sensitivity sensitivity;
    const Tweaks *tweaks; /* NULL unless they were sought */
    Shortfall shortfall;
    const Plan *unlimited; /* a clearly faster one that the framework cannot launch, or NULL */
    /* When nothing fits: */
    char reason[MAX_MESSAGE];
    const Rejections *rejections;
    const Plan *nearest; /* NULL if nothing can even be launched */
} Report;

/* Each returns false if it ran out of memory. The first takes a Report, and picks by its format. */
bool write_report(FILE *out, const void *report);
bool write_page_report(FILE *out, const Report *report);
bool write_json_report(FILE *out, const Report *report);
bool write_csv_report(FILE *out, const Report *report);

#endif
