/* The figures that a study's tables give for each point. */
#ifndef PLANNER_REPORT_STUDY_MEASURES_H
#define PLANNER_REPORT_STUDY_MEASURES_H

#include "planner/analysis/study/study.h"

typedef struct {
    const char *header; /* as table_cell() takes it; NULL after the last */
    Figure figure;
} Measure;

typedef struct {
    Measure of[9];
} Measures;

/* Every point of a study gets the same headers. One without a plan has empty figures. */
Measures step_measures(const Study *study, const Point *point);

/* Those of the whole run that any point's job gives the budget, price or failures for. */
Measures run_measures(const Study *study, const Point *point);

#endif
