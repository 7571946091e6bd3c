#include "planner/report/calibration.h"
#include "costmodel/integers.h"
#include "inputs/syntax/yaml_writer.h"
#include "planner/analysis/calibrate/calibration.h"
#include "planner/report/page.h"

#include <math.h>
#include <string.h>

Figure show_ranks(const Span *span)
{
    return span->top > 0 ? figure_of("%d (%d x %d)", span->members,
                                     ceil_div(span->members, span->per_domain), span->per_domain)
                         : show_count(span->members);
}

static Phrase show_mean_errors(const Calibration *calibration)
{
    double before = 0;
    double after = 0;
    for (int i = 0; i < calibration->step_count; i++) {
        const StepOutcome *step = &calibration->steps[i];
        before += fabs(step->before_s / step->measured_s - 1);
        after += fabs(step->after_s / step->measured_s - 1);
    }
    return phrase("%s before, %s after", show_percent(before / calibration->step_count).text,
                  show_percent(after / calibration->step_count).text);
}

static void begin_sweep_row(Page *page, const Sweep *sweep, int size)
{
    table_cell(page, "collective", "%s", OP_NAMES[sweep->op]);
    table_figure(page, ">ranks", show_ranks(&sweep->span));
    table_figure(page, ">size", show_bytes(sweep->bytes[size]));
}

static void put_bandwidths(Page *page, const Calibration *calibration)
{
    page_heading(page, "Bus bandwidth at the largest size, and the median error over all sizes");
    for (int i = 0; i < calibration->sweep_count; i++) {
        const Sweep *sweep = &calibration->sweeps[i];
        int size = sweep->count - 1;
        const SweepOutcome *outcome = &calibration->sweep_outcomes[i];
        begin_sweep_row(page, sweep, size);
        table_figure(page, ">peak", show_bandwidth(outcome->bus_bytes / outcome->ideal_s));
        table_figure(page, ">measured", show_bandwidth(outcome->bus_bytes / sweep->time_s[size]));
        table_figure(page, ">fitted", show_bandwidth(outcome->bus_bytes / outcome->largest_s));
        table_figure(page, ">before", show_percent(outcome->error_before));
        table_figure(page, ">after", show_percent(outcome->error_after));
    }
    page_table(page);
    page_paragraph(page, "The peak is the best algorithm's on perfect links. The errors are at the "
                         "sizes that were fitted; other sizes and groups will be further off.");
}

/* Bus bandwidth is the links' speed only for a flat ring. */
static void explain_bus_bandwidths(Page *page, const Calibration *calibration)
{
    for (int i = 0; i < calibration->sweep_count; i++) {
        const Sweep *sweep = &calibration->sweeps[i];
        const Span *span = &sweep->span;
        const Level *level = &calibration->fitted.levels[span->top];
        int size = sweep->count - 1;
        double bus_bytes_per_s = calibration->sweep_outcomes[i].bus_bytes / sweep->time_s[size];
        if (sweep->op == OP_ALL_REDUCE && bus_bytes_per_s > level->bandwidth_bytes_per_s) {
            page_item(
                page,
                "all_reduce on %s ranks shows %s, more than a device's %s on %s. That is not "
                "the links' speed: %s.",
                show_ranks(span).text, show_bandwidth(bus_bytes_per_s).text,
                show_bandwidth(level->bandwidth_bytes_per_s).text, level->name,
                span->top > 0 && span->per_domain > 1
                    ? "a domain's devices share the traffic, and a hierarchical algorithm keeps "
                      "most of it inside"
                    : "in-switch reduction sends fewer bytes than a ring");
        }
    }
}

static void put_latencies(Page *page, const Calibration *calibration)
{
    page_heading(page, "Time at the smallest size");
    for (int i = 0; i < calibration->sweep_count; i++) {
        const Sweep *sweep = &calibration->sweeps[i];
        begin_sweep_row(page, sweep, 0);
        table_figure(page, ">measured", show_seconds(sweep->time_s[0]));
        table_figure(page, ">fitted", show_seconds(calibration->sweep_outcomes[i].smallest_s));
    }
    page_table(page);
}

