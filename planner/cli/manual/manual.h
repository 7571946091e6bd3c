/* The help and the manual page, both written from the tables of commands and flags. */
#ifndef PLANNER_CLI_MANUAL_MANUAL_H
#define PLANNER_CLI_MANUAL_MANUAL_H

#include "planner/cli/arguments.h"

#include <stdio.h>

#define PROGRAM_SUMMARY "plan how to lay a model's training or serving out on a cluster"
#define ABOUT_JOB                                                                                  \
    "JOB is a YAML or JSON file, or - for standard input. Flags override it, and are enough "      \
    "without it."

/* `subject` is a Command, or NULL for the whole program. */
bool write_help(FILE *out, const void *subject);

/* In roff. `version` is text. */
bool write_manual(FILE *out, const void *version);

/* Writes the command line, indented by two, and continued before a flag to stay within `columns`.
 */
void write_example(FILE *out, const Command *command, const Example *example, int columns,
                   void (*put)(FILE *out, const char *text, int length));

#endif
