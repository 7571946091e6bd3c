/* What a team's own runs say of layouts like them, beyond the speeds of its kinds of time.
 *
 * Each layout has coordinates. Two are alike by exp(-distance), where the distance is a weighted
 * sum over those. A step or a peak is then multiplied by
 *
 *     exp(shared + sum over the runs of weight x likeness to that run) */
#ifndef COSTMODEL_TRAINING_LIKENESS_H
#define COSTMODEL_TRAINING_LIKENESS_H

#include "costmodel/parallel_config.h"

enum { MAX_RUNS = 64 };

/* In the order in which the search settles them. Counts are taken as their log2, and any two values
 * of an option lie 1 apart. */
typedef enum {
    AT_DEVICES,
    AT_SEQUENCE,
    AT_TP,
    AT_CP,
    AT_PP,
    AT_EP,
    AT_ETP,
    AT_TOKENS, /* of a micro-batch, on one device */
    AT_CP_MODE,
    AT_DISPATCHER,
    AT_ZERO,
    AT_OFFLOAD,
    AT_SCHEDULE,
    AT_CHUNKS,
    AT_MICRO_BATCHES,
    AT_RECOMPUTE,
    COORDINATE_COUNT
} Coordinate;

typedef struct {
    double at[COORDINATE_COUNT];
} Coordinates;

typedef enum { CORRECTED_STEP, CORRECTED_PEAK, CORRECTED_COUNT } Corrected;

typedef struct {
    Coordinates place;
    double weights[CORRECTED_COUNT];
} Anchor;

/* All zero for a job without runs. */
typedef struct {
    double shared[CORRECTED_COUNT];
    double distances[COORDINATE_COUNT]; /* for a difference of 1 */
    int anchor_count;
    Anchor anchors[MAX_RUNS];
} Corrections;

Coordinates config_coordinates(const ParallelConfig *config, int sequence);

/* Over the first `settled` coordinates. */
double coordinate_distance(const double distances[COORDINATE_COUNT], const Coordinates *a,
                           const Coordinates *b, Coordinate settled);

/* The factor. With fewer than all coordinates settled, the least that it could come to. */
double correction(const Corrections *corrections, Corrected what, const ParallelConfig *config,
                  int sequence, Coordinate settled);

#endif
