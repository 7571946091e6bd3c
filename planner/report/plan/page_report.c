/* The text and Markdown reports: the answer first, then the first plan in detail. */
#include "planner/report/plan/sections.h"

#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"

static Phrase show_range(Range range)
{
    if (range.min == range.max) {
        return phrase("%s", show_count(range.max).text);
    }
    return range.min == 1
               ? phrase("up to %s", show_count(range.max).text)
               : phrase("%s to %s", show_count(range.min).text, show_count(range.max).text);
}

void put_title(Page *page, const Report *report)
{
    const Job *job = report->job;
    const Model *model = &job->model;
    const Training *training = &job->training;
    Phrase size = phrase("%s", show_parameters(report->parameters).text);
    if (model_has_experts(model)) {
        phrase_add(&size, ", %s active", show_parameters(report->active_parameters).text);
    }
    Phrase work =
        job_serves(job)
            ? show_requests(job)
            : phrase("%s x %s tokens, %s%s", show_range(training->global_batch).text,
                     show_count(training->sequence).text, PRECISION_NAMES[training->precision],
                     training->lora.rank ? " LoRA" : "");
    page_heading(page, "%s (%s) on %s device%s of %s: %s, %s", model->name, size.text,
                 show_range(job->devices).text, plural(job->devices.max), job->cluster.name,
                 work.text, job->software.name);
}

static void put_rejections(Page *page, const Rejections *rejections)
{
    page_heading(page, "What ruled the candidates out");
    for (Rejection reason = REJECT_COUNT - 1; reason > REJECT_NONE; reason--) {
        if (rejections->count[reason] > 0) {
            table_figure(page, ">candidates", show_count((double)rejections->count[reason]));
            table_cell(page, "~ruled out by", "%s", REJECTION_WORDS[reason]);
        }
    }
    page_table(page);
}

static void put_advice(Page *page, const Report *report)
{
    if (report->advice.count > 0) {
        page_heading(page, "%s",
                     *report->reason ? "What would work" : "Nearby jobs that do better");
    } else if (*report->reason && report->advice.cut_short) {
        page_paragraph(page, "The search for a change that would work stopped early.");
    } else if (*report->reason && report->advised) {
        page_paragraph(
            page,
            "No small change to the layout, the devices, the batch or the sequence would work.");
    }
    for (int i = 0; i < report->advice.count; i++) {
        page_item(page, "%s", show_change(&report->advice.changes[i]).text);
    }
}

void put_closing(Page *page, const Report *report)
{
    const SearchResult *result = report->result;
    if (report->evaluates || result->plan_count == 0) {
        return;
    }
    Phrase verdict =
        result->optimal ? phrase("The ranking is proved under the cost model.")
                        : phrase("%s ranking is unproved, with a gap of %s.",
                                 report->job->objective == OBJECTIVE_STEP || job_serves(report->job)
                                     ? "It stopped early: the"
                                     : "The",
                                 show_percent(result->gap).text);
    if (report->options.solver == SOLVER_GLPK) {
        page_paragraph(page, "Shapes priced: %s. Programs given to GLPK: %s. %s",
                       show_count((double)result->candidates).text,
                       show_count((double)result->programs).text, verdict.text);
    } else {
        page_paragraph(page, "The exhaustive search priced %s placements of %s shapes. %s",
                       show_count((double)result->placements).text,
                       show_count((double)result->candidates).text, verdict.text);
    }
}

static void put_training_verdict(Page *page, const Report *report)
{
    if (*report->reason) {
        page_paragraph(page, "%s %s.",
                       report->result->plan_count > 0 ? "This layout does not fit in"
                       : report->nearest ? "Nothing fits. Even the leanest layout overflows"
                                         : "Nothing fits:",
                       report->reason);
    }
    put_advice(page, report);
}

void put_ranking(Page *page, const Report *report)
{
    (job_serves(report->job) ? put_serving_ranking : put_ranked_tables)(page, report);
}

void put_verdict(Page *page, const Report *report)
{
    (job_serves(report->job) ? put_serving_verdict : put_training_verdict)(page, report);
    if (report->result->plan_count == 0) {
        put_rejections(page, report->rejections);
        if (report->nearest) {
            put_memory(page, report->job, report->nearest);
        }
    }
}

void put_plan(Page *page, const Report *report, const Plan *plan)
{
    if (job_serves(report->job)) {
        put_serving_plan(page, report, plan);
    } else {
        put_layout(page, report, plan);
        put_explanation(page, report, plan);
        put_time(page, plan);
    }
    if (plan == report->result->plans) {
        put_insights(page, report, plan);
    } else {
        put_whole_run(page, report->job, &details_of(report, plan)->run);
    }
    put_memory(page, report->job, plan);
    put_traffic(page, &report->job->cluster, plan);
}

bool write_page_report(const Output *output, const Report *report)
{
    Page page = page_open(output);
    bool has_plan = report->result->plan_count > 0;
    put_title(&page, report);
    if (has_plan) {
        put_ranking(&page, report);
    }
    put_verdict(&page, report);
    if (has_plan) {
        put_plan(&page, report, &report->result->plans[0]);
    }
    put_closing(&page, report);
    return page_finish(&page);
}
