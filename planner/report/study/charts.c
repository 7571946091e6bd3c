/* The pictures of a sweep. */
#include "planner/report/html/charts.h"
#include "planner/report/html/plan_charts.h"
#include "planner/report/layout_words.h"
#include "planner/report/study/report.h"
#include "planner/report/study/words.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_SERIES = 8, /* as many as there are colours */
    MOST_RULES = 4,
    MOST_TIME_BARS = 32,
};

/* Values that span this factor get a logarithmic scale. */
#define LOG_SPAN 8

/* What a chart's y or a heat map's colour shows. */
typedef struct {
    const char *title;
    ChartAxis axis;
    double (*of)(const Point *point);
} Metric;

static double utilisation(const Point *point)
{
    return point->result.plans[0].mfu;
}

static double billion_cost(const Point *point)
{
    return 1e9 / point_merit(point);
}

static double per_device(const Point *point)
{
    return point_rate(point) / point_devices(point);
}

static double first_token_s(const Point *point)
{
    return point->result.plans[0].serving.ttft_s;
}

static double next_token_s(const Point *point)
{
    return point->result.plans[0].serving.tpot_s;
}

static const Metric PER_DEVICE = {
    "Efficiency", {.label = "tokens/s for each device", .show = show_amount}, per_device};
static const Metric LATENCIES[] = {
    {"Time for each output token", {.label = "TPOT", .show = show_seconds}, next_token_s},
    {"Time to the first token", {.label = "TTFT", .show = show_seconds}, first_token_s}};
static const Metric THROUGHPUT = {
    "Throughput", {.label = "tokens/s", .show = show_amount}, point_rate};
static const Metric GOODPUT = {
    "Goodput", {.label = "kept tokens/s", .show = show_amount}, point_rate};
static const Metric UTILISATION = {
    "Efficiency", {.label = "MFU", .show = show_percent}, utilisation};
static const Metric COST = {"Cost", {.label = "cost of a billion tokens"}, billion_cost};
static const Metric HOURS = {"Cost", {.label = "device-hours for a billion tokens"}, billion_cost};

/* Room for any one chart; it is too large for the stack. */
typedef struct {
    const SweepReport *report;
    const Sweep *sweep;
    int across; /* the axis that runs along x */
    const char *names[MAX_AXES][MAX_POINTS];
    Phrase axis_label;
    Phrase labels[MAX_POINTS];
    Phrase tips[MAX_POINTS];
    ChartPoint points[MAX_POINTS];
    HeatCell cells[MAX_POINTS];
    Line line;
} Easel;

static ChartAxis named_axis(Easel *easel, int axis)
{
    const Axis *swept = &easel->sweep->axes[axis];
    int order[MAX_POINTS];
    axis_order(swept, order);
    for (int i = 0; i < swept->count; i++) {
        easel->names[axis][i] = swept->values[order[i]].text;
    }
    return (ChartAxis){.label = key_short_name(&swept->key),
                       .names = easel->names[axis],
                       .name_count = swept->count};
}

/* Numbers are drawn in the unit of the axis's last value. */
static const Quantity *drawn_unit(const Easel *easel)
{
    const Axis *swept = &easel->sweep->axes[easel->across];
    return &swept->values[swept->count - 1].quantity;
}

static double drawn_number(const Easel *easel, double number)
{
    const Quantity *unit = drawn_unit(easel);
    return unit->plain ? number : number / unit->scale;
}

static double x_of(const Easel *easel, const Point *point)
{
    return drawn_number(easel, sweep_value(easel->sweep, point, easel->across)->quantity.number);
}

static ChartAxis x_axis(Easel *easel)
{
    const Axis *swept = &easel->sweep->axes[easel->across];
    if (!swept->ordered) {
        return named_axis(easel, easel->across);
    }
    const Quantity *unit = drawn_unit(easel);
    easel->axis_label = phrase("%s", key_short_name(&swept->key));
    if (!unit->plain && (*unit->unit || *unit->words)) {
        Phrase words = phrase("%s%s", unit->unit, unit->words);
        phrase_add(&easel->axis_label, " in %s", words.text + (words.text[0] == ' '));
    }
    Line *line = &easel->line;
    sweep_line(easel->sweep, easel->across, 0, line);
    double low = x_of(easel, line->points[0]);
    double high = x_of(easel, line->points[line->count - 1]);
    /* Evenly spaced values have their mean in the middle. */
    double middle = x_of(easel, line->points[(line->count - 1) / 2]);
    return (ChartAxis){.label = easel->axis_label.text,
                       .log = low > 0 && high >= LOG_SPAN * low && middle < (low + high) / 3};
}

