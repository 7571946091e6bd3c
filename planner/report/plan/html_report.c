/* The HTML and SVG pages of `plan` and `eval`: the words and tables of the text report, with
 * pictures. */
#include "planner/report/plan/sections.h"

#include "costmodel/integers.h"
#include "planner/report/html/document.h"
#include "planner/report/html/plan_charts.h"
#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"

/* A plan's pictures take 40 to 200 kB. The first plans and the recommended one always have
 * them, and later ones until the file has grown this long; the rest get a summary. */
enum { PICTURED_PLANS = 10, PICTURED_BYTES = 1500000, SVG_BARS = 5 };

static Phrase show_layout(const Job *job, const Plan *plan)
{
    return job_serves(job) ? show_serving_layout(job, plan) : show_degrees(&plan->config);
}

static Phrase plan_name(const Report *report, const Plan *plan)
{
    Phrase layout = show_layout(report->job, plan);
    return report->evaluates ? layout : phrase("%s: %s", show_rank(report, plan).text, layout.text);
}

static TimeBar listed_bar(Page *page, const Report *report, const Plan *plan)
{
    const char *rank = page_keep(page, phrase("%s", show_rank(report, plan).text));
    return (TimeBar){page_keep(page, plan_name(report, plan)), plan,
                     listed_count(report) > 1 ? rank : NULL};
}

/* The first plans, and then the best layout for `eval` or an unranked recommended plan. */
static void put_time_bars(Page *page, const Report *report, int most)
{
    TimeBar bars[PICTURED_PLANS + 1];
    int count = int_min(most, report->result->plan_count);
    for (int i = 0; i < count; i++) {
        bars[i] = listed_bar(page, report, &report->result->plans[i]);
    }
    Phrase title = phrase(
        "Where the time goes%s",
        count < report->result->plan_count ? phrase(", in the first %d plans", count).text : "");
    if (report->best) {
        Phrase name = phrase("the best: %s", show_layout(report->job, report->best).text);
        bars[count++] = (TimeBar){page_keep(page, name), report->best, NULL};
    } else if (unranked_plan(report) && page->format == FORMAT_HTML) {
        bars[count++] = listed_bar(page, report, unranked_plan(report));
    }
    page_time_bars(page, title.text, bars, count, false);
}

static void put_hardware(Page *page, const Report *report, const Plan *plan)
{
    Phrase title =
        report->job->serving.disaggregated
            ? phrase("One decode instance on the hardware: %s", show_instance(&plan->config).text)
            : phrase("On the hardware: %s", show_layout(report->job, plan).text);
    page_hardware(
        page, &(HardwareView){title.text, report->job, plan, &details_of(report, plan)->run}, 1);
}

static void put_tile(FILE *out, const char *name, const char *value, const char *remark)
{
    fputs("<div>", out);
    markup_element(out, "dt", name);
    markup_element(out, "dd", value);
    if (remark) {
        markup_element(out, "dd", remark);
    }
    fputs("</div>", out);
}

static void put_latency_tile(FILE *out, const Job *job, const char *name, const char *latency,
                             double time_s, double limit_s)
{
    Phrase remark = show_judged(job, latency);
    if (limit_s > 0) {
        phrase_add(&remark, "; %s the limit of %s",
                   time_s <= limit_s * (1 + 1e-9) ? "meets" : "misses", show_seconds(limit_s).text);
    }
    put_tile(out, name, show_seconds(time_s).text, remark.text);
}

static void put_tiles(Page *page, const Job *job, const Plan *plan, const WholeRun *run)
{
    FILE *out = page->out;
    html_begin_block(page);
    fputs("<dl class=\"tiles\">", out);
    Phrase each = phrase("%s per device", show_amount(plan_device_tokens_per_s(plan)).text);
    if (job_serves(job)) {
        const TokenTimes *judged = &plan->serving.judged;
        put_latency_tile(out, job, "first token", "TTFT", judged->ttft_s, job->serving.max_ttft_s);
        put_latency_tile(out, job, "each later token", "TPOT", judged->tpot_s,
                         job->serving.max_tpot_s);
        phrase_add(&each, ", with %s", show_many(plan->serving.concurrency, "request").text);
    } else {
        put_tile(out, "step", show_seconds(plan->step_s).text,
                 phrase("likely %s to %s", show_seconds(plan->step_range_s[0]).text,
                        show_seconds(plan->step_range_s[1]).text)
                     .text);
        if (run->time_s > 0) {
            put_tile(out, "whole run", show_duration(run->time_s).text,
                     run->cost > 0
                         ? phrase("costs %s", show_money(run->cost).text).text
                         : phrase("%s device-hours", show_amount(run->device_hours).text).text);
        }
        put_tile(out, "MFU", show_percent(plan->mfu).text, "of peak FLOP/s");
    }
    put_tile(out, "tokens a second", show_amount(plan->tokens_per_s).text, each.text);
    put_tile(out, plan->fits ? "memory" : "memory: does not fit",
             show_memory(plan->memory.peak_bytes).text,
             phrase("of %s", show_memory(job->cluster.accelerator.memory_bytes).text).text);
    if (plan->fits && job_serves(job)) {
        put_tile(out, "decode limit", WAIT_WORDS[plan->serving.decode.limit], NULL);
    } else {
        put_tile(out, "limit", plan->fits ? show_limit(&job->cluster, plan).text : "memory", NULL);
    }
    fputs("</dl>\n", out);
}

