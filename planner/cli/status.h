/* Exit codes, and messages on standard error. */
#ifndef PLANNER_CLI_STATUS_H
#define PLANNER_CLI_STATUS_H

#include "planner/meshplan.h"

typedef meshplan_status Status;

/* Prints one line and returns `status`. */
Status complain(Status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

void print_diagnostic(const meshplan_diagnostic *diagnostic);

#endif
