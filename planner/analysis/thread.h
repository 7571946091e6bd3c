/* Threads that can run a search. */
#ifndef PLANNER_ANALYSIS_THREAD_H
#define PLANNER_ANALYSIS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Returns false if the system has no thread to give. Otherwise the caller joins it. */
bool start_thread(pthread_t *thread, void *(*work)(void *argument), void *argument);

#endif
