/* The figures that a study's tables give for each point. */
#ifndef PLANNER_REPORT_STUDY_MEASURES_H
#define PLANNER_REPORT_STUDY_MEASURES_H

#include "planner/analysis/study/study.h"

/* A figure of a point that has a plan, for a table's column or row. */
typedef struct {
    const char *header; /* as table_new() takes it */
    Figure (*show)(const Point *point);
} Measure;

enum { MAX_MEASURES = 8 };

/* Each writes the measures that apply to the study, and returns their number: first those of a
 * step, and then those of the whole run, for which the job must give a budget, price or failures.
 */
int step_measures(const Study *study, Measure measures[MAX_MEASURES]);
int run_measures(const Study *study, Measure measures[MAX_MEASURES]);

#endif
