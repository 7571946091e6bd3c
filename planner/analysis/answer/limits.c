#include "planner/analysis/answer/limits.h"

#include "costmodel/software/launch_checks.h"
#include "inputs/job/sections.h"

#include <math.h>
#include <string.h>

/* A plan is worth a mention from this gain. */
#define NOTABLE_GAIN 1.02

typedef struct {
    Stop stop; /* first, so that it can stand for the whole */
    Stop *callers;
    _Atomic bool dropped;
    bool pending; /* it applies, and has not started */
    bool running;
    bool started;
    bool failed;
    Job job;
    double least_tokens_per_s;
    SearchResult *result;
    Thread thread;
} LiftedSearch;

struct Limits {
    LiftedSearch unlimited; /* under the generic rules */
    LiftedSearch own_mesh;  /* for those who build their mesh themselves */
    double notable_tokens_per_s;
};

/* A plan that is not proved the fastest says little, so these searches end at once. */
static bool lifted_stops(Stop *stop)
{
    LiftedSearch *search = (LiftedSearch *)stop;
    return search->dropped || stop_wanted(search->callers);
}

static void search_lifted(void *argument)
{
    LiftedSearch *search = argument;
    SearchOptions options = {
        .top = 1, .stop = &search->stop, .least_tokens_per_s = search->least_tokens_per_s};
    search->started = true;
    search->failed = !search_plans(&search->job, &options, search->result);
}

static void set_up(Call *call, const Job *job, bool applies, LiftedSearch *search)
{
    *search = (LiftedSearch){
        .stop = {lifted_stops, lifted_stops},
        .callers = call->search.stop,
        .pending = applies && call_wants(call, EXTRA_LIMITS),
        .job = *job,
        .result = call_search_result(call),
        .thread = {.work = search_lifted, .argument = search},
    };
    search->job.launchable = false;
}

static void try_thread(LiftedSearch *search)
{
    search->running = usable_threads() > 1 && start_thread(&search->thread);
    search->pending = !search->running;
}

static void join(LiftedSearch *search)
{
    if (search->running) {
        pthread_join(search->thread.id, NULL);
        search->running = false;
    }
}

static void drop_both(void *argument)
{
    Limits *limits = argument;
    limits->unlimited.dropped = limits->own_mesh.dropped = true;
    join(&limits->unlimited);
    join(&limits->own_mesh);
}

/* This search can start before the ranking's first plan is known: a best-first search opens few
 * more branches for having no plan to beat. */
Limits *limits_begin(Call *call, const Job *job)
{
    Limits *limits = reader_take(call->reader, sizeof *limits);
    LiftedSearch *unlimited = &limits->unlimited;
    set_up(call, job, !job_serves(job) && strcmp(job->software.name, "generic") != 0, unlimited);
    set_up(call, job, *job_launch_rules(job)->own_mesh, &limits->own_mesh);
    call->background = (Background){drop_both, limits};
    if (unlimited->pending && !lift_framework_limits(&unlimited->job)) {
        call_fault(call, "out of memory");
    }
    if (unlimited->pending && job->devices.min == job->devices.max &&
        !job->cluster.torus.dimensions) {
        try_thread(unlimited);
    }
    return limits;
}

/* Limits the search to the best plan's devices and, with `same_slices`, to its slices, and starts
 * it. */
static void aim(LiftedSearch *search, const Plan *best, bool same_slices)
{
    if (!search->pending) {
        return;
    }
    search->job = job_on_devices(&search->job, best->config.devices);
    Cluster *cluster = &search->job.cluster;
    if (same_slices && cluster->torus.dimensions) {
        cluster->torus.shape = grid_slice(cluster, &best->placement.grid);
        cluster->levels[0].size = slice_chips(cluster->torus.shape);
    }
    search->least_tokens_per_s = NOTABLE_GAIN * best->tokens_per_s;
    try_thread(search);
    if (search->pending) {
        search_lifted(search);
    }
}

void limits_aim(Limits *limits, const Plan *best)
{
    limits->notable_tokens_per_s = best ? NOTABLE_GAIN * best->tokens_per_s : INFINITY;
    if (best) {
        aim(&limits->unlimited, best, true);
        aim(&limits->own_mesh, best, false);
    } else {
        drop_both(limits);
    }
}

static const Plan *faster_plan(Call *call, const Limits *limits, LiftedSearch *search)
{
    join(search);
    const SearchResult *result = search->result;
    if (search->failed) {
        call_fault(call, result->fault);
    }
    if (search->started && !result->optimal && isfinite(limits->notable_tokens_per_s)) {
        notes_warn(call->notes, "the search for what the framework's limits cost stopped early");
    }
    bool notable = result->plan_count > 0 && result->optimal &&
                   result->plans->tokens_per_s >= limits->notable_tokens_per_s;
    return notable ? result->plans : NULL;
}

void limits_end(Call *call, Limits *limits, Report *report)
{
    report->unlimited = faster_plan(call, limits, &limits->unlimited);
    report->own_mesh = faster_plan(call, limits, &limits->own_mesh);
}
