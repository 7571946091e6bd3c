/* Each command is in the file of its name. */
#ifndef PLANNER_CLI_COMMANDS_H
#define PLANNER_CLI_COMMANDS_H

#include "planner/cli/arguments.h"

extern const Command PLAN_COMMAND;
extern const Command EVAL_COMMAND;
extern const Command SWEEP_COMMAND;
extern const Command COMPARE_COMMAND;
extern const Command EXPORT_COMMAND;
extern const Command IMPORT_COMMAND;
extern const Command PLACE_COMMAND;
extern const Command CALIBRATE_COMMAND;
extern const Command COLLECTIVE_COMMAND;
extern const Command LIST_COMMAND;
extern const Command SHOW_COMMAND;

/* In the order of the help; the last is NULL. */
extern const Command *const COMMANDS[];

/* Returns NULL if there is none. */
const Command *find_command(const char *name);

/* Complains that there is no such command. */
Status refuse_command(const char *name);

#endif
