/* The branches that are still open, in a heap with the most promising on top. */
#ifndef SOLVER_FRONTIER_H
#define SOLVER_FRONTIER_H

#include "solver/space/configs.h"

enum { EVERY_SPACE = -1 };

typedef struct {
    double bound;
    ParallelConfig config;
    Depth depth;
    int space;  /* a complete config's placement space, or EVERY_SPACE */
    bool close; /* its bound is the close one; see branch_bound() */
} Branch;

typedef struct {
    Store *store;
    Buffer branches;
    Buffer heap;
    size_t count;
    size_t place_count; /* in `branches`; the slots from `count` up to this name the free places */
    bool deepest_first;
} Frontier;

void frontier_push(Frontier *frontier, const Branch *branch);

/* These need a frontier that is not empty. */
double frontier_top_bound(const Frontier *frontier);
Depth frontier_top_depth(const Frontier *frontier);
Branch frontier_pop(Frontier *frontier);

/* From now on complete configs come first, for a search that must end soon. */
void frontier_hurry(Frontier *frontier);

/* Infinite if it is empty. */
double frontier_least_bound(const Frontier *frontier);

#endif
