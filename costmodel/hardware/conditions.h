/* The conditions that a placement by factors must meet. The integer program and the exhaustive
 * search both read them. */
#ifndef COSTMODEL_HARDWARE_CONDITIONS_H
#define COSTMODEL_HARDWARE_CONDITIONS_H

#include "costmodel/hardware/placement.h"

/* On each tier, the factors of the parts multiply to that of the whole, as cp x dp gives the
 * gradient group. On a torus their strides must also tile it. */
typedef struct {
    Group whole; /* GROUP_COUNT for the grid itself */
    int count;
    Group parts[DENSE_AXES];
} Tie;

/* `inner` is nested in `outer`: `outer` uses no level below the outermost that `inner` crosses. */
typedef struct {
    Group inner;
    Group outer;
    bool of_experts; /* in the experts' split of a stage, which overlays the dense split */
} Nest;

/* The factorizations that one group may take. All ints, so that it can be a hash key. */
typedef struct {
    int size;          /* of the group; 0 if nothing passes */
    LevelFactors base; /* each factor is a multiple of this one's; a stride other than 0 is fixed */
    int exact_tiers;   /* on this many inner tiers, the factors equal the base's */
    int used_tiers;    /* beyond this many, the factors are 1 */
    Range inside;      /* members in one innermost domain */
} FactorFilter;

enum { MAX_TIES = 8, MAX_NESTS = 8 };

/* Groups that must be placed identically share the factors of the first of them, their leader. Ties
 * and nests name only leaders, and no group of size 1. */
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

/* Keeps only the placements with `pp_inside` members of pp in one innermost domain, and drops the
 * factorizations that then no longer fit there. Splitting the conditions by each `pp_inside` loses
 * no placement, and gives tighter bounds. */
void narrow_conditions(const Cluster *cluster, const Grid *grid, int pp_inside,
                       Conditions *conditions);

/* Whether two orders put the same ranks together in a host. */
bool orders_share_hosts(const Cluster *cluster, const GroupSizes *sizes, const Grid *grid,
                        RankOrder a, RankOrder b);

/* Returns how many factorizations pass the filter, and writes them to `found` unless it is NULL. */
int list_factorizations(const Cluster *cluster, const Grid *grid, const FactorFilter *filter,
                        LevelFactors *found);

bool tie_holds(const Cluster *cluster, const Tie *tie, const Placement *placement);
bool nest_holds(const Cluster *cluster, Nest nest, const Placement *placement);
bool conditions_hold(const Cluster *cluster, const Conditions *conditions,
                     const Placement *placement);

#endif
