/* `export`: which plan to launch. It is the job's, under the rules of the framework that is to run
 * it. A refusal offers the best plan that the framework can run. */
#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"
#include "inputs/syntax/names.h"
#include "planner/analysis/answer/answer.h"
#include "planner/analysis/learn/lessons.h"
#include "planner/export/exporter.h"
#include "planner/report/layout_words.h"
#include "solver/advice/advice.h"
#include "solver/search.h"

#include <string.h>

/* Mirror images of a placement differ only by rounding. */
#define SAME_TIME 1e-6

typedef struct {
    Call *call;
    const Exporter *exporter;
    int rank;         /* 0 if none was asked for */
    bool recommended; /* in the place of the first */
    JobSource source;
    const char *profile; /* whose rules the plan must keep; NULL for any */
    Job *job;
    json_t *job_json;
} Export;

static const Exporter *find_exporter(Call *call)
{
    const char *name = call_option(call, "--to");
    const char *names[EXPORTER_COUNT + 1] = {NULL};
    for (int i = 0; i < EXPORTER_COUNT; i++) {
        names[i] = EXPORTERS[i]->name;
        if (name && strcmp(name, names[i]) == 0) {
            return EXPORTERS[i];
        }
    }
    char list[MAX_MESSAGE / 2];
    Phrase expected = phrase("expected %s", join_names(names, ~0U, list, sizeof list));
    if (!name) {
        refuse_missing(call, "--to", "is missing; %s", expected.text);
    }
    refuse_value(call, "--to", name, expected.text);
}

/* Another framework's overlaps are its own, unless they are off. Its age and the features that it
 * names carry over. */
static bool carries_over(const Node *node)
{
    int which = name_index(SWITCH_NAMES, node->key);
    return node->kind == NODE_SCALAR &&
           (which >= 0 ? which >= SWITCH_COMPILE || strcmp(node->text, "false") == 0
                       : name_index(NAMES("year", "flash_version", "fp8_scaling"), node->key) >= 0);
}

/* The job's source as it would be with the framework's own profile. */
static JobSource source_under_profile(const Export *export)
{
    Reader *reader = export->call->reader;
    const char *flag = reader_format(reader, "--to %s", export->profile);
    const Node *own = node_get(given_keys(reader, &export->source), "software");
    JobSource source = export->source;
    Setting *settings =
        reader_take(reader, (size_t)(source.setting_count + 2 + (own ? node_count(own) : 0)) *
                                sizeof *settings);
    source.settings =
        memcpy(settings, source.settings, (size_t)source.setting_count * sizeof *settings);
    settings[source.setting_count++] = (Setting){"software", "null", flag};
    settings[source.setting_count++] = (Setting){"software.base", export->profile, flag};
    for (const Node *node = own ? own->first : NULL; node; node = node->next) {
        if (carries_over(node)) {
            settings[source.setting_count++] =
                (Setting){reader_format(reader, "software.%s", node->key), node->text,
                          reader_place(reader, node->origin, NULL)};
        }
    }
    return source;
}

/* Reads the job as the one to export. A look at a job that may not be the one gives no warnings. */
static Job *take_job(Export *export, JobSource source, bool warns)
{
    Notes *notes = export->call->notes;
    int warning_count = notes->warning_count;
    Job *job = call_read_job(export->call, read_launchable_job, source, &export->job_json);
    notes->warning_count = warns ? notes->warning_count : warning_count;
    teach_job(export->call, job);
    export->job = job;
    return job;
}

static bool same_rules(const Rules *a, const Rules *b)
{
    const unsigned char *left = (const unsigned char *)a;
    const unsigned char *right = (const unsigned char *)b;
    return memcmp(left, right, sizeof *a) == 0; /* a job is zeroed before it is read */
}

