#include "planner/cli/arguments.h"

#include "inputs/syntax/names.h"
#include "planner/cli/flags.h"
#include "planner/report/figures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Status refuse_flag(const Command *command, const char *name)
{
    Flag flags[MAX_FLAGS];
    const char *names[MAX_FLAGS + 1] = {NULL};
    for (int i = 0, count = list_flags(command, flags, NULL); i < count; i++) {
        names[i] = flags[i].name + 2;
    }
    const char *nearest = nearest_name(names, name + strspn(name, "-"));
    if (nearest && *nearest) {
        return complain(STATUS_BAD_INPUT, "%s: unknown flag of `meshplan %s`; did you mean --%s?",
                        name, command->name, nearest);
    }
    return complain(STATUS_BAD_INPUT, "%s: unknown flag of `meshplan %s`; see `meshplan %s --help`",
                    name, command->name, command->name);
}

const char *own_value(const Arguments *arguments, const char *flag)
{
    for (int i = 0; i < arguments->own_count; i++) {
        if (strcmp(arguments->own[i].flag, flag) == 0) {
            return arguments->own[i].value;
        }
    }
    return NULL;
}

Status refuse_value(const char *flag, const char *value, const char *expected)
{
    return complain(STATUS_BAD_INPUT, "%s: cannot use '%.100s'; %s", flag, value, expected);
}

Status read_own_count(const Arguments *arguments, const char *flag, int most, const char *besides,
                      int *count)
{
    const char *text = own_value(arguments, flag);
    if (!text) {
        return STATUS_DONE;
    }
    long value = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    if (value < 1 || value > most) {
        return refuse_value(flag, text,
                            phrase("expected a whole number from 1 to %d%s", most, besides).text);
    }
    *count = (int)value;
    return STATUS_DONE;
}

static const char *add_own_value(Arguments *arguments, const OwnFlag *flag, const char *value)
{
    if (!flag->repeats && own_value(arguments, flag->name)) {
        return "the flag is given twice; expected it once";
    }
    if (arguments->own_count == MAX_SETTINGS) {
        return "expected at most 256 flags";
    }
    arguments->own[arguments->own_count++] = (OwnValue){flag->name, value};
    return *value ? NULL : "expected a value";
}

static const char *add_setting(Arguments *arguments, const Flag *flag, const char *value)
{
    if (arguments->setting_count == MAX_SETTINGS) {
        return "expected at most 256 settings";
    }
    Setting setting = {flag->key, value, flag->name};
    int at = arguments->setting_count;
    if (flag->key) {
        for (int i = at - 1; i >= 0; i--) {
            if (arguments->settings[i].flag == flag->name) {
                return "the flag is given twice; expected it once";
            }
            at = strcmp(arguments->settings[i].flag, "--set") == 0 ? i : at;
        }
    } else {
        size_t length = strcspn(value, "=");
        char *key = arguments->setting_keys[at];
        if (!value[length] || length == 0 || length >= sizeof arguments->setting_keys[at]) {
            return "expected KEY=VALUE, such as training.precision=fp8";
        }
        memcpy(key, value, length);
        setting = (Setting){key, value + length + 1, flag->name};
    }
    memmove(&arguments->settings[at + 1], &arguments->settings[at],
            (size_t)(arguments->setting_count++ - at) * sizeof setting);
    arguments->settings[at] = setting;
    return NULL;
}

/* Reads the flag at words[*at], and its value, which may follow an equals sign. */
static Status parse_flag(const Command *command, char **words, int *at, Arguments *arguments)
{
    const char *word = words[*at];
    const char *next = words[*at + 1];
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    Flag found;
    const Flag *flag = &found;
    if (!find_flag(command, name, &found)) {
        return refuse_flag(command, name);
    }
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    bool optional = flag->value && flag->value[0] == '[';
    if (value && !flag->value) {
        return complain(STATUS_BAD_INPUT, "%s: takes no value", name);
    }
    if (!value && flag_takes(flag, next)) {
        value = words[++*at];
    }
    if (!value && flag->value && !optional) {
        return complain(STATUS_BAD_INPUT, "%s: has no value; expected %s %s", name, name,
                        flag->value);
    }
    value = value ? value : "true";
    const OwnFlag *own = find_own_flag(command, name);
    const char *problem = own           ? add_own_value(arguments, own, value)
                          : flag->store ? flag->store(arguments, value)
                                        : add_setting(arguments, flag, value);
    return problem ? refuse_value(name, value, problem) : STATUS_DONE;
}

Status parse_arguments(const Command *command, int count, char **words, Arguments *arguments)
{
    memset(arguments, 0, sizeof *arguments);
    arguments->search.top = 10;
    bool only_operands = false;
    for (int at = 0; at < count; at++) {
        if (!only_operands && strcmp(words[at], "--") == 0) {
            only_operands = true;
        } else if (!only_operands && words[at][0] == '-' && words[at][1]) {
            if (parse_flag(command, words, &at, arguments) != STATUS_DONE) {
                return STATUS_BAD_INPUT;
            }
        } else if (arguments->operand_count == MAX_OPERANDS) {
            return complain(STATUS_BAD_INPUT, "%s: too many arguments; expected at most %d",
                            words[at], MAX_OPERANDS);
        } else {
            arguments->operands[arguments->operand_count++] = words[at];
        }
    }
    return STATUS_DONE;
}

JobSource job_source(const Arguments *arguments)
{
    return (JobSource){.path = arguments->operands[0],
                       .settings = arguments->settings,
                       .setting_count = arguments->setting_count};
}
