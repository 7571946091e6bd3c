#include "planner/export/choice.h"

#include "planner/analysis/answer/cautions.h"
#include "planner/analysis/answer/no_plan.h"
#include "planner/report/layout_words.h"
#include "solver/nearest.h"
#include "solver/objective.h"

#include <stdlib.h>
#include <string.h>

/* Plans among which a refusal looks for one to offer. */
enum { OFFER_CANDIDATES = 10 };

/* A first plan that the framework slows down gives way to one that is this much faster. */
#define CLEAR_GAIN 1.02

static Status read_export_job(Export *export)
{
    char *text = NULL;
    JobSource source = job_source(export->arguments);
    source.report_rank = export->rank ? export->rank : 1;
    source.whole_json = &text;
    bool read = read_job(&source, &export->job, &export->notes);
    export->job_json = read ? json_loads(text, 0, NULL) : NULL;
    free(text);
    if (!read) {
        return complain(STATUS_BAD_INPUT, "%s", export->notes.error);
    }
    return export->job_json ? STATUS_DONE : out_of_memory();
}

/* Of another framework's profile, only its age and what the job turns off carry over. */
static json_t *software_for(const char *profile, const json_t *own)
{
    static const char *const kept[] = {"year",       "flash_attention", "tp_overlap",
                                       "dp_overlap", "param_overlap",   "ep_overlap",
                                       "cuda_graphs"};
    json_t *software = json_pack("{s:s}", "base", profile);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        json_t *value = json_object_get(own, kept[i]);
        if (json_is_false(value) || (i == 0 && value)) {
            json_object_set(software, kept[i], value);
        }
    }
    return software;
}

/* The job as it would be with the framework's own profile. `json` is the caller's to release. */
static Status read_under_profile(const Export *export, Job *job, json_t **json)
{
    const char *profile = export->launch.exporter->profile;
    *json = json_copy(export->job_json);
    json_t *software = software_for(profile, json_object_get(*json, "software"));
    char *text = json_object_set_new(*json, "software", software) ? NULL : json_dumps(*json, 0);
    Notes *notes = calloc(1, sizeof *notes);
    Status status = text && notes ? STATUS_DONE : out_of_memory();
    if (status == STATUS_DONE && !read_job(&(JobSource){.text = text}, job, notes)) {
        status = complain(STATUS_BAD_INPUT, "--to %s: %s", profile, notes->error);
    }
    free(text);
    free(notes);
    return status;
}

static bool same_rules(const Rules *a, const Rules *b)
{
    const unsigned char *left = (const unsigned char *)a;
    const unsigned char *right = (const unsigned char *)b;
    return memcmp(left, right, sizeof *a) == 0; /* a job is zeroed before it is read */
}

static void pin_plan(Job *job, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    Pins *pins = &job->pins;
    *pins = (Pins){.split = plan->split, .has_order = true, .order = plan->placement.order};
    job->devices = (Range){config->devices, config->devices};
    job->training.global_batch = (Range){config->global_batch, config->global_batch};
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        job_pin(job, key, config_value(config, key));
    }
    job_pin(job, KEY_PER_DOMAIN, grid_domain_devices(&job->cluster, &plan->placement.grid, 0));
    for (int group = 0; group < NAMED_GROUPS && plan->placement.factored; group++) {
        pins->placed[group] = true;
        pins->rows[group] = plan->placement.rows[group];
    }
}

static bool prepare(Launch *launch, const Job *job, const Plan *plan)
{
    const Exporter *exporter = launch->exporter;
    const json_t *job_json = launch->job_json;
    *launch = (Launch){.exporter = exporter, .job = job, .job_json = job_json, .plan = *plan};
    return !exporter->prepare || exporter->prepare(launch);
}

/* The flags that pin a shape. They replace the job's layout, and a saved report's. */
static Phrase show_pins(const Job *job, const ParallelConfig *config)
{
    Phrase flags = {""};
    if (job->devices.min < job->devices.max) {
        phrase_add(&flags, "--devices %d ", config->devices);
    }
    if (job->training.global_batch.min < job->training.global_batch.max) {
        phrase_add(&flags, "--global-batch %d ", config->global_batch);
    }
    phrase_add(&flags, "--set 'layout={");
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        if (key_matters(job, config, key)) {
            phrase_add(&flags, "%s%s: %s", key ? ", " : "", LAYOUT_KEY_NAMES[key],
                       show_layout_value(config, key).text);
        }
    }
    phrase_add(&flags, "}'");
    return flags;
}

typedef struct {
    Phrase words; /* empty if there is nothing to offer */
    double tokens_per_s;
} Offer;

/* The fastest of the job's leading plans, as the framework would run them. */
static Status find_offer(const Export *export, const Job *job, Offer *offer)
{
    SearchOptions options = export->arguments->search;
    options.top = OFFER_CANDIDATES;
    SearchResult result = {0};
    Status status = search_plans(job, &options, &result)
                        ? STATUS_DONE
                        : complain(STATUS_FAULT, "%s", result.fault);
    Launch trial = export->launch;
    const Plan *plan = &trial.plan;
    *offer = (Offer){0};
    for (int i = 0; status == STATUS_DONE && i < result.plan_count &&
                    result.plans[i].tokens_per_s > offer->tokens_per_s;
         i++) {
        if (prepare(&trial, job, &result.plans[i]) && plan->tokens_per_s > offer->tokens_per_s) {
            offer->tokens_per_s = plan->tokens_per_s;
            offer->words = phrase(
                "the best plan that %s can reach is %s, at %s a step; to export it, %sadd %s",
                trial.exporter->name, show_degrees(&plan->config).text,
                show_seconds(plan->step_s).text, export->rank > 1 ? "leave out --rank and " : "",
                show_pins(job, &plan->config).text);
        }
    }
    search_result_free(&result);
    return status;
}

