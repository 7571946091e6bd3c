#include "planner/report/plan/sections.h"

#include "costmodel/integers.h"
#include "planner/report/html/charts.h"
#include "planner/report/serving/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TABLE_ROWS = 10 };

static Phrase show_point(const FrontPoint *point)
{
    return phrase("%d x (%s)", config_instances(&point->config),
                  show_instance(&point->config).text);
}

/* The rows are spread evenly over the front's points, with both of its ends. */
static void put_table(Page *page, const Job *job, const Front *front)
{
    bool limited = job->serving.max_ttft_s > 0 || job->serving.max_tpot_s > 0;
    Table table = {0};
    int rows = int_min(TABLE_ROWS, front->count);
    for (int row = 0; row < rows; row++) {
        const FrontPoint *point = &front->points[row * (front->count - 1) / int_max(1, rows - 1)];
        table_cell(&table, ">tok/s/user", "%s", show_amount(1 / point->tpot_s).text);
        table_cell(&table, ">tok/s/dev", "%s", show_amount(1 / point->device_s).text);

        table_cell(&table, ">requests", "%s", show_count(point->config.global_batch).text);
        table_cell(&table, ">TTFT", "%s", show_seconds(point->ttft_s).text);
        table_cell(&table, job->serving.disaggregated ? "~decode pool" : "~layout", "%s",
                   show_point(point).text);
        if (limited) {
            table_cell(&table, "limits", "%s", point->meets_limits ? "met" : "missed");
        }
    }
    page_table(page, &table);
}

/* A point is labelled where the layout changes. */
static void put_chart(Page *page, const Report *report, const Front *front)
{
    const Serving *asked = &report->job->serving;
    ChartPoint points[MAX_FRONT];
    Phrase *words = calloc((size_t)front->count, 2 * sizeof *words);
    page->failed |= !words;
    for (int i = 0; words && i < front->count; i++) {
        const FrontPoint *point = &front->points[front->count - 1 - i];
        Phrase *label = &words[2 * (size_t)i];
        label[0] = show_instance(&point->config);
        label[1] = phrase("%s, %s", show_point(point).text,
                          show_many(point->config.global_batch, "request").text);
        bool changes = i == 0 || strcmp(label[0].text, label[-2].text) != 0;
        points[i] = (ChartPoint){1 / point->tpot_s, 1 / point->device_s,
                                 changes ? label[0].text : NULL, label[1].text, false};
    }
    const Plan *first = report->result->plan_count > 0 ? report->result->plans : NULL;
    ChartPoint chosen = {first ? 1 / first->serving.tpot_s : NAN,
                         first ? plan_device_tokens_per_s(first) : NAN, NULL, NULL, true};
    Series series[] = {{.name = "the front", .points = points, .count = words ? front->count : 0},
                       {.name = report->evaluates ? "this layout" : "plan 1",
                        .points = &chosen,
                        .count = 1,
                        .scattered = true}};
    ChartRule limit = {asked->max_tpot_s > 0 ? 1 / asked->max_tpot_s : 0, "max_tpot"};
    page_line_chart(
        page, &(LineChart){.title = "Speed for each user against output for each device",
                           .x = {.label = "tokens/s for each user", .show = show_amount},
                           .y = {.label = "output tokens/s for each device", .show = show_amount},
                           .series = series,
                           .series_count = first ? 2 : 1,
                           .rules = &limit,
                           .rule_count = limit.x > 0});
    free(words);
}

void put_front(Page *page, const Report *report)
{
    const Front *front = &report->serving.front;
    if (front->count > 0) {
        page_heading(
            page, "The front: the most that a device can serve at each speed, at any concurrency");
        put_chart(page, report, front);
        put_table(page, report->job, front);
    }
}
