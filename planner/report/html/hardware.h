/* The hardware hierarchy with a plan's axes on it, and the load on each cut. */
#ifndef PLANNER_REPORT_HTML_HARDWARE_H
#define PLANNER_REPORT_HTML_HARDWARE_H

#include "costmodel/run/run.h"
#include "planner/report/page.h"

typedef struct {
    const char *title;
    const Job *job;
    const Plan *plan;
    const WholeRun *run;
} HardwareView;

/* One view takes the page's width; several stand two abreast, for comparison. */
void page_hardware(Page *page, const HardwareView *views, int count);

#endif
