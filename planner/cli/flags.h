/* The table of flags, from which the parser, the help, the manual and completion all work. */
#ifndef PLANNER_CLI_FLAGS_H
#define PLANNER_CLI_FLAGS_H

#include "planner/cli/arguments.h"

/* A row with no name is a heading, in `help`, for the rows after it. */
typedef struct {
    const char *name;
    const char *value; /* its name in the help; NULL if it takes none, in brackets if it may */
    unsigned group;    /* 0 for a command's own */
    const char *help;  /* NULL hides it */
    const char *key;   /* of the job, which the flag sets */
    /* For a flag of the program itself: stores the value and returns NULL, or what was expected. */
    const char *(*store)(Arguments *arguments, const char *value);
} Flag;

/* Those that commands share. The last row has neither a name nor help. */
extern const Flag COMMON_FLAGS[];

enum { MAX_FLAGS = 128 };

/* Writes the flags that the command takes, its own first, and returns their number. `headings`,
 * unless NULL, gets the heading of each; a command's own have NULL. */
int list_flags(const Command *command, Flag flags[MAX_FLAGS], const char *headings[MAX_FLAGS]);

/* Each ignores letter case, and takes _ for -. */
const OwnFlag *find_own_flag(const Command *command, const char *name);
bool find_flag(const Command *command, const char *name, Flag *found);

/* Whether the word after the flag is its value. */
bool flag_takes(const Flag *flag, const char *next);

#endif
