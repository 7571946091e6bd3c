#include "planner/cli/completion/completion.h"

#include "costmodel/hardware/collective.h"
#include "costmodel/integers.h"
#include "inputs/launch/launch.h"
#include "inputs/presets/presets.h"
#include "planner/analysis/study/comparison.h"
#include "planner/cli/commands.h"
#include "planner/cli/flags.h"

#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* What the value of a flag, or the operands of a command, can be. */
typedef struct {
    const char *name;
    const char *const *words;
    unsigned left_out; /* a bit for each of the words */
    unsigned presets;  /* a bit for each kind */
    bool files;
} Values;

#define FROM(index) (~0U << (index))

/* A flag whose value is called FILE, [BOOL] or KEY=... needs no row. */
static const Values VALUES[] = {
    {"--model", .presets = BIT(PRESET_MODEL), .files = true},
    {"--cluster", .presets = BIT(PRESET_CLUSTER), .files = true},
    {"--software", .presets = BIT(PRESET_SOFTWARE), .files = true},
    {"--precision", .words = PRECISION_NAMES, .left_out = FROM(PRECISION_FP32)},
    {"--grad-precision", .words = WORDS("fp32", "bf16", "fp16")},
    {"--kv-precision", .words = WORDS("bf16", "fp16", "fp8", "int8", "nvfp4")},
    {"--optimizer", .words = OPTIMIZER_NAMES},
    {"--objective", .words = OBJECTIVE_NAMES},
    {"--zero", .words = WORDS("0", "1", "2", "3")},
    {"--schedule", .words = SCHEDULE_NAMES},
    {"--recompute", .words = RECOMPUTE_NAMES},
    {"--offload", .words = OFFLOAD_NAMES},
    {"--cp-mode", .words = CP_MODE_NAMES},
    {"--moe-dispatcher", .words = DISPATCHER_NAMES},
    {"--order", .words = WORDS("tp", "cp", "dp", "pp")},
    {"--solver", .words = SOLVER_NAMES},
    {"--format", .words = FORMAT_NAMES},
    {"--to",
     .words = WORDS("megatron", "torchtitan", "deepspeed", "maxtext", "jax", "slurm", "vllm")},
    {"--from", .words = LAUNCH_FRAMEWORK_NAMES},
    {"--scaling", .words = WORDS("strong", "weak")},
    {"--equal", .words = EQUALITY_NAMES},
    {"--collective", .words = OP_NAMES, .left_out = FROM(OP_SEND_RECV + 1)},
    {"--nodes", .files = true},
    {"collective", .words = OP_NAMES, .left_out = FROM(OP_SEND_RECV + 1)},
    {"list", .words = PRESET_FOLDERS},
    {"show", .presets = BIT(PRESET_KINDS) - 1, .files = true},
    {0},
};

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

static const Values *find_values(const char *name)
{
    const Values *values = VALUES;
    while (values->name && strcmp(values->name, name) != 0) {
        values++;
    }
    return values->name ? values : NULL;
}

static void offer_values(Cursor cursor, const Values *values)
{
    if (values->files) {
        fputs(":files\n", cursor.out);
    }
    const char *comma = strrchr(cursor.part, ',');
    cursor.part = comma ? comma + 1 : cursor.part;
    for (int i = 0; values->words && values->words[i]; i++) {
        if (!(values->left_out & BIT(i))) {
            offer(&cursor, values->words[i], "", "");
        }
    }
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        if (values->presets & BIT(preset_kind(preset))) {
            offer(&cursor, preset->name, "", preset->text + strspn(preset->text, "# "));
        }
    }
}

static void offer_plain_value(Cursor cursor, const Flag *flag)
{
    const Values *values = find_values(flag->name);
    Values usual = {.words = flag->value[0] == '[' ? WORDS("true", "false") : NULL,
                    .files = strcmp(flag->value, "FILE") == 0};
    offer_values(cursor, values ? values : &usual);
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
    Flag flags[MAX_FLAGS];
    for (int i = 0, count = list_flags(command, flags, NULL); i < count; i++) {
        const char *dot = flags[i].key ? strrchr(flags[i].key, '.') : NULL;
        bool shortens =
            short_keys && dot && strncmp(flags[i].key, "serving", strlen("serving")) != 0;
        const char *key = shortens ? dot + 1 : flags[i].key;
        if (key && !equals) {
            offer(&cursor, key, "=", flags[i].help);
        } else if (key && cursor.part + strlen(key) == equals &&
                   strncmp(key, cursor.part, strlen(key)) == 0) {
            offer_plain_value((Cursor){cursor.out, cursor.word, equals + 1}, &flags[i]);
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
    Flag flags[MAX_FLAGS];
    for (int i = 0, count = list_flags(command, flags, NULL); i < count; i++) {
        const Flag *flag = &flags[i];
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

static void offer_after_command(Cursor cursor, const Command *command, const Typed *typed)
{
    int operands = 0;
    bool flags_end = false;
    for (int at = 1; at < typed->count - 1; at++) {
        const char *word = typed->words[at];
        Flag flag;
        if (flags_end || word[0] != '-' || !word[1]) {
            operands++;
        } else if (strcmp(word, "--") == 0) {
            flags_end = true;
        } else if (find_flag(command, word, &flag) && flag_takes(&flag, typed->words[at + 1]) &&
                   ++at == typed->count - 1) {
            offer_value(cursor, command, &flag);
            return;
        }
    }
    bool takes_more = operands < command->most_operands;
    if (!flags_end && (cursor.word[0] == '-' || !takes_more)) {
        offer_flags(cursor, command);
    } else if (takes_more) {
        const Values *values = find_values(command->name);
        offer_values(cursor, values ? values : &(Values){.files = true});
    }
}

bool write_completions(FILE *out, const void *subject)
{
    const Typed *typed = subject;
    const char *word = typed->count > 0 ? typed->words[typed->count - 1] : "";
    Cursor cursor = {out, word, word};
    const Command *command = typed->count > 1 ? find_command(typed->words[0]) : NULL;
    if (command) {
        offer_after_command(cursor, command, typed);
    } else if (typed->count <= 1 && word[0] == '-') {
        offer(&cursor, "--help", "", "list the commands");
        offer(&cursor, "--version", "", "print the version");
        offer(&cursor, "--manual", "", "print the manual page, in roff");
    } else if (typed->count <= 1 || (typed->count == 2 && strcmp(typed->words[0], "help") == 0)) {
        for (int i = 0; COMMANDS[i]; i++) {
            offer(&cursor, COMMANDS[i]->name, "", COMMANDS[i]->summary);
        }
    }
    return true;
}
