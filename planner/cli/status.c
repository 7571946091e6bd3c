#include "planner/cli/status.h"

#include <stdarg.h>
#include <stdio.h>

/* Messages quote the user's text, which must not steer the terminal. */
static void print_line(const char *prefix, const char *text)
{
    fputs(prefix, stderr);
    for (; *text; text++) {
        fputc((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text, stderr);
    }
    fputc('\n', stderr);
}

Status complain(Status status, const char *format, ...)
{
    char text[2 * MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_line(status == STATUS_FAULT ? "meshplan: internal fault: " : "", text);
    return status;
}

Status out_of_memory(void)
{
    return complain(STATUS_FAULT, "out of memory");
}

void print_warnings(const Notes *notes)
{
    for (int i = 0; i < notes->warning_count; i++) {
        print_line("warning: ", notes->warnings[i]);
    }
}
