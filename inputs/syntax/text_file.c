#include "inputs/syntax/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *from_utf16(Reader *reader, char *bytes, size_t *length, Origin origin)
{
    size_t room = *length / 2 * 3; /* two bytes of UTF-16 make at most three of UTF-8 */
    TextFile file = {reader_take(reader, room + 1), origin};
    char *end = file.text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        reader_fail(reader, origin, NULL, "is UTF-16, which this system lacks; expected UTF-8");
    }
    iconv(converter, &bytes, length, &end, &room);
    iconv_close(converter);
    if (*length > 1) { /* a log may be cut off in the middle of a character */
        reader_fail(reader, origin_in_text(&file, end), NULL,
                    "starts as UTF-16, and here is not; expected one encoding throughout");
    }
    *length = (size_t)(end - file.text);
    return file.text;
}

/* A NUL must follow the bytes. */
static char *decode_in_place(Reader *reader, char *text, size_t length, Origin origin)
{
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0) {
        text = from_utf16(reader, text, &length, origin);
    }
    if (strncmp(text, "\x1F\x8B", 2) == 0) {
        reader_fail(reader, origin, NULL,
                    "holds binary data, as it is gzipped; expected text, so unpack it");
    }
    if (strlen(text) != length) {
        reader_fail(reader, origin, NULL,
                    "holds binary data; expected text in UTF-8 or UTF-16 with a byte-order mark");
    }
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
}

TextFile text_in_memory(Reader *reader, const char *text, const char *name)
{
    Origin origin = {.file = name, .folder = ""};
    return (TextFile){decode_in_place(reader, reader_copy(reader, text), strlen(text), origin),
                      origin};
}

static void blank_fence(char *line)
{
    if (strncmp(line, "```", 3) == 0) {
        memset(line, ' ', strcspn(line, "\r\n"));
    }
}

TextFile without_paste_marks(Reader *reader, const TextFile *file)
{
    char *text = reader_take(reader, strlen(file->text) + 1);
    char *end = text;
    for (const char *c = file->text; *c; c++) {
        if (c[0] == '\xC2' && c[1] == '\xA0') {
            *end++ = ' ';
            c++;
        } else {
            *end++ = *c;
        }
    }
    while (end > text && (unsigned char)end[-1] <= ' ') {
        end--;
    }
    while (end > text && end[-1] != '\n') {
        end--;
    }
    blank_fence(text + strspn(text, " \t\r\n"));
    blank_fence(end);
    return (TextFile){text, file->origin};
}

static void close_file(void *file)
{
    fclose(file);
}

/* Returns a length over `most` for a file that is larger, having read no more than shows it. */
static size_t read_bytes(Reader *reader, FILE *file, size_t most, char **bytes)
{
    struct stat status;
    bool sized = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    size_t room = sized && status.st_size > 0 ? (size_t)status.st_size : most >> 12;
    size_t length = room > most ? room : 0;
    for (; length <= most && !feof(file) && !ferror(file);
         room = room < most / 4 ? 4 * room : most) {
        *bytes = memcpy(reader_take(reader, room + 2), *bytes, length);
        length += fread(*bytes + length, 1, room + 1 - length, file);
    }
    return length;
}

static int ask_loader(const Reader *reader, const char *path, const char **bytes, size_t *length)
{
    const FileLoader *loader = &reader->notes->loader;
    return loader->load ? loader->load(loader->user, path, bytes, length) : LOAD_FROM_FILE_SYSTEM;
}

FileKind file_kind(const Reader *reader, const char *path)
{
    int error = ask_loader(reader, path, &(const char *){NULL}, &(size_t){0});
    struct stat status;
    if (error != LOAD_FROM_FILE_SYSTEM) {
        return error == ENOENT ? FILE_MISSING : error == EISDIR ? FILE_FOLDER : FILE_REGULAR;
    }
    return stat(path, &status) != 0  ? FILE_MISSING
           : S_ISREG(status.st_mode) ? FILE_REGULAR
           : S_ISDIR(status.st_mode) ? FILE_FOLDER
                                     : FILE_STREAM;
}

