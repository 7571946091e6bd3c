#include "planner/report/format.h"

#include "planner/report/figures.h"

#include <assert.h>
#include <string.h>

static void move_to(Csv *csv, int column)
{
    for (; csv->next <= column; csv->next++) {
        fputs(csv->next > 0 ? "," : "", csv->output->file);
    }
}

/* Where a plan's column has the name of a study's, which comes first, it gets the prefix plan_. */
bool csv_column(Csv *csv, const char *name)
{
    int column = csv->headed ? csv->next : 0;
    while (column < csv->count && strcmp(csv->names[column], name) != 0) {
        column++;
    }
    if (csv->headed && column < csv->count) {
        move_to(csv, column);
        return true;
    }
    if (!csv->headed) {
        assert(csv->count < MAX_CSV_COLUMNS);
        move_to(csv, csv->count);
        fputs(column < csv->count ? "plan_" : "", csv->output->file);
        csv_quote(csv->output->file, name);
        csv->names[csv->count++] = reader_format(csv->output->reader, "%s", name);
    }
    return false;
}

void csv_known(Csv *csv, const char *name, double value)
{
    csv_cell(csv, name, "%s", value > 0 ? phrase("%.15g", value).text : "");
}

void csv_end_row(Csv *csv)
{
    move_to(csv, csv->count - 1);
    fputc('\n', csv->output->file);
    csv->headed = true;
    csv->next = 0;
}

void csv_quote(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, ",;\"\r\n") ? "\"" : "";
    char first = text[strspn(text, " ")];
    fprintf(out, "%s%s", quote, first && strchr("=+-@\t\r", first) ? "'" : "");
    for (; *text; text++) {
        fprintf(out, "%s%c", *text == '"' ? "\"" : "", *text);
    }
    fputs(quote, out);
}
