/* What `place` writes for programs: JSON, CSV and the hostfile. */
#include "planner/report/place/report.h"

#include "costmodel/integers.h"
#include "inputs/job/saved_report.h"
#include "planner/report/csv.h"
#include "planner/report/plan/json_plan.h"

int slot_devices(const PlaceReport *report, int slot)
{
    const Ordering *ordering = report->ordering;
    return int_min(ordering->per_host,
                   ordering->placed.plan.config.devices - slot * ordering->per_host);
}

const char *switch_above(const HostSet *hosts, int level, int host)
{
    return hosts->domain_names[level][hosts->tree.domain[level][host]];
}

static json_t *json_names(const HostSet *hosts, const int *numbers, int count)
{
    json_t *names = json_array();
    for (int i = 0; i < count; i++) {
        json_append(&names, json_text(hosts->host_names[numbers[i]]));
    }
    return names;
}

/* For each level, the switch above each host in rank order. */
static json_t *json_switches(const PlaceReport *report)
{
    const HostTree *tree = &report->hosts->tree;
    json_t *levels = json_object();
    for (int level = tree->first_level; level < tree->level_count; level++) {
        json_t *names = json_array();
        for (int slot = 0; slot < report->ordering->used_count; slot++) {
            const char *name = switch_above(report->hosts, level, report->ordering->hosts[slot]);
            json_append(&names, *name ? json_text(name) : json_null());
        }
        json_put(&levels, report->job->cluster.levels[level].name, names);
    }
    return levels;
}

static json_t *json_crossings(const PlaceReport *report)
{
    const Ordering *ordering = report->ordering;
    json_t *lines = json_array();
    for (Group group = 0; group < GROUP_COUNT; group++) {
        for (int level = 0; level < report->job->cluster.level_count; level++) {
            int given = ordering->given.crossings[group][level];
            int placed = ordering->placed.crossings[group][level];
            if (given + placed > 0) {
                json_append(&lines, json_pack("{s:s, s:s, s:i, s:i}", "group", GROUP_NAMES[group],
                                              "level", report->job->cluster.levels[level].name,
                                              "crossings", placed, "given_order_crossings", given));
            }
        }
    }
    return lines;
}

static json_t *json_outliers(const PlaceReport *report)
{
    const HostSet *hosts = report->hosts;
    const OutlierHosts *outliers = report->outliers;
    if (outliers->count == 0) {
        return json_null();
    }
    json_t *targets = json_array();
    for (int i = 0; i < outliers->count; i++) {
        json_append(&targets,
                    json_text(hosts->domain_names[hosts->tree.first_level][outliers->targets[i]]));
    }
    const ParallelConfig *config = &outliers->dropped_shape;
    json_t *drop =
        !outliers->can_drop
            ? json_null()
            : json_pack("{s:i, s:i, s:i, s:{s:i, s:i, s:i, s:i, s:i}, s:f, s:f}", "host_count",
                        outliers->dropped_hosts, "devices", config->devices, "global_batch",
                        config->global_batch, "layout", "tp", config->tp, "cp", config->cp, "pp",
                        config->pp, "dp", config->dp, "ep", config->ep, "step_s",
                        outliers->dropped_step_s, "tokens_per_s", outliers->dropped_tokens_per_s);
    return json_pack("{s:o, s:s, s:{s:o, s:f}, s:o}", "hosts",
                     json_names(hosts, outliers->hosts, outliers->count), "level",
                     report->job->cluster.levels[outliers->level].name, "swap", "switches", targets,
                     "step_s", outliers->swapped_step_s, "drop", drop);
}

static bool write_place_json(FILE *out, const PlaceReport *report)
{
    const Ordering *ordering = report->ordering;
    int used = ordering->used_count;
    json_t *root = json_pack(
        "{s:i, s:o, s:o, s:f, s:o, s:o, s:i, s:o, s:o, s:o}", "format", REPORT_FORMAT_VERSION,
        "hosts", json_names(report->hosts, ordering->hosts, used), "plan",
        json_plan(report->job, &ordering->placed.plan, &report->placed_run, 1),
        "given_order_step_s", ordering->given.plan.step_s, "given_order",
        json_plan(report->job, &ordering->given.plan, &report->given_run, 1), "spare_hosts",
        json_names(report->hosts, ordering->hosts + used, report->hosts->tree.host_count - used),
        "devices_per_host", ordering->per_host, "switches", json_switches(report), "crossings",
        json_crossings(report), "strays", json_outliers(report));
    json_put(&root, "search",
             json_pack("{s:I, s:I, s:I, s:b}", "layouts", (json_int_t)ordering->layouts, "programs",
                       (json_int_t)ordering->programs, "orders", (json_int_t)ordering->orders,
                       "optimal", ordering->proved));
    json_put(&root, "warnings", json_warnings(report->notes));
    json_put(&root, "job", json_deep_copy(report->job_json));
    return json_print(out, root);
}

/* One row for each host; a spare one has no ranks. */
static bool write_place_csv(FILE *out, const PlaceReport *report)
{
    const HostTree *tree = &report->hosts->tree;
    const Ordering *ordering = report->ordering;
    fputs("node_rank,host,first_rank,last_rank", out);
    for (int level = tree->first_level; level < tree->level_count; level++) {
        fputc(',', out);
        csv_quote(out, report->job->cluster.levels[level].name);
    }
    fputs(",step_s,given_order_step_s\n", out);
    for (int slot = 0; slot < tree->host_count; slot++) {
        bool used = slot < ordering->used_count;
        int first = slot * ordering->per_host;
        fprintf(out, "%s,", used ? phrase("%d", slot).text : "");
        csv_quote(out, report->hosts->host_names[ordering->hosts[slot]]);
        fputs(used ? phrase(",%d,%d", first, first + slot_devices(report, slot) - 1).text : ",,",
              out);
        for (int level = tree->first_level; level < tree->level_count; level++) {
            fputc(',', out);
            csv_quote(out, switch_above(report->hosts, level, ordering->hosts[slot]));
        }
        fprintf(out, ",%.15g,%.15g\n", ordering->placed.plan.step_s, ordering->given.plan.step_s);
    }
    return true;
}

static bool write_hostfile(FILE *out, const PlaceReport *report)
{
    for (int slot = 0; slot < report->ordering->used_count; slot++) {
        int tasks = report->tasks_per_host ? report->tasks_per_host : slot_devices(report, slot);
        for (int task = 0; task < tasks; task++) {
            fprintf(out, "%s\n", report->hosts->host_names[report->ordering->hosts[slot]]);
        }
    }
    return true;
}

bool write_place_report(const Output *output, const PlaceReport *report)
{
    return output->format == FORMAT_JSON       ? write_place_json(output->file, report)
           : output->format == FORMAT_CSV      ? write_place_csv(output->file, report)
           : output->format == FORMAT_HOSTFILE ? write_hostfile(output->file, report)
                                               : write_place_page(output, report);
}
