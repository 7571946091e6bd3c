#include "planner/analysis/answer/answer.h"

#include "planner/analysis/answer/cautions.h"
#include "planner/analysis/answer/no_plan.h"
#include "planner/analysis/answer/serving.h"
#include "planner/cli/interrupt.h"
#include "planner/cli/output.h"
#include "solver/nearest.h"

#include <stdlib.h>

void answer_open(Answer *answer, const Arguments *arguments)
{
    answer->arguments = arguments;
    answer->options = arguments->search;
    answer->options.stop = interrupt_flag();
    answer->report = (Report){.format = arguments->format,
                              .colour = output_takes_colour(arguments->output),
                              .job = &answer->job,
                              .options = &answer->options,
                              .result = &answer->result,
                              .notes = &answer->notes};
}

Status answer_read_job(Answer *answer, int report_rank)
{
    JobSource source = job_source(answer->arguments);
    source.report_rank = report_rank;
    source.whole_json = &answer->job_json;
    if (!read_job(&source, &answer->job, &answer->notes)) {
        return complain(STATUS_BAD_INPUT, "%s", answer->notes.error);
    }
    answer->report.job_json = answer->job_json;
    return STATUS_DONE;
}

void answer_close(Answer *answer)
{
    search_result_free(&answer->result);
    search_result_free(&answer->other);
    free(answer->job_json);
}

Status answer_fault(const SearchResult *result)
{
    return complain(STATUS_FAULT, "%s", result->fault);
}

Status answer_empty_search(Answer *answer)
{
    const Job *job = &answer->job;
    Report *report = &answer->report;
    if (!search_leanest(job, &answer->options, &answer->other)) {
        return answer_fault(&answer->other);
    }
    LayoutKey key = explain_no_plan(job, &answer->other, report->reason);
    if (key < LAYOUT_KEY_COUNT) {
        notes_set_error(&answer->notes, answer->notes.layout_places[key], "%s", report->reason);
        return complain(STATUS_BAD_INPUT, "%s", answer->notes.error);
    }
    bool launchable = answer->other.plan_count > 0;
    report->nearest = launchable ? &answer->other.plans[0] : NULL;
    report->rejections = launchable ? &answer->result.rejections : &answer->other.rejections;
    report->advice = advise_to_fit(job, &answer->options, furthest_rejection(report->rejections));
    return STATUS_NO_FIT;
}

static bool write_program_file(const char *path, const void *subject)
{
    const Answer *answer = subject;
    return search_write_program(&answer->job, &answer->options, answer->report.result, path);
}

static Status print_answer(Answer *answer, Status status)
{
    const Arguments *arguments = answer->arguments;
    Report *report = &answer->report;
    if (report->result->plan_count > 0) {
        add_cautions(&answer->job, report->result, &report->result->plans[0], &answer->notes);
        report->sensitivity = plan_sensitivity(&answer->job, &report->result->plans[0]);
    } else if (arguments->lp_path) {
        notes_warn(&answer->notes, "%s is not written, as there is no plan", arguments->lp_path);
    }
    print_warnings(&answer->notes);
    if (arguments->format == FORMAT_CSV && status == STATUS_NO_FIT) { /* it has no place for this */
        complain(status, "%s", report->reason);
    }
    Status written = STATUS_DONE;
    if (arguments->lp_path && report->result->plan_count > 0) {
        written = replace_file(arguments->lp_path, write_program_file, answer);
    }
    written =
        written == STATUS_DONE ? write_output(arguments->output, write_report, report) : written;
    return written == STATUS_DONE ? status : written;
}

Status answer_job(const Arguments *arguments, Status (*work)(Answer *answer))
{
    Answer *answer = calloc(1, sizeof *answer);
    if (!answer) {
        return out_of_memory();
    }
    answer_open(answer, arguments);
    Status status = answer_read_job(answer, 0);
    if (status == STATUS_DONE) {
        catch_interrupt();
        status = work(answer);
        if (status <= STATUS_NO_FIT && job_serves(&answer->job) &&
            add_serving_findings(answer) == STATUS_FAULT) {
            status = STATUS_FAULT;
        }
        release_interrupt();
    }
    status = status <= STATUS_NO_FIT ? print_answer(answer, status) : status;
    answer_close(answer);
    free(answer);
    return status;
}
