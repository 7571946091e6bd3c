/* Builds the tree from libyaml's events, since its own loader has no limit on depth or aliases. */
#include "inputs/syntax/yaml_tree.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* These are compared one by one, here or in libyaml, so they must be few and short. */
enum { MAX_ANCHORS = 500, MAX_DIRECTIVES = 500, MAX_KEY_BYTES = 1024 };

typedef struct {
    Reader *reader;
    TextFile file;
    bool has_lines;
    bool json;
    yaml_parser_t parser;
    yaml_event_t event;
    Node anchors; /* a mapping from names to what they last marked */
    int anchor_count;
} Parse;

static void release(void *held)
{
    Parse *parse = held;
    yaml_event_delete(&parse->event);
    yaml_parser_delete(&parse->parser);
}

static Origin origin_at(const Parse *parse, yaml_mark_t mark)
{
    Origin origin = parse->file.origin;
    origin.line = parse->has_lines ? (int)mark.line + 1 : 0;
    origin.column = (int)mark.column + 1;
    return origin;
}

static bool indented_by_tab(const char *text, size_t line)
{
    for (; line > 0 && strchr(text, '\n'); line--) {
        text = strchr(text, '\n') + 1;
    }
    return text[strspn(text, " ")] == '\t';
}

/* The first line that starts like a comment in C, or NULL. */
static const char *find_c_comment(const char *text)
{
    for (; *text; text += strcspn(text, "\n")) {
        text += strspn(text, " \t\r\n");
        if (text[0] == '/' && (text[1] == '/' || text[1] == '*')) {
            return text;
        }
    }
    return NULL;
}

static void advance(Parse *parse)
{
    const yaml_parser_t *parser = &parse->parser;
    yaml_event_delete(&parse->event);
    if (yaml_parser_parse(&parse->parser, &parse->event)) {
        return;
    }
    const char *text = parse->file.text;
    const char *comment = find_c_comment(text);
    Origin origin = origin_at(parse, parser->problem_mark);
    if (parser->error == YAML_READER_ERROR) {
        Origin at = origin_in_text(&parse->file, text + strnlen(text, parser->problem_offset));
        reader_fail(parse->reader, parse->has_lines ? at : origin, NULL,
                    "not valid YAML or JSON: %s; expected text saved as UTF-8", parser->problem);
    } else if (indented_by_tab(text, parser->problem_mark.line)) {
        reader_fail(parse->reader, origin, NULL, "a tab in the indentation; YAML expects spaces");
    } else if (comment && parse->has_lines) {
        reader_fail(
            parse->reader, origin_in_text(&parse->file, comment), NULL,
            "a comment that neither YAML nor JSON has; expected none in JSON, or # in YAML");
    } else if (parser->problem && strstr(parser->problem, "unexpected ':'")) {
        reader_fail(parse->reader, origin, NULL, "a colon without a space; expected key: value");
    }
    reader_fail(parse->reader, origin, NULL, "not valid YAML or JSON: %s%s%s",
                parser->problem ? parser->problem : "out of memory", parser->context ? " " : "",
                parser->context ? parser->context : "");
}

static void check_length(Reader *reader, const char *name, Origin origin)
{
    if (strnlen(name, MAX_KEY_BYTES + 1) > MAX_KEY_BYTES) {
        reader_fail(reader, origin, NULL, "too long a key or anchor; expected at most %d bytes",
                    MAX_KEY_BYTES);
    }
}

/* libyaml reads them all before its first event. */
static void check_directives(Reader *reader, const TextFile *file)
{
    int count = 0;
    for (const char *c = file->text; (c = strstr(c, "%TAG")); c++) {
        if (++count > MAX_DIRECTIVES) {
            reader_fail(reader, origin_in_text(file, c), NULL,
                        "too many %%TAG directives; expected at most %d", MAX_DIRECTIVES);
        }
    }
}

