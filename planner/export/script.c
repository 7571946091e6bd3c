#include "planner/export/script.h"

#include "inputs/job/saved_report.h"
#include "inputs/syntax/names.h"
#include "planner/report/json_values.h"
#include "planner/report/layout_words.h"
#include "planner/report/plan/json_plan.h"
#include "planner/report/serving/words.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { COMMENT_WIDTH = 96 };

/* The placement in words, with each group's dimensions on a torus. */
static Phrase show_where(const Job *job, const Plan *plan)
{
    const Cluster *cluster = &job->cluster;
    if (!cluster->torus.dimensions || plan->config.devices == 1) {
        return show_placement(cluster, plan);
    }
    Phrase words = {""};
    for (Group group = 0; group <= GROUP_EP; group++) {
        if (group != GROUP_SHARD && plan->spans.of[group].members > 1) {
            phrase_add(&words, "%s%s on %s", *words.text ? ", " : "", GROUP_NAMES[group],
                       show_factors(cluster, &plan->placement.factors[group]).text);
        }
    }
    return words;
}

static Phrase show_prediction(const Launch *launch)
{
    const Plan *plan = &launch->plan;
    Phrase words =
        job_serves(launch->job)
            ? phrase("Predicted: %s", show_serving_outcome(launch->job, plan).text)
            : phrase("Predicted step time: %s (%s to %s), MFU %s", show_seconds(plan->step_s).text,
                     show_seconds(plan->step_range_s[0]).text,
                     show_seconds(plan->step_range_s[1]).text, show_percent(plan->mfu).text);
    phrase_add(&words, "; peak memory: %s of %s", show_memory(plan->memory.peak_bytes).text,
               show_memory(launch->job->cluster.accelerator.memory_bytes).text);
    return words;
}

void describe_launch(const Launch *launch, Header *header)
{
    const Job *job = launch->job;
    const Plan *plan = &launch->plan;
    Phrase *line = header->lines;
    *line++ = phrase("Written by meshplan for %s", launch->exporter->title);
    *line = phrase("Job: %s on %d devices of %s", job->model.name, plan->config.devices,
                   job->cluster.name);
    if (!job_serves(job)) {
        phrase_add(line, ", %d sequences of %d tokens a step, %s", plan->config.global_batch,
                   job->training.sequence, PRECISION_NAMES[job->training.precision]);
        *++line = phrase("Options: %s", show_options(job, &plan->config).text);
    }
    line++;
    *line++ = phrase("Degrees: %s", show_degrees(&plan->config).text);
    if (plan->config.pp > 1 && plan->split.count > 0) {
        *line++ = phrase("Layers in each chunk: %s", show_split(&plan->split).text);
    }
    *line++ = phrase("Placement: %s", show_where(job, plan).text);
    *line++ = show_prediction(launch);
    for (int i = 0; i < launch->caveats.warning_count; i++) {
        *line++ = phrase("Note: %s", launch->caveats.warnings[i]);
    }
    header->count = (int)(line - header->lines);
}

/* A continued line is indented, so that no name can start one and pass for a directive. */
void write_comment(FILE *out, Phrase comment)
{
    char *text = comment.text;
    for (char *c = text; *c; c++) {
        if (*c < ' ' || *c > '~') {
            *c = '?';
        }
    }
    const char *rest = text;
    do {
        int length = (int)strnlen(rest, COMMENT_WIDTH + 1);
        if (length > COMMENT_WIDTH) {
            while (length > 0 && rest[--length] != ' ') {
            }
            length = length ? length : COMMENT_WIDTH;
        }
        fprintf(out, "#%s%.*s\n", rest > text ? "   " : length ? " " : "", length, rest);
        rest += length + (rest[length] == ' ');
    } while (*rest);
}

void write_header(FILE *out, const Launch *launch, const char *usage)
{
    Header header;
    describe_launch(launch, &header);
    for (int i = 0; i < header.count; i++) {
        write_comment(out, header.lines[i]);
    }
    if (usage) {
        fputs("#\n", out);
        write_comment(out, phrase("%s", usage));
    }
}

static void put_keys(json_t **hints, const char *prefix, const json_t *section,
                     const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *value = json_object_get(section, *keys);
        if (value && !json_is_null(value)) {
            json_put(hints, phrase("%s%s", prefix, *keys).text, json_incref(value));
        }
    }
}

