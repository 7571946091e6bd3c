/* The frameworks' own config files: a tree from YAML or JSON, and as much of TOML as they use. */
#include "inputs/launch/import.h"
#include "inputs/syntax/yaml_writer.h"

#include <string.h>

enum { LONGEST_KEY = 400 };

const char *first_statement(const char *text)
{
    for (text += strspn(text, " \t\r\n");
         *text == '#' || strncmp(text, "```", 3) == 0 || strncmp(text, "---", 3) == 0;
         text += strspn(text, " \t\r\n")) {
        text += strcspn(text, "\n");
    }
    return text;
}

void gather_tree(Import *import, const Node *map, const char *prefix)
{
    Reader *reader = import->reader;
    for (const Node *node = map->kind == NODE_MAP ? map->first : NULL; node; node = node->next) {
        const char *name =
            reader_format(reader, "%.*s%.*s", LONGEST_KEY, prefix, LONGEST_KEY, node->key);
        if (node->kind == NODE_MAP) {
            gather_tree(import, node, reader_format(reader, "%s.", name));
        } else {
            option_add(import, name,
                       node->kind == NODE_SCALAR ? node->text : yaml_line(reader, node),
                       node->key_origin);
        }
    }
}

const char *written_text(const Import *import, const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (const Variable *file = import->variables; file; file = file->earlier) {
        const char *slash = strrchr(file->name, '/');
        if (file->name[0] == '>' && file->value.count > 0 &&
            strcmp(slash ? slash + 1 : file->name + 1, name) == 0) {
            return file->value.items[0];
        }
    }
    return NULL;
}

