
#include "costmodel/integers.h"
#include "planner/report/html/charts.h"
#include "planner/report/html/plan_charts.h"
#include "planner/report/html/svg.h"

#include <math.h>

enum { MIXED = TASK_KINDS, TONES, MOST_NUMBERED = 400 /* tasks */, LANE = 10, SLICE = 40 };

static const struct {
    const char *style, *name;
} TONE_OF[TONES] = {[TASK_FORWARD] = {"forward", "forward"},
                    [TASK_BACKWARD] = {"backward", "backward"},
                    [TASK_INPUT_GRADIENT] = {"backward", NULL},
                    [TASK_WEIGHT_GRADIENT] = {"weights", "weight gradient"},
                    [MIXED] = {"mixed", "passes too short to tell apart"}};

typedef struct {
    Svg *svg;
    const Plan *plan;
    const Timeline *timeline;
    Scale scale;
    bool dense; /* passes are narrower than can be seen */
} Chart;

typedef struct {
    const Task *first, *end;
} Tasks;

/* Where the passes are too many to list, one task stands for all of the rank's passes. */
static Tasks tasks_of(const Timeline *timeline, int rank, Task *outline)
{
    const TaskList *list = &timeline->list;
    double start_s = timeline->gather.exposed_s;
    *outline = (Task){(TaskKind)MIXED, 0, 0, start_s, start_s + timeline->passes_s};
    if (!timeline->listed) {
        return (Tasks){outline, outline + 1};
    }
    const int *first = &list->first[listed_rank(list, rank)];
    return (Tasks){list->tasks + first[0], list->tasks + first[1]};
}

/* Takes the tasks that are drawn as one block: those without a visible gap, as far as `width`
 * pixels. Its kind is MIXED if they differ. */
static Task take_block(const Chart *chart, Tasks *tasks, double width)
{
    double pixel_s = chart->plan->step_s / (chart->scale.to - chart->scale.from);
    Task block = *tasks->first++;
    for (; tasks->first < tasks->end && block.end_s - block.start_s < width * pixel_s &&
           tasks->first->start_s - block.end_s < 0.7 * pixel_s;
         tasks->first++) {
        block.kind = block.kind == tasks->first->kind ? block.kind : (TaskKind)MIXED;
        block.end_s = tasks->first->end_s;
    }
    return block;
}

/* Blocks are stretches of one thick line, which takes few bytes. Positions are counted in whole
 * tenths of a pixel, so that the relative steps do not drift. */
typedef struct {
    const Chart *chart;
    long at, end;
} Pen;

static Pen pen_down(const Chart *chart, const char *style, double y, double height)
{
    svg_markup(chart->svg, "<path class=\"%s stroke\" stroke-width=\"%g\" d=\"M0 %g", style, height,
               y + height / 2);
    return (Pen){chart, 0, 0};
}

static void pen_flush(Pen *pen)
{
    if (pen->end > pen->at) {
        svg_markup(pen->chart->svg, "h%g", (double)(pen->end - pen->at) / 10);
    }
    pen->at = pen->end;
}

/* `gap` tenths are left out at the end, to part it from the next. */
static void pen_block(Pen *pen, double start_s, double end_s, int gap)
{
    long start = lround(10 * scale_at(&pen->chart->scale, start_s));
    long end = lround(10 * scale_at(&pen->chart->scale, end_s));
    if (end <= start) {
        return;
    }
    if (start != pen->end) {
        pen_flush(pen);
        svg_markup(pen->chart->svg, "m%g 0", (double)(start - pen->at) / 10);
        pen->at = start;
    }
    pen->end = end - (end - start > 4 * gap ? gap : 0);
}

static void pen_up(Pen *pen)
{
    pen_flush(pen);
    svg_path_end(pen->chart->svg, NULL);
}

static void draw_block(const Chart *chart, const char *style, Box row, double start_s,
                       double time_s)
{
    if (time_s > 1e-4 * chart->plan->step_s) {
        Pen pen = pen_down(chart, style, row.y, row.height);
        pen_block(&pen, start_s, start_s + time_s, 0);
        pen_up(&pen);
    }
}

