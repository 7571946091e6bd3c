/* Charts on a Page; svg.h says in which formats they appear. Every text may be a user's. Names,
 * notes and tips may be NULL; titles and the labels of axes and rules may not. Nothing is kept
 * after the call. */
#ifndef PLANNER_REPORT_HTML_CHARTS_H
#define PLANNER_REPORT_HTML_CHARTS_H

#include "planner/report/html/svg.h"

/* An axis of a chart. Its Scale maps values to pixels, with ticks at round values. */
typedef struct {
    const char *label;            /* with the unit, unless `show` prints that */
    Figure (*show)(double value); /* show_seconds, show_amount...; NULL for show_plain */
    bool log;                     /* ignored if a value is not positive */
    /* Categories instead of numbers: value i is named names[i]. */
    const char *const *names;
    int name_count;
} ChartAxis;

Figure show_plain(double value); /* 0.25, 16,384 */

enum { MAX_TICKS = 64 };

typedef struct {
    const ChartAxis *axis;
    bool log;
    double low, high; /* values */
    double from, to;  /* pixels; the caller sets them */
    double ticks[MAX_TICKS];
    int tick_count;
} Scale;

/* Holds low to high, with about `wanted` ticks. A linear scale of numbers starts at 0. */
Scale scale_new(const ChartAxis *axis, double low, double high, int wanted);
double scale_at(const Scale *scale, double value);
Phrase scale_show(const Scale *scale, double value);

/* Grid lines from `top` down to svg->y, and below that the ticks that have room, and the label. */
void scale_draw_across(Svg *svg, const Scale *scale, double top);

typedef struct {
    double x, y;       /* a y of NAN, as where nothing fits, is a cross on the floor and a gap */
    const char *label; /* written beside the point, if there is room */
    const char *tip;   /* shown under the pointer, after the point's figures */
    bool ringed;       /* singles the point out */
} ChartPoint;

typedef struct {
    const char *name; /* for the legend */
    const ChartPoint *points;
    int count;
    bool guide;     /* a grey dashed line without markers, such as ideal scaling */
    bool scattered; /* markers without a line */
} Series;

/* A vertical line with a few words: a breakpoint, or a limit. */
typedef struct {
    double x;
    const char *label;
} ChartRule;

typedef struct {
    const char *title;
    const char *note;
    ChartAxis x, y;
    const Series *series; /* each gets a colour and a marker of its own */
    int series_count;
    const ChartRule *rules;
    int rule_count;
} LineChart;

void page_line_chart(Page *page, const LineChart *chart);

/* A vertical line between two regions. The words for each stand on its own side, if they fit. */
typedef struct {
    double x;
    const char *left;
    const char *right;
} ChartDivide;

typedef struct {
    LineChart lines;
    const ChartDivide *divides;
    int divide_count;
    const char *gap_name; /* in the legend, for a y of NAN */
} DividedChart;

void page_divided_chart(Page *page, const DividedChart *chart);

typedef struct {
    double value;      /* NAN where nothing fits */
    const char *label; /* a second line in the cell, if there is room */
    const char *tip;
} HeatCell;

typedef struct {
    const char *title;
    ChartAxis columns, rows; /* both have names */
    ChartAxis value;
    const HeatCell *cells; /* row by row */
} HeatMap;

void page_heat_map(Page *page, const HeatMap *map);

typedef struct {
    const char *name;
    const char *style; /* a colour of picture.css: PART_NAMES[part], or "series0" to "series7" */
} BarPart;

typedef struct {
    const char *name;
    const double *values; /* one for each part */
    const char *end;      /* written after the bar; NULL for its total */
    const char *plan;     /* the data-plan that clicking it chooses, or NULL */
} Bar;

typedef struct {
    const char *title;
    const char *note;
    ChartAxis value;
    const BarPart *parts; /* those that are 0 in every bar stay out of the legend */
    int part_count;
    const Bar *bars;
    int bar_count;
    const ChartRule *rules;
    int rule_count;
} StackedBars;

void page_stacked_bars(Page *page, const StackedBars *chart);

/* For the charts themselves: the rules' labels in lines from svg->y down, and their lines on for
 * `height` below that. */
void draw_rules(Svg *svg, const Scale *scale, const ChartRule *rules, int count, double height);

#endif
