#include "costmodel/integers.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/yaml_writer.h"
#include "planner/report/calibration/calibration.h"
#include "planner/report/page.h"

#include <math.h>
#include <string.h>

static const char *link_key(LinkConstant constant)
{
    const Field *field = LINK_FIELDS;
    while (field->key && field->offset != LINK_OFFSETS[constant]) {
        field++;
    }
    return field->key;
}

static Figure show_link_value(LinkConstant constant, double value)
{
    Figure figure;
    if (constant >= LINK_RING) {
        snprintf(figure.text, sizeof figure.text, "%.4g", value);
    } else if (constant == LINK_RAMP) {
        snprintf(figure.text, sizeof figure.text, "%.*f kB", value < 1e5 ? 2 : 0, value / 1e3);
    } else {
        snprintf(figure.text, sizeof figure.text, "%.*f us", value < 1e-5 ? 3 : 2, value * 1e6);
    }
    return figure;
}

static double kernel_value(const Cluster *cluster, const Field *field)
{
    return *(const double *)((const char *)&cluster->accelerator.kernels + field->offset);
}

/* Comments hold only the program's own words, never the user's. */
static void put_comment(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        if (length > PAGE_COLUMNS - 2) {
            for (length = PAGE_COLUMNS - 2; length > 1 && text[length] != ' ';) {
                length--;
            }
        }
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
                show_percent(sweep_error(&calibration->fitted, sweep)).text);
    }
    if (calibration->step_count > 0) {
        fprintf(out, "# Fitted to %d measured step time%s: mean error %s before, %s after.\n",
                calibration->step_count, plural(calibration->step_count),
                show_percent(mean_step_error(calibration, false)).text,
                show_percent(mean_step_error(calibration, true)).text);
    }
}

static void put_kernels(FILE *out, const Calibration *calibration)
{
    const char *heading = "accelerator:\n  kernels:\n";
    for (const Field *field = KERNEL_FIELDS; field->key; field++) {
        if (field->unit != UNIT_SHARE) {
            continue;
        }
        double was = kernel_value(&calibration->base, field);
        double is = kernel_value(&calibration->fitted, field);
        if (is != was) {
            fprintf(out, "%s    %s: %.4g # was %.4g\n", heading, field->key, is, was);
            heading = "";
        }
    }
}

/* A bandwidth may have been given per link or per node, so it is restated with any new shape. */
static void add_shape(Phrase *text, const Calibration *calibration, int index)
{
    const Level *was = &calibration->base.levels[index];
    const Level *is = &calibration->fitted.levels[index];
    bool resized = calibration->fitted.levels[0].size != calibration->base.levels[0].size;
    if (is->kind != was->kind) {
        phrase_add(text, "    kind: %s\n", LEVEL_KIND_NAMES[is->kind]);
        phrase_add(text, "%s", is->kind == LEVEL_MESH ? "    ports: null\n" : "");
    }
    if (is->size != was->size) {
        phrase_add(text, "    size: %d\n", is->size);
    }
    if (is->nics != was->nics) {
        phrase_add(text, "    nics: %s\n", is->nics ? phrase("%d", is->nics).text : "null");
    }
    if (is->rails != was->rails) {
        phrase_add(text, "    rails: %s\n", show_boolean(is->rails));
    }
    if (*text->text || resized || is->bandwidth_bytes_per_s != was->bandwidth_bytes_per_s) {
        phrase_add(text, "    bandwidth: %.9g GB/s # one-way, per device; was %s\n",
                   is->bandwidth_bytes_per_s / 1e9,
                   show_bandwidth(was->bandwidth_bytes_per_s).text);
        phrase_add(text, "%s", index == 0 ? "" : "    oversubscription: null\n");
    }
}

