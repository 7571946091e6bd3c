#include "costmodel/training/likeness.h"

#include "costmodel/integers.h"

#include <math.h>

static const unsigned OPTIONS = BIT(AT_CP_MODE) | BIT(AT_DISPATCHER) | BIT(AT_ZERO) |
                                BIT(AT_OFFLOAD) | BIT(AT_SCHEDULE) | BIT(AT_RECOMPUTE);

/* A count that the search has not settled may be 0. */
static double doublings(double count)
{
    return count > 1 ? log2(count) : 0;
}

Coordinates config_coordinates(const ParallelConfig *config, int sequence)
{
    double each_replica = (double)config->global_batch / int_max(1, config->dp);
    return (Coordinates){{
        [AT_DEVICES] = doublings(config->devices),
        [AT_SEQUENCE] = doublings(sequence),
        [AT_TP] = doublings(config->tp),
        [AT_CP] = doublings(config->cp),
        [AT_PP] = doublings(config->pp),
        [AT_EP] = doublings(config->ep),
        [AT_ETP] = doublings(config->etp),
        [AT_TOKENS] = doublings((double)config->micro_batch * sequence / int_max(1, config->cp)),
        [AT_CP_MODE] = config->cp > 1 ? config->cp_mode : CP_RING,
        [AT_DISPATCHER] = config->ep * config->etp > 1 ? config->dispatcher : DISPATCH_ALL_TO_ALL,
        [AT_ZERO] = config->zero,
        [AT_OFFLOAD] = config->offload,
        [AT_SCHEDULE] = config->pp > 1 ? config->schedule : SCHEDULE_1F1B,
        [AT_CHUNKS] = doublings(config->chunks),
        [AT_MICRO_BATCHES] = doublings(each_replica / int_max(1, config->micro_batch)),
        [AT_RECOMPUTE] = config->recompute,
    }};
}

double coordinate_distance(const double distances[COORDINATE_COUNT], const Coordinates *a,
                           const Coordinates *b, Coordinate settled)
{
    double distance = 0;
    for (Coordinate c = 0; c < settled; c++) {
        double apart = fabs(a->at[c] - b->at[c]);
        distance += distances[c] * (mask_has(OPTIONS, (int)c) ? apart > 0 : apart);
    }
    return distance;
}

/* The most that the open coordinates can add to the distance from a run. */
static double open_distance(const Corrections *corrections, const ParallelConfig *config,
                            const Coordinates *place, const Coordinates *run, Coordinate settled)
{
    enum { LONGEST = 26 }; /* doublings: no count exceeds MAX_BATCH */
    double distance = 0;
    for (Coordinate c = settled; c < COORDINATE_COUNT; c++) {
        bool absent = (c == AT_CP_MODE && settled > AT_CP && config->cp == 1) ||
                      ((c == AT_SCHEDULE || c == AT_CHUNKS) && settled > AT_PP && config->pp == 1);
        double most = absent ? 0 : c == AT_CHUNKS ? doublings(MAX_CHUNKS) : LONGEST;
        most += c == AT_TOKENS ? place->at[AT_SEQUENCE] : 0;
        distance += corrections->distances[c] * (mask_has(OPTIONS, (int)c)
                                                     ? !absent || run->at[c] > 0
                                                     : fmax(run->at[c], most - run->at[c]));
    }
    return distance;
}

double correction(const Corrections *corrections, Corrected what, const ParallelConfig *config,
                  int sequence, Coordinate settled)
{
    if (corrections->anchor_count == 0) {
        return 1;
    }
    Coordinates place = config_coordinates(config, sequence);
    double sum = corrections->shared[what];
    for (int i = 0; i < corrections->anchor_count; i++) {
        const Anchor *run = &corrections->anchors[i];
        double distance = coordinate_distance(corrections->distances, &place, &run->place, settled);
        if (run->weights[what] > 0) {
            distance += open_distance(corrections, config, &place, &run->place, settled);
        }
        sum += run->weights[what] * exp(-distance);
    }
    return exp(sum);
}
