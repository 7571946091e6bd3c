#include "planner/analysis/thread.h"

/* The search keeps graphs and lists of divisors on the stack; some systems give a thread less. */
enum { STACK_BYTES = 8 << 20 };

bool start_thread(pthread_t *thread, void *(*work)(void *argument), void *argument)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(thread, &attributes, work, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
