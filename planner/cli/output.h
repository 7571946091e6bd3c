/* Results are gathered in memory and written at once, so that no file is left half written. */
#ifndef PLANNER_CLI_OUTPUT_H
#define PLANNER_CLI_OUTPUT_H

#include "planner/cli/status.h"

#include <stdio.h>

/* Runs `write`, and sends what it wrote to `path`, or to standard output if that is NULL. `write`
 * returns false if it ran out of memory. Complains of any failure. */
Status write_output(const char *path, bool (*write)(FILE *out, const void *subject),
                    const void *subject);

typedef bool (*Filler)(const char *path, const void *subject);

/* Has `fill` write a temporary file, and then puts that in the place of `path`. What is no regular
 * file, such as a pipe, is filled in place. Complains of any failure: a path that cannot be opened
 * is bad input, and a write that fails is a fault. */
Status replace_file(const char *path, Filler fill, const void *subject);

/* Complains now, before any long work, of a path that cannot be written. It may be NULL. */
Status check_output(const char *path);

/* Whether output to `path` goes to a terminal that wants colour. */
bool output_takes_colour(const char *path);

#endif
