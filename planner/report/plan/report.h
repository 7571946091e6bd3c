/* The report of `plan` and `eval`. Writers format it, and never compute a cost. */
#ifndef PLANNER_REPORT_PLAN_REPORT_H
#define PLANNER_REPORT_PLAN_REPORT_H

#include "costmodel/run/run.h"
#include "costmodel/run/sensitivity.h"
#include "costmodel/training/timeline.h"
#include "inputs/syntax/notes.h"
#include "planner/report/figures.h"
#include "planner/report/format.h"
#include "planner/report/runs.h"
#include "solver/advice/advice.h"
#include "solver/advice/recommend.h"
#include "solver/advice/tweaks.h"
#include "solver/serving/search.h"

/* What a report says about a plan, besides what the Plan holds. */
typedef struct {
    WholeRun run;
    double merit;       /* what the job's objective maximises */
    double chance;      /* that it beats the first plan; 0 if that was not asked */
    Timeline *timeline; /* NULL unless pictures were asked for, of a training plan */
    Memory *stages;     /* each pipeline rank's, likewise; NULL without a pipeline */
} PlanDetails;

/* What a serving job's report has besides its plans. */
typedef struct {
    Front front;
    OtherWay other_way;
    WholeRun other_way_run;
    ServingAdvice advice;
} ServingFindings;

/* Which plan to launch. */
typedef struct {
    Recommendation found;
    int rank; /* of the chosen plan; 0 if it is not ranked */
    const PlanDetails *chosen_details;
    const PlanDetails *simplest_details;
    const char *export_to; /* NULL if nothing exports it */
    Words command;         /* that does */
} Recommended;

typedef struct {
    bool evaluates; /* one layout, not a ranking */
    const Job *job;
    struct json_t *job_json; /* the same, for a saved report to be read back; may be NULL */
    double parameters;
    double active_parameters;
    double vision_parameters;
    SearchOptions options;
    const SearchResult *result;
    const PlanDetails *details; /* of each of its plans */
    const Notes *notes;
    const Plan *best; /* that an evaluated layout is set against; may be NULL */
    const PlanDetails *best_details;
    bool best_proved;
    unsigned left_out;              /* of the search: a mask of LeftOut */
    const Lessons *lessons;         /* may be NULL */
    const Recommended *recommended; /* likewise */
    bool late;                      /* the nearest plan fits, but misses the deadline */
    bool advised;                   /* advice was sought */
    Advice advice;
    ServingFindings serving;
    /* About the first plan: */
    Sensitivity sensitivity;
    const Tweaks *tweaks; /* NULL unless they were sought */
    Shortfall shortfall;
    const Trace *trace;    /* may be NULL */
    const Plan *own_mesh;  /* a clearly faster one under the profile `launch.own_mesh`, or NULL */
    const Plan *unlimited; /* a clearly faster one that the framework cannot launch, or NULL */
    const Plan *resplit;   /* a clearly faster one that only splits the layers otherwise, or NULL */
    /* When nothing fits: */
    char reason[MAX_MESSAGE];
    const Rejections *rejections;
    const Plan *nearest; /* NULL if nothing can even be launched */
    const PlanDetails *nearest_details;
    bool nearest_proved;
} Report;

/* The recommended plan if the ranking lacks it; otherwise NULL. */
static inline const Plan *unranked_plan(const Report *report)
{
    const Recommended *recommended = report->recommended;
    return recommended && recommended->rank == 0 ? &recommended->found.chosen.plan : NULL;
}

/* A report lists the ranked plans, and then that one. */
static inline int listed_count(const Report *report)
{
    return report->result->plan_count + (unranked_plan(report) != NULL);
}

static inline const Plan *listed_plan(const Report *report, int index)
{
    return index < report->result->plan_count ? &report->result->plans[index]
                                              : unranked_plan(report);
}

/* These three take any listed plan. */
static inline bool is_unranked(const Report *report, const Plan *plan)
{
    return report->recommended && plan == &report->recommended->found.chosen.plan;
}

static inline const PlanDetails *details_of(const Report *report, const Plan *plan)
{
    return is_unranked(report, plan) ? report->recommended->chosen_details
                                     : &report->details[plan - report->result->plans];
}

static inline bool is_recommended(const Report *report, const Plan *plan)
{
    return is_unranked(report, plan) ||
           (report->recommended && plan - report->result->plans + 1 == report->recommended->rank);
}

/* Each returns false if it ran out of memory. */
bool write_plan_page(const Output *output, const Report *report);
bool write_json_report(FILE *out, const Report *report);
bool write_csv_report(const Output *output, const Report *report);

/* Those of one of a search's plans. The header reads only the job. */
void put_plan_cells(Csv *csv, const Job *job, const SearchResult *result,
                    const PlanDetails *details, int index);

#endif
