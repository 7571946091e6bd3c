/* The pictures of a sweep. */
#include "planner/report/html/charts.h"
#include "planner/report/html/plan_charts.h"
#include "planner/report/layout_words.h"
#include "planner/report/study/report.h"

#include <math.h>

enum {
    MOST_SERIES = 8, /* as many as there are colours */
    MOST_RULES = 4,
    MOST_TIME_BARS = 32,
};

/* Values that span this factor get a logarithmic scale. */
#define LOG_SPAN 8

/* What a chart's y or a heat map's colour shows. */
typedef enum {
    THROUGHPUT,
    GOODPUT,
    DAYS,
    PER_DEVICE,
    MFU,
    EXPOSED,
    COST,
    HOURS,
    TPOT,
    TTFT
} Metric;

static const struct {
    const char *title;
    ChartAxis axis;
} METRICS[] = {
    [THROUGHPUT] = {"Throughput", {.label = "tokens/s", .show = show_amount}},
    [GOODPUT] = {"Goodput", {.label = "kept tokens/s", .show = show_amount}},
    [DAYS] = {"Time to the same loss", {.label = "days", .log = true}},
    [EXPOSED] = {"Exposed dp traffic", {.label = "share of the step", .show = show_percent}},
    [PER_DEVICE] = {"Efficiency", {.label = "tokens/s for each device", .show = show_amount}},
    [MFU] = {"Efficiency", {.label = "MFU", .show = show_percent}},
    [COST] = {"Cost", {.label = "cost of a billion tokens"}},
    [HOURS] = {"Cost", {.label = "device-hours for a billion tokens"}},
    [TPOT] = {"Time for each output token", {.label = "TPOT", .show = show_seconds}},
    [TTFT] = {"Time to the first token", {.label = "TTFT", .show = show_seconds}},
};

static double run_days(const Point *point)
{
    return point->details->run.time_s / (24 * 3600);
}

/* NAN where there is no plan. */
static double metric_at(const Point *point, Metric metric)
{
    const Plan *plan = point_plan(point);
    return !plan                                       ? NAN
           : metric == THROUGHPUT || metric == GOODPUT ? point_rate(point)
           : metric == PER_DEVICE                      ? point_rate(point) / point_devices(point)
           : metric == DAYS                            ? run_days(point)
           : metric == EXPOSED                         ? exposed_reduction_share(point)
           : metric == MFU                             ? plan->mfu
           : metric == TPOT                            ? plan->serving.judged.tpot_s
           : metric == TTFT                            ? plan->serving.judged.ttft_s
                            : 1e9 / point_merit(point) / point->details->run.token_overhead;
}

/* Room for any one chart; it is too large for the stack. */
typedef struct {
    Page *page;
    const Breakpoints *found;
    const Sweep *sweep;
    bool of_sizes;        /* the points' models differ in those */
    int across;           /* the axis that runs along x */
    const Quantity *unit; /* that axis's last value, in whose unit its numbers are drawn */
    double scale;         /* the SI value of one of that unit */
    const char *names[MOST_DRAWN_AXES][MAX_POINTS];
    ChartPoint points[MAX_POINTS];
    HeatCell cells[MAX_POINTS];
    Line line;
} Charts;

static ChartAxis named_axis(Charts *charts, int axis)
{
    const Axis *swept = &charts->sweep->axes[axis];
    int order[MAX_POINTS];
    axis_order(swept, order);
    for (int i = 0; i < swept->count; i++) {
        charts->names[axis][i] = swept->values[order[i]].text;
    }
    return (ChartAxis){.label = key_short_name(&swept->key),
                       .names = charts->names[axis],
                       .name_count = swept->count};
}

static double x_of(const Charts *charts, const Point *point)
{
    return sweep_value(charts->sweep, point, charts->across)->quantity.number / charts->scale;
}

static ChartAxis x_axis(Charts *charts)
{
    const Axis *swept = &charts->sweep->axes[charts->across];
    if (!swept->ordered) {
        return named_axis(charts, charts->across);
    }
    const Quantity *unit = charts->unit;
    Phrase label = phrase("%s", key_short_name(&swept->key));
    if (!unit->plain && (*unit->unit || *unit->words)) {
        Phrase words = phrase("%s%s", unit->unit, unit->words);
        phrase_add(&label, " in %s", words.text + (words.text[0] == ' '));
    }
    Line *line = &charts->line;
    sweep_line(charts->sweep, charts->across, 0, line);
    double low = x_of(charts, line->points[0]);
    double high = x_of(charts, line->points[line->count - 1]);
    /* Evenly spaced values have their median halfway; a geometric series has it much lower. */
    double middle = x_of(charts, line->points[(line->count - 1) / 2]);
    return (ChartAxis){.label = page_keep(charts->page, label),
                       .log = low > 0 && high >= LOG_SPAN * low && middle < (low + high) / 3};
}

