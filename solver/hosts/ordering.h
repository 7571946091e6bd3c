/* Finds the best order of an allocation's hosts. This header and outliers.h are the interface of
 * solver/hosts/. */
#ifndef SOLVER_HOSTS_ORDERING_H
#define SOLVER_HOSTS_ORDERING_H

#include "costmodel/hardware/host_map.h"
#include "solver/search.h"

/* With more distinct orders than this, they are not all tried. Any 8 hosts have fewer. */
enum { MAX_TRIED_ORDERS = 50000 };

/* How hard to search for one layout's order. Each includes the ones before it. */
typedef enum {
    EFFORT_FILL,     /* fill the switches in turn */
    EFFORT_PROGRAMS, /* assign the groups to the switches by integer programs */
    EFFORT_POLISH,   /* swap hosts, or runs of them */
    EFFORT_FULL      /* try every order, if there are few */
} Effort;

typedef struct {
    HostedPlan placed;
    HostedPlan given; /* the same layout on the first hosts, in the order given */
    int *hosts;       /* those in use in rank order, then the spare; freed by ordering_free() */
    int used_count;
    int per_host;      /* devices in use in each but perhaps the last */
    bool proved;       /* every distinct order of this layout was tried */
    long long layouts; /* whose hosts were ordered */
    long long programs;
    long long orders; /* priced */
    bool cut_short;   /* by the time limit */
    char fault[MAX_FAULT];
} Ordering;

/* Orders the hosts for each of the plans, and keeps the plan with the most tokens a second. Only a
 * plan's config, its rank order and what shares a host count. `hosts` stays NULL if none finds
 * enough hosts. Returns false on an internal fault; the result must be freed either way. */
bool order_hosts(const Job *job, const HostTree *tree, const Plan *plans, int plan_count,
                 const SearchOptions *options, Effort effort, Ordering *ordering);

void ordering_free(Ordering *ordering);

/* The plans worth ordering the hosts for: the best on the cluster as described, and on uniform
 * trees that resemble the allocation. If the former has none, `result` says why. Returns false on
 * an internal fault; the result must be freed either way. */
bool search_for_hosts(const Job *job, const HostTree *tree, const SearchOptions *options,
                      SearchResult *result);

/* Limits the job's devices to those that the hosts have. Returns false if they are too few. */
bool limit_job_to_hosts(Job *job, int host_count);

/* The fewest hosts that the job can run on. */
int job_least_hosts(const Job *job);

#endif
