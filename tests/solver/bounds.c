/* A bound must hold of every config below its branch, and not just of those that reach a ranking.
 */
#include "solver/bounds/bounds.h"

#include "costmodel/training/step.h"
#include "solver/placement/problem.h"
#include "tests/solver/random_jobs.h"
#include "tests/support/jobs.h"
#include "tests/support/scale.h"

#include <stdlib.h>

/* Takes random paths down the tree, with two children at most depths. */
typedef struct {
    Context *context;
    Bounder bounder;
    unsigned random;
    const char *text;
    long long checked;
} Prober;

enum { FOLLOWED = 2 };

typedef struct {
    Prober *prober;
    ParallelConfig configs[FOLLOWED];
    int seen;
} Sample;

/* Reservoir sampling. */
static void sample_child(void *visitor, const ParallelConfig *config, Depth depth)
{
    Sample *sample = visitor;
    int place = sample->seen < FOLLOWED ? sample->seen
                                        : rand_r(&sample->prober->random) % (sample->seen + 1);
    if (place < FOLLOWED) {
        sample->configs[place] = *config;
    }
    sample->seen++;
    (void)depth;
}

static void check_complete(Prober *prober, const ParallelConfig *config, const double *bounds)
{
    Context *context = prober->context;
    BlockCosts costs;
    Workload work = context_workload(context, config, &costs);
    Graph graph;
    describe_step(&work, &graph);
    const PlacementSpaces *spaces = context_spaces(context, config);
    for (int i = 0; i < spaces->count; i++) {
        Placed placed;
        if (!place_on_space(context, &work, &graph, &spaces->spaces[i], INFINITY, &placed)) {
            continue;
        }
        double score = placed.step_s / config->global_batch * (1 + 1e-9);
        for (Depth depth = DEPTH_DEVICES; depth < DEPTH_COMPLETE; depth++) {
            cr_assert(bounds[depth] <= score,
                      "depth %d has the bound %g over %g at tp %d, cp %d, pp %d, ep %d, etp %d, "
                      "shard %d, site %d of %s}",
                      depth, bounds[depth], score, config->tp, config->cp, config->pp, config->ep,
                      config->etp, config->shard, i, prober->text);
        }
        cr_assert(space_bound(context, config, &spaces->spaces[i], &graph, true) <= score, "%s}",
                  prober->text);
        prober->checked++;
    }
}

static void descend(Prober *prober, const ParallelConfig *config, Depth depth, double *bounds)
{
    if (depth == DEPTH_COMPLETE) {
        check_complete(prober, config, bounds);
        return;
    }
    if (depth > DEPTH_ROOT) {
        bounds[depth] = fmax(branch_bound(&prober->bounder, config, depth, false),
                             branch_bound(&prober->bounder, config, depth, true));
    }
    Sample sample = {.prober = prober};
    list_children(&(ConfigWalk){prober->context, sample_child, &sample, true}, config, depth);
    for (int i = 0; i < sample.seen && i < FOLLOWED; i++) {
        descend(prober, &sample.configs[i], depth + 1, bounds);
    }
}

static void probe(Context *context, const void *argument)
{
    Prober *prober = *(Prober *const *)argument;
    prober->context = context;
    prober->bounder = (Bounder){.context = context};
    double bounds[DEPTH_COMPLETE];
    for (int round = 0; round < 4; round++) {
        descend(prober, NULL, DEPTH_ROOT, bounds);
    }
}

static long long check_bounds(const Job *job, const char *text, unsigned seed)
{
    Prober own = {.random = seed, .text = text};
    Prober *prober = &own;
    SearchResult result;
    SearchOptions options = {.solver = SOLVER_EXHAUSTIVE, .top = 1};
    cr_assert(context_run(job, &options, &result, probe, &prober), "%s", result.fault);
    return own.checked;
}

/* The limits that keep the exhaustive search short are lifted here. */
Test(bounds, hold_of_sampled_shapes_of_random_jobs)
{
    long long checked = 0;
    unsigned count = scaled_count(300);
    for (unsigned seed = 0; seed < count; seed++) {
        JobText made = random_job((Mix)(seed % 3), 9000 + seed);
        Job job = job_from("%s}", made.text);
        job.pins = (Pins){0};
        job.pins.choices[KEY_OFFLOAD] = (Choice){seed % 4 ? 0 : 2, {OFFLOAD_NONE, OFFLOAD_ALL}};
        checked += check_bounds(&job, made.text, seed);
    }
    cr_assert(checked > 30 * count, "only %lld shapes were checked", checked);
}

Test(bounds, hold_of_sampled_shapes_of_large_jobs)
{
    static const char *const jobs[] = {
        "{model: deepseek-v3, cluster: h100-campus, devices: 24576, software: generic, "
        "training: {sequence: 4096, global_batch: 24576, precision: fp8}",
        "{model: qwen3-235b-a22b, cluster: gb200-nvl72, devices: {max: 1152}, "
        "training: {sequence: 4096, global_batch: {min: 1024, max: 4096}}",
        "{model: llama3-405b, cluster: h100-roce-24k, devices: 16384, software: torchtitan, "
        "training: {sequence: 8192, global_batch: 2048}",
        "{model: gpt3-175b, cluster: dgx-h200, devices: 1536, "
        "training: {sequence: 2048, global_batch: 4608}",
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        Job job = job_from("%s}", jobs[i]);
        long long checked = 0;
        for (unsigned seed = 0; seed < scaled_count(10) || checked == 0; seed++) {
            checked += check_bounds(&job, jobs[i], seed);
            cr_assert(checked > 0 || seed < 100, "no sampled shape fits in %s}", jobs[i]);
        }
    }
}

/* Some group must cross the spine. A bound that overlooks that leaves GLPK 100,000 programs. */
Test(bounds, see_that_a_slow_level_must_be_crossed)
{
    Job job = job_from("{model: llama3-8b, software: generic, devices: 64, cluster: {base: "
                       "dgx-h100, levels: [{name: leaf, size: 2}, {name: spine, bandwidth: 1 "
                       "Gb/s}]}, training: {sequence: 4096, global_batch: 256}}");
    SearchResult result;
    cr_assert(search_plans(&job, &(SearchOptions){.top = 10}, &result) && result.optimal);
    cr_assert_lt(result.programs, 1000);
    search_result_free(&result);
}
