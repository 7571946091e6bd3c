#include "planner/cli/arguments.h"

#include "planner/cli/flags.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static Status refuse_flag(const Command *command, const char *name)
{
    Flag flags[MAX_FLAGS];
    const char *names[MAX_FLAGS + 1] = {NULL};
    for (int i = 0, count = list_flags(command, flags, NULL); i < count; i++) {
        names[i] = flags[i].name + 2;
    }
    const char *nearest = meshplan_nearest_name(names, name + strspn(name, "-"));
    if (nearest && *nearest) {
        return complain(MESHPLAN_BAD_INPUT, "%s: unknown flag of `meshplan %s`; did you mean --%s?",
                        name, command->name, nearest);
    }
    return complain(MESHPLAN_BAD_INPUT,
                    "%s: unknown flag of `meshplan %s`; see `meshplan %s --help`", name,
                    command->name, command->name);
}

const char *flag_value(const Arguments *arguments, const char *flag)
{
    for (int i = arguments->option_count - 1; i >= 0; i--) {
        if (strcmp(arguments->options[i].flag, flag) == 0) {
            return arguments->options[i].value;
        }
    }
    return NULL;
}

Status refuse_flag_value(const char *flag, const char *value, const char *expected)
{
    return complain(MESHPLAN_BAD_INPUT, "%s: cannot use '%.100s'; %s", flag, value, expected);
}

/* This and the next return NULL, or what was expected. `own` is NULL for a common flag. */
static const char *add_option(Arguments *arguments, const Flag *flag, const OwnFlag *own,
                              const char *value)
{
    if (own && !own->repeats && flag_value(arguments, flag->name)) {
        return "the flag is given twice; expected it once";
    }
    if (arguments->option_count == MAX_SETTINGS) {
        return "expected at most 256 flags";
    }
    arguments->options[arguments->option_count++] = (OwnValue){flag->name, value};
    return *value                             ? NULL
           : own                              ? "expected a value"
           : strcmp(flag->value, "FILE") == 0 ? "expected a file"
                                              : NULL;
}

static const char *add_setting(Arguments *arguments, const Flag *flag, const char *value)
{
    if (arguments->setting_count == MAX_SETTINGS) {
        return "expected at most 256 settings";
    }
    for (int i = 0; i < arguments->setting_count && flag->key; i++) {
        if (arguments->settings[i].flag == flag->name) {
            return "the flag is given twice; expected it once";
        }
    }
    size_t length = flag->key ? strlen(flag->key) : strcspn(value, "=");
    if (!flag->key && (!value[length] || length == 0 || length >= MAX_KEY)) {
        return "expected KEY=VALUE, such as training.precision=fp8";
    }
    KeyValue *setting = &arguments->settings[arguments->setting_count++];
    *setting = (KeyValue){.value = flag->key ? value : value + length + 1, .flag = flag->name};
    memcpy(setting->key, flag->key ? flag->key : value, length);
    return NULL;
}

/* Reads the flag at words[*at], and its value, which may follow an equals sign. */
static Status parse_flag(const Command *command, char **words, int *at, Arguments *arguments)
{
    const char *word = words[*at];
    const char *next = words[*at + 1];
    char name[MAX_KEY / 2];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    Flag found;
    const Flag *flag = &found;
    if (!find_flag(command, name, &found)) {
        return refuse_flag(command, name);
    }
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    bool optional = flag->value && flag->value[0] == '[';
    if (value && !flag->value) {
        return complain(MESHPLAN_BAD_INPUT, "%s: takes no value", name);
    }
    if (!value && flag_takes(flag, next)) {
        value = words[++*at];
    }
    if (!value && flag->value && !optional) {
        return complain(MESHPLAN_BAD_INPUT, "%s: has no value; expected %s %s", name, name,
                        flag->value);
    }
    value = value ? value : "true";
    const OwnFlag *own = find_own_flag(command, name);
    const char *problem = own || flag->group == TAKES_SEARCH
                              ? add_option(arguments, flag, own, value)
                          : flag->store ? flag->store(arguments, value)
                                        : add_setting(arguments, flag, value);
    return problem ? refuse_flag_value(name, value, problem) : MESHPLAN_DONE;
}

Status parse_arguments(const Command *command, int count, char **words, Arguments *arguments)
{
    memset(arguments, 0, sizeof *arguments);
    arguments->format = "text";
    bool only_operands = false;
    for (int at = 0; at < count; at++) {
        if (!only_operands && strcmp(words[at], "--") == 0) {
            only_operands = true;
        } else if (!only_operands && words[at][0] == '-' && words[at][1]) {
            if (parse_flag(command, words, &at, arguments) != MESHPLAN_DONE) {
                return MESHPLAN_BAD_INPUT;
            }
        } else if (arguments->operand_count == MAX_OPERANDS) {
            return complain(MESHPLAN_BAD_INPUT, "%s: too many arguments; expected at most %d",
                            words[at], MAX_OPERANDS);
        } else {
            arguments->operands[arguments->operand_count++] = words[at];
        }
    }
    return MESHPLAN_DONE;
}

bool same_name(const char *name, const char *word)
{
    for (; *name; name++, word++) {
        if (*name != tolower((unsigned char)*word) && !(*name == '-' && *word == '_')) {
            return false;
        }
    }
    return !*word;
}
