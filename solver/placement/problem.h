/* The placement problem of one config on one placement space, and the two ways to solve it. */
#ifndef SOLVER_PLACEMENT_PROBLEM_H
#define SOLVER_PLACEMENT_PROBLEM_H

#include "solver/space/factor_costs.h"

/* A placement, as each group's index into its FactorSet. */
typedef struct {
    int chosen[GROUP_COUNT];
} MeshChoice;

typedef struct {
    int count;
    MeshChoice *of;
    PlacementSpace space; /* with only the factorizations that some mesh gives */
} MeshChoices;

typedef struct {
    Context *context;
    const Workload *work;
    const Graph *graph;
    const PlacementSpace *space;
    Conditions conditions;
    FactorCosts costs;
    const MeshChoices *meshes; /* if not NULL, the only placements that can be launched */
    bool may_be_empty;         /* it is not known that any placement meets the conditions */
} Problem;

typedef struct {
    int chosen[GROUP_COUNT]; /* each leader's factorization, as an index into its FactorSet */
    double step_s;
} Solution;

typedef struct {
    Placement placement;
    double step_s;
    bool reorders_hosts;
} Placed;

/* The space's best placement, by the solver that the options name. Returns false if it has none
 * under the graph's ceilings; it may also do so if none takes at most `cutoff_s`. Of the workload,
 * this reads only the job and the groups. */
bool place_on_space(Context *context, const Workload *work, const Graph *graph,
                    PlacementSpace *space, double cutoff_s, Placed *placed);

/* The step with the ranks in the space's order; infinite if that is not one of its placements. */
double plain_step_s(const Workload *work, const Graph *graph, const PlacementSpace *space);

/* The space's placements that JAX gives to some MaxText mesh. It does not read the costs. */
const MeshChoices *reachable_meshes(const Problem *problem);

typedef struct {
    PlacementSpace space;
    FactorSet sets[GROUP_COUNT]; /* without spans, as the problem has their costs already */
} ProbedSpace;

/* Narrows the problem to the factorizations that could take at most `cutoff_s`. The narrowed space
 * lasts until the context is asked for another. Returns false if some group has none left. */
bool probe_factorizations(Problem *problem, double cutoff_s, ProbedSpace *probed);

/* Whether any placement meets the space's conditions. It does not read the costs. */
bool placement_exists(const Problem *problem);

/* Whether a short enumeration finds one. It usually does, far sooner than a program without an
 * objective; but false proves nothing. */
bool placement_found_quickly(const Problem *problem);

/* Needs a placement to exist, unless the problem may be empty. Returns false if none takes at most
 * `cutoff_s`. */
bool solve_by_program(const Problem *problem, double cutoff_s, Solution *solution);

/* Returns false if no placement exists, or if the search is overdue. */
bool solve_by_enumeration(const Problem *problem, Solution *solution);

bool write_program(const Problem *problem, const char *path);

typedef struct {
    const SearchResult *result;
    const char *path;
} ProgramFile;

/* Writes the integer program for the space of the result's first plan, or fails the search. */
void write_first_program(Context *context, const Workload *work, const Graph *graph,
                         const ProgramFile *file);

#endif
