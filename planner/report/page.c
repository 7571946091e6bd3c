#include "planner/report/page.h"

#include "planner/report/html/document.h"
#include "planner/report/html/picture.h"
#include "planner/report/typesetting.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_PARAGRAPH = 4096 };

Page page_open(const Output *output)
{
    return (Page){.out = output->file,
                  .format = output->format,
                  .svg_pictures = 1,
                  .colour = output->colour && output->format == FORMAT_TEXT};
}

bool page_finish(const Page *page)
{
    if (page->format == FORMAT_HTML) {
        html_finish(page);
    }
    return (page->format != FORMAT_SVG || sheet_finish(page)) && !page->failed;
}

typedef enum { BLOCK_HEADING, BLOCK_PARAGRAPH, BLOCK_ITEM } TextBlock;

static void put_block(Page *page, TextBlock block, const char *format, va_list arguments)
{
    char buffer[MAX_PARAGRAPH];
    vsnprintf(buffer, sizeof buffer, format, arguments);
    if (page->format == FORMAT_HTML) {
        (block == BLOCK_HEADING ? html_heading
         : block == BLOCK_ITEM  ? html_item
                                : html_paragraph)(page, buffer);
        return;
    }
    if (page->format == FORMAT_SVG) {
        sheet_words(page, block == BLOCK_HEADING, buffer);
        return;
    }
    text_begin_block(page, block == BLOCK_ITEM);
    const char *lead = block == BLOCK_ITEM ? "- " : "";
    if (page->format == FORMAT_MARKDOWN) {
        fputs(block == BLOCK_HEADING ? "## " : lead, page->out);
        put_markdown(page->out, buffer, true);
        fputc('\n', page->out);
        return;
    }
    bool bold = block == BLOCK_HEADING && page->colour;
    for (const char *text = buffer; *text; text += strspn(text, " ")) {
        size_t length = text_line_length(text, PAGE_COLUMNS - (int)strlen(lead));
        fprintf(page->out, "%s%s%.*s%s\n", lead, bold ? BOLD : "", (int)length, text,
                bold ? PLAIN : "");
        text += length;
        lead = *lead ? "  " : "";
    }
}

void page_heading(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_block(page, BLOCK_HEADING, format, arguments);
    va_end(arguments);
}

void page_paragraph(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_block(page, BLOCK_PARAGRAPH, format, arguments);
    va_end(arguments);
}

void page_item(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_block(page, BLOCK_ITEM, format, arguments);
    va_end(arguments);
}
