#include "inputs/launch/options.h"

#include "inputs/syntax/names.h"
#include "inputs/syntax/units.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const TRUE_WORDS[] = {"true", "1", "yes", "on", NULL};
static const char *const FALSE_WORDS[] = {"false", "0", "no", "off", NULL};

/* FNV-1a */
static size_t bucket_of(const char *name)
{
    unsigned hash = 2166136261U;
    for (; *name; name++) {
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    }
    return hash % OPTION_BUCKETS;
}

Option *option_as_written(const Options *options, const char *name)
{
    Option *option = options->buckets[bucket_of(name)];
    while (option && strcmp(option->name, name) != 0) {
        option = option->next_in_bucket;
    }
    return option;
}

char *option_name(Reader *reader, const char *spelled)
{
    char *name = without_marks(reader, spelled + strspn(spelled, "-"));
    for (char *c = name; *c; c++) {
        *c = (char)(*c == '-' ? '_' : *c);
    }
    return name;
}

Option *option_add(Options *options, const char *spelled, const char *value, Origin origin)
{
    Reader *reader = options->reader;
    const char *name = option_name(reader, spelled);
    Option *option = option_as_written(options, name);
    const char *doubt = find_mark(spelled);
    if (++options->count > MAX_OPTIONS) {
        reader_fail(reader, options->files[0]->origin, NULL,
                    "holds too many options; expected at most %d", MAX_OPTIONS);
    }
    if (!option) {
        option = reader_take(reader, sizeof *option);
        option->next_in_bucket = options->buckets[bucket_of(name)];
        options->buckets[bucket_of(name)] = option;
        *(options->last ? &options->last->next : &options->first) = option;
        options->last = option;
    } else if (!value && !option->value && !option->doubt) {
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

const Option *option_peek(const Options *options, const char *name)
{
    const Option *option = option_as_written(options, name);
    /* In a script, `none` is a value like any other. */
    bool empty = option && option->value &&
                 (strcmp(option->value, "None") == 0 || strcmp(option->value, "null") == 0);
    return empty ? NULL : option;
}

const Option *option_find(Options *options, const char *name)
{
    Option *option = option_as_written(options, name);
    if (option) {
        option->used = true;
    }
    return option_peek(options, name);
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

Origin option_origin(const Options *options, const char *name)
{
    const Option *option = option_as_written(options, name);
    if (option && option->origin.file) {
        return option->origin;
    }
    for (int i = 0; option && i < options->file_count; i++) {
        const char *at = find_spelling(options->files[i]->text, option);
        if (at) {
            return origin_in_text(options->files[i], at);
        }
    }
    return options->files[0]->origin;
}

void option_fail(Options *options, const char *name, const char *format, ...)
{
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const Option *option = option_as_written(options, name);
    reader_fail(options->reader, option_origin(options, name), option ? option->spelled : name,
                "%s", message);
}

static _Noreturn void fail_unknown(Options *options, const char *name, const char *mark)
{
    const char *reason = mark_reason(options->shell, mark);
    if (!mark_is_unset(options->shell, mark)) {
        option_fail(options, name,
                    "depends on %s, which only running the script would tell; expected --env "
                    "NAME=VALUE for the variable that holds it, or the run's log",
                    reason);
    }
    if (isdigit((unsigned char)reason[1])) {
        option_fail(options, name,
                    "depends on the script's argument %s; expected its arguments after the file, "
                    "behind --",
                    reason);
    }
    option_fail(options, name,
                "depends on %s, which the script does not set; expected --env %s=VALUE", reason,
                reason + 1);
}

/* An unknown word after the value, as in `--seq-length 4096 $EXTRA`, is taken to be empty. */
static const char *known_value(Options *options, const Option *option)
{
    const char *value = option->value;
    const char *mark = value && options->shell ? find_mark(value) : NULL;
    if (option->doubt && options->shell) {
        fail_unknown(options, option->name, option->doubt);
    }
    if (mark && (mark == value || mark[-1] != ' ')) {
        fail_unknown(options, option->name, mark);
    }
    return mark ? reader_format(options->reader, "%.*s", (int)(mark - value - 1), value) : value;
}

const char *option_text(Options *options, const char *name, const char *absent)
{
    const Option *option = option_find(options, name);
    const char *value = option ? known_value(options, option) : absent;
    if (option && !value) {
        option_fail(options, name, "has no value; expected one after it");
    }
    return value;
}

bool option_on(Options *options, const char *name, bool absent)
{
    const Option *option = option_find(options, name);
    if (!option) {
        return absent;
    }
    bool bare =
        option->spelled[0] == '-' && option->value && find_mark(option->value) == option->value;
    const char *value =
        known_value(options, bare ? &(Option){.name = name, .doubt = option->doubt} : option);
    if (value && name_index(TRUE_WORDS, value) < 0 && name_index(FALSE_WORDS, value) < 0) {
        option_fail(options, name, "cannot use '%.60s'; expected %s", value,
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

double option_number(Options *options, const char *name, double least, double most, double absent)
{
    const char *text = option_text(options, name, NULL);
    double number = absent;
    if (text && (parse_quantity(text, UNIT_NONE, &number) || number < least || number > most)) {
        option_fail(options, name, "cannot use '%.60s'; expected a number from %.15g to %.15g",
                    text, least, most);
    }
    return number;
}

int option_whole(Options *options, const char *name, int least, int most, int absent)
{
    double number = option_number(options, name, least, most, absent);
    if (number != floor(number)) {
        option_fail(options, name, "cannot use %.15g; expected a whole number", number);
    }
    return (int)number;
}

const char *option_word(Options *options, const char *name, const char *absent)
{
    const char *text = option_text(options, name, NULL);
    if (!text) {
        return absent;
    }
    text += strncmp(text, "<class ", 7) == 0 ? 7 : 0;
    text += strspn(text, "[(<'\" ");
    char *word = reader_format(options->reader, "%.*s", (int)strcspn(text, "])>'\", :"), text);
    char *dot = strrchr(word, '.');
    if (!dot || !isalpha((unsigned char)dot[1])) {
        return word;
    }
    for (char *c = dot; *c; c++) { /* an enum's member */
        *c = (char)tolower((unsigned char)*c);
    }
    return dot + 1;
}

bool option_is(Options *options, const char *name, const char *word)
{
    return name_index((const char *const[]){word, NULL}, option_word(options, name, "")) == 0;
}

int option_choice(Options *options, const char *name, const char *const *names, int absent)
{
    const char *word = option_word(options, name, NULL);
    int index = word ? name_index(names, word) : absent;
    if (word && index < 0) {
        char hint[MAX_MESSAGE / 2];
        option_fail(options, name, "cannot use '%.60s'; %s", word,
                    suggest_name(names, word, hint, sizeof hint));
    }
    return index;
}
