/* A tree of values, each of which knows where it was written. The Reader owns every node. */
#ifndef INPUTS_SYNTAX_TREE_H
#define INPUTS_SYNTAX_TREE_H

#include "inputs/syntax/reader.h"

typedef enum {
    NODE_EMPTY, /* nothing was written: as if the key were absent */
    NODE_NULL,  /* null or ~: removes what a base says */
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP
} NodeKind;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    const char *text; /* of a scalar */
    const char *key;  /* in its mapping */
    const char *path; /* of keys from the root, once tree_name_paths() has run */
    Origin origin;
    Origin key_origin;
    const char *comment; /* for a tree that is built to be printed; may be NULL */
    bool overruled;      /* a later layer gave a key that stands in for this one */
    Node *first;
    Node *last;
    Node *next;
};

Node *node_new(Reader *reader, NodeKind kind, Origin origin);
Node *node_scalar(Reader *reader, const char *text, Origin origin);
Node *node_whole(Reader *reader, long long value, Origin origin);
Node *node_copy(Reader *reader, const Node *node, int depth);
void node_append(Node *parent, const char *key, Node *child);
void node_replace(Node *old, Node *value); /* which takes its key and its place */
int node_count(const Node *node);

/* The child with this key, whatever its kind; NULL if there is none, or no mapping. */
Node *node_find(const Node *map, const char *key);

/* The same, but NULL for an empty or null value too. */
Node *node_get(const Node *map, const char *key);

/* Gives the key this value, in its place if the mapping has it already. */
void node_set(Node *map, const char *key, Node *value);

/* The file that a scalar names, as a path from the working folder. */
const char *node_file(Reader *reader, const Node *node);

/* PATH.KEY, with each cut to a length that suits a message. */
const char *key_path(Reader *reader, const char *path, const char *key);

/* Sets `path` throughout. An item of a list goes by its `name`, if it has one. */
void tree_name_paths(Reader *reader, Node *node, const char *path);

#define node_fail(reader, node, ...) reader_fail(reader, (node)->origin, (node)->path, __VA_ARGS__)
#define node_clash(reader, node, ...)                                                              \
    reader_clash(reader, (node)->origin, (node)->path, __VA_ARGS__)

#endif
