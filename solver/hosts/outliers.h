/* Hosts that are isolated under their switches and slow every rank, and two remedies: swapping them
 * for better-placed hosts, or dropping them. */
#ifndef SOLVER_HOSTS_OUTLIERS_H
#define SOLVER_HOSTS_OUTLIERS_H

#include "solver/hosts/ordering.h"

enum { MAX_OUTLIERS = 32 };

typedef struct {
    int count; /* 0 if no swap gains enough */
    int hosts[MAX_OUTLIERS];
    int level;                 /* on which their domains hold few of the job's hosts */
    int targets[MAX_OUTLIERS]; /* the leaf that each one's substitute should come from */
    double swapped_step_s;     /* of the same layout */
    /* The best plan for the same batch on the other hosts, or on fewer. */
    bool can_drop;
    ParallelConfig dropped_config;
    int dropped_hosts; /* that it uses */
    double dropped_step_s;
    double dropped_tokens_per_s;
    char fault[MAX_FAULT];
} OutlierHosts;

/* `free_hosts` says how many more hosts each leaf could give. Returns false on an internal
 * fault. */
bool find_outliers(const Job *job, const HostTree *tree, const int *free_hosts,
                   const Ordering *ordering, const SearchOptions *options, OutlierHosts *outliers);

#endif
