#include "planner/analysis/answer/limits_search.h"

#include "inputs/job/sections.h"

#include <string.h>

/* The plan to beat is found again here: that alone takes a fraction of the ranking's time. */
static void search_beside(void *argument)
{
    LimitsSearch *search = argument;
    const Job *job = search->report->job;
    SearchOptions options = search->report->options;
    options.top = 1;
    Job unlimited = *job;
    SearchResult first;
    if (search_plans(job, &options, &first) && first.optimal && first.plan_count > 0 &&
        lift_framework_limits(&unlimited) &&
        search_past_limits(&unlimited, &options, first.plans, search->result)) {
        search->best_tokens_per_s = first.plans[0].tokens_per_s;
    }
    search_result_free(&first);
}

/* A thread pays only for experts on switched levels. Elsewhere the first plan costs most of the
 * ranking. */
void begin_limits_search(Call *call, const Report *report, LimitsSearch *search)
{
    const Job *job = report->job;
    *search = (LimitsSearch){
        .report = report,
        .applies = call_wants(call, EXTRA_LIMITS) && !job_serves(job) &&
                   strcmp(job->software.name, "generic") != 0,
        .thread = {.work = search_beside, .argument = search},
        .result = call_search_result(call),
    };
    search->started = search->applies && report->options.top > 1 &&
                      report->options.solver == SOLVER_GLPK && job->objective == OBJECTIVE_STEP &&
                      job->devices.min == job->devices.max && model_has_experts(&job->model) &&
                      !job->cluster.torus.dimensions && solver_runs_in_parallel() &&
                      start_thread(&search->thread);
}

const Plan *end_limits_search(Call *call, LimitsSearch *search, const Plan *best)
{
    if (search->started) {
        pthread_join(search->thread.id, NULL);
    }
    if (!best || !search->applies) {
        return NULL;
    }
    SearchResult *result = search->result;
    if (search->best_tokens_per_s != best->tokens_per_s) {
        search_result_free(result);
        Job unlimited = *search->report->job;
        if (!lift_framework_limits(&unlimited)) {
            call_fault(call, "out of memory");
        }
        if (!search_past_limits(&unlimited, &search->report->options, best, result)) {
            call_fault(call, result->fault);
        }
    }
    return result->plan_count > 0 ? result->plans : NULL;
}
