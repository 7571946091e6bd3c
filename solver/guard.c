#include "solver/guard.h"

#include <glpk.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Store *store;
    bool borrowed;           /* the thread had a GLPK environment already */
    char message[MAX_FAULT]; /* GLPK's own account of its failure */
} Guard;

/* Of all that GLPK would print, keeps the first line of a fatal error. */
static int swallow_output(void *argument, const char *text)
{
    Guard *guard = argument;
    if (glp_at_error() && !guard->message[0]) {
        snprintf(guard->message, sizeof guard->message, "GLPK failed: %.*s",
                 (int)strcspn(text, "\n"), text);
    }
    return 1;
}

/* GLPK aborts unless its error hook jumps away. */
static void escape_error(void *argument)
{
    Guard *guard = argument;
    store_fail(guard->store, guard->message[0] ? guard->message : "GLPK failed");
}

static bool finishes(Guard *guard, void (*work)(void *), void *argument)
{
    if (setjmp(guard->store->escape)) {
        return false;
    }
    int started = glp_init_env();
    guard->borrowed = started == 1;
    if (started > 1) {
        store_fail(guard->store, "GLPK failed to start");
    }
    glp_term_hook(swallow_output, guard);
    glp_error_hook(escape_error, guard);
    work(argument);
    return true;
}

bool solver_runs_in_parallel(void)
{
    return glp_config("TLS") != NULL;
}

bool run_guarded(Store *store, void (*work)(void *argument), void *argument, char fault[MAX_FAULT])
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    bool takes_turns = !solver_runs_in_parallel();
    if (takes_turns) {
        pthread_mutex_lock(&turn);
    }
    Guard guard = {.store = store};
    bool done = finishes(&guard, work, argument);
    if (!done) {
        snprintf(fault, MAX_FAULT, "%s", store->fault);
    }
    if (done && guard.borrowed) {
        glp_term_hook(NULL, NULL);
        glp_error_hook(NULL, NULL);
    } else {
        glp_free_env(); /* after a failure, GLPK allows nothing else */
    }
    if (takes_turns) {
        pthread_mutex_unlock(&turn);
    }
    store_free(store);
    return done;
}
