#include "planner/analysis/learn/prospects.h"

#include "costmodel/run/run.h"
#include "inputs/measurements/run_job.h"
#include "planner/analysis/answer/answer.h"
#include "planner/report/layout_words.h"
#include "solver/learning/cheaper.h"
#include "solver/learning/neighbours.h"

#include <math.h>
#include <string.h>

/* Sets of degrees that are considered, and of those the first whose other options are too. */
enum { RANKED = 16, WITH_NEIGHBOURS = 3 };

/* A hypothesis with this chance has so many of its own. */
#define LIKELY_FAULT 0.1
enum { HEDGES = 3 };

_Static_assert(MAX_CANDIDATES + MAX_RUNS <= MAX_PROSPECTS, "each has room");

static Prospects no_prospects(Call *call)
{
    Reader *reader = call->reader;
    const Lessons *lessons = call->lessons;
    Observation *runs = reader_take(reader, (size_t)lessons->count * sizeof *runs);
    int count = 0;
    for (int i = 0; i < lessons->count; i++) {
        if (lessons->runs[i].seen) {
            runs[count++] = *lessons->runs[i].seen;
        }
    }
    Prospects prospects = {call, reader_take(reader, MAX_PROSPECTS * sizeof(Prospect)),
                           reader_take(reader, MAX_PROSPECTS * sizeof(Provenance)), .opener = -1,
                           .hypotheses = reader_take(reader, sizeof(Hypotheses))};
    weigh_faults(&lessons->learning.prior, runs, count, prospects.hypotheses);
    return prospects;
}

/* A job as the prospects need it. */
typedef struct {
    Job *taught;
    const Job *untaught;
    json_t *json;
} Subject;

static Subject teach(Call *call, Job *job, json_t *json)
{
    Job *untaught = reader_take(call->reader, sizeof *untaught);
    *untaught = *job;
    teach_job(call, job);
    return (Subject){job, untaught, json};
}

static Prospect *add_prospect(Prospects *prospects, Subject subject, const Plan *plan)
{
    const Job *job = subject.taught;
    Prospect *prospect = &prospects->items[prospects->count];
    prospects->from[prospects->count++] = (Provenance){-1, plan->step_s, subject.json};
    prospect->job = job;
    prospect->untaught = subject.untaught;
    reprice_plan(job, plan, &prospect->plan);
    give_learned_ranges(prospects->call, job, &prospect->plan, 1);
    return prospect;
}

/* Its place; the count if there is none. */
static int find_prospect(const Prospects *prospects, const ParallelConfig *config)
{
    int at = 0;
    while (at < prospects->count && !same_config(&prospects->items[at].plan.config, config)) {
        at++;
    }
    return at;
}

static int find_or_add(Prospects *prospects, Subject subject, const Plan *plan)
{
    int at = find_prospect(prospects, &plan->config);
    if (at == prospects->count) {
        add_prospect(prospects, subject, plan);
    }
    return at;
}

/* A log gives the vocabulary as it was padded. The cluster may have been described anew since. */
static bool same_work(const Job *a, const Job *b)
{
    return fabs(model_parameters(&a->model) / model_parameters(&b->model) - 1) < 0.01 &&
           a->model.layers == b->model.layers && a->training.sequence == b->training.sequence &&
           a->training.precision == b->training.precision &&
           a->training.optimizer == b->training.optimizer &&
           strcmp(a->software.launch.framework, b->software.launch.framework) == 0 &&
           a->training.lora.rank == b->training.lora.rank &&
           strcmp(a->cluster.accelerator.name, b->cluster.accelerator.name) == 0;
}

/* A file of runs states each one's job, but a log's may not be the one that the user meant. */
static void warn_of_other_work(Call *call, const RunOutcome *run)
{
    const Job *ran = run->seen->job;
    if (run->given->log) {
        reader_warn(call->reader, run->given->origin, NULL,
                    "ran another job, so it teaches but cannot win: %s parameters, sequence %d, "
                    "%s, %s. It is priced on %s; leave it out if it ran elsewhere",
                    show_parameters(model_parameters(&ran->model)).text, ran->training.sequence,
                    PRECISION_NAMES[ran->training.precision], ran->software.name,
                    ran->cluster.name);
    }
}

static bool is_full_size(const ParallelConfig *run, const ParallelConfig *job)
{
    return run->devices == job->devices && run->global_batch == job->global_batch;
}

