/* Works out which commands a shell script would run, and runs none of them.
 *
 * What only running could tell (a variable of the environment, a program's output, a branch that
 * depends on a file) stays in the words as a mark: a few control characters that name the reason.
 * A line that may assign, and cannot be followed, is a lapse: a second trace that suspects it shows
 * what depends on it.
 */
#ifndef INPUTS_LAUNCH_SHELL_SHELL_H
#define INPUTS_LAUNCH_SHELL_SHELL_H

#include "inputs/syntax/lists.h"
#include "inputs/syntax/text_file.h"

enum {
    MAX_SHELL_STEPS = 20 << 20, /* characters scanned and names compared */
    MAX_SHELL_BYTES = 64 << 20, /* of everything that expansions produce */
    MAX_SHELL_DEPTH = 64,       /* of quotes, blocks, calls and files inside each other */
    MAX_SHELL_FILES = 32,
    MAX_SHELL_ROUNDS = 1024, /* of one loop; what later rounds change is unknown */
    MAX_SHELL_LAPSES = 32,
};

typedef struct {
    const TextFile *file;
    const char *at;
} Spot;

typedef struct Variable Variable;
struct Variable {
    const char *name; /* "*" hides all earlier ones, behind a suspected lapse */
    Words value;      /* one item, unless it is an array */
    bool unset;
    bool local;
    int call;                /* the depth of the function that declared it, or 0 */
    bool given;              /* by the user */
    bool exported;           /* a child that reads any other is a lapse */
    char attribute;          /* declare's i, l, n, r or u, which makes assigning a lapse */
    const Variable *earlier; /* assignments are never changed, only hidden by later ones */
};

typedef struct ShellCommand ShellCommand;
struct ShellCommand {
    Words words;
    const Variable *variables;  /* as they were when it ran */
    const ShellCommand *parent; /* the srun, sbatch or bash that was handed it as text */
    const TextFile *file;
    const char *at; /* in that file */
    bool after_exit;
    bool hands_over; /* to a script that was followed */
    ShellCommand *next;
};

typedef struct Shell Shell;

typedef struct {
    const TextFile *file;
    Words arguments;     /* $1 and on */
    Words environment;   /* NAME=VALUE */
    bool reads_files;    /* follows `source`, and scripts that it hands to bash or sbatch */
    const Spot *suspect; /* a lapse of an earlier trace: what it could assign is unknown */
    size_t spent_steps;  /* by earlier traces, which share the limit */
} ShellSource;

typedef struct {
    Shell *shell;
    const ShellCommand *commands; /* every one that is not built in, in order */
    const Variable *variables;    /* at the end */
    const TextFile *files[MAX_SHELL_FILES];
    int file_count;
    Spot lapses[MAX_SHELL_LAPSES + 1]; /* the last stands for all that are over the limit */
    int lapse_count;
    size_t steps;
    Words unread;    /* files that it sources, and that were not found */
    Words defaulted; /* variables that it asked for, and that were taken as unset */
    bool used_arguments;
} ShellTrace;

const ShellTrace *trace_shell(Reader *reader, const ShellSource *source);

/* The last value that the words give an option, as --name VALUE, --name=VALUE or -nVALUE; or NULL.
 * A _ may stand for a - in the name. `letter` may be NULL. */
const char *option_value(const Words *words, const char *option, const char *letter);

/* The first item of a variable, or NULL if it is unset. */
const char *variable_text(const Variable *variables, const char *name);

/* The first mark in the text, or NULL. */
const char *find_mark(const char *text);

/* What a mark stands for, such as "$TP", and whether that is a variable that is not set. */
const char *mark_reason(const Shell *shell, const char *mark);
bool mark_is_unset(const Shell *shell, const char *mark);

/* FILE:LINE, of a spot and of the line that made a mark. */
const char *spot_text(Reader *reader, Spot spot);
const char *mark_place(const Shell *shell, const char *mark);

/* The text without its marks, and with their reasons in their place. */
char *without_marks(Reader *reader, const char *text);
const char *with_reasons(Shell *shell, const char *text);

/* A regular file that a script in `folder` names: as the path says, or else by the longest end of
 * the path that exists in the folder, since scripts are often read away from their cluster. NULL if
 * there is none. */
const char *find_named_file(Reader *reader, const char *folder, const char *path);

#endif
