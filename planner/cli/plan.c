#include "planner/analysis/answer/limits_search.h"
#include "planner/cli/commands.h"
#include "solver/objective.h"

static Status plan(Answer *answer)
{
    const Job *job = &answer->job;
    const SearchResult *result = &answer->result;
    LimitsSearch limits;
    begin_limits_search(answer, &limits);
    bool searched = search_by_objective(job, &answer->options, &answer->result);
    bool proved = searched && result->plan_count > 0 && result->optimal;
    /* The advice goes by speed, which over a range of devices says nothing of goodput or cost. */
    if (proved && (job->objective == OBJECTIVE_STEP || job->devices.min == job->devices.max)) {
        answer->report.advice = advise_nearby(job, &answer->options, &result->plans[0]);
    }
    Status status = end_limits_search(answer, &limits, proved);
    if (!searched) {
        return answer_fault(result);
    }
    return result->plan_count == 0 ? answer_empty_search(answer) : status;
}

static Status run_plan(const Arguments *arguments)
{
    return answer_job(arguments, plan);
}

const Command PLAN_COMMAND = {
    .name = "plan",
    .operands = "[JOB]",
    .most_operands = 1,
    .takes = TAKES_PLANNING,
    .run = run_plan,
    .summary = "rank the layouts that fit, best first",
    .examples = {{"Train a model on 1,024 GPUs", "--model llama3-70b --cluster dgx-h100 --devices "
                                                 "1024 --sequence 8192 --global-batch 512"},
                 {"Serve it, within limits on latency",
                  "--model llama3-70b --cluster dgx-h100 --devices 16 --input-tokens 2048 "
                  "--output-tokens 256 --max-ttft 2s --max-tpot 50ms"},
                 {"Limit the search of a job file, and write a page with charts",
                  "job.yaml --tp 4,8 --format html -o plan.html"}},
};
