/* The names that keys and options take. */
#include "inputs/syntax/names.h"
#include "inputs/launch/launch.h"
#include "planner/analysis/study/comparison.h"
#include "planner/analysis/study/sweep.h"
#include "planner/export/exporter.h"

#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct {
    const char *key;
    const char *const *names;
    size_t count; /* of them that it takes; 0 for all */
} CHOICES[] = {
    {"training.precision", PRECISION_NAMES, PRECISION_FP32},
    {"training.grad_precision", WORDS("fp32", "bf16", "fp16"), 0},
    {"training.optimizer", OPTIMIZER_NAMES, 0},
    {"serving.precision",
     WORDS("bf16", "fp16", "fp8", "mxfp8", "nvfp4", "int8", "nf4", "int4", "mxfp4"), 0},
    {"serving.kv_precision", WORDS("bf16", "fp16", "fp8", "int8", "nvfp4"), 0},
    {"objective", OBJECTIVE_NAMES, 0},
    {"layout.zero", WORDS("0", "1", "2", "3"), 0},
    {"layout.schedule", SCHEDULE_NAMES, 0},
    {"layout.recompute", RECOMPUTE_NAMES, 0},
    {"layout.offload", OFFLOAD_NAMES, 0},
    {"layout.cp_mode", CP_MODE_NAMES, 0},
    {"layout.moe_dispatcher", DISPATCHER_NAMES, 0},
    {"layout.order", WORDS("tp", "cp", "dp", "pp"), 0},
    {"solver", SOLVER_NAMES, 0},
    {"include", EXTRA_NAMES, 0},
    {"omit", EXTRA_NAMES, 0},
    {"format", FORMAT_NAMES, FORMAT_SVG + 1},
    {"from", LAUNCH_FRAMEWORK_NAMES, 0},
    {"scaling", SCALING_NAMES, 0},
    {"equal", EQUALITY_NAMES, 0},
    {"collective", OP_NAMES, OP_SEND_RECV + 1},
    {"op", OP_NAMES, OP_SEND_RECV + 1},
    {"kind", PRESET_FOLDERS, 0},
    {"only", WORDS("hardware"), 0},
};

static const char *name_at(const char *const *names, size_t index)
{
    for (; *names && index > 0; index--) {
        names++;
    }
    return *names;
}

const char *meshplan_choice(const char *key, size_t index)
{
    key = key ? key : "";
    for (size_t i = 0; i < sizeof CHOICES / sizeof *CHOICES; i++) {
        if (strcmp(CHOICES[i].key, key) == 0) {
            return CHOICES[i].count && index >= CHOICES[i].count ? NULL
                                                                 : name_at(CHOICES[i].names, index);
        }
    }
    if (strcmp(key, "to") == 0) {
        return index < EXPORTER_COUNT ? EXPORTERS[index]->name : NULL;
    }
    int kind = strcmp(key, "name") == 0 ? PRESET_KINDS : name_index(PRESET_KEYS, key);
    kind = kind < 0 ? name_index(PRESET_FOLDERS, key) : kind;
    const char *presets[MAX_PRESETS + 1] = {NULL};
    if (kind >= 0) {
        list_preset_names((PresetKind)kind, presets);
    }
    return name_at(presets, index);
}

const char *meshplan_nearest_name(const char *const *names, const char *word)
{
    return names && word ? nearest_name(names, word) : NULL;
}

const char *meshplan_version(void)
{
    return MESHPLAN_VERSION;
}
