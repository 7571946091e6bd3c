/* The command line. */
#ifndef PLANNER_CLI_ARGUMENTS_H
#define PLANNER_CLI_ARGUMENTS_H

#include "planner/cli/status.h"

#include <stdbool.h>

/* The groups of flags that a command takes. */
enum {
    TAKES_OUTPUT = 1 << 0,
    TAKES_HARDWARE = 1 << 1,
    TAKES_JOB = 1 << 2,
    TAKES_SEARCH = 1 << 3,
    TAKES_CALIBRATE = 1 << 4,
    TAKES_FILE = 1 << 5,       /* -o, for a result that has only one format */
    TAKES_ONE_FORMAT = 1 << 6, /* an unlisted --format, so as to say that there is no other */
    TAKES_PLANNING = TAKES_OUTPUT | TAKES_HARDWARE | TAKES_JOB | TAKES_SEARCH,
};

enum { MAX_SETTINGS = 256, MAX_OPERANDS = 4096, MAX_KEY = 2 * 96 };

/* A flag of one command, whose value goes to its analysis. It hides a common flag of the same name.
 * A list ends with one that has no name. */
typedef struct {
    const char *name;
    const char *value; /* its name in the help; NULL if it takes none */
    const char *help;
    bool repeats;
} OwnFlag;

typedef struct {
    const char *flag;
    const char *value; /* "true" for a flag that takes none */
} OwnValue;

/* A value for one of the job's keys. */
typedef struct {
    char key[MAX_KEY];
    const char *value;
    const char *flag;
} KeyValue;

/* The texts point into argv. */
typedef struct {
    const char *operands[MAX_OPERANDS];
    int operand_count;
    KeyValue settings[MAX_SETTINGS]; /* in the order given */
    int setting_count;
    OwnValue options[MAX_SETTINGS]; /* for the analysis, likewise */
    int option_count;
    const char *format;
    const char *output;
    bool help;
} Arguments;

enum { MAX_EXAMPLES = 3 };

typedef struct {
    const char *purpose;
    const char *words; /* those after the command's name, on one line */
} Example;

typedef struct {
    const char *name;
    const char *operands;
    int most_operands;
    unsigned takes;
    const OwnFlag *flags; /* may be NULL */
    meshplan_analysis *analysis;
    /* The options that its first operand, and any others, are values of. Without one, the operand
     * is a job's file. */
    const char *operand_options[2];
    const char *summary;
    const char *about;                  /* a paragraph of the help, on the operands; may be NULL */
    Example examples[MAX_EXAMPLES + 1]; /* the last has no purpose */
} Command;

/* Reads what follows the command's name, and complains of anything wrong. */
Status parse_arguments(const Command *command, int count, char **words, Arguments *arguments);

/* The last value of a flag that goes to the analysis, or NULL if it was not given. */
const char *flag_value(const Arguments *arguments, const char *flag);

/* Complains that the flag's value cannot be used. `expected` starts with that word. */
Status refuse_flag_value(const char *flag, const char *value, const char *expected);

/* Ignores letter case, and takes - for _. */
bool same_name(const char *name, const char *word);

#endif
