/* Fits a few positive constants to measurements, robustly, and moves only those that matter. */
#ifndef SOLVER_CALIBRATION_FITTING_H
#define SOLVER_CALIBRATION_FITTING_H

#include <stdbool.h>

enum { MAX_CONSTANTS = 48 };

typedef struct {
    double start; /* what it stays at, unless the data say otherwise */
    double least;
    double most;
    double negligible; /* a value that is as good as 0; must be positive if `least` is 0 */
    double reluctance; /* how much evidence it takes to move it; 1 is usual */
} Constant;

typedef struct {
    const Constant *constants; /* where several explain the same error, the later is moved */
    int constant_count;
    int point_count;
    const double *weights; /* of the points; NULL for 1 each */
    /* Writes log(predicted / measured) for each point. */
    void (*errors)(void *context, const double *values, double *errors);
    void *context;
    int restarts; /* from other starting values, for a model with plateaus */
} Fitting;

/* Returns false if it ran out of memory. The same input gives the same values. */
bool fit_constants(const Fitting *fitting, double values[MAX_CONSTANTS]);

/* Sorts the values, of which there must be at least one. */
double median_of(double *values, int count);

#endif
