/* ${NAME}, with an index, a default, a length, a trim or a replacement. */
#include "inputs/launch/shell/state.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MATCHED = 1 << 16 };

typedef struct {
    const char *name;
    Words items;
    bool is_set;
    bool is_list;
} Parameter;

static Words one_word(Shell *shell, const char *text)
{
    Words words = {0};
    shell_add_word(shell, &words, text);
    return words;
}

bool matches_pattern(Shell *shell, const char *pattern, const char *text)
{
    size_t length = strlen(pattern);
    bool wild = strpbrk(pattern, "*[") != NULL;
    shell_spend(shell, wild ? (length + 1) * (strlen(text) + 1) : length + 1);
    return fnmatch(pattern, text, 0) == 0;
}

static Parameter look_up(Shell *shell, const char *name)
{
    Parameter parameter = {.name = name, .is_set = true};
    const Words *arguments = &shell->arguments;
    if (name_length(name) > 0) {
        const Variable *variable = find_variable(shell, name);
        parameter.is_set = variable != NULL;
        parameter.items = variable ? variable->value : parameter.items;
        return parameter;
    }
    long position = strtol(name, NULL, 10);
    shell->trace.used_arguments |= position > 0 || strchr("@*#", *name);
    if (*name == '@' || *name == '*') {
        parameter.items = *arguments;
        parameter.is_list = true;
    } else if (*name == '#') {
        parameter.items = one_word(shell, number_text(shell, arguments->count));
    } else if (position == 0) {
        parameter.items =
            one_word(shell, unknown_mark(shell, reader_format(shell->reader, "${%.9s}", name)));
    } else if (position <= arguments->count) {
        parameter.items = one_word(shell, arguments->items[position - 1]);
    } else {
        parameter.is_set = false;
    }
    return parameter;
}

/* Keeps one item, or with [@] and [*] all. Returns what follows the index. */
static const char *take_index(Shell *shell, Parameter *parameter, const char *c)
{
    const char *end = *c == '[' ? strchr(c, ']') : NULL;
    parameter->is_list |= end == c + 2 && (c[1] == '@' || c[1] == '*');
    if (!parameter->is_list) {
        const char *index =
            end ? evaluate_arithmetic(
                      shell, expand_whole(shell, shell_copy(shell, c + 1, (size_t)(end - c - 1))))
                : "0";
        long long at = find_mark(index) ? 0 : strtoll(index, NULL, 10);
        at += at < 0 ? parameter->items.count : 0;
        parameter->is_set = at >= 0 && at < parameter->items.count;
        const char *mark = parameter->items.count > 0 ? find_mark(parameter->items.items[0]) : NULL;
        parameter->items = find_mark(index) && !mark ? one_word(shell, index)
                           : parameter->is_set       ? one_word(shell, parameter->items.items[at])
                           : mark
                               ? one_word(shell, shell_copy(shell, mark, strnlen(mark, MARK_BYTES)))
                               : (Words){0};
        parameter->is_set = parameter->items.count > 0;
    }
    return end ? end + 1 : c;
}

/* - = + and ?, each with or without a colon. */
static Words with_default(Shell *shell, const Parameter *parameter, const char *operation)
{
    bool colon = *operation == ':';
    char sign = operation[colon];
    const char *settled = settled_text(shell, join_words(shell, &parameter->items, 0));
    bool absent = !parameter->is_set || (colon && settled && !*settled);
    if (!parameter->is_set) {
        note_defaulted(shell, parameter->name);
    }
    /* `local NAME` is taken to set it empty, where bash leaves it unset. */
    if (!colon && shell->calls > 0 && !absent && settled && !*settled && note_lapse(shell)) {
        return one_word(shell, unknown_mark(shell, NOT_FOLLOWED));
    }
    if (absent == (sign == '+')) {
        return absent ? (Words){0} : parameter->items;
    }
    if (sign == '?') {
        return one_word(shell, unset_mark(shell, parameter->name));
    }
    const char *other = expand_whole(shell, operation + colon + 1);
    if (sign == '=') {
        assign_text(shell, parameter->name, other);
    }
    return one_word(shell, settled ? other : lapse_text(shell, other)); /* it may be empty */
}

