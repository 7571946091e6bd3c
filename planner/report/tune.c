#include "planner/report/tune.h"

#include "inputs/job/saved_report.h"
#include "planner/report/html/document.h"
#include "planner/report/layout_words.h"
#include "planner/report/plan/json_plan.h"

#include <string.h>

static Phrase show_trial(const Trial *trial)
{
    const Prospect *prospect = trial->prospect;
    const ParallelConfig *config = &prospect->plan.config;
    return phrase("%s%s, with %s",
                  trial->candidate < 0 ? "" : phrase("candidate %d: ", trial->candidate).text,
                  show_degrees(config).text, show_options(prospect->job, config).text);
}

static Phrase show_blind_spots(const Trial *trial)
{
    const Plan *plan = &trial->prospect->plan;
    const ParallelConfig *own = &plan->config;
    const ParallelConfig *cheaper = &trial->cheaper->config;
    Phrase words = {""};
    if (cheaper->dp < own->dp) {
        words = phrase(
            "the gradients' traffic among %d replicas, a slow link or a straggler beyond "
            "its %d devices%s",
            own->dp, cheaper->devices,
            cheaper->shard < own->shard ? ", or the job's lower memory for sharded state" : "");
    }
    if (config_micro_batches(cheaper) < config_micro_batches(own)) {
        phrase_add(&words, "%sthe job's own %sshare of the update, which %d micro-batches inflate",
                   *words.text ? ", or " : "", own->pp > 1 ? "bubble and " : "",
                   config_micro_batches(cheaper));
    }
    return words;
}

static Phrase show_verdict(const TuneReport *report)
{
    const Prospect *winner = report->winner.prospect;
    if (!report->job) {
        return phrase("No trial can be proposed without a job. Give a job file before the logs, or "
                      "flags such as --cluster for what the logs do not say.");
    }
    bool broken = false;
    for (int i = 0; i < report->lessons->count; i++) {
        const Observation *seen = report->lessons->runs[i].seen;
        broken |= seen && seen->standing == STANDING_BROKEN;
    }
    if (!winner && broken) {
        return phrase("No run so far is sound. Look into the causes below first%s.",
                      report->count > 0 ? "; if there is nothing to mend, try these" : "");
    }
    if (!winner) {
        return report->count > 0
                   ? phrase(
                         "Run %s for about twenty steps, then give `meshplan tune` the job and the "
                         "logs. It learns most if you do so after each.",
                         report->count > 1 ? "these trials" : "this trial")
                   : phrase("No trial has gone well, and no other layout is likely to fit.");
    }
    Phrase words = phrase(
        "%s %s, %s %s a step.", report->count > 0 ? "The best so far is" : "Stop: the winner is",
        show_trial(&report->winner).text,
        winner->measured_s > 0 ? "measured at" : "whose cheaper trial points to",
        show_seconds(winner->measured_s > 0 ? winner->measured_s : winner->plan.step_s).text);
    if (report->count == 0 && report->best_gain > 0) {
        phrase_add(&words,
                   " Another trial is expected to gain %s, and would need %s to be worth it.",
                   show_percent(report->best_gain).text, show_percent(report->least_gain).text);
    } else if (report->count == 0) {
        phrase_add(&words, " Nothing else is left to try.");
    }
    return words;
}

