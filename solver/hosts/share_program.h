/* The integer program that gives one group of hosts its share of each switch. It counts switches of
 * each size, and never names a host, so its size does not grow with the allocation's. */
#ifndef SOLVER_HOSTS_SHARE_PROGRAM_H
#define SOLVER_HOSTS_SHARE_PROGRAM_H

#include "solver/store.h"

enum { MAX_SWITCH_SIZES = 128 };

/* Counts are in units: sets of hosts that stay together. All ints, so that it can be a hash key. */
typedef struct {
    int wanted;      /* by this group */
    int groups_left; /* that these switches must serve, with this one */
    int spare;       /* that none of them needs */
    int size_count;
    struct {
        int units; /* free in each; rising */
        int switches;
    } sizes[MAX_SWITCH_SIZES];
} ShareProblem;

/* So many switches of one size each give `taken` to the group. */
typedef struct {
    int size;
    int taken;
    int switches;
    bool drops_rest; /* what is left of each stays unused */
} Share;

typedef struct {
    int count; /* 0 if the search gave up */
    Share *shares;
} Shares;

Shares solve_shares(Store *store, const ShareProblem *problem);

#endif
