/* What a reader has to tell the user. */
#ifndef INPUTS_SYNTAX_NOTES_H
#define INPUTS_SYNTAX_NOTES_H

#include "costmodel/parallel_config.h"

#include <stddef.h>

enum { MAX_MESSAGE = 1024, MAX_WARNINGS = 16 };

enum { LOAD_FROM_FILE_SYSTEM = -1 };

/* Where a reading gets its files. Without a function, they come from the file system. */
typedef struct {
    /* Returns 0, with bytes that last until the next call; or an errno value, such as ENOENT, or
     * EISDIR for a folder; or LOAD_FROM_FILE_SYSTEM to leave this path to the file system. "-" is
     * standard input. A path may be asked for more than once. */
    int (*load)(void *user, const char *path, const char **bytes, size_t *length);
    void *user;
} FileLoader;

typedef struct {
    FileLoader loader;       /* set by the caller; the reading fills in the rest */
    char error[MAX_MESSAGE]; /* file:line:column: key: what is wrong; what is expected */
    bool clash;              /* the error is from reader_clash() */
    char warnings[MAX_WARNINGS][MAX_MESSAGE];
    int warning_count;
    bool from_report; /* the job came from a saved report */
    /* "file:line:column: key" for each layout key that the job gives, for later messages. */
    char layout_origin[LAYOUT_KEY_COUNT][MAX_MESSAGE / 2];
} Notes;

/* Repeats, and warnings past MAX_WARNINGS, are dropped. */
void notes_warn(Notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
