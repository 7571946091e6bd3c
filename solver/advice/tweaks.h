/* The single changes that would make an evaluated layout faster. */
#ifndef SOLVER_ADVICE_TWEAKS_H
#define SOLVER_ADVICE_TWEAKS_H

#include "solver/search.h"

/* One change: a layout key searched again, or a switch of the software flipped. */
typedef struct {
    LayoutKey key;     /* LAYOUT_KEY_COUNT for a switch */
    Switch which;      /* SWITCH_COUNT for a key */
    unsigned keys;     /* a mask of the layout keys that take the values in `plan` */
    unsigned switches; /* a mask of the switches that are flipped */
    bool turns_on;
    double saved_s; /* of the evaluated step, for the same tokens */
    Plan plan;
} Tweak;

enum { MAX_TWEAKS = LAYOUT_KEY_COUNT + SWITCH_COUNT + MAX_ORDERS };

typedef struct {
    Tweak tweaks[MAX_TWEAKS]; /* the greatest saving first */
    int count;
    bool cut_short; /* by the time limit */
} Tweaks;

/* `plan` is what `eval` gives for the job. Each tweak's plan is what it gives for the job with that
 * change, and fits in memory. */
void find_tweaks(const Job *job, const SearchOptions *options, const Plan *plan, Tweaks *found);

#endif
