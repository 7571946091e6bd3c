/* `meshplan --complete WORD...`, which the shells' scripts in this folder ask. */
#ifndef PLANNER_CLI_COMPLETION_COMPLETION_H
#define PLANNER_CLI_COMPLETION_COMPLETION_H

#include <stdbool.h>
#include <stdio.h>

/* The words after `meshplan`. The last is the one being typed, and may be empty. */
typedef struct {
    char *const *words;
    int count;
} Typed;

/* Writes what the last word can become, a line each, with any description after a tab. The line
 * ":files" says that it can also be a file's name, from its last equals sign on. `subject` is a
 * Typed. */
bool write_completions(FILE *out, const void *subject);

#endif
