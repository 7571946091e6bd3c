#include "planner/analysis/answer/answer.h"

#include "costmodel/integers.h"
#include "planner/analysis/learn/lessons.h"
#include "solver/search.h"
#include "solver/space/left_out.h"

#include <string.h>

/* More than a page has room to draw. The recommended plan is drawn whatever its rank. */
enum { MOST_PICTURED_PLANS = 100 };

Report *answer_open(Call *call, JobReading read, int report_rank)
{
    JobSource source = call_source(call);
    source.report_rank = report_rank;
    Report *report = reader_take(call->reader, sizeof *report);
    Job *job = call_read_job(call, read, source, &report->job_json);
    call_learn_if_asked(call, job);
    teach_job(call, job);
    report->job = job;
    report->lessons = call->lessons;
    report->notes = call->notes;
    report->options = call->search;
    return report;
}

static void explain_empty_search(Call *call, Report *report, const SearchResult *leanest)
{
    const Job *job = report->job;
    LayoutKey key = explain_no_plan(job, leanest, report->reason);
    if (key < LAYOUT_KEY_COUNT) {
        call_error(call, "conflict", call->notes->layout_places[key], "%s", report->reason);
        call_end(call, MESHPLAN_BAD_INPUT);
    }
    bool launchable = leanest->plan_count > 0;
    report->nearest = launchable ? leanest->plans : NULL;
    report->nearest_proved = leanest->optimal;
    report->rejections = launchable ? &report->result->rejections : &leanest->rejections;
    report->late = only_late(job, report->nearest);
    if (call_wants(call, EXTRA_ADVICE) && report->late) {
        report->advice = advise_to_finish(job, &report->options, report->nearest);
    } else if (call_wants(call, EXTRA_ADVICE)) {
        /* A deadline can end the search before it has ruled anything out by memory. */
        Rejection reason = furthest_rejection(report->rejections);
        reason = launchable && reason < REJECT_HOST_MEMORY ? REJECT_MEMORY : reason;
        report->advice = advise_to_fit(job, &report->options, reason);
    }
    call->result->status = MESHPLAN_NO_FIT;
}

void answer_empty_search(Call *call, Report *report)
{
    explain_empty_search(call, report,
                         call_search(call, search_leanest, report->job, &report->options));
}

/* Given a search for the layouts that come nearest to fitting. */
static bool none_can_launch(const Job *job, const SearchResult *nearest)
{
    return job->launchable && nearest->plan_count == 0 && !search_gave_up(nearest);
}

static SearchResult *search_as_forked(Call *call, Searcher search, Job *job,
                                      const SearchOptions *options, const SearchResult *nearest)
{
    char reason[MAX_MESSAGE];
    explain_no_plan(job, nearest, reason);
    job->launchable = false;
    SearchResult *result = call_search(call, search, job, options);
    if (result->plan_count > 0) {
        notes_warn(call->notes, "this is priced, but `export` would refuse it: %.*s",
                   (int)strcspn(reason, ";"), reason);
    }
    return result;
}

SearchResult *search_as_launched(Call *call, Searcher search, Job *job,
                                 const SearchOptions *options)
{
    job->launchable = !job_serves(job);
    SearchResult *result = call_search(call, search, job, options);
    if (result->plan_count > 0 || !job->launchable) {
        return result;
    }
    const SearchResult *nearest = call_search(call, search_nearest_fit, job, options);
    return none_can_launch(job, nearest) ? search_as_forked(call, search, job, options, nearest)
                                         : result;
}

bool answer_as_launched(Call *call, Report *report, Job *job)
{
    const SearchOptions *options = &report->options;
    job->launchable = !job_serves(job);
    report->result = call_search(call, search_by_objective, job, options);
    if (report->result->plan_count > 0) {
        return true;
    }
    const SearchResult *leanest = call_search(call, search_leanest, job, options);
    if (none_can_launch(job, leanest)) {
        report->result = search_as_forked(call, search_by_objective, job, options, leanest);
        if (report->result->plan_count > 0) {
            return true;
        }
        leanest = call_search(call, search_leanest, job, options);
    }
    explain_empty_search(call, report, leanest);
    report->result = report->nearest ? leanest : report->result;
    return false;
}

PlanDetails *detail_plans(Call *call, const Job *job, const Plan *plans, int count, int pictured)
{
    PlanDetails *details = reader_take(call->reader, (size_t)count * sizeof *details);
    for (int i = 0; i < count; i++) {
        const Plan *plan = &plans[i];
        details[i].run = estimate_run(job, plan);
        details[i].merit = objective_value(job, plan);
        if (i >= pictured || job_serves(job)) {
            continue;
        }
        details[i].timeline = reader_take(call->reader, sizeof(Timeline));
        plan_timeline(job, plan, details[i].timeline);
        if (plan->config.pp > 1) {
            details[i].stages = reader_take(call->reader, (size_t)plan->config.pp * sizeof(Memory));
            plan_stage_memories(job, plan, details[i].stages);
        }
    }
    return details;
}

void answer_finish(Call *call, Report *report)
{
    const Job *job = report->job;
    const SearchResult *result = report->result;
    int recommended_rank = report->recommended ? report->recommended->rank : 0;
    int pictured =
        call_wants(call, EXTRA_PICTURES) ? int_max(MOST_PICTURED_PLANS, recommended_rank) : 0;
    report->parameters = model_parameters(&job->model);
    report->vision_parameters = model_vision_parameters(&job->model);
    report->active_parameters = model_active_parameters(&job->model);
    PlanDetails *details = detail_plans(call, job, result->plans, result->plan_count, pictured);
    for (int i = 1; i < result->plan_count && report->recommended && !job_serves(job); i++) {
        details[i].chance =
            chance_of_beating(call_learning(call), job, &result->plans[i], job, result->plans);
    }
    report->details = details;
    report->left_out = search_left_out(job);
    report->best_details = detail_plans(call, job, report->best, report->best != NULL, 0);
    report->nearest_details =
        detail_plans(call, job, report->nearest, report->nearest != NULL, pictured);
    report->advised = call_wants(call, EXTRA_ADVICE);
    report->advice.cut_short |= *report->reason && stop_wanted(report->options.stop);
    report->options.stop = NULL; /* it ends with the call */
    const char *lp_path = call_option(call, "--write-lp");
    if (result->plan_count > 0) {
        add_cautions(job, result, result->plans, call->notes);
    } else if (lp_path) {
        notes_warn(call->notes, "%s is not written, as there is no plan", lp_path);
    }
    if (result->plan_count > 0 && call_wants(call, EXTRA_SENSITIVITY)) {
        report->sensitivity = plan_sensitivity(job, result->plans);
    }
    call_finish(call, RESULT_PLANS, report);
}
