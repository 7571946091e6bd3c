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
    int allotted_devices;  /* that count, rounded to what can be had */
    bool rounded;          /* so that the plan may use fewer */
    int usable_devices;    /* of those, if a count had to be looked for */
    int usable_per_domain;
} Side;

/* Sides whose shares of the budget in use are this near each other spend alike. */
#define EVEN_SHARE 0.02

/* How the best side stands against the next. */
typedef struct {
    int first; /* indices of sides; -1 where too few have a plan */
    int second;
    bool by_unit;    /* the merits are for each unit in use of what is held equal */
    double ratio;    /* of the first's merit to the second's */
    double range[2]; /* of that ratio: it should hold four pairs of runs in five */
    unsigned tied;   /* a mask of the other sides whose ratio has a range that reaches 1 */
} Lead;

typedef struct Comparison Comparison;
struct Comparison {
    Study study; /* a point for each side */
    Side sides[MAX_SIDES];
    Equality equality;
    int batch; /* if not 0, it replaces the job's */
    Lead lead;
    /* Where the job's batch keeps a side from using its devices: this comparison at the nearest
     * batch that suits all, and then at the nearest on the other side of the job's. */
    const Comparison *fair[2];
    int fair_count;
    bool fair_sought;
    bool fair_cut_short; /* by the time limit or the caller */
};

/* Plans the sides of the call's options, at so many sequences or else at the job's batch. NULL if
 * the first side's job cannot have that batch. The call's result owns it. */
Comparison *plan_comparison(Call *call, int batch);

/* The dense peak of one device at the job's precision. */
double device_flops_per_s(const Job *job);

/* What one device counts for in what is held equal. */
double device_worth(const Comparison *comparison, const Job *job);

/* lead.c: which side is ahead, and how surely. */

/* Of what is held equal, the part that the side's plan uses. */
double side_worth(const Comparison *comparison, const Point *side);

/* The devices that a side's plan uses, over those that would be equal. NAN if it has no plan, or
 * a size of its own. */
double side_budget_share(const Comparison *comparison, int index);

/* Whether the sides should have alike budgets, and do better for using them: they train, are not
 * ranked by cost, and do not look for the fewest devices that meet a deadline. */
bool has_common_budget(const Comparison *comparison);

/* Whether they use unlike shares of it. */
bool spends_unevenly(const Comparison *comparison);

/* Whether the sides are serving on unlike amounts of what is held equal. More devices are then only
 * more replicas, so the sides are set against each other for each unit of it. */
bool serves_by_unit(const Comparison *comparison);

/* Whether a deadline gave the sides unlike sizes. Each then only just meets it, so their speeds
 * tell nothing but how their counts were rounded. */
bool sized_by_deadline(const Comparison *comparison);

/* point_merit(), for each such unit or in all. */
double side_merit(const Comparison *comparison, const Point *side, bool by_unit);

/* The side with the most merit, or -1 if none has a plan. */
int best_side(const Comparison *comparison, bool by_unit);

/* The side that does best by its objective, on the devices that it uses. */
int comparison_winner(const Comparison *comparison);

Lead find_lead(const Comparison *comparison);

/* fair_batch.c */

/* Whether the side leaves some of its devices idle, or the rules leave it no layout of them. */
bool side_is_held_back(const Comparison *comparison, int index);

/* Fills in `fair`, if a side is held back. */
void find_fair_batches(Comparison *comparison);

#endif
