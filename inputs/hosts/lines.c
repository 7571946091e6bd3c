#include "inputs/hosts/topology.h"

#include <string.h>

enum { MAX_HOST_LINES = 1 << 20 };

Lines lines_of(Reader *reader, const TextFile *file)
{
    int count = 0;
    for (const char *c = file->text; *c; c++) {
        count += *c == '\n' || (*c == '\r' && c[1] != '\n');
    }
    if (count > MAX_HOST_LINES) {
        reader_fail(reader, file->origin, NULL, "has too many lines; expected at most %d",
                    MAX_HOST_LINES);
    }
    return (Lines){without_paste_marks(reader, file).text,
                   {file->origin.file, file->origin.folder, 0, 1}};
}

char *next_line(Lines *lines)
{
    char *line = lines->rest;
    if (!*line) {
        return NULL;
    }
    char *end = line + strcspn(line, "\r\n");
    lines->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    lines->origin.line++;
    *end = '\0';
    return line;
}

Origin origin_in_line(const Lines *lines, const char *line, const char *at)
{
    return (Origin){lines->origin.file, lines->origin.folder, lines->origin.line,
                    (int)(at - line) + 1};
}

char *trimmed(char *text)
{
    text += strspn(text, WHITE_SPACE);
    size_t length = strlen(text);
    while (length > 0 && strchr(WHITE_SPACE, text[length - 1])) {
        length--;
    }
    text[length] = '\0';
    return text;
}
