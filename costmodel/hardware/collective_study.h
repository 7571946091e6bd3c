/* One collective priced by every algorithm, with each level's bandwidth bound. */
#ifndef COSTMODEL_HARDWARE_COLLECTIVE_STUDY_H
#define COSTMODEL_HARDWARE_COLLECTIVE_STUDY_H

#include "costmodel/hardware/collective.h"

/* What the fastest algorithm does on one level. */
typedef struct {
    double bytes; /* per device */
    double bandwidth_bytes_per_s;
    double bound_s; /* their ratio */
    double time_s;
    int hops; /* switches, or torus links, between two members that exchange data */
} LevelUse;

typedef struct {
    Collective collective;
    Span span;
    CollectiveCost best;
    double algorithm_s[ALGORITHM_COUNT]; /* 0 where the library lacks it */
    double bus_factor;                   /* bus bandwidth = bytes / time x this */
    double bisection_bytes_per_s;
    LevelUse levels[MAX_LEVELS];
} CollectiveStudy;

CollectiveStudy study_collective(const Cluster *cluster, const Span *span, Collective collective);

/* Sums a cost over the level's tiers. */
LevelUse level_use(const Cluster *cluster, const Span *span, const CollectiveCost *cost, int level);

#endif
