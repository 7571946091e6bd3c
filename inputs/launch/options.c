#include "inputs/launch/import.h"

#include "inputs/syntax/names.h"
#include "inputs/syntax/units.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const TRUE_WORDS[] = {"true", "1", "yes", "on", NULL};
static const char *const FALSE_WORDS[] = {"false", "0", "no", "off", NULL};

Import *new_import(Reader *reader, const TextFile *file)
{
    Import *import = reader_take(reader, sizeof *import);
    *import = (Import){reader, file->origin, .files = {file}, .file_count = 1,
                       .options = reader_take(reader, (MAX_OPTIONS + 1) * sizeof(Option))};
    return import;
}

Option *option_as_written(const Import *import, const char *name)
{
    int number = name_set_find(&import->option_names, name);
    return number < 0 ? NULL : &import->options[number];
}

char *option_name(Reader *reader, const char *spelled)
{
    char *name = without_marks(reader, spelled + strspn(spelled, "-"));
    for (char *c = name; *c; c++) {
        *c = (char)(*c == '-' ? '_' : *c);
    }
    return name;
}

Option *option_add(Import *import, const char *spelled, const char *value, Origin origin)
{
    Reader *reader = import->reader;
    const char *name = option_name(reader, spelled);
    const char *doubt = find_mark(spelled);
    if (++import->mentions > MAX_OPTIONS) {
        reader_fail(reader, import->origin, NULL, "holds too many options; expected at most %d",
                    MAX_OPTIONS);
    }
    Option *option = &import->options[name_set_add(reader, &import->option_names, name)];
    if (option->name && !value && !option->value && !option->doubt) {
        doubt = NULL; /* the switch is on either way */
    } else if (value && option->value && strcmp(value, option->value) != 0) {
        option->replaced = option->value;
    }
    option->name = name;
    option->spelled = without_marks(reader, spelled);
    option->value = value;
    option->doubt = doubt;
    option->origin = origin;
    return option;
}

const Option *option_peek(const Import *import, const char *name)
{
    const Option *option = option_as_written(import, name);
    /* In a script, `none` is a value like any other. */
    bool empty = option && option->value &&
                 (strcmp(option->value, "None") == 0 || strcmp(option->value, "null") == 0);
    return empty ? NULL : option;
}

const Option *option_find(Import *import, const char *name)
{
    Option *option = option_as_written(import, name);
    if (option) {
        option->used = true;
    }
    report_doubts(import, name);
    return option_peek(import, name);
}

/* The last place, outside comments, where the file spells the option; better one with its value. */
static const char *find_spelling(const char *text, const Option *option)
{
    size_t length = strlen(option->spelled);
    size_t value_length = option->value ? strlen(option->value) : 0;
    const char *best = NULL;
    bool best_has_value = false;
    bool in_comment = false;
    for (const char *c = text; *c && length > 0; c++) {
        bool starts = c == text || strchr(" \t\n\"'(", c[-1]);
        in_comment = *c != '\n' && (in_comment || (starts && *c == '#'));
        if (in_comment || !starts || strncmp(c, option->spelled, length) != 0 ||
            !strchr(" \t\n\"'=:)", c[length])) {
            continue;
        }
        bool has_value = value_length > 0 && c[length] &&
                         strncmp(c + length + 1, option->value, value_length) == 0;
        best = has_value || !best_has_value ? c : best;
        best_has_value |= has_value;
    }
    return best;
}

Origin option_origin(const Import *import, const char *name)
{
    const Option *option = option_as_written(import, name);
    if (option && option->origin.file) {
        return option->origin;
    }
    for (int i = 0; option && i < import->file_count; i++) {
        const char *at = find_spelling(import->files[i]->text, option);
        if (at) {
            return origin_in_text(import->files[i], at);
        }
    }
    return import->origin;
}

const char *option_spelling(const Import *import, const char *name)
{
    const Option *option = option_as_written(import, name);
    return option ? option->spelled : name;
}

