#include "planner/report/plan/sections.h"

#include "costmodel/step/launches.h"
#include "planner/report/layout_words.h"

bool key_was_chosen(const Job *job, LayoutKey key)
{
    return key < CHOICE_KEY_COUNT ? job->pins.choices[key].count != 1 : !job_pins(job, key);
}

static Phrase keys_of(const Report *report, const ParallelConfig *config, bool chosen)
{
    Phrase words = {""};
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        if (key_matters(report->job, config, key) &&
            (!report->evaluates || key_was_chosen(report->job, key) == chosen)) {
            phrase_add(&words, "%s%s %s", *words.text ? ", " : "", LAYOUT_KEY_NAMES[key],
                       show_layout_value(config, key).text);
        }
    }
    return words;
}

Phrase where_axes_lie(const Cluster *cluster, const Plan *plan)
{
    const Placement *placement = &plan->placement;
    if (!placement->factored) {
        return phrase("ranks in the order %s fill the hosts in turn. Some groups straddle domains, "
                      "and each axis is priced on its worst group.",
                      show_order(placement->order).text);
    }
    Phrase words = {""};
    for (Group group = 0; (int)group < NAMED_GROUPS; group++) {
        bool whole =
            group == GROUP_SHARD &&
            (plan->config.zero == 0 || plan->config.shard == plan->config.dp * plan->config.cp);
        if (plan->spans.of[group].members > 1 && !whole) {
            phrase_add(&words, "%s%s on %s", *words.text ? "; " : "", GROUP_NAMES[group],
                       show_row(cluster, &placement->rows[group]).text);
        }
    }
    phrase_add(&words, "%s.", *words.text ? "" : "one device");
    if (cluster->torus.dimensions == 0) {
        phrase_add(&words, " Rank order %s, %s.", show_order(placement->order).text,
                   plan->in_rank_order ? "with the hosts in switch order"
                                       : "with the hosts reordered to give these factors");
    }
    return words;
}

static Phrase switches_of(const Job *job, const Plan *plan)
{
    const Overlaps *overlaps = &plan->overlaps;
    bool shares_state = plan->config.dp * plan->config.cp > 1;
    const struct {
        const char *name;
        bool on;
    } switches[] = {{"flash_attention", job->software.flash_attention},
                    {"tp_overlap", overlaps->tp},
                    {"dp_overlap", overlaps->gradients && shares_state},
                    {"param_overlap", overlaps->parameters && plan->config.shard > 1},
                    {"ep_overlap", overlaps->ep},
                    {"cuda_graphs", config_cuda_graphs(job, &plan->config) != GRAPHS_NONE}};
    Phrase words = phrase("%s gradients", PRECISION_NAMES[job->training.gradients]);
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        phrase_add(&words, "%s%s", switches[i].on ? ", " : "",
                   switches[i].on ? switches[i].name : "");
    }
    return words;
}

void put_plan_heading(Page *page, const Report *report, const Plan *plan)
{
    page_heading(page, "%s",
                 report->evaluates ? "The layout"
                                   : phrase("Plan %td", plan - report->result->plans + 1).text);
}

void put_layout(Page *page, const Report *report, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    put_plan_heading(page, report, plan);
    Phrase given = keys_of(report, config, false);
    Phrase chosen = keys_of(report, config, true);
    if (*given.text) {
        page_item(page, "%s: %s.", report->evaluates ? "Pinned" : "Layout", given.text);
    }
    if (report->evaluates && *chosen.text) {
        page_item(page, "Chosen: %s.", chosen.text);
    }
    page_item(page, "Placement: %s", where_axes_lie(&report->job->cluster, plan).text);
    if (config->pp > 1) {
        bool regrouped = plan->micro_batch_group > config->pp;
        page_item(page, "Pipeline: %d micro-batches%s. Layers in each chunk: %s.",
                  config_micro_batches(config),
                  regrouped ? phrase(", in groups of %d", plan->micro_batch_group).text : "",
                  show_split(&plan->split).text);
    }
    page_item(page, "Assumes: %s.", switches_of(report->job, plan).text);
}

