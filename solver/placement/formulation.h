/* States a placement problem as a mixed-integer program, without reference to any solver.
 *
 *     x[g,r]   binary: leader g takes factorization r, which the cost model has priced
 *     w[i]     the length of window i, wherever a maximum could go either way
 *     step     the objective
 *
 * docs/solver.md lists the constraints. */
#ifndef SOLVER_PLACEMENT_FORMULATION_H
#define SOLVER_PLACEMENT_FORMULATION_H

#include "solver/placement/problem.h"

/* Times are in units of this share of the step's lower bound, which keeps coefficients in the range
 * where the solver's tolerances hold. */
#define PROGRAM_TIME_UNIT 1e-3

/* Columns count from 0: the x of each leader, then the step, then one for each window. */
typedef struct {
    int first[GROUP_COUNT]; /* -1 for a group that has no columns of its own */
    int step;
    int count;
    double unit_s;
} Columns;

typedef enum { SENSE_EQUAL, SENSE_AT_LEAST, SENSE_AT_MOST } Sense;

/* Receives one constraint, with a coefficient for every column. `kind` is a word for its name. */
typedef void (*ConstraintSink)(void *sink, const char *kind, const double *coefficients,
                               Sense sense, double bound);

Columns program_columns(const Problem *problem);

/* With `timed`, sets columns->unit_s. Without, states only what makes a placement valid. */
void state_program(const Problem *problem, bool timed, Columns *columns, ConstraintSink add,
                   void *sink);

#endif
