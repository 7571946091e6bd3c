/* What a reader has to tell the user. */
#ifndef INPUTS_SYNTAX_NOTES_H
#define INPUTS_SYNTAX_NOTES_H

#include "costmodel/parallel_config.h"

#include <stdarg.h>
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

/* What a message is about, as fields. The message's text starts with them: "file:line:column: key:
 * ", less the parts that are empty or 0. */
typedef struct {
    char file[451]; /* or the flag or preset that a value came from */
    char key[121];
    int line;
    int column;
    int message_at; /* where the rest of that text starts */
} Place;

typedef enum {
    ERROR_INVALID,    /* a value that could never be right */
    ERROR_MISSING,    /* a key that must be given */
    ERROR_CONFLICT,   /* a well-formed value that cannot go with the rest of the job */
    ERROR_UNREADABLE, /* a file */
    ERROR_MEMORY,     /* ran out */
} ErrorCode;

/* The text that came through a pipe, kept for the next reading. */
typedef struct KeptStream KeptStream;

typedef struct {
    /* The caller sets these two, and the reading fills in the rest. */
    FileLoader loader;
    KeptStream **streams; /* NULL unless the same input will be read again */

    char error[MAX_MESSAGE]; /* file:line:column: key: what is wrong; what is expected */
    Place error_place;
    ErrorCode error_code;
    char warnings[MAX_WARNINGS][MAX_MESSAGE];
    Place warning_places[MAX_WARNINGS];
    int warning_count;
    bool from_report;                      /* the job came from a saved report */
    bool usual_software;                   /* it names no profile, and nor does its cluster */
    Place layout_places[LAYOUT_KEY_COUNT]; /* of each layout key that the job gives */
} Notes;

/* Writes the place and then the message, and sets the place's `message_at`. */
void write_message(char text[MAX_MESSAGE], Place *place, const char *format, va_list values)
    __attribute__((format(printf, 3, 0)));

void notes_set_error(Notes *notes, Place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Repeats, and warnings past MAX_WARNINGS, are dropped. */
void notes_warn_at(Notes *notes, Place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define notes_warn(notes, ...) notes_warn_at(notes, (Place){.line = 0}, __VA_ARGS__)

/* Repeats a warning of other notes, with `label` and a colon before it unless that is empty. */
void notes_pass_on(Notes *notes, const char *label, const Notes *from, int warning);

#endif