/* The flags that pin a parallel config. They replace the job's layout, and a saved report's. */
static Phrase show_pins(const Job *job, const ParallelConfig *config)
{
    Phrase flags = {""};
    if (job->devices.min < job->devices.max) {
        phrase_add(&flags, "--devices %d ", config->devices);
    }
    if (job->training.global_batch.min < job->training.global_batch.max) {
        phrase_add(&flags, "--global-batch %d ", config->global_batch);
    }
    phrase_add(&flags, "--set 'layout={%s}'", show_keys_as(job, config, ~0U, ": ").text);
    return flags;
}

static _Noreturn void end_with_offer(Export *export, meshplan_status status)
{
    Call *call = export->call;
    Job job = job_unpinned(export->job);
    call->search.top = 1;
    const SearchResult *result = call_search(call, search_plans, &job, &call->search);
    if (result->plan_count > 0) {
        const Plan *plan = result->plans;
        call_error(call, "offer", (Place){.line = 0},
                   "the best plan that %s can reach is %s, at %s a %s; to export it, %sadd %s",
                   export->exporter->name, show_degrees(&plan->config).text,
                   show_seconds(plan->step_s).text, job_serves(&job) ? "token" : "step",
                   export->rank > 1 ? "leave out --rank and " : "",
                   show_pins(&job, &plan->config).text);
    }
    call_end(call, status);
}

/* A pinned placement that no mesh gives may have a mirror image that one does. */
static const SearchResult *search_mirror(Export *export)
{
    Call *call = export->call;
    Job job = *export->job;
    job.launchable = false;
    const SearchResult *pinned = call_search(call, search_by_objective, &job, &call->search);
    job.launchable = true;
    job_unpin(&job, KEY_PLACEMENT);
    job_unpin(&job, KEY_ORDER);
    const SearchResult *free = call_search(call, search_by_objective, &job, &call->search);
    if (pinned->plan_count == 0 || free->plan_count == 0 ||
        pinned->plans->tokens_per_s > free->plans->tokens_per_s * (1 + SAME_TIME)) {
        return NULL;
    }
    notes_warn(call->notes, "%s's mesh differs from the pinned placement, but is no slower",
               export->exporter->name);
    return free;
}

/* An exporter for any software takes a plan that its framework would not. */
static const SearchResult *search_for_export(Export *export)
{
    Call *call = export->call;
    Job *job = export->job;
    if (export->exporter->builds_mesh && !export->rank && *job->software.launch.own_mesh) {
        job->launchable = false;
    } else if (!export->profile) {
        return search_as_launched(call, search_by_objective, job, &call->search);
    }
    const SearchResult *result = call_search(call, search_by_objective, job, &call->search);
    bool placed = job_pins(job, KEY_PLACEMENT) || job_pins(job, KEY_ORDER);
    const SearchResult *mirror =
        result->plan_count == 0 && placed && job_launch_rules(job)->meshes_by_axis_order
            ? search_mirror(export)
            : NULL;
    return mirror ? mirror : result;
}

/* The plan of that rank among the job's. */
static const Plan *find_plan(Export *export, int rank)
{
    Call *call = export->call;
    const Job *job = export->job;
    if (export->profile && bar_job(job)) {
        call_error(call, "conflict", (Place){.file = "--to"}, "%s", about_barred_job(job).text);
        call_end(call, MESHPLAN_BAD_INPUT);
    }
    call->search.top = rank;
    const SearchResult *result = search_for_export(export);
    if (result->plan_count == 0) {
        char reason[MAX_MESSAGE];
        LayoutKey key =
            explain_no_plan(job, call_search(call, search_leanest, job, &call->search), reason);
        if (key < LAYOUT_KEY_COUNT) {
            const Place *place = &call->notes->layout_places[key];
            call_error(call, "conflict", *place, "%s%s",
                       *place->file ? "" : "nothing to export: ", reason);
            end_with_offer(export, MESHPLAN_BAD_INPUT);
        }
        const Choice *schedule = &job->pins.choices[KEY_SCHEDULE];
        bool uncompiled =
            schedule->count == 1 &&
            !mask_has(job->software.launch.schedules_with_compile, schedule->values[0]);
        call_error(call, "no_fit", (Place){.line = 0}, "nothing to export: %s%s", reason,
                   uncompiled ? ". This schedule cannot have compile, which would hold less" : "");
        end_with_offer(export, MESHPLAN_NO_FIT);
    }
    if (result->plan_count < rank) {
        refuse_value(
            call, "--rank", call_option(call, "--rank"),
            phrase("expected at most %d, as the job has no more plans", result->plan_count).text);
    }
    const Plan *plan = &result->plans[rank - 1];
    if (export->recommended && !call->notes->from_report) {
        plan = recommended_plan(call, job, result);
    }
    add_cautions(job, result, plan, call->notes);
    return plan;
}