static const char *tip_of(Page *page, const Point *point)
{
    const Plan *plan = point_plan(point);
    return plan ? page_keep(page, phrase("%s, limit %s", show_best_layout(point).text,
                                         show_limit(&point->job.cluster, plan).text))
                : point->reason;
}

/* A model's size says more than its layout, where that varies. */
static const char *label_of(const Charts *charts, const Point *point)
{
    if (!point_plan(point)) {
        return NULL;
    }
    Phrase size = phrase("%s", show_parameters(point->parameters).text);
    if (point->active_parameters < point->parameters) {
        phrase_add(&size, ", %s active", show_parameters(point->active_parameters).text);
    }
    return page_keep(charts->page, charts->of_sizes ? size : show_best_layout(point));
}

static bool is_last_that_pays(const Charts *charts, const Point *point)
{
    for (const Breakpoint *breakpoint = charts->found->breakpoints;
         breakpoint < charts->found->breakpoints + charts->found->count; breakpoint++) {
        if (breakpoint->kind == BREAKPOINT_STOPS_PAYING && breakpoint->from == point) {
            return true;
        }
    }
    return false;
}

static Series series_of(Charts *charts, Metric metric, int held, bool labelled)
{
    const Sweep *sweep = charts->sweep;
    const Line *line = &charts->line;
    bool ordered = sweep->axes[charts->across].ordered;
    sweep_line(sweep, charts->across, held, &charts->line);
    int first = held * line->count;
    for (int i = 0; i < line->count; i++) {
        const Point *point = line->points[i];
        charts->points[first + i] =
            (ChartPoint){ordered ? x_of(charts, point) : i, metric_at(point, metric),
                         labelled ? label_of(charts, point) : NULL, tip_of(charts->page, point),
                         metric != EXPOSED && is_last_that_pays(charts, point)};
    }
    return (Series){.points = &charts->points[first], .count = line->count, .scattered = !ordered};
}

/* What holds up to a breakpoint's `from`, and from its `to` on; NULL for kinds that get no line. */
static const char *const REGIONS[BREAKPOINT_KIND_COUNT][2] = {
    [BREAKPOINT_STOPS_PAYING] = {"more devices pay", "more devices stop paying"},
    [BREAKPOINT_EXPOSED] = {"the reduction hides", "the reduction shows"},
    [BREAKPOINT_LEVELS_OFF] = {"still changes", "levels off"},
};