/* Follows a refusal, whose status it returns. */
static Status offer_best(const Export *export, Status status)
{
    Job unpinned = job_unpinned(&export->job);
    if (export->launch.exporter->narrow) {
        export->launch.exporter->narrow(&unpinned);
    }
    Offer offer;
    if (find_offer(export, &unpinned, &offer) != STATUS_DONE) {
        return STATUS_FAULT;
    }
    return *offer.words.text ? complain(status, "%s", offer.words.text) : status;
}

/* The framework could not place the first plan as planned, so it may be first no longer. */
static Status check_still_best(const Export *export, const Plan *planned)
{
    const Plan *plan = &export->launch.plan;
    Offer offer = {0};
    if (export->rank || planned->tokens_per_s <= CLEAR_GAIN * plan->tokens_per_s) {
        return STATUS_DONE;
    }
    Status status = find_offer(export, &export->job, &offer);
    if (status != STATUS_DONE || offer.tokens_per_s <= CLEAR_GAIN * plan->tokens_per_s) {
        return status;
    }
    complain(STATUS_BAD_INPUT,
             "--to: %s cannot reach the placement of the plan %s, which would take %s a "
             "step, not %s; --rank 1 exports it all the same",
             export->launch.exporter->name, show_degrees(&plan->config).text,
             show_seconds(plan->step_s).text, show_seconds(planned->step_s).text);
    return complain(STATUS_BAD_INPUT, "%s", offer.words.text);
}

static Status refuse_empty_search(Export *export, const SearchOptions *options)
{
    const Job *job = &export->job;
    SearchResult leanest = {0};
    Status status = STATUS_NO_FIT;
    char reason[MAX_MESSAGE];
    if (!search_leanest(job, options, &leanest)) {
        status = complain(STATUS_FAULT, "%s", leanest.fault);
    } else {
        LayoutKey key = explain_no_plan(job, &leanest, reason);
        Place place = key < LAYOUT_KEY_COUNT ? export->notes.layout_places[key]
                                             : (Place){.file = "nothing to export"};
        notes_set_error(&export->notes, place, "%s", reason);
        status = key < LAYOUT_KEY_COUNT ? STATUS_BAD_INPUT : STATUS_NO_FIT;
        complain(status, "%s", export->notes.error);
    }
    search_result_free(&leanest);
    return status == STATUS_FAULT ? status : offer_best(export, status);
}

/* The plan of that rank among the job's. */
static Status find_plan(Export *export, int rank, Plan *plan)
{
    SearchOptions options = export->arguments->search;
    options.top = rank;
    SearchResult result = {0};
    Status status = STATUS_DONE;
    if (!search_by_objective(&export->job, &options, &result)) {
        status = complain(STATUS_FAULT, "%s", result.fault);
    } else if (result.plan_count == 0) {
        status = refuse_empty_search(export, &options);
    } else if (result.plan_count < rank) {
        status = refuse_value(
            "--rank", own_value(export->arguments, "--rank"),
            phrase("expected at most %d, as the job has no more plans", result.plan_count).text);
    } else {
        *plan = result.plans[rank - 1];
        add_cautions(&export->job, &result, plan, &export->notes);
    }
    search_result_free(&result);
    return status;
}

/* A job for another framework is planned again. But a rank counts in the list that the user saw,
 * so where the job names its software, that plan is kept and checked. */
static Status adopt_profile(Export *export, int *rank)
{
    const char *profile = export->launch.exporter->profile;
    const Software *own = &export->job.software;
    if (!profile || strcmp(own->name, profile) == 0) {
        return STATUS_DONE;
    }
    Job job;
    json_t *json = NULL;
    Status status = read_under_profile(export, &job, &json);
    if (status != STATUS_DONE || same_rules(&own->rules, &job.software.rules)) {
        json_decref(json);
        return status;
    }
    bool named = json_object_get(export->job_json, "software");
    bool kept = export->notes.from_report || (named && export->rank);
    if (kept && !export->notes.from_report) {
        status = find_plan(export, *rank, &export->launch.plan);
        pin_plan(&job, &export->launch.plan);
        *rank = 1;
    }
    if (kept || named) {
        notes_warn(&export->notes, "the job's software is %s; %s under %s's rules", own->name,
                   kept ? "its plan is priced again" : "it is planned again", profile);
    }
    export->job = job;
    json_decref(export->job_json);
    export->job_json = json;
    return status;
}

Status choose_launch(Export *export)
{
    Launch *launch = &export->launch;
    const Exporter *exporter = launch->exporter;
    Status status = read_export_job(export);
    if (status == STATUS_DONE && job_serves(&export->job) != exporter->serves) {
        return complain(STATUS_BAD_INPUT, "--to: %s is not for %s; expected a %s job",
                        exporter->name, exporter->serves ? "training" : "serving",
                        exporter->serves ? "serving" : "training");
    }
    int rank = export->notes.from_report || !export->rank ? 1 : export->rank;
    status = status == STATUS_DONE ? adopt_profile(export, &rank) : status;
    Plan plan = {0};
    status = status == STATUS_DONE ? find_plan(export, rank, &plan) : status;
    launch->job_json = export->job_json;
    if (status != STATUS_DONE) {
        return status;
    }
    if (prepare(launch, &export->job, &plan)) {
        return check_still_best(export, &plan);
    }
    complain(STATUS_BAD_INPUT, "--to: %s cannot run the plan %s: %s", exporter->name,
             show_degrees(&plan.config).text, launch->obstacle.text);
    return offer_best(export, STATUS_BAD_INPUT);
}
