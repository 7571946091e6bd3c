/* What collective.c and torus.c share: the time of a transfer on one level's links. */
#ifndef COSTMODEL_HARDWARE_LINKS_H
#define COSTMODEL_HARDWARE_LINKS_H

#include "costmodel/hardware/collective.h"

#include <math.h>

/* Time to stream `bytes` at a large-transfer rate. Efficiency rises with the transfer's size as
 * 1 / (1 + sqrt(ramp / bytes)), because the pipeline of chunks must fill and drain. */
static inline double stream_s(const Level *level, double bytes, double bytes_per_s)
{
    return (bytes + sqrt(bytes * level->links.ramp_bytes)) / bytes_per_s;
}

/* Fills in the torus's links for the part of a collective that stays within a slice: bytes,
 * streaming time in busy_s, and latency. `bytes` is as in Collective. */
void torus_cost(const Cluster *cluster, const Span *span, Op op, double bytes,
                CollectiveCost *cost);

double torus_bisection_bytes_per_s(const Cluster *cluster, const Span *span);

#endif
