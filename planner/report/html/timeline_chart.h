#ifndef PLANNER_REPORT_HTML_TIMELINE_CHART_H
#define PLANNER_REPORT_HTML_TIMELINE_CHART_H

#include "costmodel/training/timeline.h"
#include "planner/report/page.h"

/* A training plan's step: each stage's passes, and below them each axis's traffic. Draws
 * nothing without a timeline. */
void page_timeline(Page *page, const Plan *plan, const Timeline *timeline);

#endif
