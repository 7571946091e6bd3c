/* A placement space is a set of placements of one config that share a grid and a rank order: either
 * every placement by factors that those allow, or just the ranks in that order. */
#ifndef SOLVER_SPACE_PLACEMENT_SPACES_H
#define SOLVER_SPACE_PLACEMENT_SPACES_H

#include "costmodel/hardware/conditions.h"
#include "solver/context.h"

/* The factorizations that one group can take, with their spans. Equal sets are the same object. */
typedef struct FactorSet FactorSet;
struct FactorSet {
    int count;
    const Span *spans;
    LevelFactors *factors;  /* NULL for ranks in order, which have one span */
    const FactorSet *least; /* its non-dominated spans, which are all that bounds need */
};

/* The set of these spans, without factors. */
const FactorSet *context_spans(Context *context, const Span *spans, int count);

/* The span of each of the set's factors. */
const Span *spans_of_set(Context *context, const Grid *grid, const FactorSet *set);

typedef struct {
    const Grid *grid;
    RankOrder order;
    bool by_factors;
    int number;    /* among its config's spaces */
    int pp_inside; /* if not 0, pp has so many members in each innermost domain */
    bool checked;  /* it is known whether any placement meets its conditions */
    bool empty;    /* none does */
    const FactorSet *sets[GROUP_COUNT]; /* NULL for a group of one */
} PlacementSpace;

typedef struct {
    int count;
    PlacementSpace *spaces;
    bool merged; /* over the shapes of a slice */
} PlacementSpaces;

typedef struct {
    int count;
    Grid *grids;
} Grids;

const Grids *context_grids(Context *context, int devices);

/* Reads the config's degrees, zero and shard. */
const PlacementSpaces *context_spaces(Context *context, const ParallelConfig *config);

/* The same, but good only for bounds. Where a slice has several shapes, one space covers them all:
 * each group gets its best spans from any shape, and no factors. */
const PlacementSpaces *context_merged_spaces(Context *context, const ParallelConfig *config);

#endif
