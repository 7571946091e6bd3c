#include "planner/analysis/answer/limits_search.h"

#include "inputs/job/features.h"

#include <string.h>

/* CSV has no place for the answer, and `generic` has no limits to lose. */
static bool applies(const Answer *answer)
{
    return answer->arguments->format != FORMAT_CSV && !job_serves(&answer->job) &&
           strcmp(answer->job.software.name, "generic") != 0;
}

/* The plan to beat is found again here: that alone takes a fraction of the ranking's time. */
static void *search_beside(void *argument)
{
    LimitsSearch *search = argument;
    const Answer *answer = search->answer;
    SearchOptions options = answer->options;
    options.top = 1;
    Job unlimited = answer->job;
    SearchResult first;
    if (search_plans(&answer->job, &options, &first) && first.optimal && first.plan_count > 0 &&
        lift_framework_limits(&unlimited) &&
        search_past_limits(&unlimited, &options, first.plans, &search->result)) {
        search->best_tokens_per_s = first.plans[0].tokens_per_s;
    }
    search_result_free(&first);
    return NULL;
}

/* It pays only for experts on switched levels. Elsewhere the first plan costs most of the ranking.
 */
void begin_limits_search(const Answer *answer, LimitsSearch *search)
{
    const Job *job = &answer->job;
    *search = (LimitsSearch){.answer = answer};
    search->started = applies(answer) && answer->options.top > 1 &&
                      answer->options.solver == SOLVER_GLPK && job->objective == OBJECTIVE_STEP &&
                      job->devices.min == job->devices.max && model_has_experts(&job->model) &&
                      !job->cluster.torus.dimensions &&
                      start_thread(&search->thread, search_beside, search);
}

Status end_limits_search(Answer *answer, LimitsSearch *search, bool wanted)
{
    if (search->started) {
        pthread_join(search->thread, NULL);
    }
    if (!wanted || !applies(answer)) {
        search_result_free(&search->result);
        return STATUS_DONE;
    }
    const Plan *best = &answer->result.plans[0];
    answer->other = search->result;
    if (search->best_tokens_per_s != best->tokens_per_s) {
        search_result_free(&answer->other);
        Job unlimited = answer->job;
        if (!lift_framework_limits(&unlimited)) {
            return out_of_memory();
        }
        if (!search_past_limits(&unlimited, &answer->options, best, &answer->other)) {
            return answer_fault(&answer->other);
        }
    }
    answer->report.unlimited = answer->other.plan_count > 0 ? answer->other.plans : NULL;
    return STATUS_DONE;
}
