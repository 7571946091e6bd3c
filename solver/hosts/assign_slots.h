/* Assigns a sequence of slots to the leaves, from the top of the tree down. */
#ifndef SOLVER_HOSTS_ASSIGN_SLOTS_H
#define SOLVER_HOSTS_ASSIGN_SLOTS_H

#include "solver/hosts/search.h"

/* The sequence is cut into groups, and each group into units. A unit must be under one leaf. A
 * group should be under few switches, with many of its hosts under each. */
typedef struct {
    int unit_hosts;
    int group_hosts;
    bool by_programs;    /* otherwise the switches are filled in turn */
    bool largest_leaves; /* use spare hosts first to avoid the smallest leaves, under any switch */
} SlotRequest;

/* The leaf of each position in the sequence, valid until the search ends. NULL if the leaves do not
 * hold enough whole units. */
const int *assign_slots(HostOrderSearch *search, SlotRequest request);

#endif