const TextFile *written_file(Import *import, const char *path)
{
    Reader *reader = import->reader;
    const char *text = written_text(import, path);
    if (!text) {
        return NULL;
    }
    const char *name = without_marks(reader, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    Words lines = {0};
    words_split(reader, &lines, text, "\n");
    for (int i = 0; i < lines.count; i++) { /* an unknown folder changes no setting */
        if (find_mark(lines.items[i]) && !strchr(lines.items[i], '/')) {
            remark(import, true,
                   "In %.80s, the line `%.200s` cannot be known, and is taken to be empty.", name,
                   with_reasons(import->trace->shell, lines.items[i]));
        }
    }
    TextFile *file = reader_take(reader, sizeof *file);
    *file = text_in_memory(reader, without_marks(reader, text), name);
    return file;
}

typedef struct {
    Import *import;
    const TextFile *file;
    const char *c;
    const char *counted; /* `line` is that of this place */
    int line;
} Toml;

static _Noreturn void fail(const Toml *toml, const char *at, const char *key, const char *message)
{
    reader_fail(toml->import->reader, origin_in_text(toml->file, at), key, "%s", message);
}

static void skip_blanks(Toml *toml, const char *blanks)
{
    for (toml->c += strspn(toml->c, blanks); *toml->c == '#'; toml->c += strspn(toml->c, blanks)) {
        toml->c += strcspn(toml->c, "\n");
    }
}

/* Returns what is between the quotes, with its escapes left as they are. */
static const char *take_string(Toml *toml)
{
    const char *start = toml->c;
    size_t quotes = start[1] == start[0] && start[2] == start[0] ? 3 : 1;
    const char *c = start + quotes;
    for (; strncmp(c, start, quotes) != 0; c += *c == '\\' && *start == '"' && c[1] ? 2 : 1) {
        if (!*c || (*c == '\n' && quotes == 1)) {
            fail(toml, start, NULL, "the string is never closed; expected its quote");
        }
    }
    toml->c = c + quotes;
    return reader_format(toml->import->reader, "%.*s", (int)(c - start - (long)quotes),
                         start + quotes);
}

/* part[.part]... */
static const char *take_key(Toml *toml, const char *prefix)
{
    static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    Reader *reader = toml->import->reader;
    for (const char *key = prefix;; toml->c++) {
        toml->c += strspn(toml->c, " \t");
        size_t length = strspn(toml->c, bare);
        if ((length == 0 && *toml->c != '"' && *toml->c != '\'') || strlen(key) > LONGEST_KEY) {
            fail(toml, toml->c, NULL, "this is not TOML; expected key = value, or [section]");
        }
        const char *part =
            length ? reader_format(reader, "%.*s", (int)length, toml->c) : take_string(toml);
        if (!*part) {
            fail(toml, toml->c, key, "a key is empty; expected a name");
        }
        toml->c += length;
        key = reader_format(reader, "%s%s%.*s", key, *key ? "." : "", LONGEST_KEY, part);
        toml->c += strspn(toml->c, " \t");
        if (*toml->c != '.') {
            return key;
        }
    }
}

/* An array as it is written, less its comments. */
static const char *take_array(Toml *toml, const char *key)
{
    const char *start = toml->c;
    for (int depth = 0; depth > 0 || toml->c == start;) {
        if (!*toml->c) {
            fail(toml, start, key, "the array is never closed; expected ]");
        }
        depth += (*toml->c == '[') - (*toml->c == ']');
        if (*toml->c == '"' || *toml->c == '\'') {
            take_string(toml);
        } else {
            toml->c += *toml->c == '#' ? strcspn(toml->c, "\n") : 1;
        }
    }
    char *text = reader_format(toml->import->reader, "%.*s", (int)(toml->c - start), start);
    for (char *c = text; (c = strchr(c, '#'));) {
        memset(c, ' ', strcspn(c, "\n"));
    }
    return text;
}

/* key = value, where the value may be { key = value, ... } */
static void take_pair(Toml *toml, const char *section)
{
    Reader *reader = toml->import->reader;
    const char *start = toml->c;
    for (; toml->counted < start; toml->counted++) {
        toml->line += *toml->counted == '\n';
    }
    const char *key = take_key(toml, section);
    if (*toml->c != '=') {
        fail(toml, toml->c, key, "has no value; expected = and a value");
    }
    toml->c += 1 + strspn(toml->c + 1, " \t");
    if (*toml->c == '{') {
        for (toml->c++; *(toml->c += strspn(toml->c, " \t,")) != '}';) {
            take_pair(toml, key);
        }
        toml->c++;
        return;
    }
    size_t length = strchr("[\"'", *toml->c) ? 0 : strcspn(toml->c, " \t\r\n#,}");
    if (length == 0 && !strchr("[\"'", *toml->c ? *toml->c : ' ')) {
        fail(toml, toml->c, key, "has no value; expected one after =");
    }
    const char *value = length            ? reader_format(reader, "%.*s", (int)length, toml->c)
                        : *toml->c == '[' ? take_array(toml, key)
                                          : take_string(toml);
    toml->c += length;
    const Option *earlier = option_as_written(toml->import, option_name(reader, key));
    if (earlier && earlier->origin.file == toml->file->origin.file) {
        fail(toml, start, key, "is given twice; expected it once");
    }
    option_add(toml->import, key, value, (Origin){toml->file->origin.file, "", toml->line, 1});
}

void gather_toml(Import *import, const TextFile *file)
{
    TextFile clean = without_paste_marks(import->reader, file);
    for (char *c = clean.text; (c = strchr(c, '\r')); c++) {
        *c = c[1] == '\n' ? ' ' : '\n';
    }
    Toml toml = {import, &clean, clean.text, clean.text, 1};
    const char *section = "";
    int tables = 0;
    for (skip_blanks(&toml, " \t\n"); *toml.c; skip_blanks(&toml, " \t\n")) {
        size_t brackets = strspn(toml.c, "[");
        if (brackets > 0) {
            toml.c += brackets;
            section = take_key(&toml, "");
            if (strspn(toml.c, "]") != brackets) {
                fail(&toml, toml.c, section, "the section's name is never closed; expected ]");
            }
            toml.c += brackets;
            section =
                brackets > 1 ? reader_format(import->reader, "%s.%d", section, tables++) : section;
        } else {
            take_pair(&toml, section);
        }
        skip_blanks(&toml, " \t");
        if (*toml.c && *toml.c != '\n') {
            fail(&toml, toml.c, NULL,
                 "the line goes on after its value; expected it to end, or a comment");
        }
    }
}
