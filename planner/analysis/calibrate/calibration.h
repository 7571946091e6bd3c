/* `calibrate`: a cluster fitted to measurements, as an overlay on the one that it starts from. */
#ifndef PLANNER_ANALYSIS_CALIBRATE_CALIBRATION_H
#define PLANNER_ANALYSIS_CALIBRATE_CALIBRATION_H

#include "inputs/measurements/nccl_run.h"
#include "inputs/measurements/smi_topology.h"
#include "inputs/syntax/fields.h"
#include "planner/analysis/call.h"
#include "planner/report/figures.h"
#include "solver/calibration/link_fit.h"

enum { MAX_REMARKS = 8 };

typedef struct {
    const char *name;
    double measured_s;
    double before_s;
    double after_s;
} StepOutcome;

/* How well one sweep of message sizes is explained. */
typedef struct {
    double error_before; /* the median, on the base */
    double error_after;
    double smallest_s; /* as fitted */
    double largest_s;
    double ideal_s;   /* at the largest size, on perfect links */
    double bus_bytes; /* that size, as bus bandwidth counts it */
} SweepOutcome;

typedef struct Calibration {
    Call *call; /* these two only while it is made */
    Reader *reader;
    Node *base_tree;
    const char *base_text; /* the value of `base:`, which means the same in any folder */
    Cluster base;
    Cluster fitted;
    Node *overlay;       /* the keys in which those two differ, with comments */
    int measured_levels; /* those further out are left to follow the last of these */

    /* How the base makes up each level's latency, which the overlay must allow for. */
    double distance_s[MAX_LEVELS];    /* is added to it */
    bool has_own_latency[MAX_LEVELS]; /* which would override the one under `links` */

    Phrase remarks[MAX_REMARKS]; /* on the inside of a node */
    int remark_count;
    Sweep *sweeps;
    SweepOutcome sweep_outcomes[MAX_SWEEPS];
    int sweep_count;
    StepOutcome *steps;
    int step_count;
} Calibration;

/* The stages, in their order. Each changes `fitted`. */
void calibrate_node(Calibration *calibration, const NodeTopology *topology);

/* `per_domain` is the job's, or 0. */
void calibrate_links(Calibration *calibration, const NcclTable *tables, NcclHints hints,
                     int per_domain);
void calibrate_steps(Calibration *calibration);

/* Sets `distance_s` and `has_own_latency`. */
void study_latencies(Calibration *calibration);

/* Makes the overlay, with its figures rounded, and takes `fitted` from it, so that every figure
 * reported is the printed file's own. Returns the whole cluster's tree. */
const Node *settle_calibration(Calibration *calibration);

/* There can be more of these than Notes holds. */
void calibration_warn(Calibration *calibration, Origin origin, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
