/* What the user sees and can do during a search. */
#ifndef PLANNER_CLI_PROGRESS_H
#define PLANNER_CLI_PROGRESS_H

#include "planner/meshplan.h"

/* Draws a bar on a terminal. From its first call, Ctrl-C asks the search to stop with what it has,
 * and a second one ends the program. */
meshplan_progress follow_search;

/* Makes Ctrl-C end the program at once, as it did before the search. */
void release_interrupt(void);

#endif
