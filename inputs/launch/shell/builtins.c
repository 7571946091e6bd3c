/* The commands that change the shell's state, and the few whose output follows from their words. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <stdlib.h>
#include <string.h>

static const char *operand(const Words *words, int at)
{
    return at < words->count ? words->items[at] : "";
}

static Words words_from(const Words *words, int from)
{
    from = from < words->count ? from : words->count;
    return (Words){words->items + from, words->count - from, 0};
}

static void print(Shell *shell, const char *text)
{
    if (shell->output) {
        text_put(shell, shell->output, text);
    }
}

void print_unknown(Shell *shell, const Words *words)
{
    if (shell->output) {
        const char *command = with_reasons(shell, join_words(shell, words, 0));
        print(shell, unknown_mark(shell, reader_format(shell->reader, "$(%.56s)", command)));
    }
}

static Truth run_nothing(Shell *shell, const Words *words)
{
    (void)shell;
    return strcmp(words->items[0], "false") == 0 ? TRUTH_FALSE : TRUTH_TRUE;
}

static Truth run_echo(Shell *shell, const Words *words)
{
    int from = 1;
    while (strcmp(operand(words, from), "-e") == 0 || strcmp(operand(words, from), "-n") == 0) {
        from++;
    }
    if (shell->output && words_hold(words, "-e") && strstr(join_words(shell, words, from), "\\n")) {
        print_unknown(shell, words);
        print(shell, "\n");
    } else if (shell->output) {
        print(shell, join_words(shell, words, from));
        print(shell, strcmp(operand(words, 1), "-n") == 0 ? "" : "\n");
    }
    return TRUTH_TRUE;
}

/* A format of one %s, %q or %d is repeated for each word. */
static Truth run_printf(Shell *shell, const Words *words)
{
    const char *format = operand(words, 1);
    if (starts_with(format, "-v")) {
        forget_variable(shell, format[2] ? format + 2 : operand(words, 2), "printf -v");
        return TRUTH_TRUE;
    }
    bool plain = format[0] == '%' && format[1] && strchr("sqd", format[1]) &&
                 (!format[2] || strcmp(format + 2, " ") == 0 || strcmp(format + 2, "\\n") == 0);
    for (int i = 2; plain && i < words->count; i++) {
        const char *quote = format[1] == 'q' && !strchr(words->items[i], '\'') ? "'" : "";
        print(shell, quote);
        print(shell, words->items[i]);
        print(shell, quote);
        print(shell, format[2] == '\\' ? "\n" : format + 2);
    }
    if (!plain) {
        print_unknown(shell, words);
    }
    return TRUTH_TRUE;
}

static Truth run_cat(Shell *shell, const Words *words)
{
    if (shell->input && words->count == 1) {
        print(shell, shell->input);
    } else {
        print_unknown(shell, words);
    }
    return TRUTH_PRESUMED;
}

/* bc's -l and scale= give fractions, which makes them unknown. */
static Truth run_calculator(Shell *shell, const Words *words)
{
    bool is_bc = strcmp(words->items[0], "bc") == 0;
    if (is_bc && (!shell->input || words->count > 1)) {
        print_unknown(shell, words);
    } else {
        print(shell,
              evaluate_arithmetic(shell, is_bc ? shell->input : join_words(shell, words, 1)));
    }
    return TRUTH_PRESUMED;
}

static Truth run_seq(Shell *shell, const Words *words)
{
    long bounds[2] = {1, 1};
    bool plain = words->count == 2 || words->count == 3;
    for (int i = 1; plain && i < words->count; i++) {
        size_t digits = strspn(words->items[i], "0123456789");
        plain = digits > 0 && digits < 10 && !words->items[i][digits];
        bounds[2 - words->count + i] = strtol(words->items[i], NULL, 10);
    }
    if (!plain || bounds[1] - bounds[0] > MAX_SHELL_ROUNDS) {
        print_unknown(shell, words);
        return TRUTH_PRESUMED;
    }
    for (long i = bounds[0]; i <= bounds[1]; i++) {
        print(shell, number_text(shell, i));
        print(shell, "\n");
    }
    return TRUTH_TRUE;
}

