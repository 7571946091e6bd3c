/* Looks up the user's words in tables of names that end with NULL. */
#ifndef INPUTS_SYNTAX_NAMES_H
#define INPUTS_SYNTAX_NAMES_H

#include <stdbool.h>
#include <stddef.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

bool starts_with(const char *text, const char *start);

/* The first of the parts that the text holds, or NULL. */
const char *find_part(const char *text, const char *const *parts);

/* Ignores letter case, and takes - for _. Returns -1 if it is not there. */
int name_index(const char *const *names, const char *word);

/* The name that the word is most likely a slip for, or NULL. */
const char *nearest_name(const char *const *names, const char *word);

/* Writes "a, b or c", of the names whose bit is set in `mask`; ~0U takes any number. Returns
 * `text`. */
const char *join_names(const char *const *names, unsigned mask, char *text, size_t room);

/* Writes "did you mean X?", or else "expected a, b or c". Returns `text`. */
const char *suggest_name(const char *const *names, const char *word, char *text, size_t room);

#endif
