/* The command line. */
#ifndef PLANNER_CLI_ARGUMENTS_H
#define PLANNER_CLI_ARGUMENTS_H

#include "inputs/job/job_file.h"
#include "planner/cli/status.h"
#include "planner/report/format.h"
#include "solver/search.h"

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

enum { MAX_SETTINGS = 256, MAX_OPERANDS = 4096, MAX_TOP = 1000 };

/* A flag of one command, which checks the value itself. It hides a common flag of the same name.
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

/* The texts point into argv. */
typedef struct {
    const char *operands[MAX_OPERANDS];
    int operand_count;
    Setting settings[MAX_SETTINGS]; /* flags, then each --set, so that those win */
    int setting_count;
    char setting_keys[MAX_SETTINGS][2 * MAX_NAME];
    Format format;
    const char *output;
    SearchOptions search;
    const char *lp_path;
    OwnValue own[MAX_SETTINGS]; /* in the order given */
    int own_count;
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
    Status (*run)(const Arguments *arguments);
    const char *summary;
    const char *about;                  /* a paragraph of the help, on the operands; may be NULL */
    Example examples[MAX_EXAMPLES + 1]; /* the last has no purpose */
} Command;

/* Reads what follows the command's name, and complains of anything wrong. */
Status parse_arguments(const Command *command, int count, char **words, Arguments *arguments);

/* The value of one of the command's own flags, or NULL if it was not given. */
const char *own_value(const Arguments *arguments, const char *flag);

/* Reads one as digits from 1 to `most`, or complains, ending with `besides`. Leaves `count` as it
 * is if the flag is absent. */
Status read_own_count(const Arguments *arguments, const char *flag, int most, const char *besides,
                      int *count);

/* Complains that the flag's value cannot be used. `expected` starts with that word. */
Status refuse_value(const char *flag, const char *value, const char *expected);

/* The job that the first operand, if any, and the settings describe. */
JobSource job_source(const Arguments *arguments);

#endif