static void draw_numbers(const Chart *chart, Tasks tasks, Box row)
{
    for (const Task *task = tasks.first; task < tasks.end; task++) {
        double start = scale_at(&chart->scale, task->start_s);
        double end = scale_at(&chart->scale, task->end_s);
        Phrase number = phrase("%d", task->micro_batch + 1);
        if (end - start >= 0.85 * svg_text_width(number.text) + 1.5 &&
            task->kind != TASK_WEIGHT_GRADIENT) {
            svg_text(chart->svg,
                     task->kind == TASK_FORWARD ? "on-light small middle" : "on-dark small middle",
                     (start + end) / 2 - 0.3, row.y + row.height / 2 + 3.5, number.text);
        }
    }
}

static void draw_stage(const Chart *chart, int rank, Box row)
{
    const Timeline *timeline = chart->timeline;
    Task outline;
    Tasks all = tasks_of(timeline, rank, &outline);
    svg_rect(chart->svg, "panel", row, NULL);
    for (int tone = 0; tone < TONES; tone++) {
        Pen pen = {0};
        for (Tasks left = all; left.first < left.end;) {
            Task block = take_block(chart, &left, chart->dense ? 4 : 0);
            if ((int)block.kind == tone) {
                pen = pen.chart ? pen : pen_down(chart, TONE_OF[tone].style, row.y, row.height);
                pen_block(&pen, block.start_s, block.end_s, chart->dense ? 0 : 7);
            }
        }
        if (pen.chart) {
            pen_up(&pen);
        }
    }
    svg_group(chart->svg, PART_NAMES[PART_DP]);
    draw_block(chart, "dp", row, 0, timeline->gather.exposed_s);
    draw_block(chart, "dp", row, all.end[-1].end_s, timeline->reduce.exposed_s);
    svg_group_end(chart->svg);
    draw_block(chart, "optimizer", row, chart->plan->step_s - timeline->update_s,
               timeline->update_s);
    if (!chart->dense && row.height >= 12 &&
        (all.end - all.first) * chart->plan->config.pp <= MOST_NUMBERED) {
        draw_numbers(chart, all, row);
    }
}

/* The axis's traffic is spread evenly over the rank's passes: in each slice of them, first the
 * hidden part, then the exposed. */
static void draw_spread(const Chart *chart, Part axis, Tasks all, double y)
{
    const Timeline *timeline = chart->timeline;
    Overlap overlap = timeline->in_passes[axis];
    double busy_s =
        config_micro_batches(&chart->plan->config) * (timeline->forward_s + timeline->backward_s);
    double exposed = fmin(1, overlap.exposed_s / busy_s);
    double hidden = fmin(1 - exposed, overlap.hidden_s / busy_s);
    for (int solid = 0; solid < 2; solid++) {
        Pen pen =
            pen_down(chart, phrase("%s%s", PART_NAMES[axis], solid ? "" : " faint").text, y, LANE);
        for (Tasks left = all; left.first < left.end;) {
            Task block = take_block(chart, &left, SLICE);
            double pixels =
                scale_at(&chart->scale, block.end_s) - scale_at(&chart->scale, block.start_s);
            int slices = int_max(1, (int)(pixels / SLICE));
            double slice_s = (block.end_s - block.start_s) / slices;
            for (int i = 1; i <= slices; i++) {
                double end_s = block.start_s + (i - (solid ? 0 : exposed)) * slice_s;
                pen_block(&pen, end_s - (solid ? exposed : hidden) * slice_s, end_s, 0);
            }
        }
        pen_up(&pen);
    }
}

static void draw_lane(const Chart *chart, Part axis)
{
    Svg *svg = chart->svg;
    const Timeline *timeline = chart->timeline;
    Overlap gather = axis == PART_DP ? timeline->gather : (Overlap){0};
    Overlap reduce = axis == PART_DP ? timeline->reduce : (Overlap){0};
    double hidden_s = timeline->in_passes[axis].hidden_s + gather.hidden_s + reduce.hidden_s;
    double exposed_s = chart->plan->part_s[axis];
    if (hidden_s + exposed_s == 0) {
        return;
    }
    Task outline;
    Tasks all = tasks_of(timeline, chart->plan->busiest_rank, &outline);
    Box row = {chart->scale.from, svg->y + TEXT_LINE, chart->scale.to - chart->scale.from, LANE};
    svg_group(svg, PART_NAMES[axis]);
    svg_text(svg, "bold end", row.x - 6, row.y + LANE - 1, PART_NAMES[axis]);
    svg_text(svg, "muted halo", row.x, svg->y + 13,
             phrase("%s hidden, %s exposed", hidden_s > 1e-9 ? show_seconds(hidden_s).text : "none",
                    show_seconds(exposed_s).text)
                 .text);
    svg_rect(svg, "panel", row, NULL);
    draw_spread(chart, axis, all, row.y);
    draw_block(chart, "dp", row, 0, gather.exposed_s);
    draw_block(chart, "dp faint", row, gather.exposed_s, gather.hidden_s);
    draw_block(chart, "dp faint", row, all.end[-1].end_s - reduce.hidden_s, reduce.hidden_s);
    draw_block(chart, "dp", row, all.end[-1].end_s, reduce.exposed_s);
    svg_group_end(svg);
    svg->y = row.y + LANE + 5;
}

