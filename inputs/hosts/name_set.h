/* Distinct names, numbered in the order that they first came. The Reader owns the memory. */
#ifndef INPUTS_HOSTS_NAME_SET_H
#define INPUTS_HOSTS_NAME_SET_H

#include "inputs/syntax/reader.h"

/* All zero is an empty one, for both. */
typedef struct {
    int *items;
    int count;
    int room;
} Numbers;

typedef struct {
    const char **names; /* ends with NULL, unless it is empty */
    int *slots;         /* of a hash table: a name's number plus one */
    int count;
    int slot_count;
} NameSet;

void numbers_add(Reader *reader, Numbers *numbers, int value);

/* `count` times the same value. */
int *numbers_filled(Reader *reader, int count, int value);

/* The name's number, or -1. */
int name_set_find(const NameSet *set, const char *name);

/* The same, but a new name is copied in. */
int name_set_add(Reader *reader, NameSet *set, const char *name);

#endif
