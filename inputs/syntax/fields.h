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

/* A value on its own counts as a list of one, and NULL as an empty one. */
const Node *first_item(const Node *node);
const Node *next_item(const Node *node, const Node *item);

/* Fails unless the node is a mapping whose keys are all among these. */
void check_keys(Reader *reader, const Node *map, const char *const *keys);

const Node *require_key(Reader *reader, const Node *map, const char *key, const char *expected);

/* The items of a list, or the words of a single value, as between the x's of 4x4x8. */
const Node *split_items(Reader *reader, const Node *node, const char *separators);

typedef enum {
    FIELD_OTHER,    /* a form of its own */
    FIELD_WHOLE,    /* int */
    FIELD_QUANTITY, /* double */
    FIELD_BOOLEAN,
    FIELD_TEXT,    /* char[MAX_NAME] */
    FIELD_NAME,    /* an enum */
    FIELD_NAMES,   /* a mask of an enum's values, from a list */
    FIELD_MAPPING, /* a struct */
} FieldKind;

/* One key of a mapping. A table ends with a field without a key. */
typedef struct Field Field;
struct Field {
    const char *key;
    FieldKind kind;
    Unit unit;
    double least;
    double most;
    const char *const *names;
    unsigned refused; /* a mask of the names that this key does not take */
    bool stored;      /* at `offset` in the target; otherwise the caller reads it */
    size_t offset;
    const Field *fields; /* of a mapping */
    const char *form;    /* of FIELD_OTHER: its name in the schema */
    void (*read)(Reader *reader, const Node *node, void *member); /* stores a FIELD_OTHER */
    const char *expected; /* if the key is required, what to ask for when it is missing */
    const char *about;    /* its description in the schema */
};

/* Checks the mapping's keys and stores their values. An absent key leaves its member as it was. */
void read_fields(Reader *reader, const Node *map, const Field *fields, void *target);

/* The value of a field that is a number, a boolean or a name. */
double read_scalar(Reader *reader, const Node *node, const Field *field);

/* The same for a key of the table, which must be one of its own. `map` may be NULL. */
double read_key(Reader *reader, const Node *map, const Field *fields, const char *key,
                double absent);

#endif
