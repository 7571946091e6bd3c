/* `plan`, which ranks a job's layouts, and `eval`, which explains one. */
#include "costmodel/software/launch_checks.h"
#include "inputs/job/sections.h"
#include "planner/analysis/answer/answer.h"
#include "planner/analysis/answer/limits.h"
#include "planner/analysis/learn/lessons.h"
#include "solver/advice/resplit.h"
#include "solver/search.h"

static void add_serving_findings(Call *call, Report *report)
{
    const Job *job = report->job;
    ServingFindings *findings = &report->serving;
    if (call_wants(call, EXTRA_FRONT)) {
        SearchResult effort;
        if (!search_front(job, &report->options, &findings->front, &effort)) {
            call_fault(call, effort.fault);
        }
        if (!effort.optimal) {
            notes_warn(call->notes, "the search stopped early, so the front may lack points");
        }
        if (!report->evaluates) {
            try_other_way(job, &report->options,
                          report->result->plan_count > 0 ? report->result->plans : NULL,
                          &findings->other_way);
        }
    }
    if (findings->other_way.found) {
        Job other = *job;
        other.serving.disaggregated = !job->serving.disaggregated;
        findings->other_way_run = estimate_run(&other, &findings->other_way.plan);
    }
    if (*report->reason && call_wants(call, EXTRA_ADVICE)) {
        advise_serving(job, &report->options, report->nearest, &findings->advice);
    }
}

static void finish(Call *call, Report *report)
{
    if (job_serves(report->job)) {
        add_serving_findings(call, report);
    }
    answer_finish(call, report);
    if (*report->reason) {
        call_error(call, "no_fit", (Place){.line = 0}, "%s", report->reason);
    }
}

void run_plan(Call *call)
{
    call->search.top = call_number(call, "--top", MAX_TOP, USUAL_TOP);
    Report *report = answer_open(call, read_launchable_job, 0);
    const Job *job = report->job;
    SearchResult *result = call_search_result(call);
    report->result = result;
    Limits *limits = limits_begin(call, job);
    if (!search_by_objective(job, &report->options, result)) {
        call_fault(call, result->fault);
    }
    bool proved = result->plan_count > 0 && result->optimal;
    limits_aim(limits, proved ? result->plans : NULL);
    /* The advice goes by speed, which over a range of devices says nothing of goodput or cost. */
    if (proved && call_wants(call, EXTRA_ADVICE) &&
        ((job->objective == OBJECTIVE_STEP && job->training.deadline_s == 0) ||
         job->devices.min == job->devices.max)) {
        report->advice = advise_nearby(job, &report->options, result->plans);
    }
    if (proved && call_wants(call, EXTRA_ADVICE) && !job_serves(job)) {
        Plan *faster = reader_take(call->reader, sizeof *faster);
        report->resplit =
            find_faster_split(job, result->plans, report->options.stop, faster) ? faster : NULL;
    }
    if (result->plan_count == 0) {
        answer_empty_search(call, report);
    }
    give_learned_ranges(call, job, result->plans, result->plan_count);
    if (result->plan_count > 0 && call_wants(call, EXTRA_RECOMMENDED)) {
        answer_recommend(call, report);
    }
    limits_end(call, limits, report);
    finish(call, report);
}

static void look_for_losses(Call *call, Report *report, double measured_s)
{
    const Plan *plan = &report->result->plans[0];
    if (measured_s > 0) {
        report->shortfall = explain_shortfall(report->job, plan, measured_s);
    }
    if (plan->fits && call_wants(call, EXTRA_CHANGES)) {
        Tweaks *tweaks = reader_take(call->reader, sizeof *tweaks);
        find_tweaks(report->job, &report->options, plan, tweaks);
        report->tweaks = tweaks;
    }
}

/* Returns the step that was measured: the one given, or else the trace's. */
static double read_own_trace(Call *call, Report *report, double measured_s)
{
    const char *path = call_option(call, "--trace");
    if (!path) {
        return measured_s;
    }
    if (job_serves(report->job)) {
        refuse(call, "--trace", "is read only for training; expected a training job");
    }
    Trace *trace = reader_take(call->reader, sizeof *trace);
    *trace = read_trace(call->reader, path, (Origin){.file = "--trace"});
    report->trace = trace;
    return measured_s > 0 ? measured_s : trace->step_s;
}

/* A layout that overflows is priced all the same. */
void run_eval(Call *call)
{
    call_number(call, "--top", MAX_TOP, 1);
    call->search.top = 1;
    Report *report = answer_open(call, read_pinned_job, 0);
    Job *job = reader_take(call->reader, sizeof *job);
    *job = *report->job;
    report->job = job;
    report->evaluates = true;
    report->options.framework_defaults = true;
    const char *measured = call_option(call, "--measured-step");
    if (measured && job_serves(report->job)) {
        refuse_value(call, "--measured-step", measured,
                     "expected a training job, as serving has no such step");
    }
    double measured_s = call_seconds(
        call, "--measured-step", 1e-6, 1e9,
        "expected seconds above 0, such as 4.2, or a time with its unit, such as 850 ms");
    measured_s = read_own_trace(call, report, measured_s);
    if (answer_as_launched(call, report, job) && call_wants(call, EXTRA_BEST)) {
        Job unpinned = job_unpinned(report->job);
        /* The report names these beside any layout that they refine. */
        unpinned.pins.recompute_modules = report->job->pins.recompute_modules;
        unpinned.pins.offload_share = report->job->pins.offload_share;
        unpinned.launchable = !job_serves(job) && !bar_job(job);
        call->search.solver = SOLVER_GLPK;
        const SearchResult *best = call_search(call, search_plans, &unpinned, &call->search);
        report->best = best->plans;
        report->best_proved = best->optimal;
    }
    if (report->result->plan_count > 0 && !job_serves(report->job)) {
        look_for_losses(call, report, measured_s);
    }
    finish(call, report);
}
