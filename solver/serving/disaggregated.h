/* Searches the layouts with prefill and decode on separate devices. */
#ifndef SOLVER_SERVING_DISAGGREGATED_H
#define SOLVER_SERVING_DISAGGREGATED_H

#include "solver/serving/selection.h"

typedef struct {
    Pool prefill;
    Pool decode;
    int decode_space;
} Pools;

/* Returns an array of pools, which each entry of the ranking indexes by its `space`. */
const Pools *search_disaggregated(Selection *selection);

/* The requests per attention group that an instance is placed for: the most that fit. */
int placed_requests(const Instance *instance);

#endif
