#include "planner/cli/interrupt.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    interrupted = 1;
    signal(number, SIG_DFL);
}

const volatile sig_atomic_t *interrupt_flag(void)
{
    return &interrupted;
}

void catch_interrupt(void)
{
    signal(SIGINT, interrupted ? SIG_DFL : note_interrupt);
}

void release_interrupt(void)
{
    signal(SIGINT, SIG_DFL);
}
