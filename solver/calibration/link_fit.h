/* Fits a cluster's link constants to measured collectives, through collective_cost(). */
#ifndef SOLVER_CALIBRATION_LINK_FIT_H
#define SOLVER_CALIBRATION_LINK_FIT_H

#include "costmodel/hardware/collective.h"

#include <stddef.h>

enum { MAX_SWEEPS = 128, MAX_SWEEP_SIZES = 48 };

#define LARGE_SWEEP_BYTES 4e6 /* a smaller message says little about bandwidth */

/* A benchmark such as an nccl-tests run: one collective on one group, at rising sizes. */
typedef struct {
    Op op;
    Span span;
    int count;
    double bytes[MAX_SWEEP_SIZES];
    double time_s[MAX_SWEEP_SIZES];
} Sweep;

/* The constants of a level that can be fitted. The efficiencies come last. */
typedef enum {
    LINK_RAMP,
    LINK_LAUNCH,
    LINK_LATENCY,
    LINK_RING,
    LINK_TREE,
    LINK_IN_SWITCH,
    LINK_ALL_TO_ALL,
    LINK_SEND,
    LINK_CONSTANTS
} LinkConstant;

/* Where each is in a Level. */
extern const size_t LINK_OFFSETS[LINK_CONSTANTS];

double link_value(const Level *level, LinkConstant constant);
void set_link_value(Level *level, LinkConstant constant, double value);

/* The cost model's answer for one of the sweep's sizes. */
CollectiveCost sweep_cost(const Cluster *cluster, const Sweep *sweep, int size);

/* The same on perfect links: at their nominal bandwidth, and with no latency. */
CollectiveCost sweep_ideal_cost(const Cluster *cluster, const Sweep *sweep, int size);

/* The median of |predicted / measured - 1|. */
double sweep_error(const Cluster *cluster, const Sweep *sweep);

/* How many times faster the sweep was than perfect links allow. Above 1, it is impossible. */
double sweep_excess(const Cluster *cluster, const Sweep *sweep);

/* Enables in-switch reduction on the fewest levels that make the sweep possible. Returns false, and
 * changes nothing, if that is not enough. */
bool explain_by_switches(Cluster *cluster, const Sweep *sweep);

/* Timers and nominal rates are not exact, so this much excess still counts as possible. */
#define POSSIBLE_EXCESS 1.03

/* Not for a torus. No bandwidth changes. `count` is at most MAX_SWEEPS. Returns false if it ran out
 * of memory. */
bool fit_links(Cluster *cluster, const Sweep *sweeps, int count);

/* What the link constants leave unexplained, such as a library's changes of protocol, as a curve
 * by message size for each level and collective. */

/* Removes the curves that these sweeps measure anew. Comes before fit_links(). */
void clear_corrections(Cluster *cluster, const Sweep *sweeps, int count);

/* Adds a curve where the constants are clearly off and the sweeps agree on how. `count` is at most
 * MAX_SWEEPS. */
void fit_corrections(Cluster *cluster, const Sweep *sweeps, int count);

#endif
