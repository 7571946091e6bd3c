/* `plan` and `eval` of a serving job. */
#ifndef PLANNER_ANALYSIS_ANSWER_SERVING_H
#define PLANNER_ANALYSIS_ANSWER_SERVING_H

#include "planner/analysis/answer/answer.h"

/* For a search that found plans or a nearest layout: the front, the other way of arranging the
 * phases and, where nothing works, the changes that would. */
Status add_serving_findings(Answer *answer);

#endif