void put_time(Page *page, const Plan *plan)
{
    page_heading(page, "Time: %s a step (likely %s to %s); traffic counts only where it is exposed",
                 show_seconds(plan->step_s).text, show_seconds(plan->step_range_s[0]).text,
                 show_seconds(plan->step_range_s[1]).text);
    Table table = {0};
    for (Part part = 0; part < PART_COUNT; part++) {
        double share = plan->part_s[part] / plan->step_s;
        if (share > 1e-9) {
            table_cell(&table, "part", "%s", PART_WORDS[part]);
            table_cell(&table, ">time", "%s", show_seconds(plan->part_s[part]).text);
            table_cell(&table, ">share", "%s", show_percent(share).text);
            table_bar(&table, "", share);
        }
    }
    page_table(page, &table);
}

void put_memory(Page *page, const Job *job, const Plan *plan)
{
    const Memory *memory = &plan->memory;
    double capacity_bytes = job->cluster.accelerator.memory_bytes;
    page_heading(page, "Memory: %s of %s%s; %s leaves %s", show_memory(memory->peak_bytes).text,
                 show_memory(capacity_bytes).text,
                 plan->config.pp > 1 ? phrase(" on stage %d, the fullest", memory->rank).text : "",
                 show_memory_rule(job, plan).text, show_memory(plan_limit_bytes(job, plan)).text);
    Table table = {0};
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        if (memory->bytes[item] > 0) {
            table_cell(&table, "item", "%s", MEMORY_WORDS[item]);
            table_cell(&table, ">size", "%s", show_memory(memory->bytes[item]).text);
            table_bar(&table, "",
                      memory->bytes[item] / (plan->fits ? capacity_bytes : memory->peak_bytes));
        }
    }
    page_table(page, &table);
    if (memory->host_bytes > 0) {
        page_paragraph(page, "Each host holds %s of its %s.",
                       show_memory(memory->host_bytes * job->cluster.host.devices).text,
                       show_memory(job->cluster.host.memory_bytes).text);
    }
}

static void put_cuts(Page *page, const Cluster *cluster, const Plan *plan)
{
    page_heading(page, "Cuts: the links by which one member of each level reaches the rest");
    Table table = {0};
    for (int level = 0; level < cluster->level_count; level++) {
        const Cut *cut = &plan->cuts[level];
        table_cell(&table, "~level", "%s", cluster->levels[level].name);
        table_cell(&table, ">one-way per device", "%s",
                   show_bandwidth(cluster->levels[level].bandwidth_bytes_per_s).text);
        table_cell(&table, ">latency", "%s", show_seconds(cluster->levels[level].latency_s).text);
        table_cell(&table, ">bytes over a cut", "%s", show_bytes(cut->bytes).text);
        table_cell(&table, ">aggregate one-way", "%s",
                   show_bandwidth(cut->bandwidth_bytes_per_s).text);
        table_cell(&table, ">least time", "%s", show_seconds(cut->bound_s).text);
        table_cell(&table, ">load", "%s", show_percent(cut->bound_s / plan->step_s).text);
    }
    page_table(page, &table);
}

void put_traffic(Page *page, const Cluster *cluster, const Plan *plan)
{
    if (plan->traffic_count == 0) {
        return;
    }
    page_heading(page, "Traffic: what one device sends %s",
                 plan->serving.concurrency ? "for each token" : "in a step");
    Table table = {0};
    for (int i = 0; i < plan->traffic_count; i++) {
        const Traffic *line = &plan->traffic[i];
        table_cell(&table, "axis", "%s", PART_NAMES[line->axis]);
        table_cell(&table, "collective", "%s", OP_NAMES[line->op]);
        table_cell(&table, "~level", "%s",
                   line->level < 0 ? "host" : cluster->levels[line->level].name);
        table_cell(&table, ">hops", "%d", line->hops);
        table_cell(&table, ">bytes", "%s", show_bytes(line->bytes).text);
        table_cell(&table, ">calls", "%s", show_count(line->calls).text);
        table_cell(&table, ">time", "%s", show_seconds(line->time_s).text);
        table_cell(&table, ">exposed", "%s", show_seconds(line->exposed_s).text);
        table_bar(&table, "", SMALL_BAR * line->exposed_s / plan->step_s);
    }
    page_table(page, &table);
    put_cuts(page, cluster, plan);
}
