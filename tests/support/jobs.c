#include "tests/support/jobs.h"

#include "inputs/job/job_file.h"
#include "solver/search.h"
#include "solver/serving/search.h"

#include <stdarg.h>
#include <stdio.h>

Job job_from(const char *format, ...)
{
    char text[16384];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    Job job;
    Notes notes = {0};
    bool read = read_job(&(JobSource){.text = text}, &job, &notes);
    cr_assert(read, "%s\nin\n%s", notes.error, text);
    return job;
}

static Plan first_plan(bool done, SearchResult *result)
{
    cr_assert(done, "%s", result->fault);
    cr_assert(result->plan_count > 0, "no plan, for reason %d",
              furthest_rejection(&result->rejections));
    Plan plan = result->plans[0];
    search_result_free(result);
    return plan;
}

Plan evaluate(const Job *job)
{
    SearchResult result;
    if (job_serves(job)) {
        SearchOptions options = {.top = 1, .framework_defaults = true};
        bool done = search_plans(job, &options, &result);
        return first_plan(
            done && (result.plan_count > 0 || search_nearest_serving(job, &options, &result)),
            &result);
    }
    return first_plan(
        search_nearest_fit(job, &(SearchOptions){.framework_defaults = true}, &result), &result);
}

Plan best_plan(const Job *job)
{
    SearchResult result;
    return first_plan(search_plans(job, &(SearchOptions){.top = 1}, &result), &result);
}

void assert_cuts_hold(const Job *job, const Plan *plan, const char *text)
{
    for (int level = 0; level < job->cluster.level_count; level++) {
        cr_assert(plan->cuts[level].bound_s <= plan->step_s * (1 + 1e-9),
                  "level %d's cut is beaten in %s}", level, text);
    }
}
