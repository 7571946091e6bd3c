#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity() */
#include "planner/analysis/threads.h"

#include "costmodel/integers.h"
#include "solver/deadline.h"

#include <locale.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

/* The search keeps graphs and lists of divisors on the stack; some systems give a thread less. */
enum { STACK_BYTES = 8 << 20 };

#define TELLING_INTERVAL_S 0.01

/* How long a search that is stopped may go on looking for a first plan. */
#define GRACE_S 0.3

void run_in_c_locale(void (*work)(void *argument), void *argument)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    work(argument);
    if (plain) {
        uselocale(before);
        freelocale(plain);
    }
}

static void *run_thread(void *argument)
{
    const Thread *thread = argument;
    run_in_c_locale(thread->work, thread->argument);
    return NULL;
}

bool start_thread(Thread *thread)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(&thread->id, &attributes, run_thread, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void run_on_own_thread(void (*work)(void *argument), void *argument)
{
    Thread thread = {.work = work, .argument = argument};
    if (start_thread(&thread)) {
        pthread_join(thread.id, NULL);
    } else {
        run_in_c_locale(work, argument);
    }
}

int usable_threads(void)
{
    int cores = (int)sysconf(_SC_NPROCESSORS_ONLN);
#if defined(CPU_COUNT) && !defined(__EMSCRIPTEN__)
    cpu_set_t allowed;
    cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : cores;
#endif
    return solver_runs_in_parallel() ? int_min(int_max(1, cores), MAX_THREADS) : 1;
}

static void tell_progress(Progress *progress, size_t newly_done)
{
    pthread_mutex_lock(&progress->lock);
    progress->done += newly_done;
    if (progress->tell && progress->tell(progress->user, progress->done, progress->total)) {
        progress->stop_s = 0;
        progress->give_up_s = fmin(progress->give_up_s, monotonic_s() + GRACE_S);
    }
    progress->next_s = monotonic_s() + TELLING_INTERVAL_S;
    pthread_mutex_unlock(&progress->lock);
}

/* Tells the caller how things stand, if that is due, and returns the time. */
static double check_in(Progress *progress)
{
    double now_s = monotonic_s();
    if (progress->tell && !progress_cancelled(progress) && now_s >= progress->next_s) {
        tell_progress(progress, 0);
    }
    return now_s;
}

static bool is_wanted(Stop *stop)
{
    Progress *progress = (Progress *)stop;
    double now_s = check_in(progress);
    return now_s >= progress->stop_s;
}

static bool is_overdue(Stop *stop)
{
    Progress *progress = (Progress *)stop;
    double now_s = check_in(progress);
    return now_s >= progress->give_up_s;
}

Progress progress_new(meshplan_progress *tell, void *user)
{
    return (Progress){
        {is_wanted, is_overdue}, tell, user, .lock = PTHREAD_MUTEX_INITIALIZER, .stop_s = INFINITY,
        .give_up_s = INFINITY};
}

void progress_set_time_limit(Progress *progress, double limit_s)
{
    progress->stop_s = monotonic_s() + limit_s;
    progress->give_up_s = limit_s > 0 ? progress->stop_s + GRACE_S : INFINITY;
}

bool progress_cancelled(const Progress *progress)
{
    return progress->stop_s == 0;
}

bool progress_is_limited(const Progress *progress)
{
    return isfinite(progress->stop_s);
}

double progress_limit_s(const Progress *progress)
{
    return deadline_limit_s(&(Deadline){.at_s = progress->stop_s});
}

typedef struct {
    Progress *progress;
    int count;
    void (*task)(void *subject, int index);
    void *subject;
    _Atomic int next;
} Tasks;

static void take_tasks(void *argument)
{
    Tasks *tasks = argument;
    for (int index = tasks->next++; index < tasks->count; index = tasks->next++) {
        tasks->task(tasks->subject, index);
        tell_progress(tasks->progress, 1);
    }
}

void run_pool(Progress *progress, int count, int threads, void (*task)(void *subject, int index),
              void *subject)
{
    Tasks tasks = {progress, count, task, subject, 0};
    progress->done = 0;
    progress->total = (size_t)count;
    tell_progress(progress, 0);
    Thread others[MAX_THREADS];
    int started = 0;
    for (; started + 1 < int_min(threads, count) && solver_runs_in_parallel(); started++) {
        others[started] = (Thread){.work = take_tasks, .argument = &tasks};
        if (!start_thread(&others[started])) {
            break;
        }
    }
    take_tasks(&tasks);
    while (started > 0) {
        pthread_join(others[--started].id, NULL);
    }
}
