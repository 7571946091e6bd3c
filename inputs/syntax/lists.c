#include "inputs/syntax/lists.h"

#include <stdint.h>
#include <string.h>

void *with_room(Reader *reader, void *items, size_t item_bytes, int count, int *room)
{
    if (count < *room) {
        return items;
    }
    *room = 2 * count + 2;
    void *more = reader_take(reader, (size_t)*room * item_bytes);
    return count > 0 ? memcpy(more, items, (size_t)count * item_bytes) : more;
}

void numbers_add(Reader *reader, Numbers *numbers, int value)
{
    numbers->items =
        with_room(reader, numbers->items, sizeof value, numbers->count, &numbers->room);
    numbers->items[numbers->count++] = value;
}

int *numbers_filled(Reader *reader, int count, int value)
{
    int *items = reader_take(reader, (size_t)count * sizeof *items);
    for (int i = 0; i < count; i++) {
        items[i] = value;
    }
    return items;
}

void words_add(Reader *reader, Words *words, const char *word)
{
    words->items = with_room(reader, words->items, sizeof word, words->count, &words->room);
    words->items[words->count++] = word;
}

bool words_hold(const Words *words, const char *word)
{
    for (int i = 0; i < words->count; i++) {
        if (strcmp(words->items[i], word) == 0) {
            return true;
        }
    }
    return false;
}

void words_split(Reader *reader, Words *words, const char *text, const char *separators)
{
    char *state = NULL;
    for (const char *word = strtok_r(reader_format(reader, "%s", text), separators, &state); word;
         word = strtok_r(NULL, separators, &state)) {
        words_add(reader, words, word);
    }
}

const char *joined(Reader *reader, const char *const *words, int count, const char *separator)
{
    size_t bytes = 1;
    for (int i = 0; i < count; i++) {
        bytes += strlen(words[i]) + strlen(separator);
    }
    char *text = reader_take(reader, bytes);
    char *end = text;
    for (int i = 0; i < count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), words[i]);
    }
    return text;
}

/* The slot that holds the name, or the free one where it belongs. The hash is FNV-1a. */
static int *slot_of(const NameSet *set, const char *name)
{
    uint64_t hash = 0xCBF29CE484222325U;
    for (const char *c = name; *c; c++) {
        hash = (hash ^ (unsigned char)*c) * 0x100000001B3U;
    }
    for (hash ^= hash >> 32;; hash++) {
        int *slot = &set->slots[hash & (uint64_t)(set->slot_count - 1)];
        if (*slot == 0 || strcmp(set->names[*slot - 1], name) == 0) {
            return slot;
        }
    }
}

int name_set_find(const NameSet *set, const char *name)
{
    return set->count > 0 ? *slot_of(set, name) - 1 : -1;
}

static void grow(Reader *reader, NameSet *set)
{
    const char **old = set->names;
    set->slot_count = set->slot_count ? 4 * set->slot_count : 64;
    set->slots = numbers_filled(reader, set->slot_count, 0);
    set->names = reader_take(reader, (size_t)(set->slot_count / 2 + 1) * sizeof *set->names);
    for (int i = 0; i < set->count; i++) {
        set->names[i] = old[i];
        *slot_of(set, old[i]) = i + 1;
    }
}

int name_set_add(Reader *reader, NameSet *set, const char *name)
{
    if (2 * set->count >= set->slot_count) {
        grow(reader, set);
    }
    int *slot = slot_of(set, name);
    if (*slot == 0) {
        size_t bytes = strlen(name) + 1;
        set->names[set->count++] = memcpy(reader_take(reader, bytes), name, bytes);
        *slot = set->count;
    }
    return *slot - 1;
}
