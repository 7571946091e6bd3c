/* Hosts that lie apart from the rest and slow every rank, and what could be done about them. */
#ifndef SOLVER_HOSTS_OUTLIERS_H
#define SOLVER_HOSTS_OUTLIERS_H

#include "solver/hosts/ordering.h"

enum { MAX_OUTLIERS = 32 };

typedef struct {
    int count; /* 0 if no swap would gain anything worth the name */
    int hosts[MAX_OUTLIERS];
    int level;                 /* on which their domains hold few of the job's hosts */
    int targets[MAX_OUTLIERS]; /* the innermost domain that each one's substitute should come from
                                */
    double swapped_step_s;     /* of the same layout */
    /* The best plan for the same batch on the other hosts, or on fewer. */
    bool can_drop;
    ParallelConfig dropped_shape;
    int dropped_hosts; /* that it uses */
    double dropped_step_s;
    double dropped_tokens_per_s;
    char fault[MAX_FAULT];
} OutlierHosts;

/* `room` says how many more hosts each innermost domain could give. Returns false on an internal
 * fault. */
bool find_outliers(const Job *job, const HostTree *tree, const int *room, const Ordering *ordering,
                   const SearchOptions *options, OutlierHosts *outliers);

#endif
