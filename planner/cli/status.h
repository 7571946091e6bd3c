/* Exit codes, and messages on standard error. */
#ifndef PLANNER_CLI_STATUS_H
#define PLANNER_CLI_STATUS_H

#include "inputs/syntax/notes.h"

typedef enum { STATUS_DONE, STATUS_NO_FIT, STATUS_BAD_INPUT, STATUS_FAULT } Status;

/* Prints one line and returns `status`. */
Status complain(Status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Complains of that, as a fault. */
Status out_of_memory(void);

void print_warnings(const Notes *notes);

#endif
