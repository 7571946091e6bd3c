#include "inputs/syntax/yaml_writer.h"

#include "inputs/presets/presets.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/text_file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool is_plain(const char *text)
{
    bool plain = (isalnum((unsigned char)*text) || *text == '/') && strcasecmp(text, "null") != 0;
    for (const char *c = text; *c; c++) {
        plain &= isalnum((unsigned char)*c) || strchr("_-./", *c) || (*c == ' ' && c[1]);
    }
    return plain;
}

/* The character at `c` if YAML would refuse it or take it for a line break, or else 0. */
static unsigned special_character(const unsigned char *c, int *length)
{
    *length = 1;
    if (c[0] == 0xC2 && c[1] >= 0x80 && c[1] < 0xA0) {
        *length = 2;
        return c[1];
    }
    if (c[0] == 0xE2 && c[1] == 0x80 && (c[2] == 0xA8 || c[2] == 0xA9)) {
        *length = 3;
        return 0x2000U | (c[2] & 0x3FU);
    }
    return c[0] < ' ' || c[0] == 0x7f ? c[0] : 0;
}

const char *yaml_scalar(Reader *reader, const char *text)
{
    if (is_plain(text)) {
        return text;
    }
    char *quoted = reader_take(reader, 6 * strlen(text) + 3);
    char *out = quoted;
    *out++ = '"';
    for (int length = 0; *text; text += length) {
        unsigned special = special_character((const unsigned char *)text, &length);
        out += special ? sprintf(out, "\\u%04X", special)
                       : sprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    *out = '"';
    return quoted;
}

typedef struct {
    Reader *reader;
    bool in_place;
    char *text;
    size_t length;
    size_t room;
    int line;
    int column;
} Writer;

static void put(Writer *writer, const char *text)
{
    size_t length = strlen(text);
    if (writer->length + length >= writer->room) {
        writer->room = 2 * (writer->length + length + 1);
        if (writer->room > 4 * (size_t)MAX_FILE_BYTES) {
            reader_fail(writer->reader, (Origin){.file = "input"}, NULL,
                        "is too large once aliases are expanded; expected at most %d MiB",
                        MAX_FILE_BYTES >> 20);
        }
        writer->text =
            memcpy(reader_take(writer->reader, writer->room), writer->text, writer->length);
    }
    memcpy(writer->text + writer->length, text, length + 1);
    writer->length += length;
    writer->column += (int)length;
}

static void move_to(Writer *writer, Origin origin)
{
    for (; writer->in_place && writer->line < origin.line; writer->line++) {
        put(writer, "\n");
        writer->column = 1;
    }
    while (writer->in_place && writer->line == origin.line && writer->column < origin.column) {
        put(writer, " ");
    }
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

static void put_node(Writer *writer, const Node *node)
{
    if (node->kind <= NODE_SCALAR) {
        move_to(writer, node->origin);
        put(writer, node->kind == NODE_SCALAR
                        ? yaml_scalar(writer->reader, text_anywhere(writer->reader, node))
                        : "null");
        return;
    }
    bool map = node->kind == NODE_MAP;
    const char *separator = "";
    put(writer, map ? "{" : "[");
    for (const Node *child = node->first; child; child = child->next) {
        if (map && child->kind == NODE_EMPTY) {
            continue;
        }
        put(writer, separator);
        separator = ", ";
        if (map) {
            move_to(writer, child->key_origin);
            put(writer, yaml_scalar(writer->reader, child->key));
            put(writer, ": ");
        }
        put_node(writer, child);
    }
    put(writer, map ? "}" : "]");
}

const char *yaml_of_tree(Reader *reader, const Node *node, bool in_place)
{
    Writer writer = {reader, in_place, reader_take(reader, 1), .line = 1, .column = 1};
    put_node(&writer, node);
    return writer.text;
}
