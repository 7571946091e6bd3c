/* Prices a layout on real hosts. Ranks fill the hosts in order, and each host may be under any
 * switch of a tree. A slot is a position in the order of hosts. The caller provides all memory. */
#ifndef COSTMODEL_HARDWARE_HOST_MAP_H
#define COSTMODEL_HARDWARE_HOST_MAP_H

#include "costmodel/estimate.h"

/* Which switches each host of an allocation is under. From `first_level` out, domains are numbered
 * from 0 in tree order, so the children of one domain have consecutive numbers. The outermost level
 * has one domain. */
typedef struct {
    int host_count;
    int first_level; /* the innermost level that joins hosts */
    int level_count;
    int domain_count[MAX_LEVELS];
    int *domain[MAX_LEVELS]; /* of each host */
} HostTree;

int cluster_first_host_level(const Cluster *cluster);

/* How a framework numbers a config's ranks, and how many share a host and each domain inside it. */
typedef struct {
    GroupSizes sizes;
    RankOrder order;
    int devices;
    int first_level;
    int per_host;
    int per_domain[MAX_LEVELS]; /* below first_level */
    int slots;
} RankMap;

RankMap rank_map(const Job *job, const ParallelConfig *config, const Placement *placement);

/* The members that one group has in one slot. */
typedef struct {
    int slot;
    int members;
    int children; /* how many children of a first_level domain they occupy */
    bool last;    /* the group's last visit */
} Visit;

/* The slots that the groups of one kind (every tp group, say) visit, in rank order. It does not
 * depend on which host takes which slot. Consecutive groups with equal visits are listed once. */
typedef struct {
    Span in_host;       /* the figures that no order of hosts changes */
    bool in_rank_order; /* as in a pipeline; a ring finishes a rack before it leaves it */
    Visit *visits;
    int visit_count;
} Route;

/* `visits` must hold one entry for each device. */
Route route_of(const RankMap *map, Group group, Visit *visits);

/* Working memory for one domain. */
typedef struct {
    int members;
    int children;
    int entries;
    int next; /* the domain that the group reached before this one */
} Tally;

/* For each level, a zeroed Tally for each domain. They are left zeroed. */
typedef struct {
    Tally *of[MAX_LEVELS];
} Tallies;

/* The fewest and the most of the job's devices in one occupied domain of the level. */
Range domain_devices(const HostTree *tree, const RankMap *map, const int *hosts, int level,
                     const Tallies *tallies);

typedef struct {
    Span span;
    /* How often a ring goes from one child of a level to another. Only the levels beyond
     * first_level are counted. */
    double mean_crossings;          /* of the mean group, summed over the levels */
    int most_crossings[MAX_LEVELS]; /* of the worst group */
} RouteSpan;

/* `hosts` has the host of each slot, and `per_domain` is as in Span. */
RouteSpan route_span(const HostTree *tree, const Route *route, const int *hosts, int per_domain,
                     const Tallies *tallies);

/* A plan on real hosts. */
typedef struct {
    Plan plan;
    int crossings[GROUP_COUNT][MAX_LEVELS]; /* of the worst group, as in RouteSpan */
} HostedPlan;

/* Prices a config with these hosts in its slots. Of `placement` it keeps the rank order and the
 * devices in a host. `visits` is working memory, as for route_of(). */
void estimate_on_hosts(const Job *job, const ParallelConfig *config, const Placement *placement,
                       const HostTree *tree, const int *hosts, Visit *visits,
                       const Tallies *tallies, HostedPlan *hosted);

#endif
