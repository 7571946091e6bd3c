#include "costmodel/integers.h"
#include "costmodel/serving/instance.h"
#include "inputs/job/saved_report.h"
#include "planner/report/layout_words.h"
#include "planner/report/plan/json_plan.h"
#include "planner/report/plan/sections.h"
#include "planner/report/serving/words.h"

static json_t *json_cluster(const Cluster *cluster)
{
    json_t *levels = json_array();
    for (int i = 0; i < cluster->level_count; i++) {
        const Level *level = &cluster->levels[i];
        json_append(&levels, json_pack("{s:s, s:s, s:o, s:f, s:f, s:f}", "name", level->name,
                                       "kind", LEVEL_KIND_NAMES[level->kind], "size",
                                       level->size ? json_integer(level->size) : json_null(),
                                       "bandwidth_bytes_per_s", level->bandwidth_bytes_per_s,
                                       "background_load", level->background_load, "latency_s",
                                       level->latency_s));
    }
    return json_pack("{s:s, s:s, s:o, s:o}", "name", cluster->name, "accelerator",
                     cluster->accelerator.name, "levels", levels, "paths",
                     json_side_paths(cluster));
}

static json_t *json_chosen_keys(const Job *job)
{
    json_t *keys = json_array();
    for (LayoutKey key = 0; key < CHOICE_KEY_COUNT; key++) {
        if (mask_has(chosen_keys(job), (int)key) && (!job_serves(job) || serving_has_key(key))) {
            json_append(&keys, json_string(LAYOUT_KEY_NAMES[key]));
        }
    }
    return keys;
}

static json_t *json_plans(const Report *report)
{
    json_t *plans = json_array();
    for (int i = 0; i < report->result->plan_count; i++) {
        json_t *plan =
            json_plan(report->job, &report->result->plans[i], &report->details[i].run, i + 1);
        if (report->evaluates) {
            json_put(&plan, "chosen", json_chosen_keys(report->job));
        }
        json_append(&plans, plan);
    }
    return plans;
}

static void put_no_fit(json_t **root, const Report *report)
{
    json_t *rejected = json_array();
    for (Rejection reason = REJECT_COUNT - 1; reason > REJECT_NONE; reason--) {
        json_int_t count = report->rejections->count[reason];
        if (count > 0) {
            json_append(&rejected, json_pack("{s:s, s:I}", "reason", REJECTION_WORDS[reason],
                                             "candidates", count));
        }
    }
    json_put(root, "reason", json_text(report->reason));
    json_put(root, "rejected", rejected);
    if (report->nearest && !report->evaluates) {
        json_put(root, "nearest",
                 json_plan(report->job, report->nearest, &report->nearest_details->run, 1));
    }
}

bool write_json_report(FILE *out, const Report *report)
{
    const Job *job = report->job;
    const SearchResult *result = report->result;
    json_t *root = json_pack(
        "{s:i, s:{s:s, s:o, s:o}, s:o, s:s, s:o}", "format", REPORT_FORMAT_VERSION, "model", "name",
        job->model.name, "parameters", json_count(report->parameters), "active_parameters",
        json_count(report->active_parameters), "cluster", json_cluster(&job->cluster), "software",
        job->software.name, "plans", json_plans(report));
    if (report->best) {
        json_put(&root, "best", json_plan(job, report->best, &report->best_details->run, 1));
    }
    if (result->plan_count > 0) {
        put_json_insights(&root, report, &result->plans[0]);
    }
    if (*report->reason) {
        put_no_fit(&root, report);
    }
    json_t *advice = json_array();
    for (int i = 0; i < report->advice.count; i++) {
        json_append(&advice, json_text(show_change(&report->advice.changes[i]).text));
    }
    for (int i = 0; i < report->serving.advice.count; i++) {
        json_append(&advice,
                    json_text(show_serving_change(job, &report->serving.advice.changes[i]).text));
    }
    json_put(&root, "advice", advice);
    if (job_serves(job)) {
        put_json_serving_report(&root, report);
    }
    json_put(&root, "search",
             json_pack("{s:s, s:s, s:I, s:I, s:b, s:f}", "solver",
                       SOLVER_NAMES[report->options.solver], "objective",
                       OBJECTIVE_NAMES[job->objective], "candidates",
                       (json_int_t)result->candidates, "programs", (json_int_t)result->programs,
                       "optimal", result->optimal, "gap", result->gap));
    json_put(&root, "warnings", json_warnings(report->notes));
    if (report->job_json) {
        json_put(&root, "job", json_deep_copy(report->job_json));
    }
    return json_print(out, root);
}
