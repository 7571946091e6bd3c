#include "planner/report/html/document.h"

#include "planner/assets.h"

#include <jansson.h>
#include <string.h>

/* Bytes of the character at `c`, or 0 if XML has no such character. */
static size_t character_length(const unsigned char *c)
{
    if (*c < 0x80) {
        return *c >= ' ' || *c == '\n' || *c == '\t';
    }
    size_t length = *c >= 0xF0 ? 4 : *c >= 0xE0 ? 3 : 2;
    json_t *decoded = json_stringn((const char *)c, length); /* NULL unless it is UTF-8 */
    bool valid = decoded && !(c[0] == 0xEF && c[1] == 0xBF && c[2] >= 0xBE); /* U+FFFE, U+FFFF */
    json_decref(decoded);
    return valid ? length : 0;
}

static void markup_span(FILE *out, const char *text, const char *end)
{
    static const char SPECIAL[] = "<>&\"'";
    static const char *const ENTITIES[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    while (text < end) {
        size_t length = character_length((const unsigned char *)text);
        const char *special = strchr(SPECIAL, *text);
        if (special || length == 0) {
            fputs(special ? ENTITIES[special - SPECIAL] : "\uFFFD", out);
        } else {
            fwrite(text, 1, length, out);
        }
        text += length ? length : 1;
    }
}

void markup_text(FILE *out, const char *text)
{
    markup_span(out, text, text + strlen(text));
}

/* Sentences quote a command as in `meshplan tune`. Any other backtick may be the user's. */
static void markup_prose(FILE *out, const char *text)
{
    for (const char *open, *close;
         (open = strstr(text, "`meshplan ")) && (close = strchr(open + 1, '`')); text = close + 1) {
        markup_span(out, text, open);
        fputs("<code>", out);
        markup_span(out, open + 1, close);
        fputs("</code>", out);
    }
    markup_text(out, text);
}

void markup_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    markup_text(out, text);
    fprintf(out, "</%s>", tag);
}

/* The policy lets the file load nothing, whatever is in it. The empty icon keeps a browser from
 * asking a server for one. */
static void put_head(Page *page, const char *title)
{
    FILE *out = page->out;
    page->started = true;
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n",
          out);
    markup_element(out, "title", title);
    fprintf(out, "\n<style>\n%s\n%s</style>\n</head>\n<body>\n<main>\n", PAGE_CSS, PICTURE_CSS);
}

void html_begin_block(Page *page)
{
    if (!page->started) {
        put_head(page, "meshplan");
    }
    fputs(page->in_list ? "</ul>\n" : "", page->out);
    page->in_list = false;
}

void html_block(Page *page, TextBlock block, const char *text)
{
    bool is_title = block == BLOCK_HEADING && !page->started;
    if (is_title) {
        put_head(page, text);
    }
    if (block != BLOCK_ITEM || !page->in_list) {
        html_begin_block(page);
        page->in_list = block == BLOCK_ITEM;
        fputs(page->in_list ? "<ul>\n" : "", page->out);
    }
    if (block == BLOCK_HEADING) {
        markup_element(page->out, is_title ? "h1" : "h2", text);
    } else {
        const char *tag = block == BLOCK_ITEM ? "li" : "p";
        fprintf(page->out, "<%s>", tag);
        markup_prose(page->out, text);
        fprintf(page->out, "</%s>", tag);
    }
    fputc('\n', page->out);
}

/* The column that a table's rows are judged by, which a narrow screen keeps in view; or -1. An
 * objective's column comes first, as a table has one only if it is ranked by that. */
static int key_column(const Table *table)
{
    static const char *const TITLES[] = {
        "cost/B",     "hours/B", "cost/1B tok", "device-hours/1B tok",
        "kept tok/s", "goodput", "tok/s/dev",   "tok/s",
        "step",       "time"};
    for (size_t i = 0; i < sizeof TITLES / sizeof *TITLES; i++) {
        for (int column = 1; column < table->column_count; column++) {
            if (strcmp(table_text(table, -1, column), TITLES[i]) == 0) {
                return column;
            }
        }
    }
    return -1;
}

static void put_cell(FILE *out, const Table *table, int row, int column, bool is_key)
{
    const char *header = table->headers[column];
    const char *text = table_text(table, row, column);
    const char *tag = row < 0 ? "th" : "td";
    fprintf(out, "<%s%s>", tag,
            is_key           ? " class=\"number key\""
            : *header == '>' ? " class=\"number\""
            : *header == '~' ? " class=\"words\""
                             : "");
    if (row >= 0 && table->has_bars[column] && strspn(text, "#") == strlen(text)) {
        fprintf(out, "<span class=\"bar\" style=\"width:%zupx\"></span>", 4 * strlen(text));
    } else {
        markup_text(out, text);
    }
    fprintf(out, "</%s>", tag);
}

void html_table(Page *page, const Table *table)
{
    html_begin_block(page);
    int key = key_column(table);
    bool folded = page->folded_table > 0 && --page->folded_table == 0;
    fputs(folded ? "<details class=\"more\"><summary>More columns</summary>" : "", page->out);
    fputs("<div class=\"scroll\"><table>\n<thead>", page->out);
    for (int row = -1; row < table->cell_count / table->column_count; row++) {
        fputs("<tr>", page->out);
        for (int column = 0; column < table->column_count; column++) {
            put_cell(page->out, table, row, column, column == key);
        }
        fputs(row < 0 ? "</tr></thead>\n<tbody>\n" : "</tr>\n", page->out);
    }
    fprintf(page->out, "</tbody></table></div>%s\n", folded ? "</details>" : "");
}

void html_warnings(Page *page, const Notes *notes)
{
    for (int i = 0; page->format == FORMAT_HTML && notes && i < notes->warning_count; i++) {
        html_begin_block(page);
        fputs("<p class=\"warning\"><b>Warning:</b> ", page->out);
        markup_prose(page->out, notes->warnings[i]);
        fputs("</p>\n", page->out);
    }
}

void html_finish(Page *page)
{
    html_begin_block(page);
    fprintf(page->out,
            "<footer>Made by meshplan. A level's bandwidth is one-way and per device unless it "
            "says otherwise.</footer>\n</main>\n"
            "<script type=\"module\">\n%s\nenlivenFile();\n</script>\n</body>\n</html>\n",
            PAGE_JS);
}
