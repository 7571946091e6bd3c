/* A span: how one communication group lies on the hardware. Every collective is priced from one.
 * Where the groups of an axis lie differently, each figure is that of the worst. */
#ifndef COSTMODEL_HARDWARE_SPAN_H
#define COSTMODEL_HARDWARE_SPAN_H

#include "costmodel/hardware/grid.h"

typedef struct {
    int inside;   /* fewest members under one child of the level; 1 at level 0 */
    int fan;      /* most children of one domain that hold members */
    int children; /* children that hold members, over all domains */
    int entries;  /* how often a ring in rank order enters one child */
} LevelSpan;

typedef struct {
    int side;   /* members along the dimension */
    int stride; /* links between neighbours, and so groups that share each link */
    int wraps;  /* 1 if the members close a ring */
} DimensionSpan;

/* All ints, so that spans can be compared and hashed as bytes. */
typedef struct {
    int members;
    int top;        /* the outermost level that the group crosses; 0 for one member */
    int per_domain; /* the job's devices in one innermost domain, which share its NICs */
    LevelSpan level[MAX_LEVELS];
    DimensionSpan dimension[MAX_TORUS_DIMS];
} Span;

/* A row of factors 1. */
LevelFactors factors_of_one(void);

/* Members of the row in one domain of the level; 1 for level -1. */
int factors_members_within(const Cluster *cluster, const LevelFactors *row, int level);

/* The row that fills the grid. */
LevelFactors factors_of_grid(const Grid *grid);

/* The innermost and outermost levels on which a row of several members has a factor. */
int factors_bottom_level(const Cluster *cluster, const LevelFactors *row);
int factors_top_level(const Cluster *cluster, const LevelFactors *row);

Span span_of_factors(const Cluster *cluster, const Grid *grid, const LevelFactors *row);

/* Ranks at `count` steps of `stride`. */
typedef struct {
    int stride;
    int count;
} Run;

/* The span of the groups `inner` x `outer` when ranks fill the grid's domains in turn. `outer` has
 * a count of 1 unless another axis lies between the two, and the span is then a bound on the slow
 * side. Not for a torus. Its cost does not grow with the number of devices. */
Span span_of_ranks(const Cluster *cluster, const Grid *grid, Run inner, Run outer);

#endif
