/* The lines of a file of hosts or switches. */
#ifndef INPUTS_HOSTS_LINES_H
#define INPUTS_HOSTS_LINES_H

#include "inputs/syntax/text_file.h"

#define WHITE_SPACE " \t\r\n"

enum { MAX_HOST_LINES = 1 << 20 };

/* Walks through a copy of a text, which the caller may cut up further. */
typedef struct {
    char *rest;
    Origin origin; /* of the start of the line last given */
} Lines;

Lines lines_of(Reader *reader, const TextFile *file);

/* Without its line end; NULL after the last. */
char *next_line(Lines *lines);

/* The origin of a place in the line last given. */
Origin origin_in_line(const Lines *lines, const char *line, const char *at);

/* Cuts the white space off both ends. */
char *trimmed(char *text);

#endif
