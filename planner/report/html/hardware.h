/* The parts of the hardware diagram, which hardware.c puts together. */
#ifndef PLANNER_REPORT_HTML_HARDWARE_H
#define PLANNER_REPORT_HTML_HARDWARE_H

#include "costmodel/estimate.h"
#include "planner/report/html/svg.h"

enum { AXIS_COUNT = PART_DP - PART_TP + 1, MAX_LANES = AXIS_COUNT + 1 };

/* A parallel axis on one level, as the group of the job's first device lies there. */
typedef struct {
    Group group;
    Part axis;    /* that gives its colour */
    int members;  /* children of one domain that the group joins; 1 if it only passes */
    bool rises;   /* its messages go on to the next level */
    Traffic sent; /* summed over the axis's collectives; all 0 for etp, which is counted with tp */
} Lane;

/* Writes the axes that have members on the level, or send across it, and returns their number. */
int level_lanes(const Cluster *cluster, const Plan *plan, int level, Lane lanes[MAX_LANES]);

/* Marks which of the domain's first `count` children hold a member of the group. Returns whether a
 * later child does. Not for a torus, whose level factors say as much. */
bool mark_members(const Cluster *cluster, const Plan *plan, Group group, int level, bool *holds,
                  int count);

/* dp ×32: 1.07 GB per device, 3 hops, 12 ms exposed */
Phrase show_lane(const Lane *lane);

/* Draws the slice as a grid of chips, or as two of its faces if it has three dimensions, with each
 * link in the colour of its axis. Returns the y below it; the box's height is unused. */
double draw_torus_grid(Svg *svg, const Cluster *cluster, const Plan *plan, Box box);

#endif
