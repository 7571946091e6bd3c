/* The pages of `plan` and `eval`: the answer first, then the plans in detail. */
#include "planner/report/plan/sections.h"

#include "costmodel/integers.h"
#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"
#include "planner/report/terms.h"

/* The plans that the short report lists, unless it is asked for all. */
enum { BRIEF_ROWS = 5 };

static Phrase show_range(Range range)
{
    if (range.min == range.max) {
        return phrase("%s", show_count(range.max).text);
    }
    return range.min == 1
               ? phrase("up to %s", show_count(range.max).text)
               : phrase("%s to %s", show_count(range.min).text, show_count(range.max).text);
}

static void put_checkpoint(Page *page, const Job *job)
{
    const Quantization *checkpoint = &job->model.quantization;
    Phrase words = phrase("%s", PRECISION_NAMES[checkpoint->format]);
    if (precision_is_quantised(checkpoint->experts)) {
        phrase_add(&words, ", with experts in %s", PRECISION_NAMES[checkpoint->experts]);
    }
    if (precision_is_quantised(checkpoint->mlp)) {
        phrase_add(&words, ", with MLPs in %s", PRECISION_NAMES[checkpoint->mlp]);
    }
    if (!job_serves(job) &&
        (precision_is_quantised(checkpoint->experts) || precision_is_quantised(checkpoint->mlp))) {
        phrase_add(&words, "; training counts them all as %s", PRECISION_NAMES[checkpoint->format]);
    }
    if (job_serves(job) && checkpoint->weight_only) {
        phrase_add(&words, ", and multiplied in bf16");
    }
    phrase_add(&words, ". In 16 bits: the embedding and the head");
    for (int part = 0; WEIGHTS_PART_NAMES[part]; part++) {
        if (mask_has(checkpoint->keeps, part)) {
            phrase_add(&words, ", %s", WEIGHTS_PART_NAMES[part]);
        }
    }
    page_paragraph(page, "The %sweights are held as %s checkpoint has them, in %s.",
                   job_serves(job) ? "" : "frozen ", checkpoint->on_request ? "the usual" : "the",
                   words.text);
}

static void put_images(Page *page, const Report *report)
{
    static const char *const modes[] = {", trained,", ", trained and recomputed,", ", frozen,"};
    const Job *job = report->job;
    const Images *images = job_serves(job) ? &job->serving.images : &job->training.images;
    Phrase size = phrase("%s", show_parameters(report->vision_parameters).text);
    if (images->tokens == 0) {
        page_paragraph(page, "The vision tower (%s) is left out, as the job has no image_tokens.",
                       size.text);
        return;
    }
    page_paragraph(page, "The vision tower (%s)%s gives %s of each %s tokens, %s to an image.",
                   size.text, job_serves(job) ? "" : modes[images->tower],
                   show_count(images->tokens).text, job_serves(job) ? "prompt's" : "sequence's",
                   show_count(images->tokens_per_image).text);
}

static void put_title(Page *page, const Report *report)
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
    if (model->quantization.applies) {
        put_checkpoint(page, job);
    }
    if (model->vision.layers) {
        put_images(page, report);
    }
}

static void put_rejections(Page *page, const Rejections *rejections)
{
    for (Rejection reason = REJECT_COUNT - 1; reason > REJECT_NONE; reason--) {
        if (rejections->count[reason] > 0) {
            table_figure(page, ">candidates", show_count((double)rejections->count[reason]));
            table_cell(page, "~ruled out by", "%s", REJECTION_WORDS[reason]);
        }
    }
    if (page->table.cell_count > 0) {
        page_heading(page, "What ruled the candidates out");
    }
    page_table(page);
}

static void put_training_advice(Page *page, const Report *report)
{
    if (report->advice.count > 0) {
        page_heading(page, "%s",
                     *report->reason ? "What would work" : "Nearby jobs that do better");
    } else if (*report->reason && report->advice.cut_short) {
        page_paragraph(page, "The search for a change that would work stopped early.");
    } else if (report->late && report->advised) {
        page_paragraph(page, "No round count of up to %s meets the deadline at this batch.",
                       show_many(report->advice.most_devices, "device").text);
    } else if (*report->reason && report->advised) {
        page_paragraph(
            page,
            "No small change to the layout, the devices, the batch or the sequence would work.");
    }
    for (int i = 0; i < report->advice.count; i++) {
        page_item(page, "%s", show_change(&report->advice.changes[i]).text);
    }
}

/* Empty where nothing was ranked. */
static Phrase show_proof(const Report *report)
{
    const SearchResult *result = report->result;
    if (report->evaluates || result->plan_count == 0) {
        return (Phrase){""};
    }
    Phrase words = show_ranked_by(report->job);
    if (result->optimal) {
        phrase_add(&words, "The ranking is proved under the cost model.");
    } else {
        phrase_add(&words, "%s ranking is unproved: %s.",
                   report->job->objective == OBJECTIVE_STEP || job_serves(report->job)
                       ? "The search stopped early, so the"
                       : "The",
                   show_gap(result->gap).text);
    }
    return words;
}

