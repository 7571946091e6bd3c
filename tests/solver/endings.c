/* The ways that a search can end other than with its proof, and searches side by side. */
#include "planner/cli/commands.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <criterion/redirect.h>
#include <glpk.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define SMALL_JOB                                                                                  \
    "{model: llama3-8b, cluster: dgx-h100, devices: %d, training: {sequence: 4096, "               \
    "global_batch: 64}}"

/* Leaves GLPK a kilobyte, so that its next program fails in its own allocator. */
static void starve_glpk(void)
{
    glp_mem_limit(1);
    glp_alloc(1023, 1024);
}

/* The callback runs on the thread that searches. */
static int starve_once(void *starved, size_t done, size_t total)
{
    (void)done, (void)total;
    if (!*(bool *)starved) {
        starve_glpk();
    }
    *(bool *)starved = true;
    return 0;
}

Test(endings, a_failure_in_glpk_is_a_message_and_exit_3)
{
    static Arguments arguments = {.format = "text"};
    char text[256];
    snprintf(text, sizeof text, SMALL_JOB, 16);
    meshplan_job *job = meshplan_job_parse(text, NULL);
    meshplan_context *context = meshplan_context_new();
    meshplan_context_set_progress(context, starve_once, &(bool){false});
    cr_redirect_stdout();
    cr_redirect_stderr();
    meshplan_result *result = meshplan_plan(context, job, NULL);
    cr_assert_eq((int)print_result(find_command("plan"), &arguments, result), 3);
    meshplan_result_free(result);
    meshplan_context_free(context);
    meshplan_job_free(job);
    fflush(NULL);
    char message[256] = "";
    cr_assert(fgets(message, sizeof message, cr_get_redirected_stderr()));
    assert_contains(message, "GLPK failed: ");
    assert_contains(message, "memory allocation limit exceeded");
    cr_assert_stdout_eq_str("");
}

Test(endings, a_search_works_again_after_glpk_has_failed)
{
    Job job = job_from(SMALL_JOB, 16);
    double step_s = best_plan(&job).step_s;
    SearchResult result;
    starve_glpk();
    cr_assert_not(search_plans(&job, &(SearchOptions){.top = 1}, &result));
    cr_assert_eq(result.plan_count, 0);
    search_result_free(&result);
    cr_assert_eq(best_plan(&job).step_s, step_s);
}

/* As where the library can start no thread of its own. */
Test(endings, a_search_leaves_its_threads_own_problems_in_glpk)
{
    glp_prob *own = glp_create_prob();
    glp_add_rows(own, 3);
    int blocks[2];
    glp_mem_usage(&blocks[0], NULL, NULL, NULL);
    Job job = job_from(SMALL_JOB, 16);
    best_plan(&job);
    glp_mem_usage(&blocks[1], NULL, NULL, NULL);
    cr_assert(blocks[1] == blocks[0] && glp_get_num_rows(own) == 3);
    glp_free_env();
}

/* This exhaustive search would run for hours. The signal is sent once the program catches it,
 * which the second bit of SigCgt shows. */
Test(endings, ctrl_c_prints_the_best_so_far_as_unproved)
{
    if (access("/proc/self/status", R_OK) != 0) {
        cr_skip_test("there is no /proc to see the handler in");
    }
    Outcome outcome = run(
        "\"$MESHPLAN\" plan --model deepseek-v3 --cluster dgx-h100 --devices 16384 --sequence 4096 "
        "--global-batch 16384 --solver exhaustive --format json & pid=$!\n"
        "while [ -e /proc/$pid ] && ! { grep -qs '^Name:.meshplan' /proc/$pid/status &&\n"
        "    grep -qs '^SigCgt:.*[2367abef]$\\|^State:.Z' /proc/$pid/status; }; do sleep 0.01; "
        "done\n"
        "kill -INT $pid; wait $pid");
    output_of(outcome, 0);
    json_t *report = json_of(outcome);
    cr_assert(json_is_false(json_at(report, "search.optimal")));
    cr_assert(number_at(report, "search.gap") > 0);
    cr_assert(json_is_true(json_at(report, "plans.0.fits")));
    assert_contains(outcome.err, "the ranking is unproved");
}

Test(endings, a_cut_off_keeps_just_the_plans_that_beat_it)
{
    Job job = job_from(SMALL_JOB, 32);
    SearchResult all;
    cr_assert(search_plans(&job, &(SearchOptions){.top = 10}, &all));
    for (int wanted = 0; wanted < 4; wanted++) {
        SearchOptions options = {.top = 10,
                                 .least_tokens_per_s = all.plans[wanted].tokens_per_s * (1 + 1e-7)};
        SearchResult some;
        cr_assert(search_plans(&job, &options, &some) && some.optimal);
        cr_assert_eq(some.plan_count, wanted);
        for (int i = 0; i < wanted; i++) {
            cr_assert_eq(some.plans[i].step_s, all.plans[i].step_s);
        }
        search_result_free(&some);
    }
    search_result_free(&all);
}

typedef struct {
    Job job;
    SearchResult result;
    bool done;
} Task;

static void *search_task(void *argument)
{
    Task *task = argument;
    task->done = search_plans(&task->job, &(SearchOptions){.top = 10}, &task->result);
    return NULL;
}

/* Under the sanitizers, this also shows that a thread leaves nothing behind in GLPK. */
Test(endings, searches_in_threads_give_what_they_give_alone)
{
    static Task tasks[4];
    pthread_t threads[COUNT_OF(tasks)];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        tasks[i].job = job_from(SMALL_JOB, 8 << i);
    }
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, search_task, &tasks[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
        cr_assert(tasks[i].done && tasks[i].result.programs > 0);
        cr_assert_eq(tasks[i].result.plans[0].step_s, best_plan(&tasks[i].job).step_s);
        search_result_free(&tasks[i].result);
    }
}
