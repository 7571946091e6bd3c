/* A framework's options, from whatever form they were written in. Names go without their leading
 * dashes, and with _ for -. Asking for an option takes it off the list of the ignored. */
#ifndef INPUTS_LAUNCH_OPTIONS_H
#define INPUTS_LAUNCH_OPTIONS_H

#include "inputs/launch/shell/shell.h"

enum { MAX_OPTIONS = 16384, OPTION_BUCKETS = 4096, MAX_OPTION_FILES = 2 * MAX_SHELL_FILES };

typedef struct Option Option;
struct Option {
    const char *name;
    const char *spelled;
    const char *value;    /* its words, with spaces between; NULL for a bare switch */
    const char *doubt;    /* a mark, if only running would tell whether it is given */
    const char *replaced; /* an earlier value that differs */
    Origin origin;        /* without a file, it is searched for in the scripts */
    bool used;
    Option *next;
    Option *next_in_bucket;
};

typedef struct {
    Reader *reader;
    Shell *shell;                            /* for marks; NULL without a script */
    const TextFile *files[MAX_OPTION_FILES]; /* all that were read, the user's own first */
    int file_count;
    bool is_dump; /* it lists every option, given or not */
    Option *first;
    Option *last;
    int count;
    Option *buckets[OPTION_BUCKETS];
} Options;

/* A later value replaces an earlier. */
Option *option_add(Options *options, const char *spelled, const char *value, Origin origin);

/* The spelling without its leading dashes and marks, and with _ for -. */
char *option_name(Reader *reader, const char *spelled);

/* NULL if it is absent, or None. option_peek() does not count as asking. */
const Option *option_find(Options *options, const char *name);
const Option *option_peek(const Options *options, const char *name);

/* The same, but None counts. */
Option *option_as_written(const Options *options, const char *name);

/* Each returns `absent` if the option is, and fails if its value is unknown or of another kind. */
const char *option_text(Options *options, const char *name, const char *absent);
bool option_on(Options *options, const char *name, bool absent);
double option_number(Options *options, const char *name, double least, double most, double absent);
int option_whole(Options *options, const char *name, int least, int most, int absent);

/* The first word, as Python may print it: torch.bfloat16, ['p2p'] or AttnBackend.auto. */
const char *option_word(Options *options, const char *name, const char *absent);
bool option_is(Options *options, const char *name, const char *word);

/* The word's place among the names. */
int option_choice(Options *options, const char *name, const char *const *names, int absent);

/* Whether it is there and not false, zero or empty, without failing if it is unknown. */
bool option_is_set(const Option *option);

Origin option_origin(const Options *options, const char *name);

/* An option that is absent is blamed on the file. */
_Noreturn void option_fail(Options *options, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