/* A job for another framework is planned again. But a rank counts in the list that the user saw,
 * so where the job names its software, that plan is kept and checked. */
static void adopt_profile(Export *export, int *rank)
{
    Notes *notes = export->call->notes;
    const char *profile = export->profile;
    const Job *own = export->job;
    const json_t *software = json_object_get(export->job_json, "software");
    bool named = json_is_string(software) || json_object_get(software, "base") ||
                 json_object_get(software, "name");
    bool usual = notes->usual_software;
    if (!profile) {
        take_job(export, export->source, true);
        return;
    }
    const Software *framework = &take_job(export, source_under_profile(export), false)->software;
    if (strcmp(own->software.name, profile) == 0 ||
        same_rules(&own->software.rules, &framework->rules)) {
        JobSource source = export->source;
        source.software = usual && bar_job(own) ? profile : NULL;
        Software *taken = &take_job(export, source, true)->software;
        taken->launch = framework->launch; /* the settings are for its release */
        memcpy(taken->name, framework->name, sizeof taken->name);
        return;
    }
    bool kept = notes->from_report || (software && export->rank);
    const Plan *seen = NULL;
    if (kept && !notes->from_report) {
        take_job(export, export->source, true);
        seen = find_plan(export, *rank);
        *rank = 1;
    }
    Job *job = take_job(export, source_under_profile(export), true);
    if (seen) {
        job_pin_plan(job, seen);
    }
    if (kept || named) {
        notes_warn(notes, "the job's software is %s; %s under %s's rules", own->software.name,
                   kept ? "its plan is priced again" : "it is planned again", profile);
    }
}

void run_export(Call *call)
{
    call_number(call, "--top", MAX_TOP, 1);
    const Exporter *exporter = find_exporter(call);
    int asked = read_rank(call);
    Export export = {call, exporter, .recommended = asked == RANK_RECOMMENDED};
    export.rank = export.recommended ? 1 : asked;
    int rank = export.rank ? export.rank : 1;
    export.source = call_source(call);
    export.source.report_rank = export.recommended ? RANK_RECOMMENDED : rank;
    export.job = call_read_job(call, read_job, export.source, &export.job_json);
    if (job_serves(export.job) != exporter->serves) {
        refuse(call, "--to", "%s is not for %s", exporter->name,
               exporter->serves ? "training; expected a serving job"
                                : "serving; expected a training job, or --to vllm or sglang");
    }
    call_learn_if_asked(call, export.job);
    rank = call->notes->from_report ? 1 : rank;
    export.profile =
        exporter->choose_profile ? exporter->choose_profile(export.job) : exporter->profile;
    adopt_profile(&export, &rank);
    const Plan *plan = find_plan(&export, rank);
    Launch *launch = reader_take(call->reader, sizeof *launch);
    *launch = (Launch){exporter, export.job, export.job_json, .plan = *plan};
    if (exporter->prepare && !exporter->prepare(launch)) {
        call_error(call, "conflict", (Place){.file = "--to"}, "%s cannot run the plan %s: %s",
                   exporter->name, show_degrees(&plan->config).text, launch->obstacle.text);
        end_with_offer(&export, MESHPLAN_BAD_INPUT);
    }

    call_finish(call, RESULT_LAUNCH, launch);
    result_warn(call->result, &launch->caveats);
}
