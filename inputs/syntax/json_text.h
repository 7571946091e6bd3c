/* JSON files: bounded before Jansson sees them, and with the places that it does not keep. */
#ifndef INPUTS_SYNTAX_JSON_TEXT_H
#define INPUTS_SYNTAX_JSON_TEXT_H

#include "inputs/syntax/yaml_tree.h"

#include <jansson.h>

/* The reader holds the result until reader_release(). `flags` are Jansson's. */
json_t *hold_json(Reader *reader, const TextFile *file, size_t flags);

/* A place in a text that hold_json() has accepted. */
typedef struct {
    const char *at;
    Origin origin;
} JsonCursor;

/* At the outermost value. */
JsonCursor json_start(const TextFile *file);

/* From an object to the value of a key, or from an array to an item. One that is not there leaves
 * the cursor where it was. */
JsonCursor json_to_member(JsonCursor object, const char *key);
JsonCursor json_to_item(JsonCursor array, int index);

/* Gives the node and its descendants the places of the value at the cursor and of its parts. */
void json_locate(JsonCursor cursor, Node *node);

#endif