static Truth run_basename(Shell *shell, const Words *words)
{
    const char *path = operand(words, 1);
    if (words->count == 2 && *path && path[strlen(path) - 1] != '/') {
        print(shell, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    } else {
        print_unknown(shell, words);
    }
    return TRUTH_PRESUMED;
}

static Truth run_let(Shell *shell, const Words *words)
{
    for (int i = 1; i < words->count; i++) {
        evaluate_arithmetic(shell, words->items[i]);
    }
    return TRUTH_PRESUMED;
}

static Truth run_test(Shell *shell, const Words *words)
{
    Words test = words_from(words, 1);
    test.count -= words->items[0][0] == '[' && test.count > 0;
    return evaluate_test(shell, &test, false);
}

static Truth run_unset(Shell *shell, const Words *words)
{
    for (int i = 1; i < words->count && !words_hold(words, "-f"); i++) {
        const char *word = words->items[i];
        if (strchr(word, '[') || unsettled_mark(shell, word)) {
            lapse_variables(shell, word);
        } else if (name_length(word) > 0) {
            Variable *variable = assign_words(shell, word, (Words){0});
            variable->unset = variable->value.count == 0;
            variable->traits = variable->unset ? 0 : variable->traits;
        }
    }
    return TRUTH_TRUE;
}

/* set [-+]LETTERS... [-+]o NAME... [--] ARGUMENT... */
static Truth run_set(Shell *shell, const Words *words)
{
    int at = 1;
    for (const char *word; *(word = operand(words, at)) && strchr("-+", *word) && word[1] != '-';) {
        bool named = strchr(word, 'o') != NULL;
        if (strchr(word, 'a') || (named && strcmp(operand(words, at + 1), "allexport") == 0)) {
            shell->exports_all = *word == '-';
        }
        at += 1 + named;
    }
    if (at < words->count) {
        shell->arguments = words_from(words, at + (strcmp(words->items[at], "--") == 0));
    }
    /* What is unknown may be any number of words. */
    if (at < words->count &&
        (shell->doubt || unsettled_mark(shell, join_words(shell, words, at)))) {
        lapse_arguments(shell);
    }
    return TRUTH_TRUE;
}

static Truth run_shift(Shell *shell, const Words *words)
{
    long count = words->count > 1 ? strtol(words->items[1], NULL, 10) : 1;
    bool possible = count >= 0 && count <= shell->arguments.count;
    bool unsure = shell->arguments.count > 0 && (shell->doubt || find_mark(operand(words, 1)));
    if (possible) {
        shell->arguments = words_from(&shell->arguments, (int)count);
    }
    if (unsure) {
        lapse_arguments(shell);
    }
    return possible ? TRUTH_TRUE : TRUTH_FALSE;
}

/* Also mapfile. Only `read -d '' NAME <<END` is followed; other names become unknown. */
static Truth run_read(Shell *shell, const Words *words)
{
    bool reads = strcmp(words->items[0], "read") == 0;
    const char *with_values = reads ? "dinNptu" : "dnOsuCc";
    int at = 1;
    for (const char *word; *(word = operand(words, at)) == '-';) {
        const char *letter = strpbrk(word, with_values);
        at += 1 + (letter && !letter[1]);
    }
    if (reads && shell->input && at == words->count - 1 && words_hold(words, "") &&
        (words_hold(words, "-d") || words_hold(words, "-rd")) && !words_hold(words, "-a")) {
        assign_text(shell, words->items[at], shell->input);
        return TRUTH_UNKNOWN;
    }
    if (at >= words->count) {
        forget_variable(shell, reads ? "REPLY" : "MAPFILE", words->items[0]);
    }
    for (; at < words->count; at++) {
        if (words->items[at][0] != '-' && words->items[at][0]) {
            forget_variable(shell, words->items[at], words->items[0]);
        }
    }
    return TRUTH_UNKNOWN;
}

/* Without arguments to parse, it ends at once. */
static Truth run_getopts(Shell *shell, const Words *words)
{
    if (shell->arguments.count == 0 && words->count <= 3) {
        assign_text(shell, "OPTIND", "1");
        return TRUTH_FALSE;
    }
    shell->trace.used_arguments = true;
    forget_variable(shell, operand(words, 2), "getopts");
    forget_variable(shell, "OPTARG", "getopts");
    forget_variable(shell, "OPTIND", "getopts");
    return TRUTH_UNKNOWN;
}

static Truth run_jump(Shell *shell, const Words *words)
{
    char initial = words->items[0][0];
    if (shell->doubt) {
        shell->doubt_after_jump = shell->doubt;
    } else {
        long loops = initial == 'r' ? 0 : strtol(operand(words, 1), NULL, 10);
        loops = loops < shell->loops ? loops : shell->loops;
        shell->jump_loops = loops > 1 ? (int)loops - 1 : 0;
        shell->jump = initial == 'b' ? JUMP_BREAK : initial == 'c' ? JUMP_CONTINUE : JUMP_RETURN;
    }
    bool failed = initial == 'r' && words->count > 1 && strcmp(words->items[1], "0") != 0;
    return failed ? TRUTH_FALSE : TRUTH_TRUE;
}

/* Most exits complain of an argument or a file that a real launch would have, so reading goes on.
 */
static Truth run_exit(Shell *shell, const Words *words)
{
    shell->exited |= !shell->doubt && (words->count == 1 || strcmp(words->items[1], "0") == 0);
    return TRUTH_TRUE;
}

static Truth run_eval(Shell *shell, const Words *words)
{
    bool evaluated = shell->evaluates;
    shell->evaluates = true;
    Truth truth = run_script(shell, join_words(shell, words, 1));
    shell->evaluates = evaluated;
    return truth;
}

/* A trap may run before any later command. Those for signals and errors only clean up, unless they
 * start by assigning. */
static Truth run_trap(Shell *shell, const Words *words)
{
    const char *action = operand(words, 1);
    size_t length = strcmp(operand(words, 2), "EXIT") == 0 ? 0 : assigned_name(action);
    bool runs = words_hold(words, "DEBUG") || words_hold(words, "RETURN");
    if ((runs || length > 0) && *action != '-' && note_lapse(shell)) {
        shell->trap_veils = runs ? "*" : shell_copy(shell, action, length);
    }
    return TRUTH_TRUE;
}

static Truth run_shopt(Shell *shell, const Words *words)
{
    bool sets = words_hold(words, "-s");
    shell->has_unseen_names |= sets && words_hold(words, "expand_aliases");
    shell->keeps_last_stage = words_hold(words, "lastpipe") ? sets : shell->keeps_last_stage;
    return TRUTH_TRUE;
}

static const struct {
    const char *name;
    Truth (*run)(Shell *shell, const Words *words);
} BUILTINS[] = {
    {":", run_nothing},         {"true", run_nothing},  {"false", run_nothing},
    {"echo", run_echo},         {"printf", run_printf}, {"cat", run_cat},
    {"expr", run_calculator},   {"bc", run_calculator}, {"seq", run_seq},
    {"let", run_let},           {"test", run_test},     {"[", run_test},
    {"unset", run_unset},       {"set", run_set},       {"shift", run_shift},
    {"read", run_read},         {"break", run_jump},    {"continue", run_jump},
    {"return", run_jump},       {"exit", run_exit},     {"eval", run_eval},
    {"basename", run_basename}, {"mapfile", run_read},  {"readarray", run_read},
    {"getopts", run_getopts},   {"trap", run_trap},     {"shopt", run_shopt},
};

bool run_builtin(Shell *shell, const Words *words, Truth *truth)
{
    for (size_t i = 0; i < sizeof BUILTINS / sizeof *BUILTINS; i++) {
        if (strcmp(BUILTINS[i].name, words->items[0]) == 0) {
            *truth = BUILTINS[i].run(shell, words);
            return true;
        }
    }
    return false;
}
