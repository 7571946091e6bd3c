#include "inputs/syntax/json_text.h"

#include <string.h>

static void release(void *json)
{
    json_decref(json);
}

/* Jansson takes up to a hundred times the text's size. Each value but the outermost follows a
 * comma or a bracket. */
static void check_count(Reader *reader, const TextFile *file)
{
    int count = 0;
    for (const char *c = file->text; *c; c++) {
        count += *c == ',' || *c == '[' || *c == '{';
        if (count > MAX_JSON_VALUES) {
            reader_fail(reader, origin_in_text(file, c), NULL,
                        "too many values; expected at most %d in a JSON file", MAX_JSON_VALUES);
        }
    }
}

static const char *remedy_for(const json_error_t *error)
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
    return json_error_code(error) == json_error_duplicate_key ? "each key once"
           : json_error_code(error) == json_error_premature_end_of_input
               ? "the whole file"
               : "the file as it was written";
}

json_t *hold_json(Reader *reader, const TextFile *file, size_t flags)
{
    check_count(reader, file);
    json_error_t error;
    json_t *root = json_loads(file->text, flags | JSON_REJECT_DUPLICATES, &error);
    if (!root) {
        Origin origin = {file->origin.file, file->origin.folder, error.line, error.column};
        reader_fail(reader, origin, NULL, "not valid JSON: %s; expected %s", error.text,
                    remedy_for(&error));
    }
    reader->held = root;
    reader->release = release;
    return root;
}

static void advance(JsonCursor *cursor, size_t bytes)
{
    cursor->origin = origin_after(cursor->origin, cursor->at, cursor->at + bytes);
    cursor->at += bytes;
}

/* The text is known to be valid, so commas and colons say no more than spaces do. */
static void skip_gap(JsonCursor *cursor)
{
    advance(cursor, strspn(cursor->at, " \t\r\n,:"));
}

static void skip_scalar(JsonCursor *cursor)
{
    const char *end = cursor->at;
    if (*end == '"') {
        for (end++; *end != '"'; end++) {
            end += *end == '\\';
        }
        end++;
    } else {
        end += strcspn(end, " \t\r\n,]}");
    }
    advance(cursor, (size_t)(end - cursor->at));
    skip_gap(cursor);
}

static void skip_bracket(JsonCursor *cursor)
{
    advance(cursor, 1);
    skip_gap(cursor);
}

static bool at_end(const JsonCursor *cursor)
{
    return *cursor->at == '}' || *cursor->at == ']';
}

static bool at_key(const JsonCursor *cursor, const char *key)
{
    size_t length = strlen(key);
    return strncmp(cursor->at + 1, key, length) == 0 && cursor->at[1 + length] == '"';
}

/* Passes one value. `node` may be NULL, or lack some of the value's parts. */
static void walk(JsonCursor *cursor, Node *node)
{
    char opening = *cursor->at;
    if (node) {
        node->origin = node->key_origin = cursor->origin;
    }
    if (opening != '{' && opening != '[') {
        skip_scalar(cursor);
        return;
    }
    Node *first =
        node && node->kind == (opening == '{' ? NODE_MAP : NODE_LIST) ? node->first : NULL;
    Node *child = first;
    for (skip_bracket(cursor); !at_end(cursor); child = child ? child->next : NULL) {
        Origin key_origin = cursor->origin;
        if (opening == '{') {
            for (child = first; child && !at_key(cursor, child->key);) {
                child = child->next;
            }
            skip_scalar(cursor);
        }
        walk(cursor, child);
        if (child) {
            child->key_origin = key_origin;
        }
    }
    skip_bracket(cursor);
}

JsonCursor json_start(const TextFile *file)
{
    JsonCursor cursor = {file->text, origin_in_text(file, file->text)};
    skip_gap(&cursor);
    return cursor;
}

JsonCursor json_to_member(JsonCursor object, const char *key)
{
    JsonCursor cursor = object;
    if (*object.at == '{') {
        for (skip_bracket(&cursor); !at_end(&cursor); walk(&cursor, NULL)) {
            bool found = at_key(&cursor, key);
            skip_scalar(&cursor);
            if (found) {
                return cursor;
            }
        }
    }
    return object;
}

JsonCursor json_to_item(JsonCursor array, int index)
{
    JsonCursor cursor = array;
    if (*array.at == '[') {
        for (skip_bracket(&cursor); !at_end(&cursor); walk(&cursor, NULL)) {
            if (index-- == 0) {
                return cursor;
            }
        }
    }
    return array;
}

void json_locate(JsonCursor cursor, Node *node)
{
    walk(&cursor, node);
}