static void put_trials(Page *page, const TuneReport *report)
{
    page_heading(page, "Next, the most useful first");
    for (int i = 0; i < report->count; i++) {
        const Trial *trial = &report->next[i];
        const Prospect *prospect = trial->prospect;
        table_cell(page, ">#", "%d", trial->number);
        table_cell(page, "~layout", "%s", show_trial(trial).text);
        table_figure(page, ">step", show_seconds(prospect->plan.step_s));
        table_figure(page, ">GiB", show_gibibytes(prospect->plan.memory.peak_bytes));
        table_figure(page, ">fits", show_chance(prospect->fit_chance));
        table_figure(page, ">wins",
                     prospect->expected_gain > 0 ? show_chance(prospect->win_chance)
                                                 : figure_of("-"));
    }
    page_table(page);
    page_paragraph(page, "fits is the chance that it stays in memory, and wins the chance that it "
                         "beats the best before it.");
    for (int i = 0; i < report->count; i++) {
        const Trial *trial = &report->next[i];
        const Plan *cheaper = trial->cheaper;
        if (cheaper) {
            page_item(page,
                      "Trial %d runs on %s with a batch of %d, at about %s a step. It cannot "
                      "show %s.",
                      trial->number, show_many(cheaper->config.devices, "device").text,
                      cheaper->config.global_batch, show_seconds(cheaper->step_s).text,
                      show_blind_spots(trial).text);
        }
        if (!(cheaper ? cheaper : &trial->prospect->plan)->in_rank_order) {
            page_item(page, "Trial %d needs its hosts in an order that `meshplan place` finds.",
                      trial->number);
        }
        if (trial->script) {
            page_item(page, "Trial %d's script is %s/%s.%s", trial->number,
                      printable(report->folder).text, trial->script,
                      strstr(trial->script, ".sh") ? ""
                                                   : " It goes with a program of your own, so give "
                                                     "its step time in a file of --runs.");
        }
    }
}

static bool write_page(const Output *output, const TuneReport *report)
{
    Page page = page_open(output);
    const Job *job = report->job;
    if (job) {
        page_heading(&page, "Trials for %s on %s of %s, %s", job->model.name,
                     show_many(job->devices.max, "device").text, job->cluster.name,
                     job->software.name);
    } else {
        page_heading(&page, "Runs");
    }
    page_paragraph(&page, "%s", show_verdict(report).text);
    if (report->winner.script) {
        page_paragraph(&page, "Its script is %s/%s.", printable(report->folder).text,
                       report->winner.script);
    }
    html_warnings(&page, report->notes);
    if (report->count > 0) {
        put_trials(&page, report);
    }
    put_runs(&page, report->lessons);
    return page_finish(&page);
}

static json_t *json_trial(const Trial *trial, int rank)
{
    const Prospect *prospect = trial->prospect;
    if (!prospect) {
        return json_null();
    }
    json_t *plan = json_plan(prospect->job, &prospect->plan, &trial->details->run, rank);
    if (trial->candidate >= 0) {
        json_put(&plan, "candidate", json_integer(trial->candidate));
    }
    if (rank > 0) {
        json_put(&plan, "chance_of_fitting", json_real(prospect->fit_chance));
        json_put(&plan, "chance_of_winning", json_known(prospect->win_chance));
        json_put(&plan, "expected_gain", json_known(prospect->expected_gain));
        json_put(&plan, "chance_of_beating_first", json_known(trial->chance));
    } else {
        json_put(&plan, "measured_step_s", json_known(prospect->measured_s));
    }
    const Plan *cheaper = trial->cheaper;
    if (cheaper) {
        json_put(&plan, "trial",
                 json_pack("{s:i, s:i, s:o, s:f, s:o}", "devices", cheaper->config.devices,
                           "global_batch", cheaper->config.global_batch, "layout",
                           json_layout(prospect->job, cheaper), "step_s", cheaper->step_s,
                           "cannot_show", json_text(show_blind_spots(trial).text)));
    }
    if (trial->script) {
        json_put(&plan, "script", json_string(trial->script));
    }
    return plan;
}

static bool write_json(FILE *out, const TuneReport *report)
{
    json_t *next = json_array();
    for (int i = 0; i < report->count; i++) {
        json_append(&next, json_trial(&report->next[i], i + 1));
    }
    json_t *root = json_pack(
        "{s:i, s:o, s:o, s:o, s:o, s:[]}", "format", REPORT_FORMAT_VERSION, "verdict",
        json_text(show_verdict(report).text), "next", next, "best", json_trial(&report->best, 0),
        "winner", report->count > 0 ? json_null() : json_trial(&report->winner, 0), "runs");
    put_json_runs(&root, report->lessons);
    json_put(&root, "warnings", json_warnings(report->notes));
    return json_print(out, root);
}

bool write_tune_report(const Output *output, const TuneReport *report)
{
    return output->format == FORMAT_JSON ? write_json(output->file, report)
                                         : write_page(output, report);
}