const char *absolute_path(Reader *reader, const char *path)
{
    int error = ask_loader(reader, path, &(const char *){NULL}, &(size_t){0});
    if (error != LOAD_FROM_FILE_SYSTEM) {
        return error == ENOENT ? NULL : path;
    }
    return realpath(path, reader_take(reader, PATH_MAX));
}

Notes *inner_notes(Reader *reader)
{
    Notes *notes = reader_take(reader, sizeof *notes);
    notes->loader = reader->notes->loader;
    return notes;
}

/* Returns 0 or an errno value. The bytes are the reader's, and a NUL follows them. */
static int load(Reader *reader, const char *path, size_t most, char **bytes, size_t *length)
{
    const char *given = "";
    int error = ask_loader(reader, path, &given, length);
    if (error == 0 && *length > 0 && *length <= most) {
        *bytes = memcpy(reader_take(reader, *length + 1), given, *length);
    }
    if (error != LOAD_FROM_FILE_SYSTEM) {
        return error;
    }
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file) {
        return errno;
    }
    reader->held = file == stdin ? NULL : file;
    reader->release = close_file;
    *length = read_bytes(reader, file, most, bytes);
    error = ferror(file) ? errno : 0;
    reader_release(reader);
    return error;
}

TextFile read_text_up_to(Reader *reader, const char *path, Origin named_at, const char *key,
                         size_t most_bytes)
{
    bool piped = strcmp(path, "-") == 0;
    const char *slash = strrchr(path, '/');
    Origin origin = {
        .file = piped ? "<stdin>" : path,
        .folder = reader_format(reader, "%.*s", slash ? (int)(slash - path + 1) : 0, path),
    };
    char *bytes = reader_take(reader, 1);
    size_t length = 0;
    int error = load(reader, path, most_bytes, &bytes, &length);
    if (error) {
        const char *why = strerror(error);
        reader->notes->error_code = ERROR_UNREADABLE;
        if (!named_at.file) {
            reader_fail(reader, origin, NULL, "cannot read: %s", why);
        }
        reader_fail(reader, named_at, key, "cannot read %.300s: %s", origin.file, why);
    }
    if (length > most_bytes) {
        reader_fail(reader, origin, NULL, "is too large; expected at most %zu MiB",
                    most_bytes >> 20);
    }
    return (TextFile){decode_in_place(reader, bytes, length, origin), origin};
}

/* What the caller's own loader supplies goes through a temporary file. */
int open_descriptor(Reader *reader, const char *path, Origin named_at)
{
    const char *bytes = "";
    size_t length = 0;
    int error = ask_loader(reader, path, &bytes, &length);
    int descriptor = -1;
    if (error == LOAD_FROM_FILE_SYSTEM) {
        descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    }
    FILE *copy = error == 0 ? tmpfile() : NULL;
    if (copy && fwrite(bytes, 1, length, copy) == length && fseek(copy, 0, SEEK_SET) == 0) {
        descriptor = dup(fileno(copy));
    }
    error = error > 0 ? error : errno;
    if (copy) {
        fclose(copy);
    }
    if (descriptor < 0) {
        reader->notes->error_code = ERROR_UNREADABLE;
        reader_fail(reader, named_at, NULL, "cannot read %.300s: %s", path, strerror(error));
    }
    return descriptor;
}

TextFile read_text_file(Reader *reader, const char *path, Origin named_at, const char *key)
{
    TextFile file = read_text_up_to(reader, path, named_at, key, MAX_FILE_BYTES);
    reader->file_bytes += strlen(file.text);
    if (reader->file_bytes > MAX_FILE_BYTES) {
        reader_fail(reader, named_at, key,
                    "%.300s makes the files too large; expected at most %d MiB in all",
                    file.origin.file, MAX_FILE_BYTES >> 20);
    }
    return file;
}

Origin origin_in_text(const TextFile *file, const char *at)
{
    Origin origin = {file->origin.file, file->origin.folder, 1, 1};
    for (const char *c = file->text; c < at; c++) {
        origin.line += *c == '\n';
        origin.column = *c == '\n' ? 1 : origin.column + ((*c & 0xC0) != 0x80);
    }
    return origin;
}
