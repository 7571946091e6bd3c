#include "planner/report/plan/sections.h"

#include "costmodel/integers.h"
#include "costmodel/run/run.h"
#include "planner/report/layout_words.h"

Figure show_rank(const Report *report, const Plan *plan)
{
    return is_unranked(report, plan) ? figure_of("rec")
                                     : figure_of("%td", plan - report->result->plans + 1);
}

/* The levels that any of the plans reaches: node | leaf | spine. */
static Phrase placement_header(const Report *report)
{
    const Cluster *cluster = &report->job->cluster;
    int top = -1;
    for (int i = 0; i < listed_count(report); i++) {
        const Placement *placement = &listed_plan(report, i)->placement;
        LevelFactors whole = factors_of_grid(&placement->grid);
        top = placement->factored ? int_max(top, factors_top_level(cluster, &whole)) : top;
    }
    Phrase header = phrase("placement");
    for (int level = 0; level <= top; level++) {
        phrase_add(&header, "%s%s", level ? " | " : ": ", cluster->levels[level].name);
    }
    return header;
}

/* The column of what the plans are ranked by, if that is not the step. */
static const char *objective_header(const Job *job)
{
    if (job->objective == OBJECTIVE_COST) {
        return job->cluster.price_per_device_hour > 0 ? ">cost/B" : ">hours/B";
    }
    return job->objective == OBJECTIVE_GOODPUT ? ">goodput" : NULL;
}

static Figure show_objective(const Job *job, const WholeRun *run)
{
    return job->objective == OBJECTIVE_GOODPUT
               ? show_amount(run->tokens_per_s)
               : show_money(run->billion_cost > 0 ? run->billion_cost : run->billion_device_hours);
}

/* So that a run of hours does not show as none. */
static Figure show_days(double time_s)
{
    double days = time_s / SECONDS_PER_DAY;
    return days >= 1000 ? show_count(days) : figure_of(days < 10 ? "%#.3g" : "%.1f", days);
}

/* ep, the devices and the batch get columns only where they can vary. */
static void put_row(Page *page, const Report *report, const Plan *plan)
{
    const Job *job = report->job;
    const WholeRun *run = &details_of(report, plan)->run;
    table_figure(page, ">#", show_rank(report, plan));
    if (job->devices.min < job->devices.max) {
        table_cell(page, ">devices", "%d", plan->config.devices);
    }
    if (job->training.global_batch.min < job->training.global_batch.max) {
        table_cell(page, ">batch", "%d", plan->config.global_batch);
    }
    for (LayoutKey key = KEY_TP; key <= KEY_EP && key_matters(job, &plan->config, key); key++) {
        table_cell(page, phrase(">%s", LAYOUT_KEY_NAMES[key]).text, "%d",
                   config_value(&plan->config, key));
    }
    table_figure(page, ">step", show_seconds(plan->step_s));
    table_figure(page, ">tok/s", show_amount(plan->tokens_per_s));
    if (objective_header(job)) {
        table_figure(page, objective_header(job), show_objective(job, run));
    }
    if (job->training.total_tokens > 0) {
        table_figure(page, ">days", show_days(run->time_s));
    }
    table_figure(page, ">MFU", show_percent(plan->mfu));
    table_figure(page, ">GiB", show_gibibytes(plan->memory.peak_bytes));
    table_cell(page, "limit", "%s", plan->fits ? show_limit(&job->cluster, plan).text : "memory");
}

void put_ranked_figures(Page *page, const Report *report, int rows)
{
    Phrase placement = placement_header(report);
    for (int i = 0; i < listed_count(report); i++) {
        const Plan *plan = listed_plan(report, i);
        if (i < rows || is_recommended(report, plan)) {
            put_row(page, report, plan);
            table_cell(page, placement.text, "%s",
                       show_placement(&report->job->cluster, plan).text);
        }
    }
    if (page->brief) {
        table_trim(page);
    }
    page_table(page);
}

static const struct {
    LayoutKey key;
    const char *header;
} OPTIONS[] = {
    {KEY_MICRO_BATCH, ">micro_batch"}, {KEY_ZERO, ">zero"},      {KEY_SHARD, ">shard"},
    {KEY_SCHEDULE, "schedule"},        {KEY_CHUNKS, ">chunks"},  {KEY_RECOMPUTE, "recompute"},
    {KEY_SEQUENCE_PARALLEL, "sp"},     {KEY_CP_MODE, "cp_mode"}, {KEY_ETP, ">etp"},
    {KEY_DISPATCHER, "dispatcher"},    {KEY_OFFLOAD, "offload"},
};

static bool is_worth_a_column(const Report *report, LayoutKey key)
{
    for (int i = 0; i < listed_count(report); i++) {
        const ParallelConfig *config = &listed_plan(report, i)->config;
        if (key == KEY_ETP ? config->etp > 1 : key_matters(report->job, config, key)) {
            return true;
        }
    }
    return false;
}

static Phrase option_cell(const Job *job, const ParallelConfig *config, LayoutKey key)
{
    if (!key_matters(job, config, key)) {
        return phrase("-");
    }
    if (key == KEY_SEQUENCE_PARALLEL) {
        return phrase("%s", config->sequence_parallel ? "yes" : "no");
    }
    if (key == KEY_RECOMPUTE && config->recompute == RECOMPUTE_FULL) {
        return phrase("%d layer%s", config->recompute_layers, plural(config->recompute_layers));
    }
    return phrase("%s", show_layout_value(config, key).text);
}

static void put_options(Page *page, const Report *report)
{
    for (int i = 0; i < listed_count(report); i++) {
        const Plan *plan = listed_plan(report, i);
        table_figure(page, ">#", show_rank(report, plan));
        for (size_t c = 0; c < sizeof OPTIONS / sizeof *OPTIONS; c++) {
            if (is_worth_a_column(report, OPTIONS[c].key)) {
                table_cell(page, OPTIONS[c].header, "%s",
                           option_cell(report->job, &plan->config, OPTIONS[c].key).text);
            }
        }
    }
    page_table(page);
}

/* A single plan's options are in its details, which follow. */
void put_ranked_tables(Page *page, const Report *report)
{
    put_ranked_figures(page, report, report->result->plan_count);
    if (listed_count(report) > 1) {
        put_options(page, report);
    }
}

Phrase show_ranked_by(const Job *job)
{
    return job->objective == OBJECTIVE_STEP || job_serves(job)
               ? (Phrase){""}
               : phrase("Plans are ranked by %s, after input, checkpoints and failures. ",
                        objective_header(job) + 1);
}
