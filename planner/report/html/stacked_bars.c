#include "planner/report/html/charts.h"

#include <math.h>

static double total_of(const StackedBars *chart, const Bar *bar)
{
    double total = 0;
    for (int part = 0; part < chart->part_count; part++) {
        total += fmax(0, bar->values[part]);
    }
    return total;
}

static Figure show_value(const StackedBars *chart, double value)
{
    return (chart->value.show ? chart->value.show : show_plain)(value);
}

static Phrase end_of(const StackedBars *chart, const Bar *bar)
{
    return svg_fit(bar->end ? bar->end : show_value(chart, total_of(chart, bar)).text, 120);
}

/* Less than a thousandth of the longest bar cannot be seen. */
static void draw_legend(Svg *svg, const StackedBars *chart, double least)
{
    for (int part = 0; part < chart->part_count; part++) {
        bool seen = false;
        for (int i = 0; i < chart->bar_count; i++) {
            seen |= chart->bars[i].values[part] > least;
        }
        if (seen && chart->parts[part].name) {
            legend_add(svg, chart->parts[part].style, chart->parts[part].name);
        }
    }
    legend_end(svg);
}

static void draw_bar(Svg *svg, const StackedBars *chart, const Scale *scale, const Bar *bar,
                     Box box)
{
    double sum = 0;
    for (int i = 0; i < chart->part_count; i++) {
        const BarPart *part = &chart->parts[i];
        box.x = scale_at(scale, sum);
        sum += fmax(0, bar->values[i]);
        box.width = scale_at(scale, sum) - box.x;
        if (box.width >= 0.1) {
            svg_rect(svg, phrase("%s part", part->style).text, box,
                     phrase("%s: %s", part->name ? part->name : bar->name,
                            show_value(chart, bar->values[i]).text)
                         .text);
        }
    }
    /* The total goes to the right of the rules, which would strike it through. */
    svg_text(svg, "plain halo", (chart->rule_count ? scale->to : scale_at(scale, sum)) + 5,
             box.y + box.height / 2 + 4, end_of(chart, bar).text);
}

static void draw_bars(Svg *svg, const void *subject)
{
    const StackedBars *chart = subject;
    double longest = 0;
    double name_width = 0;
    double end_width = 0;
    for (const Bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++) {
        longest = fmax(longest, total_of(chart, bar));
        name_width = fmax(name_width, svg_text_width(bar->name));
        end_width = fmax(end_width, svg_text_width(end_of(chart, bar).text));
    }
    draw_legend(svg, chart, longest / 1000);
    for (int i = 0; i < chart->rule_count; i++) {
        longest = fmax(longest, chart->rules[i].x);
    }
    bool above = name_width > 0.36 * svg->width; /* long names go over their bars */
    double pitch = above ? 36 : chart->bar_count > 16 ? 17 : 22;
    Scale scale = scale_new(&chart->value, 0, longest, svg_is_narrow(svg) ? 4 : 7);
    scale.from = above ? 4 : name_width + 12;
    scale.to = svg->width - end_width - 8;
    svg->y += 4;
    Svg above_bars = *svg;
    double top = svg->y + chart->rule_count * TEXT_LINE;
    svg->y = top + chart->bar_count * pitch + 2;
    scale_draw_across(svg, &scale, top);
    draw_rules(&above_bars, &scale, chart->rules, chart->rule_count, chart->bar_count * pitch);
    for (int i = 0; i < chart->bar_count; i++) {
        const Bar *bar = &chart->bars[i];
        double y = top + i * pitch;
        if (bar->plan) {
            svg_markup(svg, "<g data-choose=\"%s\">", bar->plan);
            svg_rect(svg, "choice", (Box){0, y, svg->width, pitch}, NULL);
        }
        svg_text(svg, "plain halo", 4, y + (above ? 13 : pitch / 2 + 4),
                 svg_fit(bar->name, svg->width - 4).text);
        draw_bar(svg, chart, &scale, bar,
                 (Box){0, y + (above ? 17 : 3), 0, above ? 16 : pitch - 6});
        if (bar->plan) {
            svg_group_end(svg);
        }
    }
}

void page_stacked_bars(Page *page, const StackedBars *chart)
{
    page_pictures(page, &(Picture){chart->title, chart->note, draw_bars, chart, false}, 1);
}
