/* How one team's runs depart from the estimates, before any is seen. docs/learning.md explains the
 * model, and inputs/presets/prior.yaml holds the figures. */
#ifndef COSTMODEL_TRAINING_PRIOR_H
#define COSTMODEL_TRAINING_PRIOR_H

/* What each difference between two runs adds to their distance. */
typedef struct {
    double accelerator; /* another one, or another framework */
    double model;
    double width; /* for each doubling of the hidden size */
    double precision;
    double features;
    double scale;  /* for each doubling of the devices, the sequence or the micro-batches */
    double degree; /* for each doubling of one */
    double micro_batch;
    double option; /* such as the schedule, or a doubling of the chunks */
    double dispatcher;
} Distances;

/* Spreads are standard deviations of logs. */
typedef struct {
    double kind_share;    /* of a profile's spreads, that which all of a team's layouts share */
    double carried_share; /* of a team's effects, that which holds on another accelerator */
    double step_spread;   /* of the whole step, shared likewise */
    double layout_spread; /* of what only like layouts share */
    double repeat_spread; /* between two runs of one layout */
    double fault_spread;  /* of a kind of time that has a fault */
    double fault_odds;    /* that a given kind has one */
    double range_width;   /* deviations within which four runs in five lie */
    double peak_spread;   /* these three as those of the step, for the peak of memory */
    double layout_peak_spread;
    double reserved_spread; /* of a reserved peak, which depends on the allocator's history */
    Distances distances;
} Prior;

#endif