static void draw_legend(const Chart *chart)
{
    const ParallelConfig *config = &chart->plan->config;
    const Timeline *timeline = chart->timeline;
    for (int tone = 0; tone < TONES; tone++) {
        bool used = tone == MIXED ? chart->dense
                    : tone == TASK_WEIGHT_GRADIENT
                        ? config->pp > 1 && config->schedule >= SCHEDULE_ZERO_BUBBLE
                        : TONE_OF[tone].name != NULL;
        if (used) {
            legend_add(chart->svg, TONE_OF[tone].style, TONE_OF[tone].name);
        }
    }
    if (timeline->gather.exposed_s + timeline->reduce.exposed_s > 0) {
        legend_add(chart->svg, "dp", "exposed weights and gradients");
    }
    legend_add(chart->svg, "optimizer", "update");
    legend_add(chart->svg, "panel", "idle");
    legend_end(chart->svg);
}

static void draw_timeline(Svg *svg, const void *subject)
{
    static const ChartAxis TIME = {.label = "time from the start of the step",
                                   .show = show_seconds};
    Chart chart = *(const Chart *)subject;
    const Plan *plan = chart.plan;
    const Timeline *timeline = chart.timeline;
    chart.svg = svg;
    chart.scale = scale_new(&TIME, 0, plan->step_s, svg_is_narrow(svg) ? 4 : 8);
    chart.scale.from = 62;
    chart.scale.to = svg->width - 2;
    double width = chart.scale.to - chart.scale.from;
    chart.dense =
        !timeline->listed || timeline->forward_s / plan->config.chunks / plan->step_s * width < 1.6;
    draw_legend(&chart);
    svg->y += 4;
    int ranks[MOST_STAGES_SHOWN];
    int count = stages_shown(plan->config.pp, plan->busiest_rank, ranks);
    double pitch = count > 8 ? 14 : 20;
    for (int i = 0; i < count; i++, svg->y += pitch) {
        svg_text(svg, ranks[i] == plan->busiest_rank ? "bold end" : "muted end",
                 chart.scale.from - 6, svg->y + pitch / 2 + 3, phrase("stage %d", ranks[i]).text);
        draw_stage(&chart, ranks[i], (Box){chart.scale.from, svg->y, width, pitch - 2});
    }
    svg->y += 4;
    for (Part axis = PART_TP; axis <= PART_OFFLOAD; axis++) {
        draw_lane(&chart, axis);
    }
    svg->y += 4;
    scale_draw_across(svg, &chart.scale, svg->y);
}

void page_timeline(Page *page, const Plan *plan, const Timeline *timeline)
{
    if (!timeline) {
        return;
    }
    const ParallelConfig *config = &plan->config;

    int micro_batches = config_micro_batches(config);
    Phrase title = phrase("One step: %s micro-batch%s", show_count(micro_batches).text,
                          micro_batches > 1 ? "es" : "");
    if (config->pp > 1) {
        phrase_add(&title, " through %d stages, %s", config->pp, SCHEDULE_NAMES[config->schedule]);
    }
    Phrase note =
        phrase("Passes include their exposed traffic. Below them, each axis's traffic%s is pale "
               "where compute hides it and solid where it is exposed. What recurs in each pass is "
               "spread evenly.",
               config->pp > 1 ? phrase(" on stage %d, the busiest,", plan->busiest_rank).text : "");
    if (!timeline->listed) {
        phrase_add(&note, " The passes are too many to list, so their idle time is not drawn.");
    } else if (fabs(timeline->stretch - 1) >= 0.01) {
        phrase_add(&note, " They are drawn at %s of their length, to end with the estimated step.",
                   show_percent(timeline->stretch).text);
    }
    Chart chart = {.plan = plan, .timeline = timeline};
    page_pictures(page, &(Picture){title.text, note.text, draw_timeline, &chart, false}, 1);
}
