/* A study of one job on several clusters, each with as many devices as equal the first's. */
#ifndef PLANNER_ANALYSIS_STUDY_COMPARISON_H
#define PLANNER_ANALYSIS_STUDY_COMPARISON_H

#include "planner/analysis/study/study.h"

enum { MAX_SIDES = 8, MAX_SIDE_SETTINGS = 32 };

typedef enum { EQUAL_DEVICES, EQUAL_FLOPS, EQUAL_PRICE } Equality;

extern const char *const EQUALITY_NAMES[];

typedef struct {
    StudyKey key;
    const char *value;
} SideSetting;

typedef struct {
    const char *cluster; /* as the user wrote it */
    SideSetting settings[MAX_SIDE_SETTINGS];
    int setting_count;
    double wanted_devices; /* that would equal the first side exactly; 0 if it has its own count */
    int allotted_devices;  /* that count, rounded to what can be had; the plan may use fewer */
    int usable_devices;    /* of those, if a count had to be looked for */
    int usable_per_domain;
} Side;

typedef struct {
    Study study; /* a point for each side */
    Side sides[MAX_SIDES];
    Equality equality;
} Comparison;

/* Of the numbers of devices that the cluster is really handed out in, the nearest by ratio, and the
 * smaller of two that are as near. */
int nearest_allocation(const Job *job, double devices);

/* The dense peak of one device at the job's precision. */
double device_flops_per_s(const Job *job);

/* Of what is held equal, the part that the side's plan uses. */
double side_worth(const Comparison *comparison, const Point *side);

/* Whether the sides are serving on unlike amounts of what is held equal. More devices are then only
 * more replicas, so the sides are set against each other for each unit of it. */
bool ranks_by_unit(const Comparison *comparison);

/* What the winner has most of: point_merit(), for each such unit or in all. */
double side_merit(const Comparison *comparison, const Point *side);

/* The side that does best by its objective, or -1 if none has a plan. */
int comparison_winner(const Comparison *comparison);

#endif
