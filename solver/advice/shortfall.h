/* Why a real step takes longer than the model says. */
#ifndef SOLVER_ADVICE_SHORTFALL_H
#define SOLVER_ADVICE_SHORTFALL_H

#include "solver/search.h"

typedef enum {
    /* These are true or false, and may explain only a part of the gap. */
    SUSPECT_SCATTERED, /* each host under a leaf of its own */
    SUSPECT_NO_OVERLAP,
    /* These have a magnitude, which is solved for so that it explains the whole gap. */
    SUSPECT_LINK,      /* bytes per second of a level's slowest link */
    SUSPECT_HOST_LINK, /* likewise */
    SUSPECT_DEVICE,    /* the slowest device's speed, as a share */
    SUSPECT_IMBALANCE, /* of the routing */
    SUSPECT_LAUNCH,    /* seconds that the host takes to launch a kernel */
    SUSPECT_INPUT,     /* tokens per second from the data loader */
} SuspectKind;

extern const char *const SUSPECT_NAMES[];

typedef struct {
    SuspectKind kind;
    int level;         /* -1 unless it is a link */
    double value;      /* the magnitude; 0 where it has none */
    double assumed;    /* what the estimate took it to be; 0 likewise */
    double step_s;     /* that it alone would give */
    double explained;  /* the share of the unexplained time */
    double chance;     /* that it is the main cause; they sum to 1 */
    unsigned settings; /* a mask of the job's slow settings that would cause it */
} Suspect;

/* The one measurement that best tells the suspects apart. */
typedef enum {
    PROBE_SETTINGS,    /* a run without the slow ones */
    PROBE_COLLECTIVES, /* nccl-tests */
    PROBE_TRACE,       /* a profiler's */
    PROBE_JOB,         /* none: a step that is too fast is of another job */
} Probe;

extern const char *const PROBE_NAMES[];

typedef struct {
    double measured_s;    /* 0 when nothing was measured */
    double unexplained_s; /* negative if the run beats the estimate */
    bool within_range;    /* of the estimate */
    bool broken;          /* far outside that */
    unsigned settings;    /* the job's slow ones */
    Probe probe;
    Suspect suspects[MAX_LEVELS + SUSPECT_INPUT]; /* the likeliest first */
    int count;
} Shortfall;

/* For a training plan from `eval`. */
Shortfall explain_shortfall(const Job *job, const Plan *plan, double measured_s);

#endif
