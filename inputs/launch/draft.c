/* The job as it is built, key by key. */
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pin(Import *import, const char *key, const char *option, const char *value)
{
    apply_setting(import->reader, import->job, &(Setting){key, value, import->origin.file});
    Pin *record = reader_take(import->reader, sizeof *record);
    *record = (Pin){key, option, import->pins};
    import->pins = record;
}

void pin_whole(Import *import, const char *key, const char *option, long long value)
{
    pin(import, key, option, reader_format(import->reader, "%lld", value));
}

int pin_degree(Import *import, const char *key, const char *option, int absent)
{
    int degree = option_whole(import, option, 1, MAX_DEVICES, absent);
    pin_whole(import, key, option, degree);
    return degree;
}

void pin_flag(Import *import, const char *key, const char *option, bool value)
{
    pin(import, key, option, value ? "true" : "false");
}

void pin_unless_given(Import *import, const char *key, const char *option, double value)
{
    if (value > 0 && !find_setting(import, key)) {
        pin(import, key, option, reader_format(import->reader, "%.15g", value));
    }
}

/* Equal chunks are what `eval` takes anyway, and leaving them out lets `--pp` be changed. */
void pin_split(Import *import, const char *option, const Split *split)
{
    const char *list = "";
    int sum = 0;
    for (int i = 0; i < split->count; i++) {
        list = reader_format(import->reader, "%s,%d", list, split->layers[i]);
        sum += split->layers[i];
    }
    if (import->known.model.layers > 0 && sum != import->known.model.layers) {
        option_fail(import, option, "places %d layers; expected the model's %d", sum,
                    import->known.model.layers);
    }
    if (!split_is_even(split)) {
        pin(import, "layout.stage_layers", option, reader_format(import->reader, "[%s]", list + 1));
    }
}

static bool says_something(const Field *field, const void *member)
{
    switch (field->kind) {
    case FIELD_WHOLE:
    case FIELD_NAME:
        return *(const int *)member != 0;
    case FIELD_QUANTITY:
        return *(const double *)member > 0;
    case FIELD_BOOLEAN:
        return *(const bool *)member;
    default:
        return field->kind == FIELD_TEXT && *(const char *)member;
    }
}

static const char *show_member(Reader *reader, const Field *field, const void *member)
{
    switch (field->kind) {
    case FIELD_WHOLE:
        return reader_format(reader, "%d", *(const int *)member);
    case FIELD_NAME:
        return field->names[*(const int *)member];
    case FIELD_QUANTITY:
        return reader_format(reader, "%.15g", *(const double *)member);
    case FIELD_BOOLEAN:
        return *(const bool *)member ? "true" : "false";
    default:
        return reader_format(reader, "%s", (const char *)member);
    }
}

/* A mapping counts if its first key says something. Then so do the keys that it must have. */
static void pin_members(Import *import, const char *path, const Field *fields, const void *owner)
{
    Reader *reader = import->reader;
    for (const Field *field = fields; field->key; field++) {
        const char *key = reader_format(reader, "%s.%s", path, field->key);
        const char *member = (const char *)owner + field->offset;
        const Field *inner = field->stored ? field->fields : NULL;
        const Field *telling = inner == MLA_FIELDS ? inner + 1 : inner; /* q_rank may be 0 */
        bool always = fields == MLA_FIELDS || strcmp(key, "model.gated") == 0 ||
                      strcmp(key, "model.tied_embeddings") == 0;
        if (inner && says_something(telling, member + telling->offset)) {
            pin_members(import, key, inner, member);
        } else if (field->stored && !inner && strcmp(key, "model.name") != 0 &&
                   (always || says_something(field, member))) {
            apply_value(reader, import->job, key,
                        node_scalar(reader, show_member(reader, field, member), import->origin));
        }
    }
}

void pin_model(Import *import, const Model *model)
{
    Model shown = *model; /* without the counts that say nothing */
    shown.kv_heads = model->mla.kv_rank ? 0 : model->kv_heads;
    shown.head_dim = model->mla.kv_rank ? 0 : model->head_dim;
    shown.moe.every = model->moe.every > 1 ? model->moe.every : 0;
    shown.moe.top_groups = model->moe.groups > 0 ? model->moe.top_groups : 0;
    const char *name = reader_format(import->reader, "%s", *model->name ? model->name : "imported");
    apply_value(import->reader, import->job, "model.name",
                node_scalar(import->reader, name, import->origin));
    pin_members(import, "model", MODEL_FIELDS, &shown);
}

void remark(Import *import, bool warns, const char *format, ...)
{
    char *text = reader_take(import->reader, MAX_MESSAGE);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, MAX_MESSAGE, format, arguments);
    va_end(arguments);
    words_add(import->reader, &import->remarks, text);
    if (warns) {
        notes_warn(import->reader->notes, "%s", text);
    }
}

void note_missing(Import *import, const char *what, const char *flag)
{
    words_add(import->reader, &import->missing,
              reader_format(import->reader, "%s (%s)", what, flag));
}

void pin_or_miss(Import *import, const char *key, const char *option, long long value,
                 const char *what, const char *flag)
{
    if (value > 0) {
        pin_whole(import, key, option, value);
    } else if (!find_setting(import, key)) {
        note_missing(import, what, flag);
    }
}

/* Sets software.base in place: as an overlay it would drop the switches that are already pinned. */
void set_profile(Import *import, const char *profile, Origin origin)
{
    Node *software = node_get(import->job, "software");
    if (!software || software->kind != NODE_MAP) {
        apply_setting(import->reader, import->job,
                      &(Setting){"software.base", profile, origin.file});
    } else {
        node_set(software, "base", node_scalar(import->reader, profile, origin));
    }
}

void apply_flags(Import *import, const char *section)
{
    size_t length = strlen(section);
    for (int i = 0; i < import->source->setting_count; i++) {
        Setting setting = import->source->settings[i];
        /* Another profile keeps the switches that the file sets. */
        bool profile =
            strcmp(setting.key, "software") == 0 || strcmp(setting.key, "software.base") == 0;
        if (profile && length == 0 && setting.value[0] != '{') {
            set_profile(import, setting.value, (Origin){.file = setting.flag, .folder = ""});
        } else if (length == 0 || (strncmp(setting.key, section, length) == 0 &&
                                   strchr(".", setting.key[length]))) {
            apply_setting(import->reader, import->job, &setting);
        }
    }
    tree_name_paths(import->reader, import->job, "");
}

const Setting *find_setting(const Import *import, const char *key)
{
    for (int i = import->source->setting_count - 1; i >= 0; i--) {
        if (strcmp(import->source->settings[i].key, key) == 0) {
            return &import->source->settings[i];
        }
    }
    return NULL;
}

const char *list_words(Reader *reader, const Words *words, int most)
{
    enum { LONGEST_WORD = 120 };
    int count = int_min(words->count, most);
    char *list = reader_take(reader, (size_t)(count + 1) * (LONGEST_WORD + 2));
    char *end = list;
    for (int i = 0; i < count; i++) {
        end += sprintf(end, "%s%.*s", i > 0 ? ", " : "", LONGEST_WORD, words->items[i]);
    }
    if (count < words->count) {
        sprintf(end, " and %d more", words->count - count);
    }
    return list;
}
