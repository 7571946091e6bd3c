/* Expands a word: quotes, substitutions, and splitting at white space. File names are not matched.
 */
#include "inputs/launch/shell/state.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Shell *shell;
    Words *fields; /* NULL to keep the word whole */
    Text field;
    bool started; /* the field exists, even if it is empty */
} Expansion;

static void end_field(Expansion *expansion)
{
    if (expansion->started) {
        shell_add_word(expansion->shell, expansion->fields, text_of(&expansion->field));
    }
    expansion->field = (Text){0};
    expansion->started = false;
}

static void put(Expansion *expansion, const char *text, size_t length)
{
    text_add(expansion->shell, &expansion->field, text, length);
    expansion->started = true;
}

static void put_result(Expansion *expansion, const char *text, bool quoted)
{
    if (quoted || !expansion->fields) {
        put(expansion, text, strlen(text));
        return;
    }
    Shell *shell = expansion->shell;
    const char *others = shell->has_separators ? variable_text(shell->variables, "IFS") : NULL;
    if (others && ispunct((unsigned char)*others) && *others != '\\' && strpbrk(text, others)) {
        text = lapse_text(shell, text);
    }
    while (*text) {
        size_t length = strcspn(text, " \t\n");
        if (length > 0) {
            put(expansion, text, length);
        } else {
            shell_spend(expansion->shell, 1);
            end_field(expansion);
        }
        text += length > 0 ? length : 1;
    }
}

static void put_parameter(Expansion *expansion, const char *inside, size_t length, bool quoted)
{
    Shell *shell = expansion->shell;
    bool as_list = false;
    Words items = expand_parameter(shell, shell_copy(shell, inside, length), &as_list);
    expansion->started |= quoted && !as_list;
    for (int i = 0; i < items.count; i++) {
        if (i > 0) {
            put_result(expansion, " ", quoted && !as_list);
        }
        put_result(expansion, items.items[i], quoted);
    }
}

/* `c` is at a dollar or a backquote. */
static const char *put_substitution(Expansion *expansion, const char *c, bool quoted)
{
    Shell *shell = expansion->shell;
    if (*c == '$' && c[1] != '(' && c[1] != '{') {
        size_t length = name_length(c + 1);
        length += length == 0 && c[1] && strchr("0123456789@*#?$!", c[1]);
        if (length > 0) {
            put_parameter(expansion, c + 1, length, quoted);
        } else {
            put(expansion, c, 1);
        }
        return c + 1 + length;
    }
    const char *end = skip_quoted(shell, c, quoted);
    const char *inside = c + (*c == '$' ? 2 : 1);
    size_t length = (size_t)(end - inside - 1);
    if (*c == '$' && c[1] == '{') {
        put_parameter(expansion, inside, length, quoted);
    } else if (*c == '$' && *inside == '(' && skip_brackets(shell, inside) == end - 1) {
        const char *sum = expand_whole(shell, shell_copy(shell, inside, length));
        put_result(expansion, evaluate_arithmetic(shell, sum), quoted);
    } else {
        const char *output = capture_output(shell, shell_copy(shell, inside, length));
        put_result(expansion, *inside == '<' ? lapse_text(shell, output) : output, quoted);
    }
    return end;
}

/* Inside double quotes or a here-document, where a backslash only escapes `special`. */
static void put_interpolated(Expansion *expansion, const char *c, const char *end,
                             const char *special)
{
    while (c < end) {
        if (*c == '$' || *c == '`') {
            c = put_substitution(expansion, c, true);
        } else if (*c == '\\' && c + 1 < end && strchr(special, c[1])) {
            put(expansion, c + 1, c[1] != '\n');
            c += 2;
        } else {
            put(expansion, c++, 1);
        }
    }
}

static void put_word(Expansion *expansion, const char *c)
{
    Shell *shell = expansion->shell;
    bool was_in_expansion = shell->in_expansion;
    shell->in_expansion = true;
    shell_enter(shell);
    while (*c) {
        if (*c == '\'' || *c == '"' || (*c == '$' && c[1] == '\'')) {
            const char *end = skip_quoted(shell, c, false);
            c += *c == '$' ? 2 : 1;
            if (c[-1] == '"' && c < end - 1) {
                put_interpolated(expansion, c, end - 1, "$`\"\\\n");
            } else {
                put(expansion, c, (size_t)(end - 1 - c));
            }
            c = end;
        } else if (*c == '$' || *c == '`') {
            c = put_substitution(expansion, c, false);
        } else if (*c == '\\' && c[1] == '\n') {
            c += 2;
        } else {
            c += *c == '\\' && c[1];
            put(expansion, c++, 1);
        }
    }
    shell_leave(shell);
    shell->in_expansion = was_in_expansion;
}

/* {1..8} */
static bool expand_range(Shell *shell, const char *word, Words *fields)
{
    char *end = NULL;
    long first = *word == '{' && isdigit((unsigned char)word[1]) ? strtol(word + 1, &end, 10) : 0;
    if (!end || strncmp(end, "..", 2) != 0 || !isdigit((unsigned char)end[2])) {
        return false;
    }
    long last = strtol(end + 2, &end, 10);
    if (strcmp(end, "}") != 0 || last < first || last - first > MAX_SHELL_ROUNDS) {
        return false;
    }
    for (long i = 0; i <= last - first; i++) {
        shell_add_word(shell, fields, number_text(shell, first + i));
    }
    return true;
}

void expand_word(Shell *shell, const char *word, Words *fields)
{
    if (!expand_range(shell, word, fields)) {
        Expansion expansion = {.shell = shell, .fields = fields};
        put_word(&expansion, word);
        end_field(&expansion);
    }
}

const char *expand_whole(Shell *shell, const char *word)
{
    Expansion expansion = {.shell = shell};
    put_word(&expansion, word);
    return text_of(&expansion.field);
}

const char *expand_document(Shell *shell, const char *text)
{
    Expansion expansion = {.shell = shell};
    bool was_in_expansion = shell->in_expansion;
    shell->in_expansion = true;
    put_interpolated(&expansion, text, text + strlen(text), "$`\\\n");
    shell->in_expansion = was_in_expansion;
    return text_of(&expansion.field);
}
