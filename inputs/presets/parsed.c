/* Parsing a preset takes far longer than copying its tree, so a process parses each only once. */
#include "inputs/presets/presets.h"
#include "inputs/syntax/yaml_tree.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_CATALOGUES = 8 };

typedef struct {
    const Preset *preset;
    Reader reader; /* owns the tree */
    const Node *tree;
} Parsed;

/* Each is set once, and never changed or freed. */
static _Atomic(Parsed *) all_parsed[MAX_PRESETS + MAX_CATALOGUES];

static void parse(Reader *reader, void *argument)
{
    Parsed *parsed = argument;
    TextFile file = text_in_memory(reader, parsed->preset->text,
                                   reader_format(reader, "preset %s", parsed->preset->name));
    parsed->tree = parse_yaml(reader, &file, true);
}

static void discard(Parsed *parsed)
{
    reader_free(&parsed->reader);
    free(parsed);
}

static Parsed *parse_anew(Reader *reader, const Preset *preset)
{
    Parsed *parsed = calloc(1, sizeof *parsed);
    if (!parsed) {
        reader_fail_for_memory(reader);
    }
    *parsed = (Parsed){.preset = preset, .reader.notes = reader->notes};
    if (!reader_try(&parsed->reader, parse, parsed)) {
        discard(parsed);
        longjmp(reader->escape, 1); /* with the error that is in the notes */
    }
    parsed->reader.notes = NULL;
    return parsed;
}

const Node *preset_tree(Reader *reader, const Preset *preset)
{
    ptrdiff_t index = *preset->folder ? preset - PRESETS : MAX_PRESETS + (preset - CATALOGUES);
    assert(index < MAX_PRESETS + MAX_CATALOGUES);
    Parsed *known = atomic_load(&all_parsed[index]);
    if (known) {
        return known->tree;
    }
    Parsed *own = parse_anew(reader, preset);
    if (atomic_compare_exchange_strong(&all_parsed[index], &known, own)) {
        return own->tree;
    }
    discard(own); /* another thread was first */
    return known->tree;
}

Node *parse_preset(Reader *reader, const Preset *preset)
{
    return node_copy(reader, preset_tree(reader, preset), 0);
}
