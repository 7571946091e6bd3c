/* The features that a training estimate assumes. */
#ifndef PLANNER_REPORT_PLAN_FEATURES_H
#define PLANNER_REPORT_PLAN_FEATURES_H

#include "costmodel/estimate.h"
#include "planner/report/figures.h"
#include "planner/report/json_values.h"

/* Whether a switch from SWITCH_COMPILE on has anything to act on in this job. */
bool feature_matters(const Job *job, Switch which);

/* Those that are on and take effect, by their keys. */
Phrase show_features(const Job *job, const Plan *plan);

/* A new reference, or NULL if memory ran out. */
json_t *json_features(const Job *job, const Plan *plan);

#endif
