/* The job as YAML, with a comment on where each value came from. */
#include "inputs/launch/import.h"
#include "inputs/syntax/yaml_writer.h"

#include <string.h>

enum { PAGE_COLUMNS = 100, COMMENT_COLUMN = 28 };

static const Words ORDER = {
    (const char *[]){"name", "model", "cluster", "devices", "software", "training"}, .count = 6};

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
    const Option *option = option_peek(import, pin->option);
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

const char *job_text(const Import *import)
{
    Reader *reader = import->reader;
    Words lines = {0};
    Words files = {0};
    for (int i = 0; i < import->file_count; i++) {
        words_add(reader, &files, import->files[i]->origin.file);
    }
    add_comment(reader, &lines,
                reader_format(reader, "A%s %s job, imported from %s.",
                              *import->framework->title == 'a' ? "n" : "", import->framework->title,
                              list_words(reader, &files, MAX_OPTION_FILES)));
    for (int i = 0; i < import->remarks.count; i++) {
        add_comment(reader, &lines, import->remarks.items[i]);
    }
    for (const char **key = ORDER.items; key < ORDER.items + ORDER.count; key++) {
        if (node_get(import->job, *key)) {
            add_key(import, &lines, node_get(import->job, *key), "");
        }
    }
    for (const Node *node = import->job->first; node; node = node->next) {
        if (!words_hold(&ORDER, node->key)) {
            add_key(import, &lines, node, "");
        }
    }
    const Words *ignored = &import->ignored;
    if (ignored->count > 0) {
        add_comment(
            reader, &lines,
            import->is_dump
                ? reader_format(reader, "Ignored: the log's other %d options.", ignored->count)
                : reader_format(reader, "Ignored: %s", list_words(reader, ignored, MAX_OPTIONS)));
    }
    return reader_format(reader, "%s\n", joined(reader, lines.items, lines.count, "\n"));
}