static void describe(Easel *easel, const Point *point, int at)
{
    const Plan *plan = point_plan(point);
    easel->labels[at] = plan ? show_best_layout(point) : (Phrase){""};
    easel->tips[at] = plan ? phrase("%s, limit %s", show_best_layout(point).text,
                                    show_limit(&point->job.cluster, plan).text)
                           : phrase("%s", point->reason);
}

static bool is_last_that_pays(const Easel *easel, const Point *point)
{
    const Breakpoints *found = &easel->report->found;
    for (const Breakpoint *breakpoint = found->breakpoints;
         breakpoint < found->breakpoints + found->count; breakpoint++) {
        if (breakpoint->kind == BREAKPOINT_STOPS_PAYING && breakpoint->from == point) {
            return true;
        }
    }
    return false;
}

static Series series_of(Easel *easel, const Metric *metric, int held, bool labelled)
{
    const Sweep *sweep = easel->sweep;
    const Line *line = &easel->line;
    bool ordered = sweep->axes[easel->across].ordered;
    sweep_line(sweep, easel->across, held, &easel->line);
    int first = held * line->count;
    for (int i = 0; i < line->count; i++) {
        const Point *point = line->points[i];
        describe(easel, point, first + i);
        easel->points[first + i] = (ChartPoint){
            ordered ? x_of(easel, point) : i, point_plan(point) ? metric->of(point) : NAN,
            labelled && point_plan(point) ? easel->labels[first + i].text : NULL,
            easel->tips[first + i].text, is_last_that_pays(easel, point)};
    }
    return (Series){.points = &easel->points[first], .count = line->count, .scattered = !ordered};
}

static int rules_of(const Easel *easel, ChartRule rules[MOST_RULES])
{
    const Breakpoints *found = &easel->report->found;
    int count = 0;
    for (const Breakpoint *breakpoint = found->breakpoints;
         breakpoint < found->breakpoints + found->count; breakpoint++) {
        bool ties = breakpoint->kind == BREAKPOINT_WINNER && !isnan(breakpoint->tie);
        const char *label = breakpoint->kind == BREAKPOINT_STOPS_PAYING ? "more devices stop paying"
                            : breakpoint->kind == BREAKPOINT_EXPOSED ? "the reduction still hides"
                            : breakpoint->kind == BREAKPOINT_LEVELS_OFF ? "levels off"
                            : ties                                      ? "tie"
                                                                        : NULL;
        if (label && count < MOST_RULES) {
            rules[count++] = (ChartRule){
                ties ? drawn_number(easel, breakpoint->tie) : x_of(easel, breakpoint->from), label};
        }
    }
    return count;
}

/* The first plan's throughput, grown with the devices. Returns false if no point has a plan. */
static bool perfect_scaling(const Series *series, ChartPoint ends[2])
{
    for (const ChartPoint *point = series->points; point < series->points + series->count;
         point++) {
        if (!isnan(point->y)) {
            double last_x = series->points[series->count - 1].x;
            ends[0] = (ChartPoint){.x = point->x, .y = point->y};
            ends[1] = (ChartPoint){.x = last_x, .y = point->y * last_x / point->x};
            return true;
        }
    }
    return false;
}

static void put_line_chart(Page *page, Easel *easel, const Metric *metric, bool leads)
{
    const Sweep *sweep = easel->sweep;
    bool single = sweep->axis_count == 1;
    int count = sweep_line_count(sweep, easel->across);
    Series series[MOST_SERIES + 1];
    Phrase names[MOST_SERIES];
    ChartRule rules[MOST_RULES];
    ChartPoint ends[2];
    LineChart chart = {
        .title = metric->title, .x = x_axis(easel), .y = metric->axis, .series = series};
    for (int held = 0; held < count; held++) {
        const Axis *other = &sweep->axes[single ? 0 : 1 - easel->across];
        series[held] = series_of(easel, metric, held, single && leads);
        names[held] = single
                          ? phrase("the best plan")
                          : phrase("%s %s", key_short_name(&other->key), other->values[held].text);
        series[held].name = names[held].text;
    }
    bool scales =
        sweep_axis(sweep, "devices") == easel->across && sweep->axes[easel->across].ordered;
    if (scales && metric->of == point_rate && perfect_scaling(&series[count - 1], ends)) {
        chart.y.log = chart.x.log;
        series[count++] = (Series){"perfect scaling", ends, 2, .guide = true};
    }
    series[0].name = count > 1 ? series[0].name : NULL;
    chart.series_count = count;
    chart.rules = rules;
    chart.rule_count = single && leads ? rules_of(easel, rules) : 0;
    for (int i = 0; i < sweep->study.point_count && !chart.rule_count; i++) {
        chart.note = easel->points[i].ringed
                         ? "A ring marks the count past which more devices stop paying."
                         : chart.note;
    }
    page_line_chart(page, &chart);
}