json_t *json_hints(const Launch *launch, const char *const *layout_keys)
{
    const json_t *job = launch->job_json;
    json_t *layout = json_layout(launch->job, &launch->plan);
    json_t *hints = layout ? json_object() : NULL;
    put_keys(&hints, "", job, NAMES("model", "cluster", "software", "memory_margin", "objective"));
    json_put(&hints, "devices", json_integer(launch->plan.config.devices));
    put_keys(&hints, "training.", json_object_get(job, "training"),
             NAMES("precision", "grad_precision", "optimizer", "master_weights", "dropout", "lora",
                   "mean_document_tokens", "total_tokens", "input_per_token", "checkpoint",
                   "image_tokens", "tokens_per_image", "vision_tower"));
    put_keys(&hints, "layout.", layout, NAMES("per_domain", "order", "placement", "strides"));
    put_keys(&hints, "layout.", layout, layout_keys);
    json_decref(layout);
    return hints;
}

/* A saved report of the one plan, by which `tune` knows the script's log. The first rank prints it.
 */
static bool write_run_mark(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    json_t *report = json_pack("{s:i, s:o, s:{s:i, s:i, s:o}}", "format", REPORT_FORMAT_VERSION,
                               "job", json_deep_copy(launch->job_json), "plan", "devices",
                               config->devices, "global_batch", config->global_batch, "layout",
                               json_layout(launch->job, &launch->plan));
    json_t *job = json_object_get(report, "job");
    json_t *training = json_object_get(job, "training");
    json_object_del(job, "layout"); /* the plan has these two */
    json_object_del(training, "global_batch");
    json_object_set_new(training, "sequence", json_integer(launch->job->training.sequence));
    char *text = json_dumps(report, JSON_COMPACT | JSON_ENSURE_ASCII);
    fputs("# `meshplan tune` knows the log by this line.\n"
          "if [[ ${RANK:-0}${NODE_RANK:-0} == 00 ]]; then\n    echo '" RUN_MARK,
          out);
    for (const char *c = text; c && *c; c++) {
        fputs(*c == '\'' ? "\\u0027" : (char[]){*c, '\0'}, out);
    }
    fputs(";' >&2\nfi\n\n", out);
    bool written = text != NULL;
    free(text);
    json_decref(report);
    return written;
}

/* Each value is as `--set` takes it: a plain word as it is, and anything else as JSON on one line.
 */
bool begin_script(FILE *out, const Launch *launch, const char *usage)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.%+- ";
    fputs("#!/bin/bash\n", out);
    write_header(out, launch, usage);
    fputs("#\n", out);
    json_t *hints = json_hints(launch, (const char *const[]){NULL});
    bool written = hints != NULL;
    for (void *hint = json_object_iter(hints); hint; hint = json_object_iter_next(hints, hint)) {
        const json_t *value = json_object_iter_value(hint);
        const char *text = json_string_value(value);
        fprintf(out, "# meshplan: %s=", json_object_iter_key(hint));
        written &= text && !text[strspn(text, plain)]
                       ? fputs(text, out) >= 0
                       : json_dumpf(value, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) == 0;
        fputc('\n', out);
    }
    json_decref(hints);
    fputs("set -euo pipefail\n\n", out);
    return write_run_mark(out, launch) && written;
}

void write_option_if(FILE *out, bool wanted, const char *format, ...)
{
    if (wanted) {
        va_list values;
        va_start(values, format);
        fputs("    ", out);
        vfprintf(out, format, values);
        fputc('\n', out);
        va_end(values);
    }
}

void write_torch_launch(FILE *out, const Launch *launch, const char *program, const char *arguments)
{
    Hosts hosts = count_hosts(&launch->job->cluster, &launch->plan.placement.grid);
    fprintf(out,
            "\nif [[ -n ${LOCAL_RANK:-} ]]; then # started once for each device, as by srun\n"
            "    exec python3 %s %s\nfi\n",
            program, arguments);
    fprintf(out, "exec torchrun --nnodes %d --nproc-per-node ", hosts.count);
    if (hosts.even) {
        fprintf(out, "%d", hosts.devices);
    } else {
        fputs("\"${GPUS_PER_NODE:?the hosts differ: set it to the ranks on this one}\"", out);
    }
    if (hosts.count > 1) {
        fputs(" \\\n    --node-rank \"${NODE_RANK:?set it to the place of this host, from 0}\" \\\n"
              "    --master-addr \"${MASTER_ADDR:?set it to the first host}\"",
              out);
    }
    fprintf(out, " --master-port \"${MASTER_PORT:-29500}\" \\\n    %s %s\n", program, arguments);
}
