/* What the parts of the shell reader share. */
#ifndef INPUTS_LAUNCH_SHELL_STATE_H
#define INPUTS_LAUNCH_SHELL_STATE_H

#include "inputs/launch/shell/syntax.h"

/* How a statement ends. A program is presumed to work, unless the script asks whether it did. */
typedef enum { TRUTH_FALSE, TRUTH_TRUE, TRUTH_PRESUMED, TRUTH_UNKNOWN } Truth;

typedef enum { JUMP_NONE, JUMP_CONTINUE, JUMP_BREAK, JUMP_RETURN } Jump;

typedef struct {
    char *text; /* NULL while it is empty */
    size_t length;
    size_t room;
} Text;

typedef struct Function Function;
struct Function {
    const Statement *definition;
    const TextFile *file;
    const char *doubt; /* a mark, if it may not have been defined */
    const Function *earlier;
};

typedef struct FileChange FileChange;
struct FileChange {
    const char *path;
    Spot spot;
    bool followed; /* what was written is kept in a variable */
    const FileChange *earlier;
};

#define NOT_FOLLOWED "a line that is not followed"

enum { MARK_BYTES = 3, MAX_REASONS = 1 << (4 * MARK_BYTES) };

struct Shell {
    Reader *reader;
    const ShellSource *source;
    ShellTrace trace;
    ShellCommand *last_command;
    const ShellCommand *parent;
    const Variable *variables;
    const Function *functions;
    Words arguments;
    const TextFile *file; /* and the place in it, for messages */
    const char *at;
    bool in_expansion; /* the text that is being read is not the file's own */
    const char *input; /* standard input; NULL if unknown */
    Text *output;      /* NULL if nothing reads it */
    const char *doubt; /* a mark, inside a branch that may or may not run */
    Jump jump;
    const char *doubt_after_jump; /* a mark, after a jump that may or may not be taken */
    bool exited;
    int calls;              /* of functions, that are running */
    long doubted_loops;     /* that a suspected `break N` may leave, beyond the innermost */
    bool exports_all;       /* set -a */
    bool has_separators;    /* IFS has been assigned */
    bool has_unseen_names;  /* functions or aliases may have been defined out of sight */
    const char *trap_veils; /* what a suspected trap may assign before any command */
    Words asked;            /* the given variables that the script has read */
    const FileChange *changes;
    size_t steps;
    size_t bytes;
    int depth;
    const char *reasons[MAX_REASONS];
    Spot reason_spots[MAX_REASONS];
    int reason_count;
};

/* state.c: limits, text, marks and variables. */
_Noreturn void shell_fail(Shell *shell, const char *message);
void shell_move(Shell *shell, const char *at);
void shell_spend(Shell *shell, size_t steps);
void shell_enter(Shell *shell);
void shell_leave(Shell *shell);
void *shell_take(Shell *shell, size_t bytes);
char *shell_copy(Shell *shell, const char *text, size_t length);
void shell_add_word(Shell *shell, Words *words, const char *word);
void text_add(Shell *shell, Text *text, const char *more, size_t length);
void text_put(Shell *shell, Text *text, const char *more);
const char *text_of(const Text *text);
const char *join_words(Shell *shell, const Words *words, int from);
const char *number_text(Shell *shell, long long number);

const char *unknown_mark(Shell *shell, const char *reason);
const char *unset_mark(Shell *shell, const char *name);

/* The text with unset variables taken as empty; NULL if it is unknown for another reason. */
const char *settled_text(Shell *shell, const char *text);
bool is_unsettled(Shell *shell, const char *text); /* for such another reason */
void note_defaulted(Shell *shell, const char *name);

/* NULL if it is unset. */
const Variable *find_variable(Shell *shell, const char *name);
const Variable *find_record(Shell *shell, const Variable *from, const char *name); /* even then */
Variable *assign_words(Shell *shell, const char *name, Words value);
Variable *assign_text(Shell *shell, const char *name, const char *text);

/* lapses.c: the line cannot be followed. Returns whether this trace suspects it. */
bool note_lapse(Shell *shell);
bool note_lapse_at(Shell *shell, Spot spot);
const char *lapse_text(Shell *shell, const char *text); /* a mark instead, if it does */

/* The line may assign: the name that the word starts with, or else any; what was assigned after
 * `before`, which bash may drop; what the launcher's first words hand to a script. */
void lapse_variables(Shell *shell, const char *word);
void lapse_changes(Shell *shell, const Variable *last, const Variable *before);
void lapse_launcher(Shell *shell, const Words *words, int count);

/* It runs this text, or the file of this name. Returns false if that only sets up tools. */
bool lapse_code(Shell *shell, const char *text);
void note_program(Shell *shell, const Words *words);
void note_file_change(Shell *shell, const char *path, bool followed);
bool suspects_file(Shell *shell, const char *name, const TextFile *file); /* NULL if written */

/* words.c */
void expand_word(Shell *shell, const char *word, Words *fields);
const char *expand_whole(Shell *shell, const char *word); /* without splitting it */
const char *expand_document(Shell *shell, const char *text);

/* parameters.c: the inside of ${...}. `as_list` is set if each item is a word even in quotes. */
Words expand_parameter(Shell *shell, const char *inside, bool *as_list);
bool matches_pattern(Shell *shell, const char *pattern, const char *text);

/* arithmetic.c: a number, or a mark. The text is already expanded. */
const char *evaluate_arithmetic(Shell *shell, const char *text);

/* conditions.c: the words of `test`, [ ] or [[ ]]. */
Truth evaluate_test(Shell *shell, const Words *words, bool with_patterns);

/* commands.c */
Truth run_simple(Shell *shell, const Statement *statement);
bool is_one_of(const char *word, const char *const *names);
bool is_declaration(const char *command);
size_t assigned_name(const char *word);

/* A script's text as the parser wants it: lines end in \n, and nothing looks like a mark. */
const TextFile *add_script_file(Shell *shell, const TextFile *file);

/* builtins.c: returns false if the command is not built in. */
bool run_builtin(Shell *shell, const Words *words, Truth *truth);

/* Writes a mark for what a program would print. */
void print_unknown(Shell *shell, const Words *words);

/* run.c */
Truth run_statements(Shell *shell, const Statement *first);
Truth run_script(Shell *shell, const char *text);
const char *capture_output(Shell *shell, const char *text);

void drop_locals(Shell *shell, const Variable *before);

/* Runs what a `return` leaves, with arguments of its own if `words` holds any past the first. */
Truth run_called(Shell *shell, const Statement *body, const TextFile *file, const Words *words);

/* slurm.c: sets what Slurm would for the script's #SBATCH lines, and for sbatch's own options. */
void enter_allocation(Shell *shell, const char *script, const Words *options);

#endif
