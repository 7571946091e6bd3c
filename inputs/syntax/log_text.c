#include "inputs/syntax/log_text.h"

#include <stdio.h>
#include <string.h>

/* An escape sequence is ESC [, parameters and a final letter; or ESC, intermediates and one more
 * character. Returns what follows it. */
static const char *skip_escape(const char *c)
{
    bool bracket = *++c == '[';
    for (c += bracket; *c >= ' ' && *c < (bracket ? '@' : '0');) {
        c++;
    }
    return c + (*c >= '0' && *c <= '~');
}

LogText read_log_text(Reader *reader, const char *path)
{
    TextFile file = read_text_up_to(reader, path, (Origin){0}, NULL, MAX_LOG_BYTES);
    char *out = file.text;
    int lines = 0;
    for (const char *c = file.text; *c;) {
        if (*c == '\033') {
            c = skip_escape(c);
        } else if (*c == '\r' || *c == '\n') {
            c += strspn(c, "\r");
            c += *c == '\n';
            *out++ = '\n';
            lines++;
        } else if (c[0] == '\xC2' && c[1] == '\xA0') { /* a web page's no-break space */
            c += 2;
            *out++ = ' ';
        } else {
            *out++ = *c++;
        }
        if (lines > MAX_LOG_LINES) {
            reader_fail(reader, file.origin, NULL, "has too many lines; expected at most %d",
                        MAX_LOG_LINES);
        }
    }
    *out = '\0';
    return file;
}

/* Blanks each [job,rank]<stdout>: and keeps the first as the label. */
static void remove_tags(LogLine *line)
{
    static const char stream[] = "]<stdout>:";
    for (char *end = line->buffer; (end = strstr(end, stream));) {
        char *start = end;
        while (start > line->buffer && *start != '[') {
            start--;
        }
        end += strlen(stream);
        if (!*line->label) {
            snprintf(line->label, MAX_NAME, "%.*s", (int)(end - start), start);
        }
        memset(start, ' ', (size_t)(end - start));
    }
}

/* srun and pdsh write "name:", MPICH "[rank]". A time of day is neither. */
static bool is_label(const char *word)
{
    size_t length = strlen(word);
    bool bracketed = word[0] == '[' && strspn(word + 1, "0123456789") + 2 == length;
    return bracketed || (word[0] != '#' && strcspn(word, ":") + 1 == length);
}

bool next_log_line(const LogText *log, LogLine *line)
{
    const char *text = line->rest ? line->rest : log->text;
    if (!*text) {
        return false;
    }
    size_t length = strcspn(text, "\n");
    line->rest = text + length + (text[length] == '\n');
    line->origin = (Origin){log->origin.file, "", line->origin.line + 1, 1};
    length = length < MAX_LINE_BYTES ? length : MAX_LINE_BYTES - 1;
    memcpy(line->buffer, text, length);
    line->buffer[length] = line->label[0] = '\0';
    remove_tags(line);
    line->count = 0;
    char *state = NULL;
    for (const char *word = strtok_r(line->buffer, " \t", &state); word && line->count < MAX_WORDS;
         word = strtok_r(NULL, " \t", &state)) {
        line->words[line->count++] = word;
    }
    if (!*line->label && line->count > 0 && is_label(line->words[0])) {
        snprintf(line->label, MAX_NAME, "%s", line->words[0]);
    }
    return true;
}

const char *word_at(const LogLine *line, int at)
{
    return at >= 0 && at < line->count ? line->words[at] : "";
}

bool word_is(const LogLine *line, int at, const char *word)
{
    return strcmp(word_at(line, at), word) == 0;
}

int find_word(const LogLine *line, const char *word)
{
    for (int at = 0; at < line->count; at++) {
        if (word_is(line, at, word)) {
            return at;
        }
    }
    return -1;
}

bool is_digits(const char *word)
{
    size_t digits = strspn(word, "0123456789");
    return digits > 0 && digits <= 18 && !word[digits];
}
