#include "inputs/syntax/tree.h"

#include <string.h>

Node *node_new(Reader *reader, NodeKind kind, Origin origin)
{
    if (++reader->node_count > MAX_NODES) {
        reader_fail(reader, origin, NULL,
                    "too many values, counting what aliases expand to; expected at most %d",
                    MAX_NODES);
    }
    Node *node = reader_take(reader, sizeof *node);
    *node = (Node){.kind = kind, .text = "", .origin = origin, .key_origin = origin};
    return node;
}

Node *node_scalar(Reader *reader, const char *text, Origin origin)
{
    Node *node = node_new(reader, NODE_SCALAR, origin);
    node->text = text;
    return node;
}

Node *node_whole(Reader *reader, long long value, Origin origin)
{
    return node_scalar(reader, reader_format(reader, "%lld", value), origin);
}

Node *node_copy(Reader *reader, const Node *node, int depth)
{
    if (depth > MAX_NESTING) {
        node_fail(reader, node, "nested too deeply; expected at most %d levels", MAX_NESTING);
    }
    Node *copy = node_new(reader, node->kind, node->origin);
    *copy = *node;
    copy->first = copy->last = copy->next = NULL;
    for (const Node *child = node->first; child; child = child->next) {
        node_append(copy, child->key, node_copy(reader, child, depth + 1));
    }
    return copy;
}

void node_append(Node *parent, const char *key, Node *child)
{
    child->key = key;
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
}

void node_replace(Node *old, Node *value)
{
    value->key = old->key;
    value->next = old->next;
    *old = *value;
}

int node_count(const Node *node)
{
    int count = 0;
    for (const Node *child = node->first; child; child = child->next) {
        count++;
    }
    return count;
}

Node *node_find(const Node *map, const char *key)
{
    for (Node *child = map && map->kind == NODE_MAP ? map->first : NULL; child;
         child = child->next) {
        if (*child->key == *key && strcmp(child->key, key) == 0) {
            return child;
        }
    }
    return NULL;
}

Node *node_get(const Node *map, const char *key)
{
    Node *child = node_find(map, key);
    return child && child->kind > NODE_NULL ? child : NULL;
}

void node_set(Node *map, const char *key, Node *value)
{
    Node *own = node_find(map, key);
    if (own) {
        node_replace(own, value);
    } else {
        node_append(map, key, value);
    }
}

const char *node_file(Reader *reader, const Node *node)
{
    return reader_format(reader, "%s%s", *node->text == '/' ? "" : node->origin.folder, node->text);
}

const char *key_path(Reader *reader, const char *path, const char *key)
{
    size_t path_bytes = strnlen(path, 200);
    size_t key_bytes = strnlen(key, 60);
    char *joined = memcpy(reader_take(reader, path_bytes + key_bytes + 2), path, path_bytes);
    joined[path_bytes] = path_bytes > 0 ? '.' : '\0';
    memcpy(joined + path_bytes + (path_bytes > 0), key, key_bytes);
    return joined;
}

void tree_name_paths(Reader *reader, Node *node, const char *path)
{
    node->path = path;
    for (Node *child = node->first; child; child = child->next) {
        const Node *name = node->kind == NODE_MAP ? NULL : node_get(child, "name");
        const char *step = node->kind == NODE_MAP ? child->key : name ? name->text : NULL;
        tree_name_paths(reader, child, step ? key_path(reader, path, step) : path);
    }
}
