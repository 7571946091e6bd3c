#include "inputs/presets/catalogue.h"

#include "inputs/job/overlay.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const Preset *find_catalogue(const char *name)
{
    const Preset *file = CATALOGUES;
    while (strcmp(file->name, name) != 0) {
        file++;
    }
    return file;
}

const Node *read_whole_catalogue(Reader *reader, const char *name)
{
    return parse_preset(reader, find_catalogue(name));
}

const Node *read_catalogue(Reader *reader, const char *name, const char *key)
{
    Node *value = node_copy(reader, node_get(preset_tree(reader, find_catalogue(name)), key), 0);
    tree_name_paths(reader, value, key);
    return value;
}

/* Ignores letter case, and takes - for _. */
static const Node *find_entry(const Node *map, const char *name)
{
    const Node *entry = map->first;
    while (entry && name_index(NAMES(entry->key), name) != 0) {
        entry = entry->next;
    }
    return entry;
}

static bool read_known_model(Reader *reader, const Node *models, const Node *aliases,
                             const char *name, Model *model)
{
    const Node *alias = find_entry(aliases, name);
    const Node *entry = find_entry(models, alias ? alias->text : name);
    if (entry) {
        read_model(reader, resolve(reader, node_copy(reader, entry, 0), PRESET_MODEL, "model"),
                   model);
        snprintf(model->name, MAX_NAME, "%s", entry->key);
    }
    return entry != NULL;
}

bool find_known_model(Reader *reader, const char *name, Model *model)
{
    return read_known_model(reader, read_catalogue(reader, "known_models", "models"),
                            read_catalogue(reader, "known_models", "aliases"), name, model);
}

bool same_model_shape(const Model *a, const Model *b)
{
    bool dense = model_expert_layers(a, a->layers) < a->layers;
    return !a->patterned && !b->patterned && a->layers == b->layers && a->hidden == b->hidden &&
           a->heads == b->heads && a->mla.kv_rank == b->mla.kv_rank &&
           (a->mla.kv_rank || a->kv_heads == b->kv_heads) && (!dense || a->ffn == b->ffn) &&
           a->gated == b->gated && a->moe.experts == b->moe.experts &&
           a->moe.expert_ffn == b->moe.expert_ffn;
}

bool find_preset_like(Reader *reader, const Model *model, Model *preset)
{
    for (const Preset *candidate = PRESETS; candidate->name; candidate++) {
        if (preset_kind(candidate) == PRESET_MODEL) {
            read_model(reader,
                       resolve(reader, parse_preset(reader, candidate), PRESET_MODEL, "model"),
                       preset);
            if (same_model_shape(preset, model)) {
                return true;
            }
        }
    }
    return false;
}

int tokenizer_vocabulary(Reader *reader, const char *name)
{
    char *plain = reader_take(reader, strlen(name) + 1);
    for (char *out = plain; *name; name++) {
        if (isalnum((unsigned char)*name)) {
            *out++ = (char)tolower((unsigned char)*name);
        }
    }
    int vocabulary = 0;
    /* Of several names in a path, the last is nearest to the tokenizer. */
    const char *latest = plain;
    for (const Node *entry = read_catalogue(reader, "known_models", "tokenizers")->first; entry;
         entry = entry->next) {
        if (strstr(latest, entry->key)) {
            vocabulary = read_whole(reader, entry, UNIT_NONE, 1, MAX_WIDTH);
            latest = strstr(latest, entry->key);
        }
    }
    return vocabulary;
}
