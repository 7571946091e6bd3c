/* Fits a cluster's speed to measured training steps, through estimate_plan(). */
#ifndef SOLVER_CALIBRATION_STEP_FIT_H
#define SOLVER_CALIBRATION_STEP_FIT_H

#include "costmodel/estimate.h"

#include <stddef.h>

typedef struct {
    Job job;
    Plan plan; /* the layout that ran */
    double measured_s;
} MeasuredStep;

enum { MAX_KERNEL_SHARES = 32 };

typedef struct {
    /* Offsets in KernelCurves of the fields that are shares. Those that are efficiencies rise
     * together if the steps are faster than a sustained clock of 1 explains. */
    size_t kernel_shares[MAX_KERNEL_SHARES];
    int kernel_share_count;
    bool network_is_known; /* it was fitted to collectives, and stays as it is */
} StepFreedom;

/* Prices every job on `cluster`, and changes its sustained clock and, where at least three steps
 * need it, its network's efficiencies. Returns false if it ran out of memory. */
bool fit_steps(Cluster *cluster, const MeasuredStep *steps, int count, StepFreedom freedom);

#endif
