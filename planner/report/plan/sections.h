/* The sections of the report of `plan` and `eval`, which page_report.c arranges. */
#ifndef PLANNER_REPORT_PLAN_SECTIONS_H
#define PLANNER_REPORT_PLAN_SECTIONS_H

#include "costmodel/run/run.h"
#include "planner/report/json_values.h"
#include "planner/report/page.h"
#include "planner/report/plan/report.h"

/* All that follows the title, in those two formats. */
void put_html_report(Page *page, const Report *report);
void put_svg_report(Page *page, const Report *report);

/* A listed plan's number in the ranking, or "rec". */
Figure show_rank(const Report *report, const Plan *plan);

/* The plans side by side; there is at least one. */
void put_ranking(Page *page, const Report *report);

/* Why nothing fits, and the advice; without a plan, also the rejections and the leanest layout. */
void put_verdict(Page *page, const Report *report);

/* For any listed plan. What only the first has is left out for the others. */
void put_plan(Page *page, const Report *report, const Plan *plan);

/* What the search did, and the terms that the page has not yet explained. */
void put_closing(Page *page, const Report *report);

/* The plan to launch, with its reason and its command, where the report has one. */
void put_recommendation(Page *page, const Report *report);

/* Adds `recommended`, `chances_of_beating_first` and `simplest` likewise. */
void put_json_recommendation(json_t **root, const Report *report);

/* The plans side by side, one line each: their degrees and figures, and then their options. */
void put_ranked_tables(Page *page, const Report *report);

/* Only the first of those tables: so many ranked plans, and the recommended one. */
void put_ranked_figures(Page *page, const Report *report, int rows);

/* A sentence and a space, or nothing for a ranking by speed. */
Phrase show_ranked_by(const Job *job);

/* Scales the bars of a table that is wide already. */
#define SMALL_BAR 0.5

/* Sentences on the layout's keys: for `eval`, those that were pinned and those that it chose. */
Phrase show_pins(const Report *report, const Plan *plan);

void put_layout(Page *page, const Report *report, const Plan *plan);
void put_time(Page *page, const Plan *plan);
void put_memory(Page *page, const Job *job, const Plan *plan);
void put_traffic(Page *page, const Cluster *cluster, const Plan *plan);

/* Each group's factors, and the rank order, as sentences. */
Phrase where_axes_lie(const Cluster *cluster, const Plan *plan);

/* A mask of the keys whose values `eval` picked, since the job did not pin them to one. */
unsigned chosen_keys(const Job *job);

/* A few plain sentences on why a plan wins, or what an evaluated layout loses by. */
void put_explanation(Page *page, const Report *report, const Plan *plan);

/* A space and a sentence on the chance that this plan beats the first, where that is known. */
Phrase show_rival_chance(const Report *report, int index);

/* What would change the first plan's time, where the report has it: the measured step's suspects,
 * single changes to the layout, and better hardware. */
void put_insights(Page *page, const Report *report, const Plan *plan);

/* Adds `measured`, `changes`, `sensitivity` and `framework_limits` likewise. */
void put_json_insights(json_t **root, const Report *report, const Plan *plan);

/* What the search did not try. The first gives a sentence or nothing, with a space before it if
 * `brief`; the second, a new reference to the keys that pin those things. */
Phrase show_left_out(const Report *report, bool brief);
json_t *json_left_out(const Report *report);

/* The whole run. Writes nothing for a job that says nothing about its run. */
void put_whole_run(Page *page, const Job *job, const WholeRun *run);

/* Its gist: the days and the cost, and what they leave out. Empty likewise. */
Phrase show_run_summary(const Job *job, const WholeRun *run);

/* Each returns a new reference, or NULL if memory ran out. */
json_t *json_whole_run(const Job *job, const WholeRun *run);
json_t *json_side_paths(const Cluster *cluster);

/* The rest are for serving jobs, in the place of the sections above. */
void put_serving_ranking(Page *page, const Report *report, int rows);

/* What the plan gives, against the job's limits. */
Phrase show_serving_summary(const Job *job, const Plan *plan);

/* The few sentences on a plan that the short report has. */
void put_serving_reasons(Page *page, const Report *report, const Plan *plan);

/* What would work, the other way of arranging prefill and decode, and the front. */
void put_serving_verdict(Page *page, const Report *report);

/* The layout, its two phases, and its latencies under load. */
void put_serving_plan(Page *page, const Job *job, const Plan *plan);

#endif