/* Beyond the NIC a level would inherit a change below it, so it states its own value. */
static bool must_state(const Calibration *calibration, int index, LinkConstant constant)
{
    return link_value(&calibration->fitted.levels[index], constant) !=
               link_value(&calibration->base.levels[index], constant) ||
           (index > 1 && constant != LINK_IN_SWITCH &&
            must_state(calibration, index - 1, constant));
}

static void add_links(Phrase *text, const Calibration *calibration, int index)
{
    if (calibration->has_own_latency[index] && must_state(calibration, index, LINK_LATENCY)) {
        phrase_add(text, "    latency: null # gives way to the one under links\n");
    }
    const char *heading = "    links:\n";
    for (LinkConstant constant = 0; constant < LINK_CONSTANTS; constant++) {
        double added = constant == LINK_LATENCY ? calibration->distance_s[index] : 0;
        double was = fmax(0, link_value(&calibration->base.levels[index], constant) - added);
        double is = fmax(0, link_value(&calibration->fitted.levels[index], constant) - added);
        if (must_state(calibration, index, constant)) {
            phrase_add(text, "%s      %s: %s # was %s\n", heading, link_key(constant),
                       show_link_value(constant, is).text, show_link_value(constant, was).text);
            heading = "";
        }
    }
}

static bool must_state_curve(const Calibration *calibration, int index, int op)
{
    const Correction *was = &calibration->base.levels[index].links.corrections[op];
    const Correction *is = &calibration->fitted.levels[index].links.corrections[op];
    bool differs = was->count != is->count;
    for (int at = 0; at < is->count && !differs; at++) {
        differs = was->bytes[at] != is->bytes[at] || was->factor[at] != is->factor[at];
    }
    return differs || (index > 1 && must_state_curve(calibration, index - 1, op));
}

static unsigned curves_to_state(const Calibration *calibration, int index)
{
    unsigned ops = 0;
    for (int op = 0; op < CORRECTED_OPS && index < calibration->measured_levels; op++) {
        ops |= (unsigned)must_state_curve(calibration, index, op) << op;
    }
    return ops;
}

static void put_curves(FILE *out, const Level *level, unsigned ops)
{
    enum { PAIRS_PER_LINE = 4 };
    fputs("      corrections: # [bytes, measured time / the time from the constants]\n", out);
    for (int op = 0; op < CORRECTED_OPS; op++) {
        const Correction *curve = &level->links.corrections[op];
        if (!mask_has(ops, op)) {
            continue;
        }
        fprintf(out, "        %s: [", OP_NAMES[op]);
        for (int at = 0; at < curve->count; at++) {
            fprintf(out, "%s%s[%.0f, %.4g]", at ? "," : "",
                    at % PAIRS_PER_LINE ? " " : "\n          ", curve->bytes[at],
                    curve->factor[at]);
        }
        fputs("]\n", out);
    }
}

bool write_calibrated_cluster(FILE *out, const void *subject)
{
    const Calibration *calibration = subject;
    const Cluster *fitted = &calibration->fitted;
    put_heading(out, calibration);
    fprintf(out, "base: %s\n", calibration->base_text);
    put_kernels(out, calibration);
    if (calibration->remark_count > 0) {
        fprintf(out, "host: {devices: %d}\n", fitted->host.devices);
    }
    const char *heading = "levels:\n";
    for (int index = 0; index < fitted->level_count; index++) {
        Phrase shape = {""};
        Phrase links = {""};
        if (index < 2) {
            add_shape(&shape, calibration, index);
        }
        if (index < calibration->measured_levels) {
            add_links(&links, calibration, index);
        }
        unsigned curves = curves_to_state(calibration, index);
        if (*shape.text || *links.text || curves) {
            fprintf(out, "%s  - name: %s\n%s%s", heading,
                    yaml_scalar(calibration->reader, fitted->levels[index].name), shape.text,
                    links.text);
            heading = "";
        }
        if (curves) {
            fputs(*links.text ? "" : "    links:\n", out);
            put_curves(out, &fitted->levels[index], curves);
        }
    }
    return true;
}
