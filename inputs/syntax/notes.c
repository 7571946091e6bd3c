#include "inputs/syntax/notes.h"

#include <stdio.h>
#include <string.h>

void write_message(char text[MAX_MESSAGE], Place *place, const char *format, va_list values)
{
    int at = place->line ? sprintf(text, "%.300s:%d:%d: ", place->file, place->line, place->column)
                         : sprintf(text, "%s%s", place->file, *place->file ? ": " : "");
    at += sprintf(text + at, "%s%s", place->key, *place->key ? ": " : "");
    vsnprintf(text + at, (size_t)(MAX_MESSAGE - at), format, values);
    place->message_at = at;
}

void notes_set_error(Notes *notes, Place place, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_message(notes->error, &place, format, values);
    va_end(values);
    notes->error_place = place;
}

static void add_warning(Notes *notes, const char text[MAX_MESSAGE], const Place *place)
{
    for (int i = 0; i < notes->warning_count; i++) {
        if (strcmp(notes->warnings[i], text) == 0) {
            return;
        }
    }
    if (notes->warning_count < MAX_WARNINGS) {
        memcpy(notes->warnings[notes->warning_count], text, strlen(text) + 1);
        notes->warning_places[notes->warning_count++] = *place;
    }
}

void notes_warn_at(Notes *notes, Place place, const char *format, ...)
{
    char text[MAX_MESSAGE];
    va_list values;
    va_start(values, format);
    write_message(text, &place, format, values);
    va_end(values);
    add_warning(notes, text, &place);
}

void notes_pass_on(Notes *notes, const char *label, const Notes *from, int warning)
{
    char text[MAX_MESSAGE];
    Place place = from->warning_places[warning];
    int at = sprintf(text, "%.400s%s", label, *label ? ": " : "");
    snprintf(text + at, (size_t)(MAX_MESSAGE - at), "%s", from->warnings[warning]);
    place.message_at += at;
    add_warning(notes, text, &place);
}