static void put_heat_map(Page *page, Easel *easel, const Metric *metric)
{
    const Sweep *sweep = easel->sweep;
    int rows[MAX_POINTS];
    axis_order(&sweep->axes[0], rows);
    int at = 0;
    for (int row = 0; row < sweep->axes[0].count; row++) {
        sweep_line(sweep, 1, rows[row], &easel->line);
        for (int column = 0; column < easel->line.count; column++, at++) {
            const Point *point = easel->line.points[column];
            describe(easel, point, at);
            easel->cells[at] = (HeatCell){point_plan(point) ? metric->of(point) : NAN,
                                          easel->labels[at].text, easel->tips[at].text};
        }
    }
    page_heat_map(page, &(HeatMap){.title = phrase("%s at each point", metric->title).text,
                                   .columns = named_axis(easel, 1),
                                   .rows = named_axis(easel, 0),
                                   .value = metric->axis,
                                   .cells = easel->cells});
}

static void put_time_bars(Page *page, Easel *easel)
{
    const Line *line = &easel->line;
    TimeBar bars[MOST_TIME_BARS];
    sweep_line(easel->sweep, 0, 0, &easel->line);
    for (int i = 0; i < line->count; i++) {
        bars[i] = (TimeBar){line->points[i]->label.text, point_plan(line->points[i]), 0};
    }
    page_time_bars(page,
                   study_serves(&easel->sweep->study) ? "Where an output token's time goes"
                                                      : "Where the step goes",
                   bars, line->count, true);
}

/* The devices, or else an ordered key, or else the key with more values. */
static int axis_across(const Sweep *sweep)
{
    const Axis *axes = sweep->axes;
    int devices = sweep_axis(sweep, "devices");
    if (sweep->axis_count == 1 || devices >= 0) {
        return devices > 0;
    }
    return axes[0].ordered != axes[1].ordered ? axes[1].ordered : axes[1].count > axes[0].count;
}

void put_sweep_charts(Page *page, const SweepReport *report)
{
    if (page->format != FORMAT_HTML && page->format != FORMAT_SVG) {
        return;
    }
    Easel *easel = calloc(1, sizeof *easel);
    if (!easel) {
        page->failed = true;
        return;
    }
    const Sweep *sweep = report->sweep;
    easel->report = report;
    easel->sweep = sweep;
    easel->across = axis_across(sweep);
    const Job *job = &first_with_job(&sweep->study)->job;
    const Metric *first =
        job->objective == OBJECTIVE_STEP || job_serves(job) ? &THROUGHPUT : &GOODPUT;
    const Metric *second = job_serves(job)                          ? &PER_DEVICE
                           : job->objective != OBJECTIVE_COST       ? &UTILISATION
                           : job->cluster.price_per_device_hour > 0 ? &COST
                                                                    : &HOURS;
    /* Degrees are alternatives, with no trend from one to the next for a line to show. */
    bool of_degrees =
        sweep->axis_count > 1 && key_is_under(sweep->axes[easel->across].key.path, "layout");
    page->svg_pictures = of_degrees ? 1 : 2;
    if (!of_degrees && sweep_line_count(sweep, easel->across) <= MOST_SERIES) {
        put_line_chart(page, easel, first, true);
    } else {
        put_heat_map(page, easel, first);
    }
    if (sweep->axis_count == 1 && sweep->study.point_count <= MOST_TIME_BARS) {
        put_time_bars(page, easel);
    }
    const Metric *rest[] = {second, &LATENCIES[0], &LATENCIES[1]};
    for (int i = 0; i < (job_serves(job) ? 3 : 1); i++) {
        if (sweep->axis_count > 1) {
            put_heat_map(page, easel, rest[i]);
        } else {
            put_line_chart(page, easel, rest[i], false);
        }
    }
    free(easel);
}
