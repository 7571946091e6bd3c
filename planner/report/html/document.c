#include "planner/report/html/document.h"

#include "planner/report/html/assets.h"
#include "planner/report/html/markup.h"

#include <string.h>

/* The policy lets the file load nothing, whatever is in it. The empty icon keeps a browser from
 * asking a server for one. */
static void put_head(FILE *out, const char *title)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n",
          out);
    markup_element(out, "title", title);
    fprintf(out, "\n<style>\n%s\n%s</style>\n</head>\n<body>\n<main>\n", PAGE_CSS, PICTURE_CSS);
}

static const char *list_end(const Page *page)
{
    return page->in_list ? "</ul>\n" : "";
}

void html_begin_block(Page *page)
{
    if (!page->started) {
        put_head(page->out, "meshplan");
    }
    fputs(list_end(page), page->out);
    page->started = true;
    page->in_list = false;
}

static void put_line(Page *page, const char *tag, const char *text)
{
    markup_element(page->out, tag, text);
    fputc('\n', page->out);
}

void html_heading(Page *page, const char *text)
{
    bool first = !page->started;
    if (first) {
        put_head(page->out, text);
        page->started = true;
    }
    html_begin_block(page);
    put_line(page, first ? "h1" : "h2", text);
}

void html_paragraph(Page *page, const char *text)
{
    html_begin_block(page);
    put_line(page, "p", text);
}

void html_item(Page *page, const char *text)
{
    if (!page->in_list) {
        html_begin_block(page);
        fputs("<ul>\n", page->out);
        page->in_list = true;
    }
    put_line(page, "li", text);
}

static void put_cell(FILE *out, const Table *table, int row, int column)
{
    const char *header = table->headers[column].text;
    const char *text = table_text(table, row, column);
    const char *tag = row < 0 ? "th" : "td";
    fprintf(out, "<%s%s>", tag,
            *header == '>'   ? " class=\"number\""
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
    bool folded = page->folded_table > 0 && --page->folded_table == 0;
    fputs(folded ? "<details class=\"more\"><summary>More columns</summary>" : "", page->out);
    fputs("<div class=\"scroll\"><table>\n<thead>", page->out);
    for (int row = -1; row < table->cell_count / table->column_count; row++) {
        fputs("<tr>", page->out);
        for (int column = 0; column < table->column_count; column++) {
            put_cell(page->out, table, row, column);
        }
        fputs(row < 0 ? "</tr></thead>\n<tbody>\n" : "</tr>\n", page->out);
    }
    fprintf(page->out, "</tbody></table></div>%s\n", folded ? "</details>" : "");
}

void html_finish(const Page *page)
{
    if (!page->started) {
        put_head(page->out, "meshplan");
    }
    fprintf(page->out,
            "%s<footer>Made by meshplan. A level's bandwidth is one-way and per device unless it "
            "says otherwise.</footer>\n</main>\n<script>\n%s</script>\n</body>\n</html>\n",
            list_end(page), PAGE_JS);
}
