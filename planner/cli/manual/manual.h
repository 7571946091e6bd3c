/* The help, the manual page and completion, all written from the tables of commands and flags. */
#ifndef PLANNER_CLI_MANUAL_MANUAL_H
#define PLANNER_CLI_MANUAL_MANUAL_H

#include "planner/cli/arguments.h"

#include <stdio.h>

#define PROGRAM_SUMMARY "plan how to lay a model's training or serving out on a cluster"
#define ABOUT_JOB                                                                                  \
    "JOB is a YAML or JSON file, or - for standard input. Flags override it, and are enough "      \
    "without it."

void write_help(FILE *out);
void write_command_help(FILE *out, const Command *command);

/* In roff. */
void write_manual(FILE *out);

/* Given the words after `meshplan`, writes what the last one, which may be empty, can become: a
 * line each, with any description after a tab. The line ":files" says that it can also be a file's
 * name, from its last equals sign on. */
void write_completions(FILE *out, int count, char *const *words);

/* Writes the command line, indented by two, and continued before a flag to stay within `columns`.
 */
void write_example(FILE *out, const Command *command, const Example *example, int columns,
                   void (*put)(FILE *out, const char *text, int length));

#endif
