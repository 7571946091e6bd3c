/* What a plan would gain from better hardware, if its layout stayed as it is. */
#ifndef COSTMODEL_RUN_SENSITIVITY_H
#define COSTMODEL_RUN_SENSITIVITY_H

#include "costmodel/estimate.h"

typedef enum {
    RESOURCE_BANDWIDTH, /* of a level */
    RESOURCE_LATENCY,   /* likewise */
    RESOURCE_HOST_LINK,
    RESOURCE_MEMORY_BANDWIDTH,
    RESOURCE_COMPUTE,
} Resource;

extern const char *const RESOURCE_NAMES[];

/* Multiplies one figure of the cluster, and returns its new value (for compute, the 16-bit peak).
 * Levels whose bandwidth is a share of this one's are scaled with it. */
double scale_hardware(Cluster *cluster, Resource resource, int level, double factor);

typedef struct {
    Resource resource;
    int level; /* -1 unless the figure is a level's */
    double factor;
    double value; /* after the change */
    double step_s;
    double tokens_per_s;
    double gain; /* in tokens per second, as a share */
    ServingEstimate serving;
} Upgrade;

typedef struct {
    Upgrade upgrades[2 * MAX_LEVELS + 3]; /* the greatest gain first */
    int count;
} Sensitivity;

/* Doubles each rate in turn, and halves each latency. */
Sensitivity plan_sensitivity(const Job *job, const Plan *plan);

#endif
