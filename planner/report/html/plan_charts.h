/* Pictures of plans: their time, their memory and their hardware. */
#ifndef PLANNER_REPORT_HTML_PLAN_CHARTS_H
#define PLANNER_REPORT_HTML_PLAN_CHARTS_H

#include "costmodel/estimate.h"
#include "costmodel/run/run.h"
#include "costmodel/training/timeline.h"
#include "planner/report/page.h"

typedef struct {
    const char *name;
    const Plan *plan; /* NULL where nothing fits */
    const char *rank; /* as Bar.plan: NULL outside the report of `plan` */
} TimeBar;

/* Each step, or output token, split into its parts: in seconds, or with `as_shares` as parts of
 * 100%. */
void page_time_bars(Page *page, const char *title, const TimeBar *rows, int count, bool as_shares);

/* Each pipeline stage's peak, itemised, against what the device has. Without `of_stages`, only
 * the fullest. */
void page_memory_bars(Page *page, const Job *job, const Plan *plan, const Memory *of_stages);

enum { MOST_STAGES_SHOWN = 32 };

/* Writes the stages that get a row: all, or evenly spaced ones, among them the first, the last and
 * `kept`. Returns their number. */
int stages_shown(int stages, int kept, int ranks[MOST_STAGES_SHOWN]);

/* A training plan's step: each stage's passes, and below them each axis's traffic. Draws
 * nothing without a timeline. */
void page_timeline(Page *page, const Plan *plan, const Timeline *timeline);

typedef struct {
    const char *title;
    const Job *job;
    const Plan *plan;
    const WholeRun *run;
} HardwareView;

/* One view takes the page's width; several stand two abreast, for comparison. */
void page_hardware(Page *page, const HardwareView *views, int count);

#endif
