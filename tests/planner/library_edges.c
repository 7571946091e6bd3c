/* The library, given what a careless or an unlucky caller would give it. */
#include "planner/meshplan.h"
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <glpk.h>
#include <math.h>

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define JOB                                                                                        \
    "{model: llama3-8b, cluster: dgx-h100, devices: 16, training: {sequence: 4096, global_batch: " \
    "64}}"

Test(library, a_pricer_that_is_missing_is_a_fault)
{
    const char *key = "cluster.accelerator.kernels.sustained_clock";
    cr_assert(isnan(meshplan_pricer_get(NULL, key)));
    cr_assert(isnan(meshplan_pricer_time(NULL, "step", NULL, 0)));
    cr_assert_eq(meshplan_pricer_set(NULL, key, 0.5), MESHPLAN_FAULT);
    cr_assert_eq(meshplan_result_status(meshplan_pricer_choose(NULL)), MESHPLAN_FAULT);
}

Test(library, missing_names_and_sizes_match_nothing)
{
    meshplan_job *job = meshplan_job_parse(JOB, NULL);
    meshplan_result *checked = meshplan_check(NULL, job, NULL);
    meshplan_pricer *pricer = meshplan_pricer_new(checked, 0);
    cr_assert_not_null(pricer);
    cr_assert(isnan(meshplan_pricer_get(pricer, NULL)));
    cr_assert(isnan(meshplan_pricer_time(pricer, NULL, NULL, 0)));
    cr_assert(isnan(meshplan_pricer_time(pricer, "elementwise", NULL, 1)));
    cr_assert_null(meshplan_choice(NULL, 0));
    cr_assert(!meshplan_nearest_name(NULL, "plan") && !meshplan_nearest_name(OPTIONS("a"), NULL));
    cr_assert_str_eq(meshplan_choice("only", 0), "hardware");
    meshplan_pricer_free(pricer);
    meshplan_result_free(checked);
    meshplan_job_free(job);
}

static int load_topology(void *user, const char *path, const char **bytes, size_t *length)
{
    (void)user;
    *bytes = "SwitchName=s Nodes=gpu[1-2]\n";
    *length = strlen(*bytes);
    return strcmp(path, "-") == 0 ? 0 : ENOENT;
}

Test(library, a_job_that_is_only_named_as_standard_input_leaves_it_free)
{
    meshplan_context *context = meshplan_context_new();
    meshplan_context_set_loader(context, load_topology, NULL);
    meshplan_job *job = meshplan_job_parse(JOB, "-");
    meshplan_result *result =
        meshplan_place(context, job, OPTIONS("topology", "-", "nodes", "gpu[1-2]", "rank", "1"));
    cr_assert_eq(meshplan_result_status(result), MESHPLAN_DONE);
    meshplan_result_free(result);
    meshplan_job_free(job);
    meshplan_context_free(context);
}

/* It is called on the analysis's thread, whose GLPK it leaves 1 MB, all taken. */
static int starve_solver(void *user, size_t done, size_t total)
{
    (void)done;
    (void)total;
    if (!*(bool *)user) {
        *(bool *)user = true;
        glp_mem_limit(1);
        glp_alloc(1023, 1024);
    }
    return 0;
}

Test(library, a_solver_that_fails_under_calibrate_is_a_fault)
{
    write_file(
        "runs.yaml",
        "- job: {model: llama3-70b, devices: 1024, training: {sequence: 4096, global_batch: 512}}\n"
        "  step_time: 5 s\n");
    meshplan_context *context = meshplan_context_new();
    meshplan_context_set_progress(context, starve_solver, &(bool){false});
    meshplan_job *job = meshplan_job_parse(NULL, NULL);
    meshplan_job_set(job, "cluster", "tpu-v5p", NULL);
    meshplan_result *result = meshplan_calibrate(context, job, OPTIONS("runs", "runs.yaml"));
    cr_assert_eq(meshplan_result_status(result), MESHPLAN_FAULT);
    assert_contains(meshplan_result_diagnostic(result, 0)->text, "GLPK failed");
    meshplan_result_free(result);
    meshplan_job_free(job);
    meshplan_context_free(context);
}

Test(library, the_example_in_the_header_compiles)
{
    output_of(run("(echo 'int main(void) {'; sed -n '1,/^#ifndef/s/^ \\*     //p' "
                  "\"$ROOT/planner/meshplan.h\"; echo '}') >example.c && grep -c meshplan_plan "
                  "example.c && cc -fsyntax-only -Wall -Werror -include stdio.h -include "
                  "\"$ROOT/planner/meshplan.h\" example.c"),
              0);
}
