/* A model as the YAML file that describes it. */
#include "planner/report/presets.h"

#include "costmodel/integers.h"
#include "costmodel/model/traits.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"
#include "planner/report/figures.h"

#include <string.h>

enum { PAGE_COLUMNS = 100 };

/* In single quotes, only a quote needs escaping. */
static Phrase quoted(const char *text)
{
    Phrase words = phrase("'");
    for (const char *c = text; *c; c++) {
        phrase_add(&words, "%s%c", *c == '\'' ? "'" : "", *c);
    }
    phrase_add(&words, "'");
    return words;
}

static Phrase show_mapping(const Field *fields, const void *target, const void *usual);

/* Empty if it is 0, or has no form that the tables know. */
static Phrase show_value(const Field *field, const void *member)
{
    Phrase words = {""};
    switch (field->kind) {
    case FIELD_WHOLE:
        return *(const int *)member ? phrase("%d", *(const int *)member) : words;
    case FIELD_QUANTITY:
        return *(const double *)member > 0 ? phrase("%.15g", *(const double *)member) : words;
    case FIELD_BOOLEAN:
        return *(const bool *)member ? phrase("true") : words;
    case FIELD_TEXT:
        return *(const char *)member ? quoted(member) : words;
    case FIELD_NAME:
        return *(const int *)member ? phrase("%s", field->names[*(const int *)member]) : words;
    case FIELD_NAMES:
        for (int i = 0; field->names[i]; i++) {
            if (mask_has(*(const unsigned *)member, i)) {
                phrase_add(&words, "%s%s", *words.text ? ", " : "", field->names[i]);
            }
        }
        return *words.text ? phrase("[%s]", words.text) : words;
    case FIELD_MAPPING:
        words = show_mapping(field->fields, member, NULL);
        return *words.text ? phrase("{%s}", words.text) : words;
    default:
        return words;
    }
}

static Phrase show_member(const Field *field, const void *target)
{
    return target && field->stored ? show_value(field, (const char *)target + field->offset)
                                   : (Phrase){""};
}

static const char *nothing(const Field *field)
{
    return field->kind == FIELD_BOOLEAN ? "false" : "0";
}

/* The keys that differ from the usual ones, which may be NULL, and those that a mapping needs. */
static Phrase show_mapping(const Field *fields, const void *target, const void *usual)
{
    Phrase words = {""};
    bool any = false;
    for (const Field *field = fields; field->key; field++) {
        Phrase value = show_member(field, target);
        bool differs = strcmp(value.text, show_member(field, usual).text) != 0;
        if (differs || field->expected) {
            phrase_add(&words, "%s%s: %s", *words.text ? ", " : "", field->key,
                       *value.text ? value.text : nothing(field));
        }
        any |= differs;
    }
    return any ? words : (Phrase){""};
}

/* One key to a line. Those that are `always` there are written even as 0. */
static void write_keys(FILE *out, const char *indent, const Field *fields, const void *target,
                       const char *const *always)
{
    for (const Field *field = fields; field->key; field++) {
        Phrase value = show_member(field, target);
        bool apart = field->fields == MOE_FIELDS || field->fields == VISION_FIELDS ||
                     strcmp(field->key, "name") == 0;
        if (!apart && (*value.text || name_index(always, field->key) >= 0)) {
            fprintf(out, "%s%s: %s\n", indent, field->key,
                    *value.text ? value.text : nothing(field));
        }
    }
}

/* Its mixers come first. */
static Phrase show_layers(const Stack *stack, int first, int count)
{
    Phrase words = count > 1 ? phrase("%d x ", count) : (Phrase){""};
    const char *separator = "";
    for (int mixes = 1; mixes >= 0; mixes--) {
        for (Block block = 0; block_is_in_layers(stack, block); block++) {
            if (mask_has(stack->specs[stack->spec_of[first]], block) &&
                stack->blocks[block].uses_cp == mixes) {
                phrase_add(&words, "%s%s", separator, stack->blocks[block].name);
                separator = " + ";
            }
        }
    }
    return words;
}

static void write_pattern(FILE *out, const ModelReport *report)
{
    const Stack *stack = &report->model.stack;
    const char *heading = "blocks:\n";
    for (Block block = 0; block_is_in_layers(stack, block); block++) {
        const BlockSpec *spec = &stack->blocks[block];
        const char *kind = LAYER_KIND_NAMES[spec->kind];
        Phrase keys =
            show_mapping(block_fields(spec->kind), spec, &report->usual_blocks[spec->kind]);
        if (strcmp(spec->name, kind) != 0) {
            keys = phrase("kind: %s%s%s", kind, *keys.text ? ", " : "", keys.text);
        }
        if (*keys.text) {
            fprintf(out, "%s  %s: {%s}\n", heading, spec->name, keys.text);
            heading = "";
        }
    }
    int cycle = model_cycle_layers(&report->model);
    int period = 2 * cycle <= report->model.layers ? cycle : report->model.layers;
    int column = fprintf(out, "pattern: [");
    for (int first = 0, end; first < period; first = end) {
        end = int_min(stack->run_end[first], period);
        Phrase item = show_layers(stack, first, end - first);
        bool wraps = column + (int)strlen(item.text) + 3 > PAGE_COLUMNS;
        column = wraps ? -2 : column;
        column += fprintf(out, "%s%s", first == 0 ? "" : wraps ? ",\n  " : ", ", item.text);
    }
    fputs("]\n", out);
}

bool write_model(FILE *out, const ModelReport *report)
{
    const Model *model = &report->model;
    fprintf(out, "# %s parameters, %s active for each token",
            show_parameters(report->parameters).text,
            show_parameters(report->active_parameters).text);
    if (model->vision.layers) {
        fprintf(out, ", and %s in the vision tower",
                show_parameters(report->vision_parameters).text);
    }
    fprintf(out, "\nname: %s\n", quoted(model->name).text);
    write_keys(out, "", MODEL_FIELDS, model, NAMES("gated", "tied_embeddings"));
    if (model_has_experts(model)) {
        Moe moe = model->moe;
        moe.every = model->patterned ? 0 : moe.every;
        fputs("moe:\n", out);
        write_keys(out, "  ", MOE_FIELDS, &moe,
                   model->patterned
                       ? NAMES("shared_experts")
                       : NAMES("shared_experts", "dense_layers", "groups", "top_groups"));
    }
    if (model->patterned) {
        write_pattern(out, report);
    }
    if (model->vision.layers) {
        fputs("vision:\n", out);
        write_keys(out, "  ", VISION_FIELDS, &model->vision, NAMES("gated"));
    }
    return true;
}
