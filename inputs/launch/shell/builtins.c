/* The commands that change the shell's state, and the few whose output follows from their words. */
#include "inputs/launch/shell/state.h"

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
    if (shell->output) {
        print(shell, join_words(shell, words, from));
        print(shell, strcmp(operand(words, 1), "-n") == 0 ? "" : "\n");
    }
    return TRUTH_TRUE;
}

/* A format of one %s, %q or %d is repeated for each word. */
static Truth run_printf(Shell *shell, const Words *words)
{
    const char *format = operand(words, 1);
    if (strncmp(format, "-v", 2) == 0) {
        lapse_variables(shell, format[2] ? format + 2 : operand(words, 2));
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
        if (strchr(word, '[') || is_unsettled(shell, word)) {
            lapse_variables(shell, word);
        } else if (name_length(word) > 0) {
            Variable *variable = assign_words(shell, word, (Words){0});
            variable->unset = !shell->doubt;
            variable->exported = false;
        }
    }
    return TRUTH_TRUE;
}

static void lapse_arguments(Shell *shell)
{
    if (note_lapse(shell)) {
        shell->arguments = (Words){0};
        while (shell->arguments.count < 9) {
            shell_add_word(shell, &shell->arguments, unknown_mark(shell, NOT_FOLLOWED));
        }
    }
}

static Truth run_set(Shell *shell, const Words *words)
{
    bool plain = strcmp(operand(words, 1), "--") == 0;
    int at = 1;
    for (const char *word; *(word = operand(words, at)) && strchr("-+", *word) && word[1] != '-';) {
        at += strchr(word, 'o') ? 2 : 1;
        if (strchr(word, 'a') || strcmp(operand(words, at - 1), "allexport") == 0) {
            shell->exports_all = *word == '-';
        }
    }
    shell->arguments = plain ? words_from(words, 2) : shell->arguments;
    if (at < words->count &&
        (!plain || shell->doubt || is_unsettled(shell, join_words(shell, words, at)))) {
        lapse_arguments(shell);
    }
    return TRUTH_TRUE;
}

static Truth run_shift(Shell *shell, const Words *words)
{
    long count = words->count > 1 ? strtol(words->items[1], NULL, 10) : 1;
    if (shell->arguments.count > 0 && (shell->doubt || find_mark(operand(words, 1)))) {
        lapse_arguments(shell);
    }
    if (count <= 0 || count > shell->arguments.count) {
        return count == 0 ? TRUTH_TRUE : TRUTH_FALSE;
    }
    shell->arguments = words_from(&shell->arguments, (int)count);
    return TRUTH_TRUE;
}

/* Only `read -d '' NAME <<END` is followed; other names become unknown. */
static Truth run_read(Shell *shell, const Words *words)
{
    bool whole = shell->input && words_hold(words, "-d") && words_hold(words, "");
    for (int i = 1; i < words->count; i++) {
        if (name_length(words->items[i]) > 0) {
            assign_text(shell, words->items[i],
                        whole ? shell->input : unknown_mark(shell, "what `read` reads"));
        }
    }
    const char *last = words->items[words->count - 1];
    if (words->count == 1 || last[name_length(last)]) {
        lapse_variables(shell, strchr(last, '[') || find_mark(last) ? last : "REPLY");
    }
    return TRUTH_UNKNOWN;
}

static Truth run_jump(Shell *shell, const Words *words)
{
    char initial = words->items[0][0];
    long loops = initial == 'r' ? 0 : strtol(operand(words, 1), NULL, 10);
    shell->doubted_loops = loops > 1 && note_lapse(shell) ? loops - 1 : shell->doubted_loops;
    if (shell->doubt) {
        shell->doubt_after_jump = shell->doubt;
    } else {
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
    const char *text = join_words(shell, words, 1);
    Truth truth = run_script(shell, text);
    /* The \n of $'...' and of echo -e stays as it is, and may hide the start of a line. */
    for (const char *c = text; (c = strstr(c, "\\n")); c += 2) {
        if (assigned_name(c + 2) || strncmp(c + 2, "export ", strlen("export ")) == 0) {
            lapse_variables(shell, "*");
        }
    }
    return truth;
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
    {"basename", run_basename},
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
