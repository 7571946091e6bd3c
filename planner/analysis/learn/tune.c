/* `tune`: which layouts to try next, and the best so far. */
#include "planner/report/tune.h"
#include "costmodel/software/launch_checks.h"
#include "inputs/measurements/run_job.h"
#include "inputs/syntax/names.h"
#include "planner/analysis/answer/answer.h"
#include "planner/analysis/learn/prospects.h"
#include "planner/report/layout_words.h"
#include "solver/learning/cheaper.h"

#include <string.h>

static bool ends_in(const char *path, const char *const *endings)
{
    const char *ending = strrchr(path, '.');
    return ending && name_index(endings, ending) >= 0;
}

/* Unless the caller has given a job, it is the file that is named like one, or else a first file
 * that is no log. */
static void read_files(Call *call, StepRuns *runs)
{
    Reader *reader = call->reader;
    int count;
    const char **paths = call_values(call, "--file", &count);
    for (int i = 0; i < count; i++) {
        if (words_hold(&(Words){paths, i, i}, paths[i])) {
            reader_warn(reader, (Origin){.file = paths[i]}, NULL,
                        "is given twice, and counts once");
            continue;
        }
        if (is_trace(reader, paths[i])) {
            add_traced_run(reader, paths[i], runs);
            continue;
        }
        LogText text = read_log_text(reader, paths[i]);
        RunLog log = read_run_log(reader, &text);
        bool is_job = ends_in(paths[i], NAMES(".yaml", ".yml", ".json")) ||
                      (!log.known && i == 0 && !ends_in(paths[i], NAMES(".log", ".out", ".err")));
        if (is_job && call->job.file) {
            refuse(call, paths[i],
                   "is a second job; expected a log, or a list of runs after --runs");
        } else if (is_job) {
            JobFile *file = reader_take(reader, sizeof *file);
            *file = parse_job_text(reader, &text);
            call->job.file = file;
        } else if (log.known || count == 1) {
            add_logged_run(reader, &log, runs);
        } else {
            reader_warn(reader, text.origin, NULL, "is left out: %s", about_unknown_log(&log));
        }
    }
}

/* Where the user gives no whole job, it is that of the first run, with its layout free. Returns
 * false if there is none. */
static bool settle_job(Call *call)
{
    Reader *reader = call->reader;
    const Lessons *lessons = call->lessons;
    Notes *notes = inner_notes(reader);
    if (call->job.file || lessons->count == 0 ||
        read_job(&call->job, reader_take(reader, sizeof(Job)), notes) ||
        notes->error_code != ERROR_MISSING) {
        return true;
    }
    for (const RunOutcome *run = lessons->runs; run < lessons->runs + lessons->count; run++) {
        if (run->seen) {
            JobFile *file = reader_take(reader, sizeof *file);
            file->tree = job_without_layout(reader, flatten_job(reader, &run->source));
            call->job.file = file;
            return true;
        }
    }
    return false;
}

/* A fork gets its framework's options, which would silently leave out what only the fork has, such
 * as LoRA. The trial would then time another job. */
static bool options_say_the_job(Reader *reader, Launch *launch)
{
    const char *framework = launch->exporter->profile;
    if (!framework || launch->exporter->choose_profile ||
        strcmp(framework, launch->job->software.launch.framework) == 0) {
        return true;
    }
    Job *stock = memcpy(reader_take(reader, sizeof *stock), launch->job, sizeof *stock);
    stock->software.launch = read_preset_launch_rules(reader, framework);
    memcpy(stock->software.name, "it", sizeof "it");
    return !bar_job(stock) || obstructed(launch, "%s", show_job_lack(stock).text);
}

static void add_script(Call *call, Trial *trial, const Prospects *prospects, int index,
                       const char *stem)
{
    const Prospect *prospect = &prospects->items[index];
    const Job *job = prospect->job;
    const Exporter *exporter = own_exporter(job);
    if (!exporter) {
        refuse(call, "--scripts",
               "%s has no launch script; expected the profile of a framework, such as megatron",
               job->software.name);
    }
    Launch *launch = reader_take(call->reader, sizeof *launch);
    *launch = (Launch){exporter, job, prospects->from[index].job_json,
                       .plan = trial->cheaper ? *trial->cheaper : prospect->plan};
    if (!job->launchable || !options_say_the_job(call->reader, launch) ||
        (exporter->prepare && !exporter->prepare(launch))) {
        notes_warn(call->notes, "%s gets no script, as %s cannot run it%s%s",
                   show_degrees(&launch->plan.config).text, exporter->name,
                   *launch->obstacle.text ? ": " : "; `export` says why", launch->obstacle.text);
        return;
    }
    trial->launch = launch;
    trial->script = reader_format(call->reader, "%s.%s", stem,
                                  exporter == &DEEPSPEED_EXPORTER ? "json"
                                  : exporter == &JAX_EXPORTER     ? "py"
                                                                  : "sh");
}

static Trial describe(const Prospects *prospects, int index)
{
    if (index < 0) {
        return (Trial){0};
    }
    const Prospect *prospect = &prospects->items[index];
    return (Trial){prospect, detail_plans(prospects->call, prospect->job, &prospect->plan, 1, 0),
                   .candidate = prospects->from[index].candidate};
}