void option_fail(Import *import, const char *name, const char *format, ...)
{
    char text[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *place = doubtful_place(import, name);
    bool named = !place || strstr(text, place);
    reader_fail(import->reader, option_origin(import, name), option_spelling(import, name), "%s%s",
                text,
                named ? "" : reader_format(import->reader, " (%s cannot be followed)", place));
}

static _Noreturn void fail_unknown(Import *import, const char *name, const char *mark)
{
    const char *reason = mark_reason(import->trace->shell, mark);
    const char *place = doubtful_place(import, name);
    if (!mark_is_unset(import->trace->shell, mark)) {
        option_fail(
            import, name,
            "depends on %s, which only running the script would tell (%s%s%s); expected --env "
            "NAME=VALUE for the variable that holds it, or the run's log",
            reason, mark_place(import->trace->shell, mark), place ? ", " : "", place ? place : "");
    }
    if (place && !isdigit((unsigned char)reason[1])) {
        option_fail(import, name,
                    "depends on %s, which %s may set in a way that cannot be followed; expected "
                    "--env %s=VALUE",
                    reason, place, reason + 1);
    }
    if (isdigit((unsigned char)reason[1])) {
        option_fail(import, name,
                    "depends on the script's argument %s; expected its arguments after the file, "
                    "behind --",
                    reason);
    }
    option_fail(import, name,
                "depends on %s, which the script does not set; expected --env %s=VALUE", reason,
                reason + 1);
}

/* An unknown word after the value, as in `--seq-length 4096 $EXTRA`, is taken to be empty. */
static const char *known_value(Import *import, const Option *option)
{
    const char *value = option->value;
    const char *mark = value && import->trace ? find_mark(value) : NULL;
    if (option->doubt && import->trace) {
        fail_unknown(import, option->name, option->doubt);
    }
    if (mark && (mark == value || mark[-1] != ' ')) {
        fail_unknown(import, option->name, mark);
    }
    return mark ? reader_format(import->reader, "%.*s", (int)(mark - value - 1), value) : value;
}

const char *option_text(Import *import, const char *name, const char *absent)
{
    const Option *option = option_find(import, name);
    const char *value = option ? known_value(import, option) : absent;
    if (option && !value) {
        option_fail(import, name, "has no value; expected one after it");
    }
    return value;
}

bool option_on(Import *import, const char *name, bool absent)
{
    const Option *option = option_find(import, name);
    if (!option) {
        return absent;
    }
    bool bare =
        option->spelled[0] == '-' && option->value && find_mark(option->value) == option->value;
    if (bare && import->trace && !mark_is_unset(import->trace->shell, option->value)) {
        remark(import, true, "%.80s (%s) cannot be known; taken to add no options after %.80s.",
               mark_reason(import->trace->shell, option->value),
               mark_place(import->trace->shell, option->value), option->spelled);
    }
    const char *value =
        known_value(import, bare ? &(Option){.name = name, .doubt = option->doubt} : option);
    if (value && name_index(TRUE_WORDS, value) < 0 && name_index(FALSE_WORDS, value) < 0) {
        option_fail(import, name, "cannot use '%.60s'; expected %s", value,
                    option->spelled[0] == '-' ? "no value, as it is a switch" : "true or false");
    }
    return !value || name_index(TRUE_WORDS, value) >= 0;
}

bool option_is_set(const Option *option)
{
    static const char *const empty[] = {"", "0.0", "-1", "-1.0", "[]", "none", NULL};
    return option && (!option->value || (name_index(FALSE_WORDS, option->value) < 0 &&
                                         name_index(empty, option->value) < 0));
}

bool option_is_sure(const Option *option)
{
    return !option->doubt && !(option->value && find_mark(option->value));
}

double option_number(Import *import, const char *name, double least, double most, double absent)
{
    const char *text = option_text(import, name, NULL);
    double number = absent;
    if (text && (parse_quantity(text, UNIT_NONE, &number) || number < least || number > most)) {
        option_fail(import, name, "cannot use '%.60s'; expected a number from %.15g to %.15g", text,
                    least, most);
    }
    return number;
}

int option_whole(Import *import, const char *name, int least, int most, int absent)
{
    double number = option_number(import, name, least, most, absent);
    if (number != floor(number)) {
        option_fail(import, name, "cannot use %.15g; expected a whole number", number);
    }
    return (int)number;
}

const char *option_word(Import *import, const char *name, const char *absent)
{
    const char *text = option_text(import, name, NULL);
    if (!text) {
        return absent;
    }
    text += strncmp(text, "<class ", 7) == 0 ? 7 : 0;
    text += strspn(text, "[(<'\" ");
    char *word = reader_format(import->reader, "%.*s", (int)strcspn(text, "])>'\", :"), text);
    char *dot = strrchr(word, '.');
    if (!dot || !isalpha((unsigned char)dot[1])) {
        return word;
    }
    for (char *c = dot; *c; c++) { /* an enum's member */
        *c = (char)tolower((unsigned char)*c);
    }
    return dot + 1;
}

bool option_is(Import *import, const char *name, const char *word)
{
    return name_index(NAMES(word), option_word(import, name, "")) == 0;
}

int option_choice(Import *import, const char *name, const char *const *names, int absent)
{
    const char *word = option_word(import, name, NULL);
    int index = word ? name_index(names, word) : absent;
    if (word && index < 0) {
        char hint[MAX_MESSAGE / 2];
        option_fail(import, name, "cannot use '%.60s'; %s", word,
                    suggest_name(names, word, hint, sizeof hint));
    }
    return index;
}