void put_closing(Page *page, const Report *report)
{
    const SearchResult *result = report->result;
    Phrase proof = show_proof(report);
    if (*proof.text && report->options.solver == SOLVER_GLPK) {
        page_paragraph(page,
                       "%s The search priced %s of degrees and options, and placed them on "
                       "the network with %s in GLPK.",
                       proof.text, show_many((double)result->candidates, "set").text,
                       show_many((double)result->programs, "integer program").text);
    } else if (*proof.text) {
        page_paragraph(page, "%s The search priced %s of %s of degrees and options.", proof.text,
                       show_many((double)result->placements, "placement").text,
                       show_many((double)result->candidates, "set").text);
    }
    if (*proof.text && report->left_out) {
        page_paragraph(page, "%s", show_left_out(report, false).text);
    }
    put_glossary(page);
}

void put_ranking(Page *page, const Report *report)
{
    if (job_serves(report->job)) {
        put_serving_ranking(page, report, report->result->plan_count);
    } else {
        put_ranked_tables(page, report);
    }
    put_legend(page);
}

void put_verdict(Page *page, const Report *report)
{
    bool serves = job_serves(report->job);
    if (*report->reason) {
        const char *own =
            serves || report->late ? "This layout fails on" : "This layout does not fit in";
        bool unfinished = search_gave_up(report->result);
        const char *nearest =
            !report->nearest_proved
                ? "The search was stopped early. The nearest layout that it tried fails on"
            : serves || report->late ? "Every layout fails on"
                                     : "Nothing fits. Even the leanest layout overflows";
        page_paragraph(page, "%s %s.",
                       report->result->plan_count > 0 ? own
                       : report->nearest              ? nearest
                       : unfinished                   ? "No plan yet:"
                                                      : "Nothing fits:",
                       report->reason);
    }
    (serves ? put_serving_verdict : put_training_advice)(page, report);
    if (report->result->plan_count == 0 && !report->late) {
        if (!page->brief) {
            put_rejections(page, report->rejections);
        }
        if (report->nearest && !(page->brief && report->nearest->fits)) {
            put_memory(page, report->job, report->nearest);
        }
    }
}

void put_plan(Page *page, const Report *report, const Plan *plan)
{
    page_heading(page, "%s",
                 report->evaluates ? "The layout"
                 : is_unranked(report, plan)
                     ? "The recommended plan"
                     : phrase("Plan %s", show_rank(report, plan).text).text);
    if (job_serves(report->job)) {
        put_serving_plan(page, report->job, plan);
    } else {
        put_layout(page, report, plan);
        put_explanation(page, report, plan);
        put_time(page, plan);
    }
    if (plan == report->result->plans) {
        put_insights(page, report, plan);
    }
    put_whole_run(page, report->job, &details_of(report, plan)->run);
    put_memory(page, report->job, plan);
    put_traffic(page, &report->job->cluster, plan);
}

/* On a terminal these go to standard error, which a reader of the page never sees. */
static void put_markdown_warnings(Page *page, const Notes *notes)
{
    for (int i = 0; page->format == FORMAT_MARKDOWN && notes && i < notes->warning_count; i++) {
        page_paragraph(page, "Warning: %s", printable(notes->warnings[i]).text);
    }
}

/* What an evaluated layout comes to, before anything else is said of it. */
static void put_evaluation(Page *page, const Report *report)
{
    const Job *job = report->job;
    const Plan *plan = report->result->plans;
    Phrase words = job_serves(job) ? show_serving_summary(job, plan) : show_pins(report, plan);
    Phrase run = show_run_summary(job, &report->details->run);
    page_paragraph(page, "%s%s%s", words.text, *run.text ? " " : "", run.text);
}

/* One screen: the answer, the ranking and why. */
static void put_brief_report(Page *page, const Report *report, bool all_plans)
{
    bool serves = job_serves(report->job);
    int count = report->result->plan_count;
    int rows = all_plans ? count : int_min(count, BRIEF_ROWS);
    const Plan *first = report->result->plans;
    if (*report->reason) {
        put_verdict(page, report);
    }
    if (report->evaluates) {
        put_evaluation(page, report);
    }
    put_recommendation(page, report);
    (serves ? put_serving_ranking : put_ranked_figures)(page, report, rows);
    (serves ? put_serving_reasons : put_explanation)(page, report, first);
    if (!*report->reason) {
        put_verdict(page, report);
    }
    put_insights(page, report, first);
    put_runs(page, report->lessons);
    put_legend(page);
    Phrase proof = show_proof(report);
    page_paragraph(page, "%s%s%s--details shows %stime, memory and traffic.", proof.text,
                   *proof.text ? show_left_out(report, true).text : "", *proof.text ? " " : "",
                   rows < count ? phrase("all %d plans, ", count).text : "");
}

static void put_text_report(Page *page, const Report *report, const Output *output)
{
    page->brief = !output->details;
    put_markdown_warnings(page, report->notes);
    if (report->result->plan_count == 0) {
        put_verdict(page, report);
        put_runs(page, report->lessons);
        put_legend(page);
    } else if (page->brief) {
        put_brief_report(page, report, output->all_plans);
    } else {
        put_recommendation(page, report);
        put_ranking(page, report);
        put_verdict(page, report);
        put_runs(page, report->lessons);
        put_plan(page, report, report->result->plans);
        put_closing(page, report);
    }
}

bool write_plan_page(const Output *output, const Report *report)
{
    Page page = page_open(output);
    put_title(&page, report);
    if (page.format == FORMAT_SVG) {
        put_svg_report(&page, report);
    } else {
        watch_terms(&page);
        if (page.format == FORMAT_HTML) {
            put_html_report(&page, report);
        } else {
            put_text_report(&page, report, output);
        }
    }
    return page_finish(&page);
}
