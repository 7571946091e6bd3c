/* What `sweep` and `compare` share: a job that is read afresh, with a few keys changed, at each of
 * several points, and planned at each as `plan` would. */
#ifndef PLANNER_ANALYSIS_STUDY_STUDY_H
#define PLANNER_ANALYSIS_STUDY_STUDY_H

#include "costmodel/run/run.h"
#include "planner/analysis/study/pipes.h"
#include "planner/cli/arguments.h"
#include "planner/report/figures.h"

enum { MAX_POINT_SETTINGS = 36, MAX_STUDY_PLANS = 4096 /* points x --top */ };

/* The flags of both commands, for their lists of OwnFlag. */
#define STUDY_FLAGS                                                                                \
    {"--threads", "N", "points planned at once (one for each core)", false},                       \
        {"--top", "K", "plans to list at each point (1)", false},                                  \
    {                                                                                              \
        "--write-lp", "FILE", NULL, false                                                          \
    }

typedef enum {
    POINT_UNPLANNED, /* not yet, or Ctrl-C came first */
    POINT_PLANNED,
    POINT_NO_FIT,
    POINT_IMPOSSIBLE, /* `plan` would refuse the job as bad input */
    POINT_FAULT,
} PointState;

typedef struct {
    Setting settings[MAX_POINT_SETTINGS]; /* laid over the command line's */
    int setting_count;
    Phrase label;
    Job job;
    bool has_job;
    bool scouts; /* looks only for the number of devices that the job can use */
    Notes notes;
    PointState state;
    SearchResult result;
    WholeRun run;             /* of the best plan */
    char reason[MAX_MESSAGE]; /* why there is no plan */
} Point;

typedef struct {
    const Arguments *arguments;
    Pipes pipes;
    SearchOptions options;
    int threads;
    Point *points;
    int point_count;
    Notes notes; /* the points' warnings, each said once */
} Study;

/* Reads the common flags, and makes room for the points. Complains of anything wrong. The study
 * must be closed either way. */
Status study_open(Study *study, const Arguments *arguments, int point_count);
void study_close(Study *study);

/* Adds a setting to the point, or replaces its own of that key. The texts must outlive it. */
void point_set(Point *point, Setting setting);

/* The job at the point. `settings` is the room that the result points into. */
JobSource point_source(const Study *study, const Point *point,
                       Setting settings[MAX_SETTINGS + MAX_POINT_SETTINGS]);

/* Reads the point's job. Values that cannot go together make the point impossible, and the study
 * goes on; one that could never be right is bad input, of which this complains. */
Status study_read_point(const Study *study, Point *point);

/* Makes the point impossible, for a reason that is blamed on `place`. */
void point_refuse(Point *point, Place place, const char *why);

/* Plans the points that are not yet planned, until Ctrl-C. */
void study_plan(Study *study);

/* Prints the warnings and, unless every point is impossible or one met a fault, the report.
 * Returns the command's status. */
Status study_print(Study *study, bool (*write)(FILE *out, const void *subject),
                   const void *subject);

/* NULL if the point has none. */
static inline const Plan *point_plan(const Point *point)
{
    return point->state == POINT_PLANNED ? &point->result.plans[0] : NULL;
}

/* These three are for a point with a plan. */
static inline int point_devices(const Point *point)
{
    return point->result.plans[0].config.devices;
}

/* Tokens per second: of a step or, under any other objective, of the whole run. */
double point_rate(const Point *point);

/* What the objective maximises, in a form that compares across points: the rate, or the tokens
 * that a unit of money buys. Without a price, a device-hour is the unit. */
double point_merit(const Point *point);

#endif
