/* A bound that gives every group its own best row is loose where one level is much slower than the
 * rest, since some group has to cross it. So bounds split a config's placements by who does. */
#ifndef SOLVER_BOUNDS_CROSSINGS_H
#define SOLVER_BOUNDS_CROSSINGS_H

#include "solver/space/placement_spaces.h"

/* The placements in which pp and tp each hold so many children of the slowest level. The placement
 * spaces keep only the spans that their groups can then have, and are good for bounds only. */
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