static Node *parse_node(Parse *parse, int depth);

static Node *parse_scalar(Parse *parse, Origin origin)
{
    const char *value = (const char *)parse->event.data.scalar.value;
    if (strlen(value) != parse->event.data.scalar.length) {
        reader_fail(parse->reader, origin, NULL, "a NUL character in a value; expected text");
    }
    Node *node = node_scalar(parse->reader, reader_copy(parse->reader, value), origin);
    if (parse->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        bool null = strcmp(value, "~") == 0 || strcasecmp(value, "null") == 0;
        node->kind = !*value ? NODE_EMPTY : null ? NODE_NULL : NODE_SCALAR;
    }
    return node;
}

static size_t text_bytes(const Node *node)
{
    size_t bytes = strlen(node->text);
    for (const Node *child = node->first; child; child = child->next) {
        bytes += text_bytes(child) + (child->key ? strlen(child->key) : 0);
    }
    return bytes;
}

/* A copy shares its text, but whatever writes the tree out repeats it. */
static Node *parse_alias(const Parse *parse, Origin origin, int depth)
{
    Reader *reader = parse->reader;
    const char *name = (const char *)parse->event.data.alias.anchor;
    const Node *anchored = node_find(&parse->anchors, name);
    if (!anchored) {
        reader_fail(reader, origin, NULL,
                    "unknown alias *%.60s; expected a value marked &%.60s to end before it", name,
                    name);
    }
    reader->alias_bytes += text_bytes(anchored);
    if (reader->alias_bytes > MAX_FILE_BYTES) {
        reader_fail(reader, origin, NULL, "aliases repeat too much text; expected at most %d MiB",
                    MAX_FILE_BYTES >> 20);
    }
    return node_copy(reader, anchored, depth);
}

static void add_key(Reader *reader, Node *map, const char *key, Node *value)
{
    if (node_count(map) == MAX_KEYS) {
        reader_fail(reader, value->key_origin, NULL, "too many keys; expected at most %d",
                    MAX_KEYS);
    }
    node_append(map, key, value);
}

/* `<<` brings in the keys that the mapping lacks, from a mapping or a list of them. */
static void merge_keys(Reader *reader, Node *map, Node *source, bool may_be_list)
{
    bool list = may_be_list && source->kind == NODE_LIST;
    if (!list && source->kind != NODE_MAP) {
        reader_fail(reader, source->origin, "<<", "cannot be merged; expected a mapping");
    }
    for (Node *child = source->first, *next; child; child = next) {
        next = child->next;
        if (list) {
            merge_keys(reader, map, child, false);
        } else if (!node_find(map, child->key)) {
            add_key(reader, map, child->key, child);
        }
    }
}

static Node *parse_mapping(Parse *parse, Origin origin, int depth)
{
    Reader *reader = parse->reader;
    Node *map = node_new(reader, NODE_MAP, origin);
    Node *merged = NULL;
    for (advance(parse); parse->event.type != YAML_MAPPING_END_EVENT; advance(parse)) {
        const Node *key = parse_node(parse, depth + 1);
        if (key->kind > NODE_SCALAR) {
            reader_fail(reader, key->origin, NULL,
                        "a key that is a list or a mapping; expected a name");
        }
        check_length(reader, key->text, key->origin);
        advance(parse);
        Node *value = parse_node(parse, depth + 1);
        value->key_origin = key->origin;
        bool merges = strcmp(key->text, "<<") == 0;
        const Node *twin = merges ? merged : node_find(map, key->text);
        if (twin) {
            reader_fail(reader, key->origin, key->text,
                        "duplicate key, first given on line %d; expected it once",
                        twin->key_origin.line ? twin->key_origin.line : 1);
        }
        if (merges) {
            merged = value;
        } else {
            add_key(reader, map, key->text, value);
        }
    }
    if (merged) {
        merge_keys(reader, map, merged, true);
    }
    return map;
}

