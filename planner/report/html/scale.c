#include "planner/report/html/charts.h"

#include <math.h>
#include <string.h>

Figure show_plain(double value)
{
    return value >= 1000 && value < 1e15 ? show_count(value) : figure_of("%.4g", value);
}

static void add_tick(Scale *scale, double value)
{
    if (scale->tick_count < MAX_TICKS) {
        scale->ticks[scale->tick_count++] = value;
    }
}

/* Steps of 1, 2 or 5 times a power of ten. */
static void add_linear_ticks(Scale *scale, int wanted)
{
    scale->low = fmin(0, scale->low);
    scale->high = scale->high > scale->low ? scale->high : scale->low + 1;
    double rough = (scale->high - scale->low) / wanted;
    double power = pow(10, floor(log10(rough)));
    double step = power * (rough > 7 * power     ? 10
                           : rough > 3 * power   ? 5
                           : rough > 1.4 * power ? 2
                                                 : 1);
    double first = ceil(scale->low / step);
    for (int i = 0; i < MAX_TICKS && (first + i) * step <= scale->high * (1 + 1e-9); i++) {
        add_tick(scale, (first + i) * step + 0.0);
    }
}

/* Powers of ten, with 2 and 5 between them where there is room. */
static void add_log_ticks(Scale *scale, int wanted)
{
    if (scale->high < 4 * scale->low) {
        double middle = sqrt(scale->low) * sqrt(scale->high);
        scale->low = middle / 2;
        scale->high = middle * 2;
    }
    double decades = log10(scale->high) - log10(scale->low);
    int step = (int)ceil(decades / wanted);
    for (int power = (int)floor(log10(scale->low)); power <= log10(scale->high); power += step) {
        static const double BETWEEN[] = {1, 2, 5};
        for (int i = 0; i < (decades * 2 <= wanted ? 3 : 1); i++) {
            double value = BETWEEN[i] * pow(10, power);
            if (value >= scale->low && value <= scale->high) {
                add_tick(scale, value);
            }
        }
    }
}

Scale scale_new(const ChartAxis *axis, double low, double high, int wanted)
{
    bool empty = !(low <= high);
    Scale scale = {.axis = axis, .low = empty ? 0 : low, .high = empty ? 1 : high};
    scale.log = axis->log && !axis->names && scale.low > 0;
    if (axis->names) {
        scale.low = -0.5;
        scale.high = axis->name_count - 0.5;
        for (int i = 0; i < axis->name_count; i += 1 + axis->name_count / MAX_TICKS) {
            add_tick(&scale, i);
        }
    } else {
        (scale.log ? add_log_ticks : add_linear_ticks)(&scale, wanted);
    }
    return scale;
}

double scale_at(const Scale *scale, double value)
{
    double share = scale->log ? log(value / scale->low) / log(scale->high / scale->low)
                              : (value - scale->low) / (scale->high - scale->low);
    return scale->from + (scale->to - scale->from) * fmin(1, fmax(0, share));
}

Phrase scale_show(const Scale *scale, double value)
{
    const ChartAxis *axis = scale->axis;
    if (axis->names) {
        return phrase("%s", value >= 0 && value < axis->name_count ? axis->names[(int)value] : "");
    }
    /* Ticks are round, so 2.00 s reads better as 2 s. */
    Figure figure = (axis->show ? axis->show : show_plain)(value);
    char *point = strchr(figure.text, '.');
    if (point) {
        char *unit = point + 1 + strspn(point + 1, "0123456789");
        char *end = unit;
        while (end[-1] == '0') {
            end--;
        }
        memmove(end - (end == point + 1), unit, strlen(unit) + 1);
    }
    return phrase("%s", figure.text);
}

/* A tick's name, and where it starts; near an edge it moves inwards. */
static double place_tick(const Svg *svg, const Scale *scale, int tick, Phrase *name)
{
    double room = fmax(80, (scale->to - scale->from) / scale->tick_count - 8);
    *name = svg_fit(scale_show(scale, scale->ticks[tick]).text, room);
    double width = svg_text_width(name->text);
    return fmin(fmax(0, scale_at(scale, scale->ticks[tick]) - width / 2), svg->width - width);
}

static bool ticks_have_room(const Svg *svg, const Scale *scale, int step)
{
    double free_x = 0;
    for (int i = 0; i < scale->tick_count; i += step) {
        Phrase name;
        double x = place_tick(svg, scale, i, &name);
        if (x < free_x) {
            return false;
        }
        free_x = x + svg_text_width(name.text) + 6;
    }
    return true;
}

void scale_draw_across(Svg *svg, const Scale *scale, double top)
{
    int step = 1;
    while (step < scale->tick_count && !ticks_have_room(svg, scale, step)) {
        step++;
    }
    for (int i = 0; i < scale->tick_count; i += step) {
        Phrase name;
        double start = place_tick(svg, scale, i, &name);
        double x = scale_at(scale, scale->ticks[i]);
        svg_line(svg, "grid stroke", x, top, x, svg->y + 4);
        svg_text(svg, "muted middle", start + svg_text_width(name.text) / 2, svg->y + 17,
                 name.text);
    }
    svg_line(svg, "muted stroke", scale->from, svg->y, scale->to, svg->y);
    Phrase label = phrase("%s%s", scale->axis->label, scale->log ? " (log scale)" : "");
    svg_text(svg, "plain middle", (scale->from + scale->to) / 2, svg->y + 35,
             svg_fit(label.text, scale->to - scale->from).text);
    svg->y += 42;
}
