#include "inputs/syntax/units.h"
#include "planner/analysis/answer/answer.h"
#include "planner/cli/commands.h"
#include "solver/objective.h"

/* The search for the best layout costs more than the evaluation, so scripts must ask for it. */
static Status compare_with_best(Answer *answer)
{
    const Arguments *arguments = answer->arguments;
    if (!own_value(arguments, "--versus-best") &&
        (arguments->format == FORMAT_JSON || arguments->format == FORMAT_CSV)) {
        return STATUS_DONE;
    }
    Job free = job_unpinned(&answer->job);
    SearchOptions options = answer->options;
    options.framework_defaults = false;
    options.solver = SOLVER_GLPK;
    if (!search_plans(&free, &options, &answer->other)) {
        return answer_fault(&answer->other);
    }
    answer->report.best = answer->other.plans;
    return STATUS_DONE;
}

/* Leaves 0 if the flag is absent. */
static Status read_measured_step(const Answer *answer, double *measured_s)
{
    const char *const flag = "--measured-step";
    const char *value = own_value(answer->arguments, flag);
    if (value && job_serves(&answer->job)) {
        return refuse_value(flag, value, "expected a training job, as serving has no such step");
    }
    if (value && ((parse_quantity(value, UNIT_NONE, measured_s) &&
                   parse_quantity(value, UNIT_SECONDS, measured_s)) ||
                  *measured_s < 1e-6 || *measured_s > 1e9)) {
        return refuse_value(
            flag, value,
            "expected seconds above 0, such as 4.2, or a time with its unit, such as 850 ms");
    }
    return STATUS_DONE;
}

/* CSV has no place for either. */
static void look_for_losses(Answer *answer, double measured_s)
{
    Report *report = &answer->report;
    if (report->result->plan_count == 0 || job_serves(&answer->job) ||
        report->format == FORMAT_CSV) {
        return;
    }
    const Plan *plan = &report->result->plans[0];
    if (measured_s > 0) {
        report->shortfall = explain_shortfall(&answer->job, plan, measured_s);
    }
    if (plan->fits) {
        find_tweaks(&answer->job, &answer->options, plan, &answer->tweaks);
        report->tweaks = &answer->tweaks;
    }
}

/* A layout that overflows is priced all the same. */
static Status evaluate(Answer *answer)
{
    Report *report = &answer->report;
    report->evaluates = true;
    answer->options.top = 1;
    answer->options.framework_defaults = true;
    double measured_s = 0;
    if (read_measured_step(answer, &measured_s) != STATUS_DONE) {
        return STATUS_BAD_INPUT;
    }
    if (!search_by_objective(&answer->job, &answer->options, &answer->result)) {
        return answer_fault(&answer->result);
    }
    Status status =
        answer->result.plan_count > 0 ? compare_with_best(answer) : answer_empty_search(answer);
    if (report->nearest) {
        report->result = &answer->other;
    }
    look_for_losses(answer, measured_s);
    return status;
}

static Status run_eval(const Arguments *arguments)
{
    return answer_job(arguments, evaluate);
}

static const OwnFlag FLAGS[] = {
    {"--measured-step", "SECONDS", "what a step really takes; shows what could explain the gap",
     false},
    {"--versus-best", NULL, "compare with the best layout in JSON too", false},
    {0},
};

const Command EVAL_COMMAND = {
    .name = "eval",
    .operands = "[JOB]",
    .most_operands = 1,
    .takes = TAKES_PLANNING,
    .flags = FLAGS,
    .run = run_eval,
    .summary = "price and explain one layout",
    .examples = {{"Price a layout on a slower network",
                  "job.yaml --tp 8 --pp 4 --set cluster.levels.leaf.bandwidth=200Gb/s"},
                 {"Ask why a run is slower than it should be",
                  "job.yaml --tp 8 --pp 4 --measured-step 12"}},
};
