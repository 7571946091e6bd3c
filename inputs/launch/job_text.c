/* The job as YAML, with a comment on where each value came from. */
#include "inputs/launch/import.h"
#include "inputs/syntax/yaml_writer.h"

#include <string.h>

enum { PAGE_COLUMNS = 100, COMMENT_COLUMN = 28 };

/* Comments quote the user's text, which must stay inside them: only printable ASCII is kept. */
static void add_comment(Reader *reader, Words *lines, const char *text)
{
    for (const char *lead = "# "; *text; lead = "#   ") {
        size_t room = PAGE_COLUMNS - strlen(lead);
        size_t length = strnlen(text, room + 1);
        while (length > 0 && (length > room || (text[length] && text[length] != ' '))) {
            length--;
        }
        length = length > 0 ? length : strcspn(text, " ");
        char *line = reader_format(reader, "%s%.*s", lead, (int)length, text);
        for (char *c = line; *c; c++) {
            *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
        }
        words_add(reader, lines, line);
        text += length + strspn(text + length, " ");
    }
}

/* NULL if there is nothing to say. */
static const char *source_of(const Import *import, const char *key)
{
    const Setting *setting = find_setting(import, key);
    const Pin *pin = import->pins;
    while (pin && strcmp(pin->key, key) != 0) {
        pin = pin->earlier;
    }
    if (setting || !pin || !pin->option) {
        return setting && pin ? "given to meshplan" : NULL;
    }
    const Option *option = option_peek(&import->options, pin->option);
    return option ? option->spelled : "default";
}

static void add_key(const Import *import, Words *lines, const Node *node, const char *section)
{
    Reader *reader = import->reader;
    if (node->kind == NODE_EMPTY ||
        (node->kind == NODE_NULL && !node_get(node_get(import->job, section), "base"))) {
        return;
    }
    const char *key = yaml_scalar(reader, node->key);
    if (!*section && node->kind == NODE_MAP && node->first) {
        words_add(reader, lines, reader_format(reader, "%s:", key));
        for (const Node *child = node->first; child; child = child->next) {
            add_key(import, lines, child, node->key);
        }
        return;
    }
    const char *line =
        reader_format(reader, "%s%s: %s", *section ? "  " : "", key, yaml_line(reader, node));
    const char *source =
        source_of(import, reader_format(reader, "%s%s%s", section, *section ? "." : "", node->key));
    words_add(reader, lines,
              source ? reader_format(reader, "%-*s # %s", COMMENT_COLUMN, line, source) : line);
}

static void add_ignored(const Import *import, Words *lines)
{
    Reader *reader = import->reader;
    Words ignored = ignored_options(import);
    if (ignored.count > 0) {
        add_comment(
            reader, lines,
            import->options.is_dump
                ? reader_format(reader, "Ignored: the log's other %d options.", ignored.count)
                : reader_format(reader, "Ignored: %s", list_words(reader, &ignored, MAX_OPTIONS)));
    }
}

Words ignored_options(const Import *import)
{
    Words ignored = {0};
    for (const Option *option = import->options.first; option; option = option->next) {
        if (!option->used) {
            words_add(import->reader, &ignored, option->spelled);
        }
    }
    return ignored;
}

const char *job_text(const Import *import)
{
    static const char *const order[] = {"name",     "model",    "cluster", "devices",
                                        "software", "training", NULL};
    Reader *reader = import->reader;
    Words lines = {0};
    Words files = {0};
    for (int i = 0; i < import->options.file_count; i++) {
        words_add(reader, &files, import->options.files[i]->origin.file);
    }
    add_comment(reader, &lines,
                reader_format(reader, "A %s job, imported from %s.", import->framework->title,
                              list_words(reader, &files, MAX_OPTION_FILES)));
    for (int i = 0; i < import->remarks.count; i++) {
        add_comment(reader, &lines, import->remarks.items[i]);
    }
    Words written = {0};
    for (const char *const *key = order; *key; key++) {
        if (node_get(import->job, *key)) {
            add_key(import, &lines, node_get(import->job, *key), "");
        }
        words_add(reader, &written, *key);
    }
    for (const Node *node = import->job->first; node; node = node->next) {
        if (!words_hold(&written, node->key)) {
            add_key(import, &lines, node, "");
        }
    }
    add_ignored(import, &lines);
    size_t bytes = 1;
    for (int i = 0; i < lines.count; i++) {
        bytes += strlen(lines.items[i]) + 1;
    }
    char *text = reader_take(reader, bytes);
    char *end = text;
    for (int i = 0; i < lines.count; i++) {
        end = stpcpy(stpcpy(end, lines.items[i]), "\n");
    }
    return text;
}
