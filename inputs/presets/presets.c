#include "inputs/presets/presets.h"

#include "inputs/syntax/names.h"

const char *const PRESET_FOLDERS[] = {"models",       "clusters", "software",
                                      "accelerators", "links",    NULL};
const char *const PRESET_KEYS[] = {"model", "cluster", "software", "accelerator", "links", NULL};

PresetKind preset_kind(const Preset *preset)
{
    return (PresetKind)name_index(PRESET_FOLDERS, preset->folder);
}

const Preset *find_preset(PresetKind kind, const char *name)
{
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        if (name_index(NAMES(preset->name), name) == 0 &&
            (kind == PRESET_KINDS || preset_kind(preset) == kind)) {
            return preset;
        }
    }
    return NULL;
}

void list_preset_names(PresetKind kind, const char *names[MAX_PRESETS + 1])
{
    int count = 0;
    for (const Preset *preset = PRESETS; preset->name && count < MAX_PRESETS; preset++) {
        if (kind == PRESET_KINDS || preset_kind(preset) == kind) {
            names[count++] = preset->name;
        }
    }
    names[count] = NULL;
}
