/* A study over the values of one key, or over every pair of values of two. */
#ifndef PLANNER_ANALYSIS_STUDY_SWEEP_H
#define PLANNER_ANALYSIS_STUDY_SWEEP_H

#include "planner/analysis/study/axis.h"
#include "planner/analysis/study/study.h"

typedef struct {
    Study study; /* its points run through the last axis fastest */
    Axis axes[MAX_AXES];
    int axis_count;
    bool weak; /* the batch grows with the devices */
} Sweep;

extern const char *const SCALING_NAMES[];

const AxisValue *sweep_value(const Sweep *sweep, const Point *point, int axis);

/* The axis of this key, or -1. */
int sweep_axis(const Sweep *sweep, const char *path);

/* The points along one axis, in its order, while the other is held at one value. */
typedef struct {
    int axis;
    const Point *points[MAX_POINTS];
    int count;
} Line;

/* Lines along the axis: one for each value of the other. */
int sweep_line_count(const Sweep *sweep, int axis);
void sweep_line(const Sweep *sweep, int axis, int held, Line *line);

/* In a sweep of devices, the point's throughput per device over that of the fewest devices that
 * have a plan. Otherwise, or without a plan, NAN. */
double sweep_scaling_efficiency(const Sweep *sweep, const Point *point);

#endif
