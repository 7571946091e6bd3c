#include "planner/cli/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char FAULT_PREFIX[] = "meshplan: internal fault: ";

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
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_line(status == MESHPLAN_FAULT ? FAULT_PREFIX : "", text);
    return status;
}

void print_diagnostic(const meshplan_diagnostic *diagnostic)
{
    print_line(diagnostic->severity == MESHPLAN_WARNING ? "warning: "
               : strcmp(diagnostic->code, "fault") == 0 ? FAULT_PREFIX
                                                        : "",
               diagnostic->text);
}