/* Jansson has looked for repeated keys, and a config.json may have thousands. */
static Node *parse_object(Parse *parse, Origin origin, int depth)
{
    Node *map = node_new(parse->reader, NODE_MAP, origin);
    for (advance(parse); parse->event.type != YAML_MAPPING_END_EVENT; advance(parse)) {
        const Node *key = parse_node(parse, depth + 1);
        if (key->kind != NODE_SCALAR ||
            parse->event.data.scalar.style != YAML_DOUBLE_QUOTED_SCALAR_STYLE) {
            reader_fail(
                parse->reader, key->origin, NULL,
                "not valid JSON; expected a key in straight double quotes, and no comments");
        }
        advance(parse);
        node_append(map, key->text, parse_node(parse, depth + 1));
        map->last->key_origin = key->origin;
    }
    return map;
}

static Node *parse_list(Parse *parse, Origin origin, int depth)
{
    Node *list = node_new(parse->reader, NODE_LIST, origin);
    for (advance(parse); parse->event.type != YAML_SEQUENCE_END_EVENT; advance(parse)) {
        node_append(list, NULL, parse_node(parse, depth + 1));
    }
    return list;
}

/* Starts at the node's first event, and ends at its last. */
static Node *parse_node(Parse *parse, int depth)
{
    const yaml_event_t *event = &parse->event;
    Origin origin = origin_at(parse, event->start_mark);
    if (depth > MAX_NESTING) {
        reader_fail(parse->reader, origin, NULL, "nested too deeply; expected at most %d levels",
                    MAX_NESTING);
    }
    if (event->type == YAML_ALIAS_EVENT) {
        return parse_alias(parse, origin, depth);
    }
    int counted = parse->reader->node_count;
    bool scalar = event->type == YAML_SCALAR_EVENT;
    bool list = event->type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t *mark = scalar ? event->data.scalar.anchor
                              : list ? event->data.sequence_start.anchor
                                     : event->data.mapping_start.anchor;
    const char *anchor = mark ? reader_format(parse->reader, "%s", (const char *)mark) : NULL;
    Node *node = scalar ? parse_scalar(parse, origin)
                 : list ? parse_list(parse, origin, depth)
                        : (parse->json ? parse_object : parse_mapping)(parse, origin, depth);
    if (parse->json) { /* which has its own limit, MAX_JSON_VALUES */
        parse->reader->node_count = counted;
    }
    if (anchor && !parse->json) {
        check_length(parse->reader, anchor, origin);
        if (++parse->anchor_count > MAX_ANCHORS) {
            reader_fail(parse->reader, origin, NULL, "too many anchors; expected at most %d",
                        MAX_ANCHORS);
        }
        node_set(&parse->anchors, anchor, node_copy(parse->reader, node, depth));
    }
    return node;
}

static Node *parse_text(Reader *reader, TextFile file, bool has_lines, bool json)
{
    Parse *parse = reader_take(reader, sizeof *parse);
    *parse = (Parse){reader, file, has_lines, json, .anchors.kind = NODE_MAP};
    check_directives(reader, &file);
    if (!yaml_parser_initialize(&parse->parser)) {
        reader_fail(reader, file.origin, NULL, "out of memory");
    }
    reader->held = parse;
    reader->release = release;
    yaml_parser_set_input_string(&parse->parser, (const unsigned char *)parse->file.text,
                                 strlen(parse->file.text));
    Node *root = node_new(reader, NODE_EMPTY, origin_at(parse, (yaml_mark_t){0}));
    advance(parse);
    for (advance(parse); parse->event.type == YAML_DOCUMENT_START_EVENT; advance(parse)) {
        advance(parse);
        Node *document = parse_node(parse, 0);
        if (document->kind != NODE_EMPTY && root->kind != NODE_EMPTY) {
            reader_fail(reader, document->origin, NULL,
                        "a second YAML document; expected one to a file");
        }
        root = document->kind == NODE_EMPTY ? root : document;
        advance(parse);
    }
    reader_release(reader);
    return root;
}