static bool is_cheaper(const ParallelConfig *run, const ParallelConfig *job)
{
    return !is_full_size(run, job) && run->devices <= job->devices &&
           run->global_batch <= job->global_batch;
}

/* Of several runs of one plan, the fastest that is not broken stands. One overflow rules it out. */
static void mark_as_tried(Prospect *prospect, const Observation *run)
{
    bool timed = run->step_s > 0 && !run->overflowed;
    bool sound = timed && run->standing != STANDING_BROKEN;
    if (timed && is_full_size(&run->plan.config, &prospect->plan.config)) {
        bool better = sound != prospect->sound ? sound : run->step_s < prospect->measured_s;
        prospect->measured_s =
            better || prospect->measured_s == 0 ? run->step_s : prospect->measured_s;
    }
    prospect->tried = true;
    prospect->overflowed |= run->overflowed && run->standing != STANDING_BROKEN;
    prospect->sound = (prospect->sound || sound) && !prospect->overflowed;
}

static bool keeps_pins(const Job *job, const ParallelConfig *config)
{
    bool allowed = true;
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        allowed &=
            !key_matters(job, config, key) || job_allows(job, key, config_value(config, key));
    }
    return allowed;
}

/* A run may have had other features than the job, so it keeps its own. */
static Prospect *add_run(Prospects *prospects, const RunOutcome *run)
{
    Call *call = prospects->call;
    json_t *json;
    Job *own = call_read_job(call, read_pinned_job, run->source, &json);
    own->launchable = run->seen->job->launchable;
    return add_prospect(prospects, teach(call, own, json), &run->seen->plan);
}

static void add_neighbours(Prospects *prospects, const Job *searched, Subject subject,
                           const Plan *plan)
{
    Plan found[MAX_NEIGHBOURS];
    int count = find_neighbours(searched, &prospects->call->search, plan, found);
    for (int i = 0; i < count; i++) {
        find_or_add(prospects, subject, &found[i]);
    }
}

/* Returns the place of the fastest, or -1. */
static int add_own_runs(Prospects *prospects, Subject subject, const ParallelConfig *size)
{
    const Lessons *lessons = prospects->call->lessons;
    const Job *job = subject.taught;
    Prospect *items = prospects->items;
    int fastest = -1;
    for (const RunOutcome *run = lessons->runs; run < lessons->runs + lessons->count; run++) {
        const Observation *seen = run->seen;
        if (!seen) {
            continue;
        }
        if (!same_work(job, seen->job)) {
            warn_of_other_work(prospects->call, run);
            continue;
        }
        const ParallelConfig *config = &seen->plan.config;
        int at = find_prospect(prospects, config);
        Plan full;
        if (at == prospects->count && is_full_size(config, size) && keeps_pins(job, config)) {
            add_run(prospects, run);
        } else if (is_cheaper(config, size) && find_full_plan(job, config, &full)) {
            at = find_or_add(prospects, subject, &full);
        }
        if (at < prospects->count) {
            mark_as_tried(&items[at], seen);
            bool faster = fastest < 0 || items[at].plan.step_s < items[fastest].plan.step_s;
            fastest = items[at].sound && faster ? at : fastest;
        }
    }
    return fastest;
}

/* The fastest plans under each likely fault. */
static void add_hedges(Prospects *prospects, const Job *searched, Subject subject,
                       const ParallelConfig *size)
{
    const Hypotheses *hypotheses = prospects->hypotheses;
    SearchOptions options = prospects->call->search;
    options.top = HEDGES;
    for (const Hypothesis *one = hypotheses->of; one < hypotheses->of + hypotheses->count; one++) {
        if (one->chance < LIKELY_FAULT) {
            continue;
        }
        Job job = job_at_size(subject.untaught, size);
        job.spare_imbalance = searched->spare_imbalance;
        apply_learning(&one->learning, &job);
        const SearchResult *found = call_search(prospects->call, search_plans, &job, &options);
        for (int i = 0; i < found->plan_count; i++) {
            find_or_add(prospects, subject, &found->plans[i]);
        }
    }
}

