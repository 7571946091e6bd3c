#include "inputs/job/saved_report.h"

#include "inputs/syntax/json_text.h"
#include "inputs/syntax/yaml_tree.h"

#include <stdlib.h>
#include <string.h>

/* Every scalar is text to the readers, so only what reads back the same loses its quotes. */
static json_t *json_of_scalar(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    if (!text[digits] && digits > 0 && digits < 16 && (text[0] != '0' || digits == 1)) {
        return json_integer(strtoll(text, NULL, 10));
    }
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        return json_boolean(text[0] == 't');
    }
    json_t *string = json_string(text);
    return string ? string : json_string("?"); /* a flag's value need not be UTF-8 */
}

static json_t *json_of_tree(const Node *node)
{
    if (node->kind <= NODE_SCALAR) {
        return node->kind == NODE_SCALAR ? json_of_scalar(node->text) : json_null();
    }
    bool map = node->kind == NODE_MAP;
    json_t *json = map ? json_object() : json_array();
    for (const Node *child = node->first; child; child = child->next) {
        if (map && child->kind == NODE_EMPTY) {
            continue;
        }
        json_t *value = json_of_tree(child);
        if (map ? json_object_set_new(json, child->key, value)
                : json_array_append_new(json, value)) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

json_t *job_tree_json(Reader *reader, const Node *job)
{
    json_t *json = json_of_tree(job);
    if (!json) {
        reader_fail(reader, job->origin, NULL, "out of memory while reading the input");
    }
    return json;
}

static Origin place_of(const TextFile *file, const char *key)
{
    return json_to_member(json_start(file), key).origin;
}

static json_t *find_plan(Reader *reader, const TextFile *file, const json_t *report, int rank)
{
    const json_t *plans = json_object_get(report, "plans");
    json_t *only = json_object_get(report, "plan");
    size_t count = plans ? json_array_size(plans) : json_is_object(only);
    if (count == 0) {
        reader_fail(reader, place_of(file, "plans"), "plans",
                    "is empty; expected a report in which a plan fits");
    }
    if ((size_t)rank > count) {
        reader_fail(reader, place_of(file, "plans"), "plans",
                    "has no rank %d; expected at most %zu", rank, count);
    }
    json_t *plan = plans ? json_array_get(plans, (size_t)rank - 1) : only;
    if (!json_is_object(json_object_get(plan, "layout")) || !json_object_get(plan, "devices")) {
        reader_fail(reader, place_of(file, "plans"), "plans",
                    "rank %d is incomplete; expected its layout and devices", rank);
    }
    return plan;
}

static void pin_plan(json_t *job, const json_t *plan)
{
    json_t *cluster_devices = json_object_get(job, "devices");
    if (!json_is_string(cluster_devices) || json_object_get(job, "cluster")) {
        /* Otherwise a slice's name, which names the cluster too. */
        json_object_set(job, "devices", json_object_get(plan, "devices"));
    }
    json_object_set(job, "layout", json_object_get(plan, "layout"));
    json_object_set(json_object_get(job, "training"), "global_batch",
                    json_object_get(plan, "global_batch"));
    json_object_set(json_object_get(job, "serving"), "concurrency",
                    json_object_get(plan, "concurrency"));
}

/* Errors then point into the report: at its job, or at what the plan pins. */
static void locate_job(const TextFile *file, Node *job, int rank, bool ranked)
{
    JsonCursor report = json_start(file);
    json_locate(json_to_member(report, "job"), job);
    if (rank == 0) {
        return;
    }
    JsonCursor plan = ranked ? json_to_item(json_to_member(report, "plans"), rank - 1)
                             : json_to_member(report, "plan");
    Node *pinned[] = {node_find(job, "devices"), node_find(job, "layout"),
                      node_find(node_get(job, "training"), "global_batch"),
                      node_find(node_get(job, "serving"), "concurrency")};
    for (size_t i = 0; i < sizeof pinned / sizeof(Node *); i++) {
        if (pinned[i]) {
            json_locate(json_to_member(plan, pinned[i]->key), pinned[i]);
        }
    }
}

Node *parse_saved_report(Reader *reader, const TextFile *file, int rank)
{
    if (!strstr(file->text, "\"format\"")) {
        return NULL;
    }
    TextFile clean = without_paste_marks(reader, file);
    if (clean.text[strspn(clean.text, " \t\r\n")] != '{') {
        return NULL;
    }
    const json_t *report = hold_json(reader, &clean, 0);
    const json_t *format = json_object_get(report, "format");
    if (!format) {
        reader_release(reader);
        return NULL;
    }
    const char *quoted = json_string_value(format);
    if ((quoted ? strtod(quoted, NULL) : json_number_value(format)) != REPORT_FORMAT_VERSION) {
        reader_fail(reader, place_of(&clean, "format"), "format",
                    "is not one that this version knows; expected %d", REPORT_FORMAT_VERSION);
    }
    json_t *job = json_object_get(report, "job");
    if (!json_is_object(job)) {
        reader_fail(reader, place_of(&clean, "job"), "job",
                    "is missing; expected a job, or a report of `plan`, `eval` or `place`");
    }
    if (rank > 0) {
        pin_plan(job, find_plan(reader, &clean, report, rank));
    }
    bool ranked = json_object_get(report, "plans") != NULL;
    size_t bytes = json_dumpb(job, NULL, 0, 0);
    TextFile text = {reader_take(reader, bytes + 1), clean.origin};
    json_dumpb(job, text.text, bytes, 0);
    reader_release(reader);
    reader->notes->from_report = true;
    Node *tree = parse_yaml(reader, &text, false);
    locate_job(&clean, tree, rank, ranked);
    return tree;
}
