#include "inputs/syntax/text_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char *put_utf8(char *out, unsigned code)
{
    static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead[extra] | code >> (6 * extra));
    while (extra-- > 0) {
        *out++ = (char)(0x80 | (code >> (6 * extra) & 0x3F));
    }
    return out;
}

/* `high` is the place of the high byte in each pair. Returns the end of the output. */
static char *from_utf16(const unsigned char *bytes, size_t length, size_t high, char *out)
{
    unsigned lead = 0;
    for (size_t at = 0; at + 1 < length; at += 2) {
        unsigned unit = (unsigned)bytes[at + high] << 8 | bytes[at + 1 - high];
        if (unit >= 0xD800 && unit < 0xDC00) {
            lead = unit;
        } else if (unit >= 0xDC00 && unit < 0xE000) {
            out =
                put_utf8(out, lead ? 0x10000 + ((lead - 0xD800) << 10) + (unit - 0xDC00) : 0xFFFD);
            lead = 0;
        } else {
            out = put_utf8(out, unit);
        }
    }
    return out;
}

static bool is_utf8(const unsigned char *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        unsigned char lead = bytes[at++];
        if (lead >= 0x80 && (lead < 0xC2 || lead > 0xF4)) {
            return false;
        }
        for (int extra = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0); extra > 0; extra--) {
            if (at == length || (bytes[at++] & 0xC0) != 0x80) {
                return false;
            }
        }
    }
    return true;
}

/* What is not UTF-8 is taken as Latin-1, which keeps a stray accent in a comment harmless. UTF-8
 * stays where it is, so `bytes` must end in a NUL. */
static char *decode_in_place(Reader *reader, unsigned char *bytes, size_t length, Origin origin)
{
    char *text = (char *)bytes;
    char *end = text + length;
    bool little =
        length >= 2 && ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] && !bytes[1]));
    bool big = length >= 2 && ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (!bytes[0] && bytes[1]));
    if (little || big) {
        text = reader_take(reader, length / 2 * 3 + 1);
        end = from_utf16(bytes, length, little, text);
    } else if (strlen(text) == length && !is_utf8(bytes, length)) {
        text = end = reader_take(reader, 2 * length + 1);
        for (size_t at = 0; at < length; at++) {
            end = put_utf8(end, bytes[at]);
        }
    }
    if (text + strlen(text) != end) {
        reader_fail(reader, origin, NULL, "holds binary data; expected text in UTF-8 or UTF-16");
    }
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
}

char *decode_text(Reader *reader, const unsigned char *bytes, size_t length, Origin origin)
{
    return decode_in_place(reader, memcpy(reader_take(reader, length + 1), bytes, length), length,
                           origin);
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
static size_t read_bytes(Reader *reader, FILE *file, size_t most, unsigned char **bytes)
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
static int load(Reader *reader, const char *path, size_t most, unsigned char **bytes,
                size_t *length)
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
    unsigned char *bytes = reader_take(reader, 1);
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

Origin origin_after(Origin origin, const char *from, const char *to)
{
    for (const char *c = from; c < to; c++) {
        origin.line += *c == '\n';
        origin.column = *c == '\n' ? 1 : origin.column + ((*c & 0xC0) != 0x80);
    }
    return origin;
}

Origin origin_in_text(const TextFile *file, const char *at)
{
    return origin_after((Origin){file->origin.file, file->origin.folder, 1, 1}, file->text, at);
}
