#include "planner/analysis/learn/lessons.h"

#include "inputs/measurements/prior.h"
#include "inputs/measurements/run_job.h"
#include "planner/analysis/answer/answer.h"

#include <string.h>

StepRuns *call_read_runs(Call *call)
{
    StepRuns *runs = reader_take(call->reader, sizeof *runs);
    if (call_option(call, "--runs")) {
        read_step_runs(call->reader, call_option(call, "--runs"), runs);
    }
    return runs;
}

const char *price_as_run(Call *call, Job *job, Plan *plan)
{
    if (job_serves(job)) {
        return "it serves; expected a training job";
    }
    if (job->devices.min != job->devices.max ||
        job->training.global_batch.min != job->training.global_batch.max) {
        return "it has a range of devices or of batches; expected one of each";
    }
    SearchOptions options = {.top = 1, .framework_defaults = true};
    int warning_count = call->notes->warning_count; /* whatever `export` would say */
    const SearchResult *result = search_as_launched(call, search_nearest_fit, job, &options);
    call->notes->warning_count = warning_count;
    if (result->plan_count > 0) {
        *plan = result->plans[0];
        return NULL;
    }
    char *reason = reader_take(call->reader, MAX_MESSAGE);
    explain_no_plan(job, result, reason);
    return reason;
}

static bool pins_one(const Job *job, LayoutKey key)
{
    return job->pins.choices[key].count == 1;
}

static void warn_of_job(Reader *reader, const StepRun *run, const Job *job, const Notes *notes)
{
    for (int i = 0; i < notes->warning_count; i++) {
        notes_pass_on(reader->notes, "", notes, i);
    }
    /* A time belongs to one layout. Any three of the four degrees give the last. */
    if (job->devices.max > 1 && !pins_one(job, KEY_TP) && !pins_one(job, KEY_PP) &&
        !pins_one(job, KEY_DP) && !job_pins(job, KEY_PLACEMENT)) {
        reader_warn(reader, run->origin, NULL,
                    "the job pins none of tp, pp and dp, so the run is taken to have had the "
                    "best layout; give the one that ran");
    }
}

bool observe_run(Call *call, const StepRun *run, const Node *context, const Node *cluster,
                 JobSource *source, Observation *seen)
{
    Reader *reader = call->reader;
    if (run->step_s == 0 && !run->overflowed) {
        return false;
    }
    Job *job = reader_take(reader, sizeof *job);
    Notes *notes = inner_notes(reader);
    *seen = (Observation){job,
                          .step_s = run->step_s,
                          .peak_bytes = run->peak_bytes,
                          .peak_is_reserved = run->peak_is_reserved,
                          .overflowed = run->overflowed,
                          .trusted = run->trusted};
    const char *problem = find_run_job(reader, run, context, source);
    JobSource placed = *source;
    placed.cluster = cluster;
    if (!problem && !read_pinned_job(&placed, job, notes)) {
        const char *flag_hint = strstr(notes->error, " (--");
        if (run->source.file && cluster && notes->error_code == ERROR_MISSING && flag_hint) {
            reader_fail(reader, run->origin, NULL,
                        "in this run's job: %.*s. `calibrate` needs each run's whole job",
                        (int)(flag_hint - notes->error), notes->error);
        }
        if (run->source.file) {
            reader_fail(reader, run->origin, NULL, "in this run's job: %s", notes->error);
        }
        problem = reader_format(reader, "%s: %s", notes->error_place.key,
                                notes->error + notes->error_place.message_at);
    }
    if (!problem) {
        warn_of_job(reader, run, job, notes);
        problem = price_as_run(call, job, &seen->plan);
    }
    if (problem && run->source.file) {
        reader_fail(reader, run->origin, NULL, "this run's job cannot be priced: %s", problem);
    }
    if (problem) {
        reader_warn(reader, run->origin, NULL,
                    "nothing is learned from this run, as its job cannot be priced: %s", problem);
    }
    return !problem;
}

const char *about_broken_run(Call *call, const Observation *seen, const Shortfall *shortfall)
{
    Phrase what =
        shortfall->measured_s > 0
            ? phrase("the step took %s where %s is predicted", show_seconds(seen->step_s).text,
                     show_seconds(seen->plan.step_s).text)
            : phrase("it overflowed where only %s is predicted",
                     show_memory(seen->plan.memory.peak_bytes).text);
    return reader_format(
        call->reader,
        "the run is called broken and left out: %s. %s. If it is sound, give it `trusted: true` in "
        "a file of runs",
        what.text,
        shortfall->measured_s > 0 ? show_likely_causes(seen->job, shortfall).text
                                  : "Check its job, and whether another process held the device");
}

static void conclude(Call *call, Lessons *lessons, RunOutcome *run)
{
    const Observation *seen = run->seen;
    Job taught = *seen->job;
    apply_learning(&lessons->learning, &taught);
    Plan plan;
    reprice_plan(&taught, &seen->plan, &plan);
    run->learned_s = plan.step_s;
    if (seen->step_s > 0 && is_far_outside(&seen->plan, seen->step_s)) {
        run->shortfall = explain_shortfall(seen->job, &seen->plan, seen->step_s);
        run->shortfall.broken = seen->standing == STANDING_BROKEN;
    }
    if (seen->standing == STANDING_BROKEN) {
        reader_warn(call->reader, run->given->origin, NULL, "%s",
                    about_broken_run(call, seen, &run->shortfall));
    } else if (!lessons->job && seen->step_s > 0) {
        lessons->job = seen->job;
        lessons->effects = learned_effects(&lessons->learning, seen->job);
    }
}

void call_learn(Call *call, const StepRuns *runs)
{
    Reader *reader = call->reader;
    Lessons *lessons = reader_take(reader, sizeof *lessons);
    Observation *seen = reader_take(reader, (size_t)runs->count * sizeof *seen);
    JobSource own = call_source(call);
    const Node *context = runs->count > 0 ? flatten_job(reader, &own) : NULL;
    int count = 0;
    for (; lessons->count < runs->count; lessons->count++) {
        RunOutcome *run = &lessons->runs[lessons->count];
        run->given = &runs->runs[lessons->count];
        if (observe_run(call, run->given, context, NULL, &run->source, &seen[count])) {
            run->seen = &seen[count++];
        }
    }
    Prior prior = read_prior(reader, runs->prior);
    learn(&lessons->learning, &prior, seen, count);
    for (RunOutcome *run = lessons->runs; run < lessons->runs + lessons->count; run++) {
        if (run->seen) {
            conclude(call, lessons, run);
        }
    }
    call->lessons = lessons;
}

void call_learn_if_asked(Call *call, const Job *job)
{
    if (job_serves(job) && call_option(call, "--runs")) {
        refuse(call, "--runs", "says nothing of serving; expected a training job");
    }
    if (!call->lessons && call_option(call, "--runs")) {
        call_learn(call, call_read_runs(call));
    }
}

void teach_job(const Call *call, Job *job)
{
    if (call->lessons) {
        apply_learning(&call->lessons->learning, job);
    }
}

void give_learned_ranges(const Call *call, const Job *job, Plan *plans, int count)
{
    for (int i = 0; call->lessons && i < count; i++) {
        set_learned_range(&call->lessons->learning, job, &plans[i]);
    }
}

const Learning *call_learning(Call *call)
{
    if (!call->lessons) {
        call_learn(call, call_read_runs(call));
    }
    return &call->lessons->learning;
}
