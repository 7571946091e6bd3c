/* Deals a line of slots to the leaves, from the top of the tree down. */
#ifndef SOLVER_HOSTS_ASSIGN_SLOTS_H
#define SOLVER_HOSTS_ASSIGN_SLOTS_H

#include "solver/hosts/search.h"

/* The line is cut into groups, each of which should lie under few switches and thinly under none,
 * and those into units, each of which must lie under one leaf. */
typedef struct {
    int unit_hosts;
    int group_hosts;
    bool by_programs;    /* otherwise the switches are filled in turn */
    bool largest_leaves; /* spare hosts go first to leaving out small leaves, wherever they hang */
} SlotRequest;

/* The leaf of each place in the line, which lasts as long as the search. NULL if the leaves do not
 * hold enough whole units. */
const int *assign_slots(HostOrderSearch *search, SlotRequest request);

#endif
