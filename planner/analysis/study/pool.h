/* Runs independent tasks on several threads, with a progress bar on a terminal. */
#ifndef PLANNER_ANALYSIS_STUDY_POOL_H
#define PLANNER_ANALYSIS_STUDY_POOL_H

enum { MAX_THREADS = 256 };

/* The cores that this process may run on. */
int usable_cores(void);

/* Calls `task` once for each index below `count`, in no fixed order, and returns when all are done.
 * It makes do with fewer threads if the system refuses some. */
void run_pool(int count, int threads, void (*task)(void *subject, int index), void *subject);

#endif
