#include "inputs/syntax/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void notes_warn(Notes *notes, const char *format, ...)
{
    if (notes->warning_count == MAX_WARNINGS) {
        return;
    }
    char *text = notes->warnings[notes->warning_count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, MAX_MESSAGE, format, arguments);
    va_end(arguments);
    for (int i = 0; i < notes->warning_count; i++) {
        if (strcmp(notes->warnings[i], text) == 0) {
            return;
        }
    }
    notes->warning_count++;
}
