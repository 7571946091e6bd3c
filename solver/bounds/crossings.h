/* A bound that gives every group its cheapest factors is loose where one level is much slower than
 * the rest, since some group has to cross it. So placements are split by which groups do. */
#ifndef SOLVER_BOUNDS_CROSSINGS_H
#define SOLVER_BOUNDS_CROSSINGS_H

#include "solver/space/placement_spaces.h"

/* The placements in which pp and tp each span this many children of the slowest level. The spaces
 * keep only the spans that their groups can then have, and are good only for bounds. */
typedef struct Crossing Crossing;
struct Crossing {
    int pp_children;
    int tp_children;
    PlacementSpaces spaces;
    Crossing *next;
};

/* A list. Every placement of the config is in one of them, unless the job pins the placement. */
const Crossing *config_crossings(Context *context, const ParallelConfig *config);

#endif
