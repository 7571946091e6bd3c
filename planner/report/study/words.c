#include "planner/report/study/words.h"

#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"

#include <string.h>

const Point *first_with_job(const Study *study)
{
    const Point *point = study->points;
    while (!point->has_job && point + 1 < study->points + study->point_count) {
        point++;
    }
    return point;
}

bool study_serves(const Study *study)
{
    return job_serves(&first_with_job(study)->job);
}

const char *show_precision(const Job *job)
{
    return PRECISION_NAMES[job_serves(job) ? job->serving.precision : job->training.precision];
}

static Phrase show_counts(Range range)
{
    return phrase("%s%s", range.min < range.max ? "up to " : "", show_count(range.max).text);
}

typedef enum {
    FACT_MODEL,
    FACT_CLUSTER,
    FACT_DEVICES,
    FACT_BATCH,
    FACT_LENGTH,
    FACT_PRECISION,
    FACT_SOFTWARE,
    FACT_COUNT
} Fact;

static Phrase show_fact(const Job *job, Fact fact)
{
    const Serving *serving = &job->serving;
    switch (fact) {
    case FACT_MODEL:
        return phrase("%s", job->model.name);
    case FACT_CLUSTER:
        return phrase("%s", job->cluster.name);
    case FACT_DEVICES:
        return phrase("%s device%s", show_counts(job->devices).text, plural(job->devices.max));
    case FACT_BATCH:
        return !job_serves(job) ? phrase("batch %s", show_counts(job->training.global_batch).text)
               : serving->concurrency ? phrase("%s requests", show_count(serving->concurrency).text)
                                      : phrase("serving");
    case FACT_LENGTH:
        return job_serves(job)
                   ? phrase("%s tokens in and %s out", show_count(serving->input_tokens).text,
                            show_count(serving->output_tokens).text)
                   : phrase("sequence %s", show_count(job->training.sequence).text);
    case FACT_PRECISION:
        return phrase("%s", show_precision(job));
    default:
        return phrase("%s", job->software.name);
    }
}

Phrase show_common_job(const Study *study)
{
    const Job *first = &first_with_job(study)->job;
    Phrase words = {""};
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        Phrase common = show_fact(first, fact);
        bool same = true;
        for (int i = 0; i < study->point_count && same; i++) {
            const Point *point = &study->points[i];
            same = !point->has_job || strcmp(show_fact(&point->job, fact).text, common.text) == 0;
        }
        if (same) {
            phrase_add(&words, "%s%s", *words.text ? ", " : "", common.text);
        }
    }
    return words;
}

/* The degrees in few letters: tp8 pp4 dp32; or a server's instances, 2 x (tp 8). */
static Phrase show_short_layout(const Job *job, const Plan *plan)
{
    if (job_serves(job)) {
        return show_serving_layout(job, plan);
    }
    Phrase words = {""};
    for (LayoutKey key = KEY_TP; key <= KEY_ETP; key++) {
        int degree = config_value(&plan->config, key);
        if (degree > 1 || key == KEY_DP) {
            phrase_add(&words, "%s%s%d", *words.text ? " " : "", LAYOUT_KEY_NAMES[key], degree);
        }
    }
    return words;
}

Phrase show_best_layout(const Point *point)
{
    return point_plan(point) ? show_short_layout(&point->job, point->result.plans)
                             : phrase("%s", point->state == POINT_NO_FIT       ? "no fit"
                                            : point->state == POINT_IMPOSSIBLE ? "impossible"
                                                                               : "not planned");
}

Phrase show_short_options(const Job *job, const ParallelConfig *config)
{
    if (job_serves(job)) {
        return phrase("%s%s cache%s",
                      job->serving.disaggregated ? "axes of one decode instance; " : "",
                      PRECISION_NAMES[job->serving.kv_precision],
                      key_matters(job, config, KEY_DISPATCHER)
                          ? phrase(", %s", DISPATCHER_NAMES[config->dispatcher]).text
                          : "");
    }
    Phrase words = phrase("zero %d", config->zero);
    if (key_matters(job, config, KEY_SHARD)) {
        phrase_add(&words, "/%d", config->shard);
    }
    phrase_add(&words, ", micro %d", config->micro_batch);
    if (key_matters(job, config, KEY_SCHEDULE)) {
        phrase_add(&words, ", %s", SCHEDULE_NAMES[config->schedule]);
    }
    if (config->chunks > 1) {
        phrase_add(&words, " x%d", config->chunks);
    }
    if (config->recompute != RECOMPUTE_NONE) {
        phrase_add(&words, ", recompute %s", RECOMPUTE_NAMES[config->recompute]);
    }
    if (key_matters(job, config, KEY_RECOMPUTE_LAYERS)) {
        phrase_add(&words, " x%d", config->recompute_layers);
    }
    if (key_matters(job, config, KEY_OFFLOAD)) {
        phrase_add(&words, ", offload %s", OFFLOAD_NAMES[config->offload]);
    }
    if (key_matters(job, config, KEY_DISPATCHER)) {
        phrase_add(&words, ", %s", DISPATCHER_NAMES[config->dispatcher]);
    }
    return words;
}

Phrase show_merit(const Point *point)
{
    const WholeRun *run = &point->details->run;
    if (point->job.objective != OBJECTIVE_COST) {
        return phrase("%s tokens/s%s", show_amount(point_rate(point)).text,
                      point->job.objective == OBJECTIVE_GOODPUT ? " of goodput" : "");
    }
    return run->billion_cost > 0
               ? phrase("%s for a billion tokens", show_money(run->billion_cost).text)
               : phrase("%s device-hours for a billion tokens",
                        show_amount(run->billion_device_hours).text);
}

void put_runners_up(Page *page, const Study *study, const char *header)
{
    Table table = {0};
    for (const Point *point = study->points; point < study->points + study->point_count; point++) {
        for (int i = 1; i < point->result.plan_count; i++) {
            const Plan *plan = &point->result.plans[i];
            table_cell(&table, header, "%s", point->label.text);
            table_cell(&table, ">#", "%d", i + 1);
            table_cell(&table, "layout", "%s", show_short_layout(&point->job, plan).text);
            table_cell(&table, ">tok/s", "%s", show_amount(plan->tokens_per_s).text);
            table_cell(&table, ">of the best", "%s",
                       show_percent(plan->tokens_per_s / point->result.plans[0].tokens_per_s).text);
            table_cell(&table, "limit", "%s", show_limit(&point->job.cluster, plan).text);
        }
    }
    if (table.cell_count > 0) {
        page_heading(page, "Runners-up");
    }
    page_table(page, &table);
}

/* Neighbouring points often fail for the very same reason. */
void put_reasons(Page *page, const Study *study)
{
    bool headed = false;
    for (int first = 0, end; first < study->point_count; first = end) {
        const Point *point = &study->points[first];
        end = first + 1;
        if (point_plan(point)) {
            continue;
        }
        while (end < study->point_count && strcmp(study->points[end].reason, point->reason) == 0) {
            end++;
        }
        if (!headed) {
            page_heading(page, "Where there is no plan");
            headed = true;
        }
        page_item(page, "%s%s: %s.", point->label.text,
                  end - first > 1 ? phrase(" and the next %d", end - first - 1).text : "",
                  point->reason);
    }
}

void put_study_warnings(Page *page, const Study *study)
{
    if (page->format == FORMAT_TEXT || study->notes->warning_count == 0) {
        return;
    }
    page_heading(page, "Warnings");
    for (int i = 0; i < study->notes->warning_count; i++) {
        page_item(page, "%s.", study->notes->warnings[i]);
    }
}