/* # ## % and %% */
static const char *trimmed(Shell *shell, const char *text, const char *operation)
{
    bool longest = operation[1] == operation[0];
    bool front = *operation == '#';
    const char *pattern = expand_whole(shell, operation + 1 + longest);
    size_t length = strlen(text);
    char *part = shell_copy(shell, text, length);
    for (size_t i = 0; i <= length; i++) {
        size_t cut = longest == front ? length - i : i;
        part[cut] = '\0';
        if (matches_pattern(shell, pattern, front ? part : text + cut)) {
            return front ? text + cut : part;
        }
        part[cut] = text[cut];
    }
    return text;
}

/* / and //, for a pattern without wildcards; otherwise NULL. */
static const char *replaced(Shell *shell, const char *text, const char *operation)
{
    bool all = operation[1] == '/';
    const char *c = operation + 1 + all;
    size_t length = strcspn(c, "/");
    const char *old = shell_copy(shell, c, length);
    if (length == 0 || strpbrk(old, "*?[#%\\'\"`$")) {
        return NULL;
    }
    const char *replacement = expand_whole(shell, c + length + (c[length] == '/'));
    Text result = {0};
    for (const char *found = strstr(text, old); found; found = all ? strstr(text, old) : NULL) {
        text_add(shell, &result, text, (size_t)(found - text));
        text_put(shell, &result, replacement);
        text = found + length;
    }
    text_put(shell, &result, text);
    return text_of(&result);
}

/* ,, and ^^ */
static const char *in_one_case(Shell *shell, const char *text, bool upper)
{
    char *copy = shell_copy(shell, text, strlen(text));
    for (char *c = copy; *c; c++) {
        *c = (char)(upper ? toupper((unsigned char)*c) : tolower((unsigned char)*c));
    }
    return copy;
}

/* NULL for an operator that is not followed. */
static const char *transformed(Shell *shell, const char *text, const char *operation)
{
    if (strlen(text) > LONGEST_MATCHED || find_mark(text)) {
        return NULL;
    }
    if (*operation == '#' || *operation == '%') {
        return trimmed(shell, text, operation);
    }
    if (strcmp(operation, ",,") == 0 || strcmp(operation, "^^") == 0) {
        return in_one_case(shell, text, *operation == '^');
    }
    return *operation == '/' ? replaced(shell, text, operation) : NULL;
}

static Words length_of(Shell *shell, const Parameter *parameter)
{
    const char *whole = settled_text(shell, join_words(shell, &parameter->items, 0));
    if (!whole) {
        return one_word(
            shell, unknown_mark(shell, reader_format(shell->reader, "${#%.40s}", parameter->name)));
    }
    return one_word(shell, number_text(shell, parameter->is_list ? parameter->items.count
                                                                 : (long long)strlen(whole)));
}

Words expand_parameter(Shell *shell, const char *inside, bool *as_list)
{
    bool measured = inside[0] == '#' && inside[1];
    const char *c = inside + measured;
    size_t length = name_length(c) + strspn(c, "0123456789");
    length += length == 0 && *c;
    Parameter parameter = look_up(shell, shell_copy(shell, c, length));
    const char *operation = take_index(shell, &parameter, c + length);
    *as_list = parameter.is_list && !measured && *c != '*' && strncmp(c + length, "[*]", 3) != 0;
    if (measured) {
        return length_of(shell, &parameter);
    }
    if (*c != '!' && operation[*operation == ':'] && strchr("-=+?", operation[*operation == ':'])) {
        return with_default(shell, &parameter, operation);
    }
    if (*c == '!' && strchr(operation, '=')) { /* ${!NAME:=VALUE} */
        lapse_variables(shell, "*");
    }
    if (!parameter.is_set) {
        return one_word(shell, unset_mark(shell, parameter.name));
    }
    if (!*operation) {
        return parameter.items;
    }
    Words results = {0};
    for (int i = 0; i < parameter.items.count; i++) {
        const char *result = transformed(shell, parameter.items.items[i], operation);
        shell_add_word(shell, &results,
                       result
                           ? result
                           : unknown_mark(shell, reader_format(shell->reader, "${%.56s}", inside)));
    }
    return results;
}
