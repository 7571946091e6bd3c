/* The state of one reading of the user's input. The first error ends it: reader_fail() jumps back
 * to reader_run(), which frees everything that was taken with reader_take(). */
#ifndef INPUTS_SYNTAX_READER_H
#define INPUTS_SYNTAX_READER_H

#include "inputs/syntax/notes.h"

#include <setjmp.h>
#include <stddef.h>

enum {
    MAX_FILE_BYTES = 16 << 20, /* of a job with the files that it names */
    MAX_NESTING = 32,
    MAX_NODES = 200000, /* values in all files, after aliases are expanded */
    MAX_BASES = 16,     /* files in one chain of `base:` */
};

typedef struct {
    const char *file;   /* or the flag or preset that a value came from */
    const char *folder; /* that its paths are relative to: empty, or ending in a slash */
    int line;           /* from 1; 0 where there are no lines */
    int column;
} Origin;

typedef struct Taken Taken;

typedef struct {
    Notes *notes;
    jmp_buf escape;
    Taken *taken;
    int node_count;
    size_t file_bytes;  /* read so far */
    size_t alias_bytes; /* of the text that aliases have repeated */
    /* A library's object that is open, and how to close it if reading fails. */
    void *held;
    void (*release)(void *held);
} Reader;

/* Returns false, with notes->error set, if `work` failed. */
bool reader_run(Notes *notes, void (*work)(Reader *reader, void *argument), void *argument);

/* The two halves of that, for a caller that keeps what was read. */
bool reader_try(Reader *reader, void (*work)(Reader *reader, void *argument), void *argument);
void reader_free(Reader *reader);

/* `key` may be NULL, here and below. */
Place place_at(Origin origin, const char *key);

_Noreturn void reader_fail(Reader *reader, Origin origin, const char *key, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The same for a value that is well formed, but of no use beside the rest of the job. A study goes
 * on to its other points. */
#define reader_clash(reader, ...)                                                                  \
    ((reader)->notes->error_code = ERROR_CONFLICT, reader_fail(reader, __VA_ARGS__))

_Noreturn void reader_fail_for_memory(Reader *reader);

#define reader_warn(reader, origin, key, ...)                                                      \
    notes_warn_at((reader)->notes, place_at(origin, key), __VA_ARGS__)

/* Closes the held object now. */
void reader_release(Reader *reader);

/* Zeroed memory, and text, that last until the reading ends. */
void *reader_take(Reader *reader, size_t bytes) __attribute__((returns_nonnull));
char *reader_copy(Reader *reader, const char *text);
char *reader_format(Reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "file:line:column: key" */
const char *reader_place(Reader *reader, Origin origin, const char *key);

#endif
