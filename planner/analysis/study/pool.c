#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity() */
#include "planner/analysis/study/pool.h"

#include "costmodel/integers.h"
#include "planner/analysis/thread.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_COLUMNS = 30 };

typedef struct {
    pthread_mutex_t lock; /* of `next`, `done` and the terminal */
    int count;
    int next;
    int done;
    bool shows_progress;
    void (*task)(void *subject, int index);
    void *subject;
} Pool;

int usable_cores(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return int_min(CPU_COUNT(&allowed), MAX_THREADS);
    }
#endif
    return int_min(int_max(1, (int)sysconf(_SC_NPROCESSORS_ONLN)), MAX_THREADS);
}

static void draw_progress(const Pool *pool)
{
    char bar[BAR_COLUMNS + 1] = "";
    memset(bar, '#', (size_t)(BAR_COLUMNS * pool->done / pool->count));
    fprintf(stderr, "\r[%-*s] %d of %d planned", BAR_COLUMNS, bar, pool->done, pool->count);
}

static void *work(void *argument)
{
    Pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (pool->next < pool->count) {
        int index = pool->next++;
        pthread_mutex_unlock(&pool->lock);
        pool->task(pool->subject, index);
        pthread_mutex_lock(&pool->lock);
        pool->done++;
        if (pool->shows_progress) {
            draw_progress(pool);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void run_pool(int count, int threads, void (*task)(void *subject, int index), void *subject)
{
    const char *terminal = getenv("TERM");
    Pool pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
                 .count = count,
                 .shows_progress = count > 0 && isatty(STDERR_FILENO) &&
                                   !(terminal && strcmp(terminal, "dumb") == 0),
                 .task = task,
                 .subject = subject};
    if (pool.shows_progress) {
        draw_progress(&pool);
    }
    pthread_t others[MAX_THREADS];
    int started = 0;
    while (started + 1 < int_min(threads, count) && start_thread(&others[started], work, &pool)) {
        started++;
    }
    work(&pool);
    while (started > 0) {
        pthread_join(others[--started], NULL);
    }
    if (pool.shows_progress) {
        fputs("\r\033[K", stderr);
    }
}
