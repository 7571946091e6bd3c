/* A quick lower bound on the step of a branch that still has keys open. The search takes hundreds
 * of thousands of these, so it adds up cached terms instead of building a graph. */
#ifndef SOLVER_BOUNDS_RELAXED_STEP_H
#define SOLVER_BOUNDS_RELAXED_STEP_H

#include "solver/bounds/memory_bound.h"
#include "solver/bounds/pipelines.h"
#include "solver/bounds/terms.h"

/* The terms that do not depend on the sharding, on some of a config's placement spaces. */
typedef struct {
    BlockTerm blocks[MAX_BLOCKS]; /* with the stragglers */
    SendTerm send;
    PipelineTerm pipeline;
} BoundTerms;

typedef struct {
    const BoundTerms *terms;
    const Workload *work;   /* its stages are NULL while the pipeline is open */
    const StateTerm *state; /* NULL while the sharding is open */
    MemoryBound memory;
    PipelineTerm pipeline; /* that of the terms, or a closer one */
} RelaxedStep;

double relaxed_step_s(const RelaxedStep *step);

#endif
