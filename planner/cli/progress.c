#include "planner/cli/progress.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_COLUMNS = 30 };

static _Atomic bool interrupted;

static void note_interrupt(int number)
{
    interrupted = true;
    signal(number, SIG_DFL);
}

static void draw_bar(size_t done, size_t total)
{
    static size_t drawn = (size_t)-1;
    const char *terminal = getenv("TERM");
    if (done == drawn || !isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) {
        return;
    }
    drawn = done;
    char bar[BAR_COLUMNS + 1] = "";
    memset(bar, '#', BAR_COLUMNS * done / total);
    fprintf(stderr, "\r[%-*s] %zu of %zu planned%s", BAR_COLUMNS, bar, done, total,
            done == total ? "\r\033[K" : "");
}

int follow_search(void *user, size_t done, size_t total)
{
    static bool catching;
    (void)user;
    if (!catching) {
        catching = true;
        signal(SIGINT, note_interrupt);
    }
    if (total > 0) {
        draw_bar(done, total);
    }
    return interrupted;
}

void release_interrupt(void)
{
    signal(SIGINT, SIG_DFL);
}
