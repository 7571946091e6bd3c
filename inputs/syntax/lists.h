/* Lists that grow. All zero is an empty one, and the Reader owns the memory. */
#ifndef INPUTS_SYNTAX_LISTS_H
#define INPUTS_SYNTAX_LISTS_H

#include "inputs/syntax/reader.h"

typedef struct {
    int *items;
    int count;
    int room;
} Numbers;

typedef struct {
    const char **items;
    int count;
    int room;
} Words;

/* Distinct names, numbered in the order that they first came. */
typedef struct {
    const char **names; /* ends with NULL, unless it is empty */
    int *slots;         /* of a hash table: a name's number plus one */
    int count;
    int slot_count;
} NameSet;

/* For a list of any type: returns the items, with room for one more. */
void *with_room(Reader *reader, void *items, size_t item_bytes, int count, int *room);

void numbers_add(Reader *reader, Numbers *numbers, int value);

/* `count` times the same value. */
int *numbers_filled(Reader *reader, int count, int value);

void words_add(Reader *reader, Words *words, const char *word);
bool words_hold(const Words *words, const char *word);

/* Adds each run of the text that lies between separators. */
void words_split(Reader *reader, Words *words, const char *text, const char *separators);
const char *joined(Reader *reader, const char *const *words, int count, const char *separator);

/* The name's number, or -1. */
int name_set_find(const NameSet *set, const char *name);

/* The same, but a new name is copied in. */
int name_set_add(Reader *reader, NameSet *set, const char *name);

#endif
