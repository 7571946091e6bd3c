/* What programs printed, as lines of words. */
#ifndef INPUTS_SYNTAX_LOG_TEXT_H
#define INPUTS_SYNTAX_LOG_TEXT_H

#include "inputs/syntax/text_file.h"

/* NCCL_DEBUG=INFO writes about 20 kB for each rank, in lines of about 100 bytes. */
enum { MAX_LOG_BYTES = 256 << 20, MAX_LOG_LINES = 4000000 };

/* Without terminal codes; lines end in \n alone. */
typedef TextFile LogText;

/* "-" is standard input. */
LogText read_log_text(Reader *reader, const char *path);

enum { MAX_LINE_BYTES = 4096, MAX_WORDS = 320 };

/* What does not fit is cut off. mpirun's tags, which also land inside lines, are taken out. */
typedef struct {
    Origin origin;
    char label[MAX_NAME]; /* of the process that printed it, if its launcher gave one */
    const char *words[MAX_WORDS];
    int count;
    const char *rest; /* of the log */
    char buffer[MAX_LINE_BYTES];
} LogLine;

/* `line` must start zeroed. Returns false after the last line. */
bool next_log_line(const LogText *log, LogLine *line);

/* "" outside the line. */
const char *word_at(const LogLine *line, int at);
bool word_is(const LogLine *line, int at, const char *word);

/* The first place of the word, or -1. */
int find_word(const LogLine *line, const char *word);

/* Whether the word is 1 to 18 digits and nothing else. */
bool is_digits(const char *word);

#endif
