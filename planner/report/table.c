/* The tables of page.h. */
#include "costmodel/integers.h"
#include "planner/report/html/document.h"
#include "planner/report/typesetting.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, NARROWEST = 16, BAR_COLUMNS = 40 };

void table_cell(Table *table, const char *header, const char *format, ...)
{
    if (table->cell_count == table->column_count && !table->failed &&
        (table->cell_count == 0 || strcmp(header, table->headers[0].text) != 0)) {
        table->headers[table->column_count++] = phrase("%s", header);
    }
    Phrase cell;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    char **cells = realloc(table->cells, ((size_t)table->cell_count + 1) * sizeof *cells);
    char *copy = cells ? strdup(cell.text) : NULL;
    table->cells = cells ? cells : table->cells;
    table->failed |= !copy;
    if (copy) {
        table->cells[table->cell_count++] = copy;
    }
}

void table_bar(Table *table, const char *header, double share)
{
    char bar[BAR_COLUMNS + 1] = "";
    memset(bar, '#', (size_t)lround(fmax(0, fmin(1, share)) * BAR_COLUMNS));
    table_cell(table, header, "%s", bar);
    if (!table->failed) {
        table->has_bars[(table->cell_count - 1) % table->column_count] = true;
    }
}

static const char *title_of(const char *header)
{
    return header + (header[0] == '>' || header[0] == '~');
}

const char *table_text(const Table *table, int row, int column)
{
    return row < 0 ? title_of(table->headers[column].text)
                   : table->cells[row * table->column_count + column];
}

static int row_count(const Table *table)
{
    return table->cell_count / table->column_count;
}

static int longest_word(const char *text)
{
    int longest = 0;
    for (; *text; text += strspn(text, " ")) {
        longest = int_max(longest, text_width(text, strcspn(text, " ")));
        text += strcspn(text, " ");
    }
    return longest;
}

/* The columns that are printed side by side. */
typedef struct {
    int count;
    int columns[MAX_TABLE_COLUMNS];
    int widths[MAX_TABLE_COLUMNS];
    int least[MAX_TABLE_COLUMNS]; /* widths, wrapped as far as they may be */
} Panel;

static int total_width(const int *widths, int count)
{
    int total = GAP * (count - 1);
    for (int i = 0; i < count; i++) {
        total += widths[i];
    }
    return total;
}

/* `room` is the most that the column could ever have; one that is wider must wrap. */
static void panel_add(Panel *panel, const Table *table, int column, int room)
{
    int width = 0;
    int word = 0;
    for (int row = -1; row < row_count(table); row++) {
        const char *cell = table_text(table, row, column);
        width = int_max(width, text_width(cell, strlen(cell)));
        word = int_max(word, longest_word(cell));
    }
    int wrapped = table->headers[column].text[0] == '~' ? NARROWEST : room;
    panel->columns[panel->count] = column;
    panel->widths[panel->count] = width;
    panel->least[panel->count++] = int_max(word, int_min(width, wrapped));
}

/* The first column, and as many from `*next` on as fit beside it; the widest are wrapped first. */
static Panel next_panel(const Table *table, int *next)
{
    Panel panel = {0};
    panel_add(&panel, table, 0, PAGE_COLUMNS / 2);
    for (; *next < table->column_count; ++*next) {
        panel_add(&panel, table, *next, PAGE_COLUMNS - GAP - panel.least[0]);
        if (panel.count > 2 && total_width(panel.least, panel.count) > PAGE_COLUMNS) {
            panel.count--;
            break;
        }
    }
    while (total_width(panel.widths, panel.count) > PAGE_COLUMNS) {
        int widest = -1;
        for (int i = 0; i < panel.count; i++) {
            bool wider = widest < 0 || panel.widths[i] > panel.widths[widest];
            widest = wider && panel.widths[i] > panel.least[i] ? i : widest;
        }
        if (widest < 0) {
            break;
        }
        panel.widths[widest]--;
    }
    return panel;
}

static void put_text_row(const Page *page, const Table *table, const Panel *panel, int row)
{
    bool bold = row < 0 && page->colour;
    size_t written[MAX_TABLE_COLUMNS] = {0};
    for (bool more = true; more;) {
        int owed = 0; /* spaces, which are written only before text */
        more = false;
        fputs(bold ? BOLD : "", page->out);
        for (int i = 0; i < panel->count; i++) {
            const char *rest = table_text(table, row, panel->columns[i]) + written[i];
            size_t length = text_line_length(rest, panel->widths[i]);
            int padding = panel->widths[i] - text_width(rest, length);
            bool right = table->headers[panel->columns[i]].text[0] == '>';
            owed += right ? padding : 0;
            if (length > 0) {
                fprintf(page->out, "%*s%.*s", owed, "", (int)length, rest);
                owed = 0;
            }
            owed += GAP + (right ? 0 : padding);
            length += strspn(rest + length, " ");
            written[i] += length;
            more |= rest[length] != '\0';
        }
        fprintf(page->out, "%s\n", bold ? PLAIN : "");
    }
}

static void put_text_table(Page *page, const Table *table)
{
    int next = 1;
    do {
        Panel panel = next_panel(table, &next);
        text_begin_block(page, false);
        for (int row = -1; row < row_count(table); row++) {
            put_text_row(page, table, &panel, row);
        }
    } while (next < table->column_count);
}

static void put_markdown_table(Page *page, const Table *table)
{
    text_begin_block(page, false);
    for (int row = -1; row < row_count(table); row++) {
        for (int c = 0; c < table->column_count; c++) {
            fputs("| ", page->out);
            put_markdown(page->out, table_text(table, row, c), false);
            fputc(' ', page->out);
        }
        fputs("|\n", page->out);
        for (int c = 0; row < 0 && c < table->column_count; c++) {
            fputs(table->headers[c].text[0] == '>' ? "|--:" : "|---", page->out);
        }
        fputs(row < 0 ? "|\n" : "", page->out);
    }
}

void page_table(Page *page, Table *table)
{
    page->failed |= table->failed;
    if (table->cell_count > 0 && !table->failed && page->format != FORMAT_SVG) {
        (page->format == FORMAT_HTML       ? html_table
         : page->format == FORMAT_MARKDOWN ? put_markdown_table
                                           : put_text_table)(page, table);
    }
    for (int at = 0; at < table->cell_count; at++) {
        free(table->cells[at]);
    }
    free(table->cells);
}
