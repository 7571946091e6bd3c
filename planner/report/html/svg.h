/* A canvas for one picture. Lengths are pixels from the top left. A `style` is a list of classes
 * from picture.css, never a user's text: a colour and a manner, as in "tp stroke". */
#ifndef PLANNER_REPORT_HTML_SVG_H
#define PLANNER_REPORT_HTML_SVG_H

#include "planner/report/page.h"

/* Each picture is drawn for a desk and again for a phone, so that its text keeps its size. */
enum { WIDE_PICTURE = 840, NARROW_PICTURE = 400, TEXT_LINE = 16 };

typedef struct {
    FILE *out; /* NULL to measure without drawing */
    double width;
    double y;        /* the first free line; drawing moves it down, and it ends as the height */
    double legend_x; /* where the next entry of a legend goes */
} Svg;

typedef struct {
    double x, y, width, height;
} Box;

static inline bool svg_is_narrow(const Svg *svg)
{
    return svg->width < WIDE_PICTURE;
}

/* `tip`, if not NULL, appears under the pointer. */
void svg_rect(Svg *svg, const char *style, Box box, const char *tip);
void svg_line(Svg *svg, const char *style, double x1, double y1, double x2, double y2);
void svg_dot(Svg *svg, const char *style, double x, double y, double radius);

/* Writes SVG as it is, so never a user's text. */
void svg_markup(Svg *svg, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A path: begin, svg_markup() for its steps, end. */
void svg_path_begin(Svg *svg, const char *style);
void svg_path_end(Svg *svg, const char *tip);

/* What a group holds fades when the reader chooses another parallel axis. Groups nest. */
void svg_group(Svg *svg, const char *axis);
void svg_group_end(Svg *svg);

/* `y` is the baseline. The styles "middle" and "end" move the anchor. */
void svg_text(Svg *svg, const char *style, double x, double y, const char *text);

/* Wraps the text to the box, and returns the y below its last line. The box's height is unused. */
double svg_paragraph(Svg *svg, const char *style, Box box, const char *text);

/* An estimate on the wide side, as the reader's font is unknown. */
double svg_text_width(const char *text);

/* The text, cut short with an ellipsis if it is wider. */
Phrase svg_fit(const char *text, double width);

/* A legend is swatches with their names, in as many lines as they need: add each, then end. */

/* Returns the place for the swatch, for a caller that draws its own. */
Box legend_place(Svg *svg, const char *name);
void legend_add(Svg *svg, const char *style, const char *name);
void legend_end(Svg *svg);

/* Pictures appear in HTML and SVG; text and Markdown skip them, so callers need not ask.
 * `--format svg` prints only the page's first `Page.svg_pictures`, one below the other. */
typedef struct {
    const char *title;
    const char *note; /* how to read it; may be NULL */
    void (*draw)(Svg *svg, const void *subject);
    const void *subject;
    bool scrolls; /* too detailed to be drawn again for a phone */
} Picture;

/* One takes the page's width. Several stand two abreast, and together count as one picture. */
void page_pictures(Page *page, const Picture *pictures, int count);

/* For page.c: a stand-alone SVG's start, a line of the words that head it, and its end. The reader
 * holds one open sheet at a time. */
Sheet *sheet_open(Reader *reader, double width);
void sheet_words(Page *page, bool heading, const char *text);
void sheet_finish(const Page *page);

#endif
