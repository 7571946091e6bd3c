/* A placement: where each group of a config lies on a grid. */
#ifndef COSTMODEL_HARDWARE_PLACEMENT_H
#define COSTMODEL_HARDWARE_PLACEMENT_H

#include "costmodel/hardware/span.h"

typedef struct {
    Grid grid;
    RankOrder order;
    bool factored; /* if not, the ranks fill the grid in `order`, and `rows` means nothing */
    LevelFactors rows[GROUP_COUNT];
} Placement;

typedef struct {
    Span of[GROUP_COUNT];
} Spans;

/* Lays the ranks on the grid in order. The result is factored unless a group straddles domains
 * or the grid is ragged. */
Placement placement_in_order(const Cluster *cluster, const GroupSizes *sizes, const Grid *grid,
                             RankOrder order);

/* The rows that the groups take of `space` when ranks fill it in order. Whatever does not fit lies
 * outside it. Returns false if a group straddles domains. */
bool rows_in_order(const Cluster *cluster, const GroupSizes *sizes, LevelFactors space,
                   RankOrder order, LevelFactors rows[GROUP_COUNT]);

Span placement_span(const Cluster *cluster, const GroupSizes *sizes, const Placement *placement,
                    Group group);
Spans placement_spans(const Cluster *cluster, const GroupSizes *sizes, const Placement *placement);

/* Whether the orders give the same ranks, which they do if they differ only in axes of size 1. */
bool orders_agree(const GroupSizes *sizes, RankOrder a, RankOrder b);

#endif
