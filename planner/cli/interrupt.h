/* Ctrl-C during a search asks it to stop with what it has. A second one ends the program. */
#ifndef PLANNER_CLI_INTERRUPT_H
#define PLANNER_CLI_INTERRUPT_H

#include <signal.h>

/* For SearchOptions.stop. Once set, it stays so. */
const volatile sig_atomic_t *interrupt_flag(void);

/* Outside these two, Ctrl-C ends the program at once. */
void catch_interrupt(void);
void release_interrupt(void);

#endif
