#include "planner/report/html/svg.h"

#include "planner/assets.h"

#include "planner/report/html/document.h"

#include <math.h>
#include <stdlib.h>

enum { MARGIN = 24, GUTTER = WIDE_PICTURE - 2 * NARROW_PICTURE };

/* Drawing goes to memory, because the height is known only at its end.  */
struct Sheet {
    Svg svg;
    char *bytes;
    size_t length;
    Phrase title;
    Phrase remark;
    int pictures;
};

static void sheet_release(void *held)
{
    Sheet *sheet = held;
    fclose(sheet->svg.out);
    free(sheet->bytes);
}

Sheet *sheet_open(Reader *reader, double width)
{
    Sheet *sheet = reader_take(reader, sizeof *sheet);
    sheet->svg = (Svg){.out = open_memstream(&sheet->bytes, &sheet->length), .width = width};
    if (!sheet->svg.out) {
        reader_fail(reader, (Origin){0}, NULL, "out of memory");
    }
    reader->held = sheet;
    reader->release = sheet_release;
    return sheet;
}

/* Copies the drawing to the page, and ends its <svg>. */
static void sheet_close(const Page *page, const Sheet *sheet)
{
    if (fflush(sheet->svg.out) != 0 || ferror(sheet->svg.out) || !sheet->bytes) {
        reader_fail(page->reader, (Origin){0}, NULL, "out of memory");
    }
    fwrite(sheet->bytes, 1, sheet->length, page->out);
    fputs("</svg>\n", page->out);
    reader_release(page->reader);
}

static void put_inline(Page *page, const Picture *picture, int width, const char *style)
{
    Sheet *sheet = sheet_open(page->reader, width);
    picture->draw(&sheet->svg, picture->subject);
    fprintf(page->out,
            "<svg class=\"picture %s\" viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"", style,
            width, ceil(sheet->svg.y));
    markup_text(page->out, picture->title);
    fputs("\">\n", page->out);
    sheet_close(page, sheet);
}

static void put_figure(Page *page, const Picture *picture, bool abreast)
{
    fputs("<figure><figcaption>", page->out);
    markup_element(page->out, "b", picture->title);
    if (picture->note) {
        markup_element(page->out, "span", picture->note);
    }
    fputs("</figcaption>\n", page->out);
    if (abreast) {
        put_inline(page, picture, NARROW_PICTURE, "half");
    } else if (picture->scrolls) {
        fputs("<div class=\"scroll\" tabindex=\"0\">", page->out);
        put_inline(page, picture, WIDE_PICTURE, "detailed");
        fputs("</div>", page->out);
    } else {
        put_inline(page, picture, WIDE_PICTURE, "wide");
        put_inline(page, picture, NARROW_PICTURE, "narrow");
    }
    fputs("</figure>\n", page->out);
}

/* Draws below what the sheet holds, and returns the new bottom. */
static double put_on_sheet(const Sheet *sheet, const Picture *picture, int x, int width)
{
    Svg svg = {.out = sheet->svg.out, .width = width, .y = sheet->svg.y + TEXT_LINE};
    fprintf(svg.out, "<g transform=\"translate(%d)\">\n", x);
    svg.y = svg_paragraph(&svg, "bold", (Box){0, svg.y, width, 0}, picture->title);
    if (picture->note) {
        svg.y = svg_paragraph(&svg, "muted", (Box){0, svg.y, width, 0}, picture->note);
    }
    svg.y += 8;
    picture->draw(&svg, picture->subject);
    svg_group_end(&svg);
    return svg.y;
}

void page_pictures(Page *page, const Picture *pictures, int count)
{
    bool abreast = count > 1;
    if (page->format == FORMAT_HTML) {
        html_begin_block(page);
        fputs(abreast ? "<div class=\"abreast\">\n" : "", page->out);
        for (int i = 0; i < count; i++) {
            put_figure(page, &pictures[i], abreast);
        }
        fputs(abreast ? "</div>\n" : "", page->out);
    }
    Sheet *sheet = page->sheet;
    if (!sheet || sheet->pictures++ >= page->svg_pictures) {
        return;
    }
    double bottom = sheet->svg.y;
    for (int i = 0; i < count; i++) {
        sheet->svg.y = i % 2 ? sheet->svg.y : bottom;
        bottom = fmax(bottom, put_on_sheet(sheet, &pictures[i], i % 2 * (NARROW_PICTURE + GUTTER),
                                           abreast ? NARROW_PICTURE : WIDE_PICTURE));
    }
    sheet->svg.y = bottom;
}

/* The first block heads the sheet. A later paragraph is kept only for a page without a picture,
 * where it says why there is none. */
void sheet_words(Page *page, bool heading, const char *text)
{
    Sheet *sheet = page->sheet;
    if (!page->started) {
        sheet->title = phrase("%s", text);
        sheet->svg.y = svg_paragraph(&sheet->svg, "bold large",
                                     (Box){.width = WIDE_PICTURE * 12.0 / 14}, text);
    } else if (!heading && !*sheet->remark.text) {
        sheet->remark = phrase("%s", text);
    }
    page->started = true;
}

void sheet_finish(const Page *page)
{
    Sheet *sheet = page->sheet;
    Svg *svg = &sheet->svg;
    if (sheet->pictures == 0) {
        svg->y =
            svg_paragraph(svg, "plain", (Box){0, svg->y + 8, svg->width, 0}, sheet->remark.text);
    }
    int width = WIDE_PICTURE + 2 * MARGIN;
    double height = ceil(svg->y) + 2 * MARGIN;
    fprintf(
        page->out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"picture\" width=\"%d\" height=\"%.0f\" "
        "viewBox=\"%d %d %d %.0f\" role=\"img\">\n",
        width, height, -MARGIN, -MARGIN, width, height);
    markup_element(page->out, "title", sheet->title.text);
    fprintf(page->out, "\n<style>\n%s</style>\n", PICTURE_CSS);
    svg_rect(&(Svg){.out = page->out}, "paper round", (Box){-MARGIN, -MARGIN, width, height}, NULL);
    sheet_close(page, sheet);
}
