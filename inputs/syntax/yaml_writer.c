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
    const char *absolute = absolute_path(reader, node_file(reader, node));
    return absolute ? absolute : node->text;
}

/* Each returns the node's number in the document, or 0 if the text is not UTF-8. */
static int add_scalar(yaml_document_t *document, const char *text, bool plain)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    plain ? YAML_PLAIN_SCALAR_STYLE
                                          : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int add_node(Reader *reader, yaml_document_t *document, const Node *node)
{
    if (node->kind <= NODE_SCALAR) {
        const char *text = node->kind == NODE_SCALAR ? text_anywhere(reader, node) : NULL;
        return add_scalar(document, text ? text : "null", !text || is_plain(text));
    }
    bool map = node->kind == NODE_MAP;
    int own = map ? yaml_document_add_mapping(document, NULL, YAML_FLOW_MAPPING_STYLE)
                  : yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE);
    for (const Node *child = node->first; child && own; child = child->next) {
        if (map && child->kind == NODE_EMPTY) {
            continue;
        }
        int key = map ? add_scalar(document, child->key, is_plain(child->key)) : own;
        int value = key ? add_node(reader, document, child) : 0;
        bool added = value && (map ? yaml_document_append_mapping_pair(document, own, key, value)
                                   : yaml_document_append_sequence_item(document, own, value));
        own = added ? own : 0;
    }
    return own;
}

const char *yaml_line(Reader *reader, const Node *node)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    yaml_emitter_t emitter;
    yaml_document_t document = {0};
    bool written = yaml_emitter_initialize(&emitter) && out &&
                   yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) &&
                   add_node(reader, &document, node);
    if (written) {
        yaml_emitter_set_output_file(&emitter, out);
        yaml_emitter_set_width(&emitter, -1);
        yaml_emitter_set_unicode(&emitter, 1);
        written = yaml_emitter_dump(&emitter, &document); /* which empties the document */
    }
    yaml_document_delete(&document);
    yaml_emitter_delete(&emitter);
    written &= out && fclose(out) == 0;
    char *line = written ? reader_format(reader, "%.*s", (int)strcspn(bytes, "\n"), bytes) : NULL;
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
