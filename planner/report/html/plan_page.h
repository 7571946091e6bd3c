#ifndef PLANNER_REPORT_HTML_PLAN_PAGE_H
#define PLANNER_REPORT_HTML_PLAN_PAGE_H

#include "planner/report/plan/report.h"

/* The report of `plan` and `eval` with its pictures, as HTML or SVG. Returns false if it ran out of
 * memory. */
bool write_plan_page(const Output *output, const Report *report);

#endif
