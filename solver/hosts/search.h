/* What the parts of the search for an order of hosts share: the tree, and one layout's prices.
 * An order lists every host: those in the layout's slots, and then the spare ones. */
#ifndef SOLVER_HOSTS_SEARCH_H
#define SOLVER_HOSTS_SEARCH_H

#include "solver/hosts/ordering.h"

/* Overlapped traffic still loads the switches, so of two equally fast orders, the one that sends
 * less between them wins. */
typedef struct {
    double step_s;
    double crossing_bytes;
} Score;

/* The layout whose hosts are being ordered. */
typedef struct {
    RankMap map;
    Graph graph;
    Route routes[GROUP_COUNT];
    double group_bytes[GROUP_COUNT]; /* of its collectives in a step; 0 if it has none */
    Buffer visits[GROUP_COUNT];
    HashTable steps; /* cache of step times, keyed by the spans */
} Layout;

typedef struct {
    Store store;
    const Job *job;
    const HostTree *tree;
    const Plan *plans; /* the layouts to order the hosts for */
    int plan_count;
    Effort effort;
    Stop *stop;
    Ordering *ordering;
    /* The hosts of each innermost domain, which is called a leaf here even if it is a rack. */
    int leaf_count;
    int *leaf_start; /* in `by_leaf`; one more than the leaves */
    int *by_leaf;
    int *parent[MAX_LEVELS]; /* of each domain */
    Tallies tallies;
    Visit *visits;         /* working memory for one route */
    HashTable shares;      /* cache of solve_shares() */
    HashTable assignments; /* and of assign_slots() */
    Layout layout;
    int *best; /* the best order so far */
    Score best_score;
    int *trial; /* working memory for another */
} HostOrderSearch;

void host_search_init(HostOrderSearch *search);

/* Switches to a layout, with the given order as the best so far. */
void host_search_set_layout(HostOrderSearch *search, const ParallelConfig *config,
                            const Placement *placement);

static inline int leaf_hosts(const HostOrderSearch *search, int leaf)
{
    return search->leaf_start[leaf + 1] - search->leaf_start[leaf];
}

int *host_search_ints(HostOrderSearch *search, int count);

/* The step's time if all the hosts were under one switch. */
double single_switch_step_s(HostOrderSearch *search);

static inline bool score_beats(Score a, Score b)
{
    return a.step_s < b.step_s || (a.step_s == b.step_s && a.crossing_bytes < b.crossing_bytes);
}

/* Prices an order, and keeps it if it is the best so far. */
Score offer_order(HostOrderSearch *search, const int *order);

/* Turns the leaf of each slot into an order: a leaf's hosts are taken in the order given. `order`
 * may be `leaves`. */
void order_of_leaves(HostOrderSearch *search, const int *leaves, int *order);

/* Whether the time limit has passed; if so, marks the result as cut short. */
bool host_search_out_of_time(HostOrderSearch *search);

/* A sequence of slots is cut into groups, and each group into units. A unit must be under one leaf.
 * A group should be under few switches, with many of its hosts under each. */
typedef struct {
    int unit_hosts;
    int group_hosts;
    bool by_programs;    /* otherwise the switches are filled in turn */
    bool largest_leaves; /* use spare hosts first to avoid the smallest leaves, under any switch */
} SlotRequest;

/* The leaf of each position in the sequence, valid until the search ends. NULL if the leaves do not
 * hold enough whole units. */
const int *assign_slots(HostOrderSearch *search, SlotRequest request);

/* The ways to improve on the best order. */
void try_tilings(HostOrderSearch *search, bool by_programs);
void polish_order(HostOrderSearch *search);
bool try_every_order(HostOrderSearch *search); /* false, and at once, if there are too many */

#endif
