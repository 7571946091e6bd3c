/* What `meshplan calibrate` found, as a cluster file and as tables. */
#ifndef PLANNER_REPORT_CALIBRATION_CALIBRATION_H
#define PLANNER_REPORT_CALIBRATION_CALIBRATION_H

#include "inputs/syntax/fields.h"
#include "planner/report/figures.h"
#include "solver/calibration/link_fit.h"

#include <stdio.h>

enum { MAX_REMARKS = 8 };

typedef struct {
    const char *name;
    double measured_s;
    double before_s;
    double after_s;
} StepOutcome;

/* The reader owns everything that this points to. */
typedef struct {
    Reader *reader;
    const char *base_text; /* the value of `base:` */
    Cluster base;
    Cluster fitted;
    int measured_levels; /* those further out are left to follow the last of these */

    /* How the base makes up each level's latency, which the file must allow for. */
    double distance_s[MAX_LEVELS];    /* is added to it */
    bool has_own_latency[MAX_LEVELS]; /* which would override the one under `links` */

    Phrase remarks[MAX_REMARKS]; /* on the inside of a node */
    int remark_count;
    Sweep *sweeps;
    int sweep_count;
    StepOutcome *steps;
    int step_count;
} Calibration;

/* The cluster file: the base, and whatever differs from it. `subject` is a Calibration. */
bool write_calibrated_cluster(FILE *out, const void *subject);

/* Returns false if it ran out of memory. */
bool write_calibration_tables(FILE *out, const Calibration *calibration);

/* "16 (2 x 8)" */
Figure show_ranks(const Span *span);

/* The mean of |predicted / measured - 1| over the steps. */
double mean_step_error(const Calibration *calibration, bool after);

#endif
