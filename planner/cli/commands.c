#include "planner/cli/commands.h"

#include "inputs/syntax/names.h"

const Command *const COMMANDS[] = {
    &PLAN_COMMAND,       &EVAL_COMMAND,   &SWEEP_COMMAND, &COMPARE_COMMAND,
    &EXPORT_COMMAND,     &IMPORT_COMMAND, &PLACE_COMMAND, &CALIBRATE_COMMAND,
    &COLLECTIVE_COMMAND, &LIST_COMMAND,   &SHOW_COMMAND,  NULL,
};

const Command *find_command(const char *name)
{
    const Command *const *command = COMMANDS;
    while (*command && name_index((const char *const[]){(*command)->name, NULL}, name) != 0) {
        command++;
    }
    return *command;
}

Status refuse_command(const char *name)
{
    const char *names[sizeof COMMANDS / sizeof(const Command *)] = {NULL};
    for (int i = 0; COMMANDS[i]; i++) {
        names[i] = COMMANDS[i]->name;
    }
    char hint[MAX_MESSAGE / 2];
    return complain(STATUS_BAD_INPUT, "%s: unknown command; %s", name,
                    suggest_name(names, name, hint, sizeof hint));
}
