/* All access to files, through the loader in the reading's notes. */
#ifndef INPUTS_SYNTAX_TEXT_FILE_H
#define INPUTS_SYNTAX_TEXT_FILE_H

#include "inputs/syntax/reader.h"

typedef struct {
    char *text;    /* without a byte-order mark or NULs; UTF-8, unless the file is not */
    Origin origin; /* with line 0 */
} TextFile;

typedef enum { FILE_MISSING, FILE_REGULAR, FILE_FOLDER, FILE_STREAM } FileKind;

/* What the reading's loader has at this path. A stream, such as a pipe, can be read only once. */
FileKind file_kind(const Reader *reader, const char *path);

/* The path as it can be opened from any folder, or NULL if nothing is there. A path that the
 * caller's own loader serves stays as it is. */
const char *absolute_path(Reader *reader, const char *path);

/* Empty notes with the same loader, for a reading inside this one. */
Notes *inner_notes(Reader *reader);

/* UTF-16, known by its byte-order mark, becomes UTF-8. "-" is standard input. A file that cannot be
 * read is blamed on `named_at` and `key`. The files of one reading share MAX_FILE_BYTES. */
TextFile read_text_file(Reader *reader, const char *path, Origin named_at, const char *key);

/* The same with a limit of its own. Without `named_at.file`, the file itself is blamed. */
TextFile read_text_up_to(Reader *reader, const char *path, Origin named_at, const char *key,
                         size_t most_bytes);

/* For a file that may be too large for memory. The caller closes it. */
int open_descriptor(Reader *reader, const char *path, Origin named_at);

/* As read_text_file(), for a text that is already in memory, and goes by this name in messages. */
TextFile text_in_memory(Reader *reader, const char *text, const char *name);

/* The origin of the character at `at`. */
Origin origin_in_text(const TextFile *file, const char *at);

/* Turns no-break spaces, and a Markdown fence round the whole, into spaces: both come with text
 * copied from a page. Lines and columns stay as they were. */
TextFile without_paste_marks(Reader *reader, const TextFile *file);

#endif
