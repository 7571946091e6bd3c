#include "inputs/syntax/yaml_writer.h"

#include "inputs/presets/presets.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/text_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* Stricter than YAML, so that nothing reads as a null, an indicator or a comment. */
static bool is_plain(const char *text)
{
    bool plain = (isalnum((unsigned char)*text) || *text == '/') && strcasecmp(text, "null") != 0;
    for (const char *c = text; *c; c++) {
        plain &= isalnum((unsigned char)*c) || strchr("_-./", *c) || (*c == ' ' && c[1]);
    }
    return plain;
}

/* A preset's name wins over a file's, as when it is read. */
static const char *text_anywhere(Reader *reader, const Node *node)
{
    bool names_file =
        node->key && (strcmp(node->key, "base") == 0 || name_index(PRESET_KEYS, node->key) >= 0);
    if (!names_file || node->text[0] == '/' || find_preset(PRESET_KINDS, node->text)) {
        return node->text;
    }
    const char *absolute =
        absolute_path(reader, reader_format(reader, "%s%s", node->origin.folder, node->text));
    return absolute ? absolute : node->text;
}

typedef struct {
    Reader *reader;
    yaml_emitter_t emitter;
    yaml_event_t event;
    bool failed;
} Writer;

/* `made` is the result of the call that filled in the writer's event. */
static void emit(Writer *writer, int made)
{
    if (made && writer->failed) {
        yaml_event_delete(&writer->event);
    }
    writer->failed =
        writer->failed || !made || !yaml_emitter_emit(&writer->emitter, &writer->event);
}

static void emit_scalar(Writer *writer, const char *text, bool plain)
{
    emit(writer, yaml_scalar_event_initialize(
                     &writer->event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1,
                     plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE));
}

static void emit_node(Writer *writer, const Node *node)
{
    yaml_event_t *event = &writer->event;
    if (node->kind <= NODE_SCALAR) {
        const char *text = node->kind == NODE_SCALAR ? text_anywhere(writer->reader, node) : NULL;
        emit_scalar(writer, text ? text : "null", !text || is_plain(text));
        return;
    }
    bool map = node->kind == NODE_MAP;
    emit(
        writer,
        map ? yaml_mapping_start_event_initialize(event, NULL, NULL, 1, YAML_FLOW_MAPPING_STYLE)
            : yaml_sequence_start_event_initialize(event, NULL, NULL, 1, YAML_FLOW_SEQUENCE_STYLE));
    for (const Node *child = node->first; child; child = child->next) {
        if (map && child->kind == NODE_EMPTY) {
            continue;
        }
        if (map) {
            emit_scalar(writer, child->key, is_plain(child->key));
        }
        emit_node(writer, child);
    }
    emit(writer, map ? yaml_mapping_end_event_initialize(event)
                     : yaml_sequence_end_event_initialize(event));
}

const char *yaml_line(Reader *reader, const Node *node)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    Writer writer = {.reader = reader};
    writer.failed = !yaml_emitter_initialize(&writer.emitter) || !out;
    if (out) {
        yaml_emitter_set_output_file(&writer.emitter, out);
        yaml_emitter_set_width(&writer.emitter, -1);
        yaml_emitter_set_unicode(&writer.emitter, 1);
        emit(&writer, yaml_stream_start_event_initialize(&writer.event, YAML_UTF8_ENCODING));
        emit(&writer, yaml_document_start_event_initialize(&writer.event, NULL, NULL, NULL, 1));
        emit_node(&writer, node);
        emit(&writer, yaml_document_end_event_initialize(&writer.event, 1));
        writer.failed |= fclose(out) != 0;
    }
    yaml_emitter_delete(&writer.emitter);
    char *line =
        writer.failed ? NULL : reader_format(reader, "%.*s", (int)strcspn(bytes, "\n"), bytes);
    free(bytes);
    if (!line) {
        node_fail(reader, node, "cannot be written as YAML; expected names and paths in UTF-8");
    }
    return line;
}

const char *yaml_scalar(Reader *reader, const char *text)
{
    return yaml_line(reader, &(Node){NODE_SCALAR, text, .origin.file = text});
}
