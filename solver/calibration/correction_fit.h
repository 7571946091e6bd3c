/* What the link constants leave unexplained, such as a library's changes of protocol, as a curve
 * by message size for each level and collective. */
#ifndef SOLVER_CALIBRATION_CORRECTION_FIT_H
#define SOLVER_CALIBRATION_CORRECTION_FIT_H

#include "solver/calibration/link_fit.h"

/* Removes the curves that these sweeps measure anew. Comes before fit_links(). */
void clear_corrections(Cluster *cluster, const Sweep *sweeps, int count);

/* Adds a curve where the constants are clearly off and the sweeps agree on how. `count` is at most
 * MAX_SWEEPS. */
void fit_corrections(Cluster *cluster, const Sweep *sweeps, int count);

#endif
