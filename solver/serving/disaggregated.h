/* Searches the layouts with prefill and decode on separate devices. */
#ifndef SOLVER_SERVING_DISAGGREGATED_H
#define SOLVER_SERVING_DISAGGREGATED_H

#include "solver/serving/selection.h"

typedef struct {
    Pool prefill;
    Pool decode;
    int decode_space;
} Pools;

/* Returns the pools that each entry of the ranking names by its `placement space`. */
const Pools *search_disaggregated(Selection *selection);

/* The requests of an attention group that an instance is placed for: the most that it may get. */
int placed_requests(const Instance *instance);

#endif
