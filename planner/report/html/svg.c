#include "planner/report/html/svg.h"

#include "planner/report/html/document.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

/* A tenth of a pixel is as fine as can be seen. Adding 0 turns -0 into 0. */
static double tenths(double length)
{
    return round(10 * length) / 10 + 0.0;
}

static void end_shape(Svg *svg, const char *tag, const char *tip)
{
    if (tip && svg->out) {
        svg_markup(svg, ">");
        markup_element(svg->out, "title", tip);
        svg_markup(svg, "</%s>\n", tag);
    } else {
        svg_markup(svg, "/>\n");
    }
}

void svg_rect(Svg *svg, const char *style, Box box, const char *tip)
{
    svg_markup(svg, "<rect class=\"%s\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"", style,
               tenths(box.x), tenths(box.y), tenths(fmax(0, box.width)),
               tenths(fmax(0, box.height)));
    end_shape(svg, "rect", tip);
}

void svg_line(Svg *svg, const char *style, double x1, double y1, double x2, double y2)
{
    svg_markup(svg, "<path class=\"%s\" d=\"M%g %gL%g %g\"/>\n", style, tenths(x1), tenths(y1),
               tenths(x2), tenths(y2));
}

void svg_dot(Svg *svg, const char *style, double x, double y, double radius)
{
    svg_markup(svg, "<circle class=\"%s\" cx=\"%g\" cy=\"%g\" r=\"%g\"/>\n", style, tenths(x),
               tenths(y), tenths(radius));
}

void svg_path_begin(Svg *svg, const char *style)
{
    svg_markup(svg, "<path class=\"%s\" d=\"M0 0", style);
}

void svg_markup(Svg *svg, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (svg->out) {
        vfprintf(svg->out, format, arguments);
    }
    va_end(arguments);
}

void svg_path_end(Svg *svg, const char *tip)
{
    svg_markup(svg, "\"");
    end_shape(svg, "path", tip);
}

void svg_group(Svg *svg, const char *axis)
{
    svg_markup(svg, "<g data-axis=\"%s\">", axis);
}

void svg_group_end(Svg *svg)
{
    svg_markup(svg, "</g>\n");
}

void svg_text(Svg *svg, const char *style, double x, double y, const char *text)
{
    svg_markup(svg, "<text class=\"%s\" x=\"%g\" y=\"%g\">", style, tenths(x), tenths(y));
    if (svg->out) {
        markup_text(svg->out, text);
    }
    svg_markup(svg, "</text>\n");
}

/* At 12 pixels in Helvetica or Arial, rounded up. A character of several bytes counts on its first,
 * and East Asian scripts and emoji are square. */
static double byte_width(char c)
{
    unsigned char byte = (unsigned char)c;
    if (byte >= 0x80) {
        return byte < 0xC0 ? 0 : byte < 0xE2 ? 8 : 13;
    }
    if (strchr(" .,:;'|!()[]/-fijlrtI", c)) {
        return 3.9;
    }
    return strchr("mwMW%@", c) ? 11.4 : c >= 'A' && c <= 'Z' ? 8.9 : 6.9;
}

double svg_text_width(const char *text)
{
    double width = 0;
    for (; *text; text++) {
        width += byte_width(*text);
    }
    return width;
}

/* Bytes of whole characters that fit. */
static int fitting_length(const char *text, double width)
{
    int length = 0;
    for (; text[length] && (width -= byte_width(text[length])) >= 0; length++) {
    }
    return length;
}

Phrase svg_fit(const char *text, double width)
{
    return svg_text_width(text) <= width
               ? phrase("%s", text)
               : phrase("%.*s…", fitting_length(text, width - svg_text_width("…")), text);
}

double svg_paragraph(Svg *svg, const char *style, Box box, const char *text)
{
    double width = fmax(2 * TEXT_LINE, box.width / (strstr(style, "bold") ? 1.08 : 1));
    for (; *text; text += strspn(text, " ")) {
        int length = fitting_length(text, width);
        int words = length;
        while (words > 0 && text[words] &&
               (text[words] != ' ' ||
                isdigit((unsigned char)text[words - 1]))) { /* a number keeps its unit */
            words--;
        }
        length = words ? words : length;
        svg_text(svg, style, box.x, box.y + 12, phrase("%.*s", length, text).text);
        box.y += TEXT_LINE;
        text += length;
    }
    return box.y;
}

Box legend_place(Svg *svg, const char *name)
{
    enum { SWATCH = 12, INDENT = SWATCH + 5, GAP = 12 };
    Phrase shown = svg_fit(name, svg->width - INDENT);
    double width = INDENT + svg_text_width(shown.text);
    if (svg->legend_x > 0 && svg->legend_x + width > svg->width) {
        legend_end(svg);
    }
    Box swatch = {svg->legend_x + 1, svg->y + 2, SWATCH, SWATCH};
    svg_text(svg, "plain", svg->legend_x + INDENT, svg->y + 12, shown.text);
    svg->legend_x += width + GAP;
    return swatch;
}

void legend_add(Svg *svg, const char *style, const char *name)
{
    svg_rect(svg, style, legend_place(svg, name), NULL);
}

void legend_end(Svg *svg)
{
    svg->y += svg->legend_x > 0 ? TEXT_LINE + 3 : 0;
    svg->legend_x = 0;
}
