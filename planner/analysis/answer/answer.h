/* What the analyses that search share: the report on their plans, and the words for why there is
 * none or what is doubtful about one. */
#ifndef PLANNER_ANALYSIS_ANSWER_ANSWER_H
#define PLANNER_ANALYSIS_ANSWER_ANSWER_H

#include "costmodel/software/rules.h"
#include "planner/analysis/call.h"
#include "planner/report/plan/report.h"

/* Reads the job into a report without plans. `report_rank` is as in JobSource. */
Report *answer_open(Call *call, JobReading read, int report_rank);

/* For a search without plans. An impossible pinned layout is bad input. Anything else is no fit:
 * the report gets the reason and the advice. */
void answer_empty_search(Call *call, Report *report);

/* search_as_launched() for `job`, which is the report's, and then the above if it finds no plan.
 * In that case it returns false, and the report's result is the nearest layout, if there is one. */
bool answer_as_launched(Call *call, Report *report, Job *job);

/* recommendation.c: adds the plan to launch to a report that has plans. */
void answer_recommend(Call *call, Report *report);

/* The same plan for a command that only uses it, given a search that has plans. */
const Plan *recommended_plan(Call *call, const Job *job, const SearchResult *result);

/* The value of --rank: from 1, RANK_RECOMMENDED, or 0 if it is absent. */
int read_rank(Call *call);

/* The exporter of a training job's own framework; NULL if it has none. */
const struct Exporter *own_exporter(const Job *job);

/* Adds the cautions and the details of each plan, and makes the report the call's findings. */
void answer_finish(Call *call, Report *report);

/* For each of the plans. Only the first `pictured` get what pictures need. */
PlanDetails *detail_plans(Call *call, const Job *job, const Plan *plans, int count, int pictured);

/* Given the search for the job's nearest layout, writes the limit that this misses or, if there is
 * none, why nothing can be launched. Returns the pinned key to blame, or LAYOUT_KEY_COUNT. */
LayoutKey explain_no_plan(const Job *job, const SearchResult *nearest, char text[MAX_MESSAGE]);

/* "What is wrong; what is expected" for a rejected config. Serving's is empty if training's words
 * will do. */
Phrase about_training_rejection(const Job *job, Rejection reason, const ParallelConfig *config);
Phrase about_serving_rejection(const Job *job, Rejection reason, const ParallelConfig *config);

/* The first degree above 1 that the framework has no axis for. */
LayoutKey lacking_axis(const Job *job, const ParallelConfig *config);

/* For a plan that overflows, or else misses its deadline or the limits on latency. */
Phrase about_training_miss(const Job *job, const Plan *plan);
Phrase about_serving_miss(const Job *job, const Plan *plan);

/* Whether a training job fails only on its deadline. `nearest` may be NULL. */
bool only_late(const Job *job, const Plan *nearest);

/* The part of add_cautions() for a serving job. */
void add_serving_cautions(const Job *job, const Plan *plan, Notes *notes);

/* Warnings about the search, and the plan that was taken from it, to weigh before launching. */
void add_cautions(const Job *job, const SearchResult *result, const Plan *plan, Notes *notes);

/* launch_refusal.c: what the framework lacks for the job, alone and with what to do about it. */
Phrase show_job_lack(const Job *job);
Phrase about_barred_job(const Job *job);

/* Empty unless a launch rule is behind the rejection. It may name a likelier key to blame. */
Phrase about_barred_config(const Job *job, Rejection reason, const ParallelConfig *config,
                           LayoutKey *key);

/* "a, b or c" */
Phrase names_in(const char *const *names, unsigned mask);

/* Searches within the software's launch rules. If the job's pins break those, it is priced all the
 * same, as teams run forks: it is then no longer `launchable`, and a warning says why. */
SearchResult *search_as_launched(Call *call, Searcher search, Job *job,
                                 const SearchOptions *options);

#endif
