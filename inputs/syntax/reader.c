#include "inputs/syntax/reader.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Taken {
    Taken *next;
    alignas(max_align_t) unsigned char bytes[];
};

bool reader_try(Reader *reader, void (*work)(Reader *reader, void *argument), void *argument)
{
    if (setjmp(reader->escape)) {
        return false;
    }
    work(reader, argument);
    return true;
}

void reader_free(Reader *reader)
{
    reader_release(reader);
    while (reader->taken) {
        Taken *next = reader->taken->next;
        free(reader->taken);
        reader->taken = next;
    }
}

bool reader_run(Notes *notes, void (*work)(Reader *reader, void *argument), void *argument)
{
    Reader reader = {.notes = notes};
    bool done = reader_try(&reader, work, argument);
    reader_free(&reader);
    return done;
}

void reader_release(Reader *reader)
{
    if (reader->held) {
        reader->release(reader->held);
        reader->held = NULL;
    }
}

void reader_fail_for_memory(Reader *reader)
{
    reader->notes->error_code = ERROR_MEMORY;
    notes_set_error(reader->notes, (Place){.line = 0}, "out of memory while reading the input");
    longjmp(reader->escape, 1);
}

void *reader_take(Reader *reader, size_t bytes)
{
    Taken *taken = calloc(1, sizeof *taken + bytes);
    if (!taken) {
        reader_fail_for_memory(reader);
    }
    taken->next = reader->taken;
    reader->taken = taken;
    return taken->bytes;
}

char *reader_copy(Reader *reader, const char *text)
{
    size_t bytes = strlen(text) + 1;
    return memcpy(reader_take(reader, bytes), text, bytes);
}

char *reader_format(Reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = reader_take(reader, bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

const char *reader_place(Reader *reader, Origin origin, const char *key)
{
    const char *file =
        origin.line ? reader_format(reader, "%.300s:%d:%d", origin.file, origin.line, origin.column)
                    : origin.file;
    return key && *key ? reader_format(reader, "%.300s: %.120s", file, key) : file;
}

Place place_at(Origin origin, const char *key)
{
    Place place = {.line = origin.line, .column = origin.column};
    strncat(place.file, origin.file ? origin.file : "", sizeof place.file - 1);
    strncat(place.key, key ? key : "", sizeof place.key - 1);
    return place;
}

void reader_fail(Reader *reader, Origin origin, const char *key, const char *format, ...)
{
    char *error = reader->notes->error;
    reader->notes->error_place = place_at(origin, key);
    va_list arguments;
    va_start(arguments, format);
    write_message(error, &reader->notes->error_place, format, arguments);
    va_end(arguments);
    /* The message quotes the user's text, which must not steer the terminal. */
    for (char *c = error; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f) {
            *c = '?';
        }
    }
    longjmp(reader->escape, 1);
}
