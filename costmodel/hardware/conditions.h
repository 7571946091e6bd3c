/* The conditions that a placement by factors must meet. The integer program and the exhaustive
 * search both read them. */
#ifndef COSTMODEL_HARDWARE_CONDITIONS_H
#define COSTMODEL_HARDWARE_CONDITIONS_H

#include "costmodel/hardware/placement.h"

/* The rows of the parts multiply to the row of the whole, and on a torus tile it. */
typedef struct {
    Group whole; /* GROUP_COUNT for the grid itself */
    int count;
    Group parts[DENSE_AXES];
} Tie;

/* `outer` takes no level below the outermost that `inner` crosses. */
typedef struct {
    Group inner;
    Group outer;
    bool of_experts; /* their split, which covers the same devices as the dense one */
} Nest;

/* The rows that one group may take. All ints, so that it can be a key. */
typedef struct {
    int size;          /* 0 if no row will do */
    LevelFactors base; /* each factor is a multiple of this one's; a stride other than 0 is fixed */
    int exact_tiers;   /* on so many inner tiers, the factors are the same */
    int used_tiers;    /* beyond so many, the factors are 1 */
    Range inside;      /* members in one innermost domain */
} FactorFilter;

enum { MAX_TIES = 8, MAX_NESTS = 8 };

/* Groups that must lie alike share the row of the first of them, their leader. Ties and nests
 * name only leaders, and no group of size 1. */
typedef struct {
    Group leader[GROUP_COUNT];
    FactorFilter filters[GROUP_COUNT];
    Tie ties[MAX_TIES];
    int tie_count;
    Nest nests[MAX_NESTS];
    int nest_count;
} Conditions;

/* What a placement by factors must meet when the framework numbers its ranks in `order`. Returns
 * false if there is none because the grid is ragged or a group straddles hosts. */
bool placement_conditions(const Job *job, const GroupSizes *sizes, const Grid *grid,
                          RankOrder order, Conditions *conditions);

/* Keeps only the placements with so many of pp's members in one innermost domain, and drops the
 * rows that no longer find room there. The parts together allow the same placements as the whole,
 * but each has a tighter bound. */
void narrow_conditions(const Cluster *cluster, const Grid *grid, int pp_inside,
                       Conditions *conditions);

/* Whether two orders put the same ranks together in a host. */
bool orders_share_hosts(const Cluster *cluster, const GroupSizes *sizes, const Grid *grid,
                        RankOrder a, RankOrder b);

/* Calls `visit` on each row that passes the filter. */
void list_rows(const Cluster *cluster, const Grid *grid, const FactorFilter *filter,
               void (*visit)(const LevelFactors *row, void *context), void *context);

bool tie_holds(const Cluster *cluster, const Tie *tie, const Placement *placement);
bool nest_holds(const Cluster *cluster, Nest nest, const Placement *placement);
bool conditions_hold(const Cluster *cluster, const Conditions *conditions,
                     const Placement *placement);

#endif
