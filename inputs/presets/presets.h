/* The YAML files under presets/, which the build embeds. */
#ifndef INPUTS_PRESETS_PRESETS_H
#define INPUTS_PRESETS_PRESETS_H

#include "inputs/syntax/tree.h"

/* In the order of PRESET_FOLDERS. A job has no presets, but can have a base. */
typedef enum {
    PRESET_MODEL,
    PRESET_CLUSTER,
    PRESET_SOFTWARE,
    PRESET_ACCELERATOR,
    PRESET_LINKS,
    PRESET_KINDS,
    PRESET_JOB = PRESET_KINDS
} PresetKind;

extern const char *const PRESET_FOLDERS[];

/* The key under which a job or a cluster names one: "model", and so on. */
extern const char *const PRESET_KEYS[];

typedef struct {
    const char *folder;
    const char *name;
    const char *text; /* its first line is a comment that sums it up */
} Preset;

/* Sorted by folder and name; the last has no name. */
extern const Preset PRESETS[];

/* The files beside the folders, which no job can name. See catalogue.h. */
extern const Preset CATALOGUES[];

enum { MAX_PRESETS = 256 };

PresetKind preset_kind(const Preset *preset);

/* For both, PRESET_KINDS takes every kind. Returns NULL if there is none. */
const Preset *find_preset(PresetKind kind, const char *name);
void list_preset_names(PresetKind kind, const char *names[MAX_PRESETS + 1]);

/* The tree of a preset or a catalogue, which every reading shares; and a copy to change. */
const Node *preset_tree(Reader *reader, const Preset *preset);
Node *parse_preset(Reader *reader, const Preset *preset);

#endif