/* Plans keep room for uneven routing, where any can. */
Prospects search_prospects(Call *call, Job *job, json_t *json)
{
    Prospects prospects = no_prospects(call);
    Subject subject = teach(call, job, json);
    SearchOptions options = call->search;
    bool open = job->devices.min < job->devices.max ||
                job->training.global_batch.min < job->training.global_batch.max;
    options.top = open ? 1 : RANKED; /* the runs must not move the size of the next trial */
    const SearchResult *ranking =
        call_search(call, search_by_objective, open ? subject.untaught : job, &options);
    ParallelConfig size = {.devices = job->devices.max,
                           .global_batch = job->training.global_batch.max};
    if (ranking->plan_count == 0) {
        add_own_runs(&prospects, subject, &size);
        return prospects;
    }
    size = ranking->plans->config;
    *job = job_at_size(job, &size);
    options.top = RANKED;
    const SearchResult *sized = open ? call_search(call, search_plans, job, &options) : ranking;
    ranking = sized->plan_count > 0 ? sized : ranking;
    Recommendation found;
    recommend(job, &options, call_learning(call), ranking, &found);
    bool roomy = found.chosen.holds_imbalance && job_with_headroom(job).spare_imbalance > 0;
    Job searched = roomy ? job_with_headroom(job) : *job;
    ranking = roomy ? call_search(call, search_plans, &searched, &options) : ranking;
    if (found.cut_short || (!ranking->optimal && job->objective == OBJECTIVE_STEP)) {
        notes_warn(call->notes, "the search stopped early, so a better trial may exist");
    }
    int fastest = add_own_runs(&prospects, subject, &size);
    prospects.opener = find_or_add(&prospects, subject, &found.chosen.plan);
    for (int i = 0; i < ranking->plan_count; i++) {
        find_or_add(&prospects, subject, &ranking->plans[i]);
        if (i < WITH_NEIGHBOURS) {
            add_neighbours(&prospects, &searched, subject, &ranking->plans[i]);
        }
    }
    if (fastest >= 0) {
        add_neighbours(&prospects, &searched, subject, &prospects.items[fastest].plan);
    }
    add_hedges(&prospects, &searched, subject, &size);
    return prospects;
}

/* Candidates of one layout may differ in their features, which shows in their estimates. Returns
 * whether the run was of any. */
static bool mark_candidates(Prospects *prospects, const Observation *run, bool exactly)
{
    const ParallelConfig *ran = &run->plan.config;
    bool found = false;
    for (int i = 0; i < prospects->count; i++) {
        Prospect *prospect = &prospects->items[i];
        const ParallelConfig *config = &prospect->plan.config;
        bool same = exactly ? same_config(ran, config) &&
                                  fabs(prospects->from[i].prior_s / run->plan.step_s - 1) < 1e-9
                            : same_config(ran, config) ||
                                  (is_cheaper(ran, config) && same_but_for_size(ran, config));
        if (same && same_work(prospect->job, run->job)) {
            mark_as_tried(prospect, run);
            found = true;
        }
    }
    return found;
}

Prospects read_prospects(Call *call, const char *path)
{
    Reader *reader = call->reader;
    Prospects prospects = no_prospects(call);
    JobSource own = call_source(call);
    const Node *context = flatten_job(reader, &own);
    const Node *list = read_candidates(reader, path, MAX_CANDIDATES);
    for (const Node *keys = list->first; keys; keys = keys->next) {
        json_t *json;
        Job *job =
            call_read_job(call, read_pinned_job, job_with_keys(reader, context, keys), &json);
        Plan plan;
        const char *problem = price_as_run(call, job, &plan);
        if (problem) {
            node_fail(reader, keys, "cannot be priced: %s", problem);
        }
        Prospect *added = add_prospect(&prospects, teach(call, job, json), &plan);
        for (int i = 0; i < prospects.count - 1; i++) { /* a repeat is never proposed */
            added->tried |= same_config(&prospects.items[i].plan.config, &plan.config) &&
                            prospects.from[i].prior_s == plan.step_s;
        }
        prospects.from[prospects.count - 1].candidate = prospects.count - 1;
    }
    const Prospect *first = prospects.items;
    const Lessons *lessons = call->lessons;
    for (const RunOutcome *run = lessons->runs; run < lessons->runs + lessons->count; run++) {
        const Observation *seen = run->seen;
        if (seen && !mark_candidates(&prospects, seen, true) &&
            !mark_candidates(&prospects, seen, false) && same_work(first->job, seen->job) &&
            is_full_size(&seen->plan.config, &first->plan.config)) {
            mark_as_tried(add_run(&prospects, run), seen);
        }
    }
    return prospects;
}
