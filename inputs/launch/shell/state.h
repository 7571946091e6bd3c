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
    const char *name; /* without its folder */
    Spot spot;
    bool followed; /* what was written is kept in a variable */
    const FileChange *earlier;
};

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
    int loops;                    /* that are running */
    int jump_loops;               /* that it leaves, beyond the innermost */
    bool exited;
    int scope; /* the call that is running, or 0 */
    int scope_count;
    bool exports_all;       /* set -a */
    bool keeps_last_stage;  /* shopt -s lastpipe */
    bool has_separators;    /* IFS has been assigned */
    bool evaluates;         /* the text is eval's, or a sourced file's */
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

/* state.c: limits, text and marks. */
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
void note_defaulted(Shell *shell, const char *name);

/* The first mark that is not just an unset variable's, on its own; or NULL. */
const char *unsettled_mark(Shell *shell, const char *text);

/* The text with the mark after each of its words. */
const char *doubted_text(Shell *shell, const char *text, const char *mark);

/* Whether the word, without its folder, is among the names. */
bool is_one_of(const char *word, const char *const *names);
const char *base_name(const char *path);

/* variables.c: NULL if it is unset. */
const Variable *find_variable(Shell *shell, const char *name);

/* The script's own last word on it, even if that unsets it or a veil hides it. */
const Variable *find_record(Shell *shell, const char *name);
Variable *push_variable(Shell *shell, Variable variable);
Variable *assign_words(Shell *shell, const char *name, Words value);
Variable *assign_text(Shell *shell, const char *name, const char *text);

/* Gives each variable that is local to the scope its value from before. */
void leave_scope(Shell *shell, int scope, const Variable *before);

/* assignments.c: the length of NAME, if the word is NAME=... or NAME+=...; otherwise 0. */
size_t assigned_name(const char *word);
bool assigns_item(const char *word); /* NAME[...]=... */

/* With a scope, it holds only for one command. */
void run_assignment(Shell *shell, const RawWord *word, int scope);

/* export, local and their like, before and after their words are expanded. */
bool is_declaration(const char *command);
void run_declaration(Shell *shell, const RawWord *word);
Truth run_expanded_declaration(Shell *shell, const Words *words);

/* lapses.c: this line cannot be followed. Returns whether this trace suspects it. */
bool note_lapse(Shell *shell);

/* It may assign the variable that the word starts with, or any if the word is NULL or unknown. */
void lapse_variables(Shell *shell, const char *word);
void lapse_arguments(Shell *shell);
void veil_variables(Shell *shell, const char *name);

/* It runs this text, or the file of this name, which may also define functions. Returns false, and
 * does nothing, if that is known only to set up tools. */
bool lapse_code(Shell *shell, const char *text);

/* It does assign the variable that the word names, but what is unknown. */
void forget_variable(Shell *shell, const char *word, const char *command);

/* What a program may do to the shell's variables and files. */
void note_program(Shell *shell, const Words *words);
void note_file_change(Shell *shell, const char *path, bool followed);
void check_file_changes(Shell *shell, const char *path, bool is_written);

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

/* A script's text as the parser wants it: lines end in \n, and nothing looks like a mark. */
const TextFile *add_script_file(Shell *shell, const TextFile *file);

/* builtins.c: returns false if the command is not built in. */
bool run_builtin(Shell *shell, const Words *words, Truth *truth);

/* Writes a mark for what a program would print. */
void print_unknown(Shell *shell, const Words *words);

/* run.c: what a subshell or a child does to these stays with it. */
typedef struct {
    const Variable *variables;
    const Function *functions;
    Words arguments;
    int scope;
    bool exports_all;
    bool exited;
} Surroundings;

Surroundings enter_subshell(const Shell *shell);
void leave_subshell(Shell *shell, const Surroundings *outer);
Truth run_statements(Shell *shell, const Statement *first);
Truth run_script(Shell *shell, const char *text);
const char *capture_output(Shell *shell, const char *text);

/* Runs what a `return` leaves, with arguments of its own if `words` holds any past the first. */
Truth run_called(Shell *shell, const Statement *body, const TextFile *file, const Words *words);

/* slurm.c: sets what Slurm would for the script's #SBATCH lines, and for sbatch's own options. */
void enter_allocation(Shell *shell, const char *script, const Words *options);

#endif