Node *parse_yaml(Reader *reader, const TextFile *file, bool has_lines)
{
    return parse_text(reader, without_paste_marks(reader, file), has_lines, false);
}

static const char *json_remedy(const json_error_t *error)
{
    if (strstr(error->text, "near '/'")) {
        return "no comments";
    }
    if (strstr(error->text, "expected near '}'") || strstr(error->text, "token near ']'")) {
        return "no comma after the last value";
    }
    if (strstr(error->text, "near '''") || strstr(error->text, "near '\xE2\x80")) {
        return "straight double quotes";
    }
    enum json_error_code code = json_error_code(error);
    return code == json_error_duplicate_key            ? "each key once"
           : code == json_error_premature_end_of_input ? "the whole file"
           : code == json_error_invalid_utf8           ? "text saved as UTF-8"
                                                       : "the file as it was written";
}

/* YAML would take a comment or a curly quote for part of a key, so Jansson checks the syntax. It
 * stops at the NaN and Infinity that Python writes, which are no fault. */
static void check_json(Reader *reader, const TextFile *file)
{
    int count = 0; /* each value but the outermost follows a comma or a bracket */
    for (const char *c = file->text; (c = strpbrk(c, ",[{")); c++) {
        if (++count > MAX_JSON_VALUES) {
            reader_fail(reader, origin_in_text(file, c), NULL,
                        "too many values; expected at most %d in a JSON file", MAX_JSON_VALUES);
        }
    }
    json_error_t error;
    json_t *root = json_loads(file->text, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    if (!root && !strstr(error.text, "near 'NaN'") && !strstr(error.text, "near 'Infinity'") &&
        !strstr(error.text, "near '-'")) {
        Origin origin = {file->origin.file, file->origin.folder, error.line, error.column};
        reader_fail(reader, origin, NULL, "not valid JSON: %s; expected %s", error.text,
                    json_remedy(&error));
    }
    json_decref(root);
}

/* Where YAML differs from JSON: it has no tabs outside the braces, it writes the surrogate pair
 * \ud83e\udd99 as \U0001F999, and it needs a ? before a key that is long or apart from its colon.
 */
static char *json_as_yaml(Reader *reader, const char *c)
{
    char *text = reader_take(reader, 2 * strlen(c) + 1);
    char *end = text;
    for (char *string = NULL; *c; c++) {
        bool pair = c[0] == '\\' && c[1] == 'u' && strnlen(c, 12) == 12 && c[6] == '\\';
        unsigned long high = pair ? strtoul(c + 2, NULL, 16) : 0;
        if (high >= 0xD800 && high < 0xDC00) {
            unsigned long low = strtoul((char[]){c[8], c[9], c[10], c[11], '\0'}, NULL, 16);
            end += sprintf(end, "\\U%08lX", 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF));
            c += 11;
            continue;
        }
        *end++ = (char)(*c == '\t' ? ' ' : *c);
        if (*c == '\\' && c[1]) {
            *end++ = *++c;
        } else if (*c == '"' && !string) {
            string = end - 1;
        } else if (*c == '"') {
            size_t gap = strspn(c + 1, " \t\r\n");
            if (c[1 + gap] == ':' && (gap > 0 || end - string > MAX_KEY_BYTES)) {
                memmove(string + 1, string, (size_t)(end++ - string));
                *string = '?';
            }
            string = NULL;
        }
    }
    return text;
}

Node *parse_json(Reader *reader, const TextFile *file)
{
    TextFile clean = without_paste_marks(reader, file);
    if (clean.text[strspn(clean.text, " \t\r\n")] != '{') {
        return NULL;
    }
    check_json(reader, &clean);
    clean.text = json_as_yaml(reader, clean.text);
    return parse_text(reader, clean, true, true);
}
