/* A placement: which devices of a grid each group of a ParallelConfig gets. */
#ifndef COSTMODEL_HARDWARE_PLACEMENT_H
#define COSTMODEL_HARDWARE_PLACEMENT_H

#include "costmodel/hardware/span.h"

typedef struct {
    Grid grid;
    RankOrder order;
    bool factored; /* if not, the ranks fill the grid in `order`, and `factors` means nothing */
    LevelFactors factors[GROUP_COUNT];
} Placement;

typedef struct {
    Span of[GROUP_COUNT];
} Spans;

/* Assigns the ranks to the grid's devices in order. The result is factored unless a group straddles
 * domains or the grid is ragged. */
Placement placement_in_order(const Cluster *cluster, const GroupSizes *sizes, const Grid *grid,
                             RankOrder order);

/* Each group's factors within `whole` (a grid, or one host of it) when ranks fill that in order.
 * Members that do not fit in it are not counted. Returns false if a group straddles domains. */
bool factors_in_order(const Cluster *cluster, const GroupSizes *sizes, LevelFactors whole,
                      RankOrder order, LevelFactors factors[GROUP_COUNT]);

/* Which ranks form a group: a run, in a numbering that leaves out the axes in `gap`. */
typedef struct {
    Run run;
    Run gap;
} GroupRanks;

GroupRanks group_ranks(const GroupSizes *sizes, RankOrder order, Group group);

Span placement_span(const Cluster *cluster, const GroupSizes *sizes, const Placement *placement,
                    Group group);
Spans placement_spans(const Cluster *cluster, const GroupSizes *sizes, const Placement *placement);

/* Whether the orders give the same ranks, which they do if they differ only in axes of size 1. */
bool orders_agree(const GroupSizes *sizes, RankOrder a, RankOrder b);

#endif
