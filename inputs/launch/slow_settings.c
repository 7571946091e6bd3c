/* Finds the settings that are known to be slow: among a script's variables and options, and in what
 * NCCL and the frameworks log of them. */
#include "costmodel/software/slow_settings.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <string.h>

static bool variable_is(const Import *import, SlowSetting setting, const char *const *values)
{
    const char *name = SLOW_SETTING_NAMES[setting];
    const char *value = variable_text(import->variables, name);
    const char *phrase = reader_format(import->reader, "%s set by environment to ", name);
    const char *logged = strstr(import->files[0]->text, phrase);
    if (logged) {
        logged += strlen(phrase);
        value = reader_format(import->reader, "%.*s", (int)strcspn(logged, " .\n"), logged);
    }
    return value && name_index(values, value) >= 0;
}

static bool option_among(Import *import, const char *name, const char *const *values)
{
    const Option *option = option_peek(import, name);
    bool slow = option && option_is_sure(option) &&
                name_index(values, option->value ? option->value : "true") >= 0;
    return slow && option_find(import, name);
}

static bool has_setting(Import *import, SlowSetting setting)
{
    const char *const *on = NAMES("true", "1");
    switch (setting) {
    case SLOW_NO_GPU_DIRECT:
        return variable_is(import, setting, NAMES("0", "LOC"));
    case SLOW_COLLECTIVE_CHECKS:
        return variable_is(import, setting, NAMES("DETAIL"));
    case SLOW_DETERMINISM:
        return option_among(import, "deterministic_mode", on) ||
               option_among(import, "full_determinism", on) ||
               option_among(import, "debug.deterministic", on) ||
               option_among(import, "training.deterministic", on) ||
               strstr(import->files[0]->text, "Deterministic algorithm enabled");
    case SLOW_TIMERS:
        return option_among(import, "timing_log_level", NAMES("2"));
    case SLOW_PARAMETER_NORM:
        return option_among(import, "log_params_norm", on);
    case SLOW_NO_LOADER_WORKERS:
        return option_among(import, "num_workers", NAMES("0"));
    default:
        return variable_is(import, setting, on);
    }
}

void read_slow_settings(Import *import)
{
    Words found = {0};
    for (SlowSetting setting = 0; setting < SLOW_SETTING_COUNT; setting++) {
        if (has_setting(import, setting)) {
            words_add(import->reader, &found, SLOW_SETTING_NAMES[setting]);
        }
    }
    if (found.count > 0) {
        const char *list = joined(import->reader, found.items, found.count, ", ");
        pin(import, "slow_settings", NULL, reader_format(import->reader, "[%s]", list));
        remark(import, true, "Known to be slow, and in no estimate: %s.", list);
    }
}
