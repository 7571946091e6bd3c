/* A level's measured corrections: for each collective, a list of [size, factor]. */
#ifndef INPUTS_JOB_CORRECTIONS_H
#define INPUTS_JOB_CORRECTIONS_H

#include "costmodel/hardware/cluster.h"
#include "inputs/syntax/tree.h"

/* `map` may be NULL. A collective that it does not name keeps its curve; [] removes one. */
void read_corrections(Reader *reader, const Node *map, Correction curves[CORRECTED_OPS]);

#endif