static void put_steps(Page *page, const Calibration *calibration)
{
    page_heading(page, "Step times");
    for (int i = 0; i < calibration->step_count; i++) {
        const StepOutcome *step = &calibration->steps[i];
        table_cell(page, "~run", "%s", printable(step->name).text);
        table_figure(page, ">measured", show_seconds(step->measured_s));
        table_figure(page, ">before", show_seconds(step->before_s));
        table_cell(page, ">error", "%+.1f%%", 100 * (step->before_s / step->measured_s - 1));
        table_figure(page, ">after", show_seconds(step->after_s));
        table_cell(page, ">error", "%+.1f%%", 100 * (step->after_s / step->measured_s - 1));
    }
    page_table(page);
    page_paragraph(page, "Mean error: %s.", show_mean_errors(calibration).text);
}

bool write_calibration_tables(const Output *output, const Calibration *calibration)
{
    Page page = page_open(output);
    if (calibration->remark_count > 0) {
        page_heading(&page, "Inside a node");
    }
    for (int i = 0; i < calibration->remark_count; i++) {
        page_item(&page, "%s", calibration->remarks[i].text);
    }
    if (calibration->sweep_count > 0) {
        put_bandwidths(&page, calibration);
        explain_bus_bandwidths(&page, calibration);
        put_latencies(&page, calibration);
    }
    if (calibration->step_count > 0) {
        put_steps(&page, calibration);
    }
    return page_finish(&page);
}

/* Comments hold only the program's own words, never the user's. */
static void put_comment(FILE *out, const char *text)
{
    while (*text) {
        size_t length = text_line_length(text, PAGE_COLUMNS - 2);
        fprintf(out, "# %.*s\n", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

static void put_heading(FILE *out, const Calibration *calibration)
{
    put_comment(out, "Written by `meshplan calibrate`. What is not given here is as in the base.");
    for (int i = 0; i < calibration->remark_count; i++) {
        put_comment(out, calibration->remarks[i].text);
    }
    for (int i = 0; i < calibration->sweep_count; i++) {
        const Sweep *sweep = &calibration->sweeps[i];
        fprintf(out, "# Fitted to %s on %s ranks, %s to %s: median error %s.\n",
                OP_NAMES[sweep->op], show_ranks(&sweep->span).text,
                show_bytes(sweep->bytes[0]).text, show_bytes(sweep->bytes[sweep->count - 1]).text,
                show_percent(calibration->sweep_outcomes[i].error_after).text);
    }
    if (calibration->step_count > 0) {
        fprintf(out, "# Fitted to %d measured step time%s: mean error %s.\n",
                calibration->step_count, plural(calibration->step_count),
                show_mean_errors(calibration).text);
    }
}

static void put_curve(FILE *out, const Node *points)
{
    enum { POINTS_PER_LINE = 4 };
    int at = 0;
    fputs(" [", out);
    for (const Node *point = points->first; point; point = point->next, at++) {
        fprintf(out, "%s%s[%s, %s]", at ? "," : "", at % POINTS_PER_LINE ? " " : "\n          ",
                point->first->text, point->last->text);
    }
    fputc(']', out);
}

/* A key to a line, with its comment. Only a level's name is the user's text, and may need quotes.
 */
static void put_keys(const Output *output, const Node *map, int indent)
{
    FILE *out = output->file;
    for (const Node *node = map->first; node; node = node->next) {
        bool named = strcmp(node->key, "name") == 0;
        bool host = strcmp(node->key, "host") == 0;
        bool levels = strcmp(node->key, "levels") == 0;
        fprintf(out, "%*s%s:", indent, named ? "- " : "", node->key);
        if (host) {
            fprintf(out, " {%s: %s}", node->first->key, node->first->text);
        } else if (node->kind == NODE_LIST && !levels) {
            put_curve(out, node);
        } else if (node->kind <= NODE_SCALAR) {
            fprintf(out, " %s",
                    named                     ? yaml_scalar(output->reader, node->text)
                    : node->kind == NODE_NULL ? "null"
                                              : node->text);
        }
        fprintf(out, "%s%s\n", node->comment ? " # " : "", node->comment ? node->comment : "");
        for (const Node *level = node->first; level && levels; level = level->next) {
            put_keys(output, level, indent + 4);
        }
        if (node->kind == NODE_MAP && !host) {
            put_keys(output, node, indent + 2);
        }
    }
}

bool write_calibrated_cluster(const Output *output, const Calibration *calibration)
{
    put_heading(output->file, calibration);
    fprintf(output->file, "base: %s\n", calibration->base_text);
    put_keys(output, calibration->overlay, 0);
    return true;
}