static int fastest_measured(const Prospects *prospects)
{
    int fastest = -1;
    double most = 0;
    for (int i = 0; i < prospects->count; i++) {
        const Prospect *prospect = &prospects->items[i];
        double tokens = prospect->plan.tokens_per_s * prospect->plan.step_s;
        if (prospect->measured_s > 0 && tokens / prospect->measured_s > most) {
            most = tokens / prospect->measured_s;
            fastest = i;
        }
    }
    return fastest;
}

static void propose(Call *call, const Prospects *prospects, int most, TuneReport *report)
{
    TrialLimits limits = {call_number(call, "--trial-devices", MAX_DEVICES, 0),
                          call_number(call, "--trial-micro-batches", MAX_BATCH, 0)};
    TrialChoice choice = choose_trials(&call->lessons->learning, prospects->hypotheses,
                                       prospects->items, prospects->count, most, prospects->opener);
    for (; report->count < choice.count; report->count++) {
        int index = choice.trials[report->count];
        int number = call->lessons->count + report->count + 1;
        Trial *trial = &report->next[report->count];
        *trial = describe(prospects, index);
        trial->number = number;
        const Prospect *prospect = &prospects->items[index];
        const Prospect *first = &prospects->items[choice.trials[0]];
        trial->chance = prospect == first
                            ? 0
                            : chance_of_beating(&call->lessons->learning, prospect->job,
                                                &prospect->plan, first->job, &first->plan);
        Plan *cheaper = reader_take(call->reader, sizeof *cheaper);
        if (find_cheaper_trial(prospect->job, &prospect->plan, limits, cheaper)) {
            give_learned_ranges(call, prospect->job, cheaper, 1);
            trial->cheaper = cheaper;
        }
        int devices = (trial->cheaper ? cheaper : &prospect->plan)->config.devices;
        if (limits.devices > 0 && devices > limits.devices) {
            notes_warn(call->notes, "trial %d needs %d devices to fit, more than --trial-devices",
                       number, devices);
        }
        if (report->folder) {
            add_script(call, trial, prospects, index, phrase("trial-%d", number).text);
        }
    }
    report->best = describe(prospects, fastest_measured(prospects));
    report->winner = describe(prospects, choice.winner);
    report->least_gain = choice.least_gain;
    report->best_gain = choice.best_gain;
    if (report->folder && choice.count == 0 && choice.winner >= 0) {
        add_script(call, &report->winner, prospects, choice.winner, "winner");
    }
}

static Prospects find_prospects(Call *call, TuneReport *report)
{
    const char *candidates = call_option(call, "--candidates");
    if (candidates) {
        Prospects prospects = read_prospects(call, candidates);
        report->job = prospects.items->job;
        return prospects;
    }
    json_t *json;
    Job *job = call_read_job(call, read_launchable_job, call_source(call), &json);
    if (job_serves(job)) {
        refuse(call, "tune", "has no trials for serving; expected a training job");
    }
    report->job = job;
    Prospects prospects = search_prospects(call, job, json);
    if (prospects.opener < 0) {
        char reason[MAX_MESSAGE];
        LayoutKey key =
            explain_no_plan(job, call_search(call, search_leanest, job, &call->search), reason);
        if (call->lessons->count > 0) {
            notes_warn(call->notes, "there is nothing to try: %s", reason);
        } else if (key < LAYOUT_KEY_COUNT) {
            call_error(call, "conflict", call->notes->layout_places[key], "%s", reason);
            call_end(call, MESHPLAN_BAD_INPUT);
        } else {
            call_error(call, "no_fit", (Place){.line = 0}, "nothing to try: %s", reason);
            call_end(call, MESHPLAN_NO_FIT);
        }
    }
    return prospects;
}

/* Logs alone that say nothing are bad input. */
static void check_runs(Call *call, const StepRuns *runs)
{
    bool said = call->job.file || !call_option(call, "--file");
    for (int i = 0; i < runs->count; i++) {
        said |= runs->runs[i].step_s > 0 || runs->runs[i].overflowed || runs->runs[i].trace;
    }
    Notes *notes = inner_notes(call->reader);
    if (!said && !read_job(&call->job, reader_take(call->reader, sizeof(Job)), notes)) {
        const Place *place = &call->notes->warning_places[0];
        call_error(call, "invalid", *place, "%s", call->notes->warnings[0] + place->message_at);
        call_end(call, MESHPLAN_BAD_INPUT);
    }
}

void run_tune(Call *call)
{
    if (call_option(call, "--write-lp")) {
        refuse(call, "--write-lp", "tune solves many programs; expected it after `meshplan plan`");
    }
    int most = call_number(call, "--top", MOST_TRIALS, USUAL_TRIALS);
    call_source(call);
    StepRuns *runs = call_read_runs(call);
    read_files(call, runs);
    check_runs(call, runs);
    call_learn(call, runs);
    TuneReport *report = reader_take(call->reader, sizeof *report);
    *report = (TuneReport){
        .lessons = call->lessons, .notes = call->notes, .folder = call_option(call, "--scripts")};
    if (settle_job(call)) {
        Prospects prospects = find_prospects(call, report);
        propose(call, &prospects, most, report);
    }
    call_finish(call, RESULT_TUNING, report);
}