/* A ranking lists the best plan of each set of degrees, so pinning them brings it first. */
static void put_summary(Page *page, const Job *job, const Plan *plan)
{
    Phrase flags = {""};
    for (LayoutKey key = KEY_TP; key <= KEY_EP; key++) {
        if (key_matters(job, &plan->config, key)) {
            phrase_add(&flags, " --%s %d", LAYOUT_KEY_NAMES[key], config_value(&plan->config, key));
        }
    }
    fputs("<div class=\"stack\">", page->out);
    for (Part part = 0; part < PART_COUNT; part++) {
        if (plan->part_s[part] >= 0.002 * plan->step_s) {
            fprintf(page->out, "<i class=\"%s\" style=\"flex:%.0f\" title=\"%s: %s\"></i>",
                    PART_NAMES[part], 1000 * plan->part_s[part] / plan->step_s, PART_WORDS[part],
                    show_seconds(plan->part_s[part]).text);
        }
    }
    fputs("</div>\n", page->out);
    page_paragraph(page, "To draw this plan, plan again with%s.", flags.text);
}

/* page.js shows a plan's section when the plan is chosen; without scripts, it folds by itself. The
 * page opens on the plan that heads it. */
static void put_section(Page *page, const Report *report, int index)
{
    const Job *job = report->job;
    const Plan *plan = listed_plan(report, index);
    const PlanDetails *details = details_of(report, plan);
    Figure rank = show_rank(report, plan);
    bool heads = report->recommended ? is_recommended(report, plan) : index == 0;
    html_begin_block(page);
    fprintf(page->out, "<details id=\"plan-%s\" data-plan=\"%s\"%s>", rank.text, rank.text,
            heads ? " data-heads open" : "");
    markup_element(page->out, "summary",
                   phrase("%s%s%s", report->evaluates ? "" : "Plan ", plan_name(report, plan).text,
                          is_recommended(report, plan) ? " (recommended)" : "")
                       .text);
    if (!report->evaluates) { /* its figures head the page */
        put_tiles(page, job, plan, &details->run);
    }
    if (index < PICTURED_PLANS || heads || ftell(page->out) < PICTURED_BYTES) {
        put_hardware(page, report, plan);
        page_timeline(page, plan, details->timeline);
        page_memory_bars(page, job, plan, details->stages);
        put_plan(page, report, plan);
    } else {
        put_summary(page, job, plan);
    }
    html_begin_block(page);
    fputs("</details>\n", page->out);
}

/* How far the estimate and the ranking can be trusted. */
static void put_certainty(Page *page, const Report *report, const Plan *plan)
{
    const SearchResult *result = report->result;
    Phrase words =
        phrase("Four in five real runs would take %s to %s %s.",
               show_seconds(plan->step_range_s[0]).text, show_seconds(plan->step_range_s[1]).text,
               job_serves(report->job) ? "a token, on average" : "a step");
    phrase_add(&words, "%s", show_rival_chance(report, 1).text);
    if (!report->evaluates) {
        phrase_add(&words, " The ranking is %s.%s",
                   result->optimal ? "proved under the cost model" : "unproved",
                   show_left_out(report, true).text);
    }
    page_paragraph(page, "%s", words.text);
}

/* The first screen: the plan to launch, or the one that was evaluated, with its figures and how
 * sure they are. */
static void put_answer(Page *page, const Report *report)
{
    const Recommended *recommended = report->recommended;
    const Plan *plan = recommended ? &recommended->found.chosen.plan : report->result->plans;
    const PlanDetails *details = recommended ? recommended->chosen_details : report->details;
    html_begin_block(page);
    fputs("<section class=\"answer\">\n", page->out);
    page_heading(page, "%s%s", recommended ? "Launch " : "", show_layout(report->job, plan).text);
    put_tiles(page, report->job, plan, &details->run);
    if (!*report->reason) {
        put_certainty(page, report, plan);
    }
    put_recommendation(page, report);
    html_begin_block(page);
    fputs("</section>\n", page->out);
}

void put_html_report(Page *page, const Report *report)
{
    int count = report->result->plan_count;
    if (count > 0) {
        put_answer(page, report);
    }
    html_warnings(page, report->notes);
    if (count > 0) {
        html_begin_block(page);
        fputs("<div class=\"ranking\">\n", page->out);
        page->folded_table = 2;
        put_ranking(page, report);
        page->folded_table = 0;
        html_begin_block(page);
        fputs("</div>\n", page->out);
    }
    put_verdict(page, report);
    put_runs(page, report->lessons);
    if (count > 0) {
        put_time_bars(page, report, PICTURED_PLANS);
    } else if (report->nearest) {
        page_memory_bars(page, report->job, report->nearest, report->nearest_details->stages);
    }
    for (int i = 0; i < listed_count(report); i++) {
        put_section(page, report, i);
    }
    put_closing(page, report);
}

void put_svg_report(Page *page, const Report *report)
{
    page->svg_pictures = 3;
    put_verdict(page, report);
    if (report->nearest) {
        page_memory_bars(page, report->job, report->nearest, report->nearest_details->stages);
    }
    if (report->result->plan_count > 0) {
        put_time_bars(page, report, SVG_BARS);
        put_hardware(page, report, report->result->plans);
        if (report->result->plans->config.pp > 1) {
            page_timeline(page, report->result->plans, report->details->timeline);
        }
    }
}
