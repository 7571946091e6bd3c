/* The commands, with their own flags and their help. */
#ifndef PLANNER_CLI_COMMANDS_H
#define PLANNER_CLI_COMMANDS_H

#include "planner/cli/arguments.h"

/* In the order of the help; the last has no name. */
extern const Command COMMANDS[];

/* Returns NULL if there is none. */
const Command *find_command(const char *name);

/* Complains that there is no such command. */
Status refuse_command(const char *name);

/* Runs the command's analysis, and prints its result. */
Status run_command(const Command *command, Arguments *arguments);

/* The second half of that. */
Status print_result(const Command *command, const Arguments *arguments,
                    const meshplan_result *result);

#endif
