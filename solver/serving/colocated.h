/* Searches the layouts in which every instance does both prefill and decode. */
#ifndef SOLVER_SERVING_COLOCATED_H
#define SOLVER_SERVING_COLOCATED_H

#include "solver/serving/selection.h"

void search_colocated(Selection *selection);

#endif
