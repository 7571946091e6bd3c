/* `meshplan --complete WORD...`, which the shells' scripts in this folder ask. */
#include "planner/cli/commands.h"
#include "planner/cli/manual/manual.h"

#include <string.h>

typedef struct {
    FILE *out;
    const char *word; /* being typed */
    const char *part; /* of it that is to be completed */
} Cursor;

static void offer(const Cursor *cursor, const char *name, const char *ending, const char *about)
{
    if (strncmp(name, cursor->part, strlen(cursor->part)) == 0) {
        fprintf(cursor->out, "%.*s%s%s%s%.*s\n", (int)(cursor->part - cursor->word), cursor->word,
                name, ending, *about ? "\t" : "", (int)strcspn(about, "\n"), about);
    }
}

/* A preset's first line sums it up. */
static void offer_preset(const Cursor *cursor, const char *name)
{
    meshplan_result *shown = meshplan_show(NULL, NULL, (const char *[]){"name", name, NULL});
    char *text = meshplan_render(shown, "yaml", NULL);
    offer(cursor, name, "", text ? text + strspn(text, "# ") : "");
    meshplan_text_free(text);
    meshplan_result_free(shown);
}

/* The names that a job key or an option takes; `value` is its name in the help. Where it takes
 * presets, it also takes a file. */
static void offer_values(Cursor cursor, const char *key, const char *value)
{
    bool presets = strcmp(key, "model") == 0 || strcmp(key, "cluster") == 0 ||
                   strcmp(key, "software") == 0 || strcmp(key, "name") == 0;
    if (presets || strcmp(value, "FILE") == 0 || strcmp(value, "HOSTS") == 0) {
        fputs(":files\n", cursor.out);
    }
    const char *comma = strrchr(cursor.part, ',');
    cursor.part = comma ? comma + 1 : cursor.part;
    if (value[0] == '[') {
        offer(&cursor, "true", "", "");
        offer(&cursor, "false", "", "");
    }
    const char *name;
    for (size_t i = 0; (name = meshplan_choice(key, i)); i++) {
        if (presets) {
            offer_preset(&cursor, name);
        } else {
            offer(&cursor, name, "", "");
        }
    }
}

static void offer_plain_value(Cursor cursor, const Flag *flag)
{
    offer_values(cursor, flag->key ? flag->key : flag->name + strspn(flag->name, "-"), flag->value);
}

/* The keys that flags stand for, and then that flag's values. A study's flags take short keys. */
static void offer_setting(Cursor cursor, const Command *command, bool short_keys)
{
    static const char *const more_keys[] = {"cluster.accelerator.memory",
                                            "cluster.allocation",
                                            "cluster.levels.leaf.bandwidth",
                                            "cluster.levels.leaf.size",
                                            "cluster.levels.spine.oversubscription",
                                            NULL};
    const char *equals = strchr(cursor.part, '=');
    for (const Flag *flag = next_flag(command, NULL); flag; flag = next_flag(command, flag)) {
        const char *dot = flag->key ? strrchr(flag->key, '.') : NULL;
        bool shortens = short_keys && dot && strncmp(flag->key, "serving", strlen("serving")) != 0;
        const char *key = shortens ? dot + 1 : flag->key;
        if (key && !equals) {
            offer(&cursor, key, "=", flag->help);
        } else if (key && cursor.part + strlen(key) == equals &&
                   strncmp(key, cursor.part, strlen(key)) == 0) {
            offer_plain_value((Cursor){cursor.out, cursor.word, equals + 1}, flag);
        }
    }
    for (int i = 0; more_keys[i]; i++) {
        offer(&cursor, more_keys[i], "=", "");
    }
}

static void offer_value(Cursor cursor, const Command *command, const Flag *flag)
{
    if (strncmp(flag->value, "KEY=", strlen("KEY=")) == 0) {
        offer_setting(cursor, command, flag->group == 0);
    } else {
        offer_plain_value(cursor, flag);
    }
}

static void offer_flags(Cursor cursor, const Command *command)
{
    const char *equals = strchr(cursor.word, '=');
    for (const Flag *flag = next_flag(command, NULL); flag; flag = next_flag(command, flag)) {
        size_t length = strlen(flag->name);
        if (!equals && flag->help) {
            offer(&cursor, flag->name, "", flag->help);
        } else if (flag->value && cursor.word + length == equals &&
                   strncmp(flag->name, cursor.word, length) == 0) {
            offer_value((Cursor){cursor.out, cursor.word, equals + 1}, command, flag);
        }
    }
    offer(&cursor, "--output", "", "write the result there");
    offer(&cursor, "--help", "", "list the flags and examples");
}

static void offer_after_command(Cursor cursor, const Command *command, int count,
                                char *const *words)
{
    int operands = 0;
    bool flags_end = false;
    for (int at = 1; at < count - 1; at++) {
        const char *word = words[at];
        const Flag *flag = find_flag(command, word);
        if (flags_end || word[0] != '-' || !word[1]) {
            operands++;
        } else if (strcmp(word, "--") == 0) {
            flags_end = true;
        } else if (flag && flag_takes(flag, words[at + 1]) && ++at == count - 1) {
            offer_value(cursor, command, flag);
            return;
        }
    }
    bool takes_more = operands == 0 || command->operand_options[1];
    if (!flags_end && (cursor.word[0] == '-' || !takes_more)) {
        offer_flags(cursor, command);
    } else if (takes_more) {
        const char *option = command->operand_options[0] ? command->operand_options[0] : "file";
        offer_values(cursor, option, strcmp(option, "file") == 0 ? "FILE" : "");
    }
}

void write_completions(FILE *out, int count, char *const *words)
{
    const char *word = count > 0 ? words[count - 1] : "";
    Cursor cursor = {out, word, word};
    const Command *command = count > 1 ? find_command(words[0]) : NULL;
    if (command) {
        offer_after_command(cursor, command, count, words);
    } else if (count <= 1 && word[0] == '-') {
        offer(&cursor, "--help", "", "list the commands");
        offer(&cursor, "--version", "", "print the version");
        offer(&cursor, "--manual", "", "print the manual page, in roff");
    } else if (count <= 1 || (count == 2 && strcmp(words[0], "help") == 0)) {
        for (int i = 0; COMMANDS[i].name; i++) {
            offer(&cursor, COMMANDS[i].name, "", COMMANDS[i].summary);
        }
    }
}
