/* States a placement problem as a mixed-integer program.
 *
 *     x[g,r]   binary: leader g takes factorization r, which the cost model has priced
 *     w[i]     the length of window i, wherever a maximum could go either way
 *     step     the objective
 *
 * docs/solver.md lists the constraints. */
#ifndef SOLVER_PLACEMENT_FORMULATION_H
#define SOLVER_PLACEMENT_FORMULATION_H

#include "solver/placement/problem.h"

#include <glpk.h>

/* Columns count from 1, as in GLPK: the x of each leader, the y of each mesh, the step, and then
 * each window's w. */
typedef struct {
    glp_prob *lp;           /* the caller deletes it */
    int first[GROUP_COUNT]; /* 0 for a group that has no columns of its own */
    int first_mesh;
    int step;
    double unit_s; /* of the step's column */
} Program;

typedef enum {
    PROGRAM_UNTIMED, /* only what makes a placement valid */
    PROGRAM_TIMED,
    PROGRAM_NAMED /* timed, and with names for a person to read */
} ProgramKind;

Program state_program(const Problem *problem, ProgramKind kind);

#endif