/* Along one key, each of those kinds comes at most once. */
static void mark_breakpoints(const Charts *charts, bool only_exposure, DividedChart *chart,
                             ChartRule rules[MOST_RULES], ChartDivide divides[MOST_RULES])
{
    for (const Breakpoint *breakpoint = charts->found->breakpoints;
         breakpoint < charts->found->breakpoints + charts->found->count; breakpoint++) {
        const char *const *regions = REGIONS[breakpoint->kind];
        if (only_exposure && breakpoint->kind != BREAKPOINT_EXPOSED) {
            continue;
        }
        if (*regions) {
            double x = x_of(charts, breakpoint->from);
            bool rising = x_of(charts, breakpoint->to) > x;
            divides[chart->divide_count++] = (ChartDivide){x, regions[!rising], regions[rising]};
        } else if (!isnan(breakpoint->tie) && chart->lines.rule_count < MOST_RULES) {
            rules[chart->lines.rule_count++] =
                (ChartRule){breakpoint->tie / charts->scale, "two layouts tie"};
        }
    }
    chart->lines.rules = rules;
    chart->divides = divides;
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

static void put_line_chart(Page *page, Charts *charts, Metric metric, bool leads)
{
    const Sweep *sweep = charts->sweep;
    bool single = sweep->axis_count == 1;
    int count = sweep_line_count(sweep, charts->across);
    Series series[MOST_SERIES + 1];
    ChartRule rules[MOST_RULES];
    ChartDivide divides[MOST_RULES];
    ChartPoint ends[2];
    DividedChart divided = {{.title = METRICS[metric].title,
                             .x = x_axis(charts),
                             .y = METRICS[metric].axis,
                             .series = series},
                            .gap_name = "no plan"};
    LineChart *chart = &divided.lines;
    for (int held = 0; held < count; held++) {
        const Axis *other = &sweep->axes[single ? 0 : 1 - charts->across];
        series[held] = series_of(charts, metric, held, single && leads);
        series[held].name = single ? "the best plan"
                                   : page_keep(page, phrase("%s %s", key_short_name(&other->key),
                                                            other->values[held].text));
    }
    bool scales =
        sweep_axis(sweep, "devices") == charts->across && sweep->axes[charts->across].ordered;
    if (scales && (metric == THROUGHPUT || metric == GOODPUT) &&
        perfect_scaling(&series[count - 1], ends)) {
        chart->y.log = chart->x.log;
        series[count++] = (Series){"perfect scaling", ends, 2, .guide = true};
    }
    if (metric == EXPOSED && count > 0 && sweep->axes[charts->across].ordered) {
        ends[0] = (ChartPoint){.x = series->points[0].x, .y = HIDDEN_SHARE};
        ends[1] = (ChartPoint){.x = series->points[series->count - 1].x, .y = HIDDEN_SHARE};
        series[count++] =
            (Series){"below this, the gradient reduction hides", ends, 2, .guide = true};
    }
    series[0].name = count > 1 ? series[0].name : NULL;
    chart->series_count = count;
    if (single && (leads || metric == EXPOSED)) {
        mark_breakpoints(charts, metric == EXPOSED, &divided, rules, divides);
    }
    for (int i = 0; i < sweep->study.point_count && !divided.divide_count; i++) {
        chart->note = charts->points[i].ringed
                          ? "A ring marks the count past which more devices stop paying."
                          : chart->note;
    }
    page_divided_chart(page, &divided);
}

static void put_heat_map(Page *page, Charts *charts, Metric metric)
{
    const Sweep *sweep = charts->sweep;
    int rows[MAX_POINTS];
    axis_order(&sweep->axes[0], rows);
    int at = 0;
    for (int row = 0; row < sweep->axes[0].count; row++) {
        sweep_line(sweep, 1, rows[row], &charts->line);
        for (int column = 0; column < charts->line.count; column++, at++) {
            const Point *point = charts->line.points[column];
            charts->cells[at] =
                (HeatCell){metric_at(point, metric), label_of(charts, point), tip_of(page, point)};
        }
    }
    page_heat_map(page, &(HeatMap){.title = phrase("%s at each point", METRICS[metric].title).text,
                                   .columns = named_axis(charts, 1),
                                   .rows = named_axis(charts, 0),
                                   .value = METRICS[metric].axis,
                                   .cells = charts->cells});
}

static void put_time_bars(Page *page, Charts *charts)
{
    const Line *line = &charts->line;
    TimeBar bars[MOST_TIME_BARS];
    sweep_line(charts->sweep, 0, 0, &charts->line);
    for (int i = 0; i < line->count; i++) {
        bars[i] = (TimeBar){line->points[i]->label.text, point_plan(line->points[i]), NULL};
    }
    page_time_bars(page,
                   study_serves(&charts->sweep->study) ? "Where an output token's time goes"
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

/* The point's label, without the key that its series stands for. */
static Phrase show_front_point(const Sweep *sweep, const Point *point, int except)
{
    Phrase words = {""};
    for (int axis = 0; axis < sweep->axis_count; axis++) {
        if (axis != except) {
            phrase_add(&words, "%s%s", *words.text ? ", " : "",
                       show_keyed(key_short_name(&sweep->axes[axis].key),
                                  sweep_value(sweep, point, axis)->text)
                           .text);
        }
    }
    return words;
}

/* Every point, in a series for each batch where there are colours enough. */
static void put_front_chart(Page *page, Charts *charts, const TradeOff *trade)
{
    const Sweep *sweep = charts->sweep;
    const Point *points = sweep->study.points;
    int axis = sweep_axis(sweep, "training.global_batch");
    bool grouped = axis >= 0 && sweep->axis_count > 1 && sweep->axes[axis].count <= MOST_SERIES;
    ChartPoint *front = reader_take(page->reader, (size_t)trade->count * sizeof *front);
    Series series[MOST_SERIES + 1];
    ChartPoint *next = charts->points;
    int count = 0;
    for (; count < (grouped ? sweep->axes[axis].count : 1); count++) {
        const AxisValue *batch = grouped ? &sweep->axes[axis].values[count] : NULL;
        series[count] =
            (Series){batch ? page_keep(page, phrase("global_batch %s", batch->text)) : NULL, next,
                     .scattered = true};
        for (const Point *point = points; point < points + sweep->study.point_count; point++) {
            if (!point_plan(point) || (batch && sweep_value(sweep, point, axis) != batch)) {
                continue;
            }
            *next = (ChartPoint){
                .x = run_days(point),
                .y = trade_cost(trade, point),
                .tip = page_keep(page, phrase("%s: %s", point->label.text, tip_of(page, point)))};
            for (int i = 0; i < trade->count; i++) {
                if (&points[trade->points[i]] == point) {
                    front[i] = (ChartPoint){.x = next->x, .y = next->y};
                    next->ringed = i == trade->knee;
                    next->label = page_keep(
                        page, phrase("%s%s", next->ringed ? "knee: " : "",
                                     show_front_point(sweep, point, grouped ? axis : -1).text));
                }
            }
            next++;
            series[count].count++;
        }
    }
    series[count++] = (Series){"the front", front, trade->count, .guide = true};
    page_line_chart(
        page, &(LineChart){.title = "Time against cost, for the same loss",
                           .note = "No point is both faster and cheaper than one on the front. The "
                                   "ring marks its knee, which has the least time x cost.",
                           .x = METRICS[DAYS].axis,
                           .y = {.label = trade->priced ? "cost" : "device-hours",
                                 .show = show_amount,
                                 .log = true},
                           .series = series,
                           .series_count = count});
}

static void put_key_charts(Page *page, Charts *charts, bool to_one_loss)
{
    const Sweep *sweep = charts->sweep;
    charts->across = axis_across(sweep);
    const Axis *across = &sweep->axes[charts->across];
    charts->unit = &across->values[across->count - 1].quantity;
    charts->scale = charts->unit->plain ? 1 : charts->unit->scale;
    const Job *job = &first_with_job(&sweep->study)->job;
    Metric speed = to_one_loss                                           ? DAYS
                   : job->objective == OBJECTIVE_STEP || job_serves(job) ? THROUGHPUT
                                                                         : GOODPUT;
    Metric yield = job_serves(job)                          ? PER_DEVICE
                   : job->objective != OBJECTIVE_COST       ? MFU
                   : job->cluster.price_per_device_hour > 0 ? COST
                                                            : HOURS;
    /* A chart of speed would put the smallest model on top. */
    bool mfu_leads = charts->of_sizes && !job_serves(job);
    Metric first = mfu_leads ? MFU : speed;
    Metric second = mfu_leads && yield == MFU ? speed : yield;
    /* Degrees are alternatives, with no trend from one to the next for a line to show. */
    bool of_degrees = sweep->axis_count > 1 && key_is_under(across->key.path, "layout");
    bool in_lines = !of_degrees && sweep_line_count(sweep, charts->across) <= MOST_SERIES;
    page->svg_pictures = of_degrees && !to_one_loss ? 1 : 2;
    /* Among several lines, only a heat map has room for each model's size. */
    if (in_lines && !(charts->of_sizes && sweep->axis_count > 1)) {
        put_line_chart(page, charts, first, true);
    } else {
        put_heat_map(page, charts, first);
    }
    if (sweep->axis_count == 1 && sweep->study.point_count <= MOST_TIME_BARS) {
        put_time_bars(page, charts);
    }
    const Metric rest[] = {second, job_serves(job) ? TPOT : EXPOSED, TTFT};
    for (int i = 0; i < (job_serves(job) ? 3 : 2); i++) {
        if (sweep->axis_count == 1 || (in_lines && rest[i] == EXPOSED)) {
            put_line_chart(page, charts, rest[i], false);
        } else {
            put_heat_map(page, charts, rest[i]);
        }
    }
}

void put_sweep_charts(Page *page, const SweepReport *report)
{
    if (page->format != FORMAT_HTML && page->format != FORMAT_SVG) {
        return;
    }
    Charts *charts = reader_take(page->reader, sizeof *charts);
    charts->page = page;
    charts->found = &report->found;
    charts->sweep = report->sweep;
    charts->of_sizes = study_models_differ(&report->sweep->study);
    if (report->trade.count > 1) {
        put_front_chart(page, charts, &report->trade);
    }
    if (report->sweep->axis_count <= MOST_DRAWN_AXES) {
        put_key_charts(page, charts, report->trade.count > 0);
    }
}
