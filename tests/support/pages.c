#include "tests/support/pages.h"

#include <criterion/criterion.h>

static char printed[1 << 20];
static Notes notes;
static Reader reader = {.notes = &notes};

Page open_page(Format format, bool colour)
{
    FILE *out = fmemopen(printed, sizeof printed, "w");
    cr_assert(out);
    return page_open(&(Output){.file = out, .format = format, .colour = colour, .reader = &reader});
}

const char *close_page(Page *page)
{
    cr_assert(page_finish(page) && fclose(page->out) == 0);
    reader_free(&reader);
    return printed;
}
