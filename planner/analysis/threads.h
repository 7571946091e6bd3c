/* The library's own threads. Each has a stack that holds a search, the C locale, and a GLPK
 * environment that is not the caller's. */
#ifndef PLANNER_ANALYSIS_THREADS_H
#define PLANNER_ANALYSIS_THREADS_H

#include "planner/meshplan.h"
#include "solver/search.h"

#include <pthread.h>

enum { MAX_THREADS = 256 };

typedef struct {
    void (*work)(void *argument);
    void *argument;
    pthread_t id;
} Thread;

/* Returns false if the system has no thread to give. Otherwise the caller joins its `id`. */
bool start_thread(Thread *thread);

/* Runs `work` on such a thread and waits for it. Where none can be had, as in WebAssembly, the
 * caller's thread runs it, in the C locale. */
void run_on_own_thread(void (*work)(void *argument), void *argument);

/* Runs `work` on the caller's thread, and then gives that its locale back. */
void run_in_c_locale(void (*work)(void *argument), void *argument);

/* How many searches can usefully run at once. */
int usable_threads(void);

/* Puts the caller's callback and the time limit behind a Stop. */
typedef struct {
    Stop stop;
    meshplan_progress *tell; /* may be NULL */
    void *user;
    pthread_mutex_t lock; /* held while telling, and over the counts */
    size_t done;
    size_t total;
    /* On the monotonic clock: */
    _Atomic double next_s;    /* when to tell again */
    _Atomic double stop_s;    /* when searches that have a plan must stop; 0 once cancelled */
    _Atomic double give_up_s; /* when the others must */
} Progress;

Progress progress_new(meshplan_progress *tell, void *user);

/* From now, for all that the call does. A limit of 0 asks for the first plan found, however long
 * that takes. */
void progress_set_time_limit(Progress *progress, double limit_s);

/* Whether the callback has asked to stop. */
bool progress_cancelled(const Progress *progress);

/* Whether searches may have been stopped: by that, or by a time limit. */
bool progress_is_limited(const Progress *progress);

/* The time that is left, as a search's `time_limit_s`. */
double progress_limit_s(const Progress *progress);

/* Calls `task` once for each index below `count`, in no fixed order, and returns when all are done.
 * It makes do with fewer threads if the system refuses some. */
void run_pool(Progress *progress, int count, int threads, void (*task)(void *subject, int index),
              void *subject);

#endif
