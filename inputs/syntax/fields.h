/* Reads the nodes of a tree as checked values, and mappings into structs by a table. */
#ifndef INPUTS_SYNTAX_FIELDS_H
#define INPUTS_SYNTAX_FIELDS_H

#include "inputs/syntax/tree.h"
#include "inputs/syntax/units.h"

const char *read_text(Reader *reader, const Node *node);
double read_quantity(Reader *reader, const Node *node, Unit unit, double least, double most);
int read_whole(Reader *reader, const Node *node, Unit unit, int least, int most);
bool read_boolean(Reader *reader, const Node *node);

/* One of the names whose bit is set in `allowed`. */
int read_name(Reader *reader, const Node *node, const char *const *names, unsigned allowed);

/* A value on its own counts as a list of one. */
const Node *first_item(const Node *node);
const Node *next_item(const Node *node, const Node *item);

/* Fails unless the node is a mapping whose keys are all among these. */
void check_keys(Reader *reader, const Node *map, const char *const *keys);

const Node *require_key(Reader *reader, const Node *map, const char *key, const char *expected);

typedef enum {
    FIELD_OTHER,    /* known, but read by the caller */
    FIELD_WHOLE,    /* int */
    FIELD_QUANTITY, /* double */
    FIELD_BOOLEAN,
    FIELD_TEXT,  /* char[MAX_NAME] */
    FIELD_NAME,  /* an enum */
    FIELD_NAMES, /* a mask of an enum's values, from a list */
} FieldKind;

/* A table ends with a field without a key. An absent key leaves its member as it was. The
 * members are in the order that tables read best in, which costs some padding. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    const char *key;
    FieldKind kind;
    size_t offset;
    Unit unit;
    double least;
    double most;
    bool required;
    const char *const *names;
} Field;

void read_fields(Reader *reader, const Node *map, const Field *fields, void *target);

#endif
