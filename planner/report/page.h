/* Headings, paragraphs and tables, as text within 100 columns, Markdown or HTML. Whatever is given
 * stays plain text in each. html/charts.h adds pictures, which are all that an SVG page shows. */
#ifndef PLANNER_REPORT_PAGE_H
#define PLANNER_REPORT_PAGE_H

#include "planner/report/figures.h"
#include "planner/report/format.h"

#include <stdio.h>

enum { PAGE_COLUMNS = 100, MAX_TABLE_COLUMNS = 16 };

typedef struct Sheet Sheet;

typedef struct {
    FILE *out;
    Format format;
    int svg_pictures; /* how many a stand-alone SVG holds; 1 unless the caller changes it */
    Sheet *sheet;     /* that SVG, until page_finish() prints it */
    bool colour;
    bool started;
    bool in_list;
    int folded_table; /* in HTML, which table from now on (1 is the next) starts folded; 0 for none
                       */
    bool failed;      /* ran out of memory */
} Page;

Page page_open(const Output *output);

/* Ends the page; call it once. Returns false if anything was lost. */
bool page_finish(const Page *page);

void page_heading(Page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));
void page_paragraph(Page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));
void page_item(Page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* It starts as all zero. */
typedef struct {
    Phrase headers[MAX_TABLE_COLUMNS];
    bool has_bars[MAX_TABLE_COLUMNS];
    int column_count;
    char **cells; /* row by row */
    int cell_count;
    bool failed;
} Table;

/* Each cell names its column. The first row makes the columns, and ends where its first header
 * comes again. A header that starts with '>' aligns its column to the right, and '~' lets it wrap.
 */
void table_cell(Table *table, const char *header, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A bar for a share of 0 to 1. */
void table_bar(Table *table, const char *header, double share);

/* Row -1 holds the columns' titles. */
const char *table_text(const Table *table, int row, int column);

/* Prints the table, unless it is empty, and frees it. No word is broken: in text, the columns that
 * do not fit follow in a table of their own, which repeats the first column. */
void page_table(Page *page, Table *table);

#endif
