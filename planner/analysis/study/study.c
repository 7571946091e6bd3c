#include "planner/analysis/study/study.h"

#include "costmodel/integers.h"
#include "planner/analysis/learn/lessons.h"
#include "solver/advice/advice.h"
#include "solver/search.h"

#include <string.h>

void study_release(void *object)
{
    const Study *study = object;
    for (int i = 0; i < study->point_count; i++) {
        search_result_free(&study->points[i].result);
    }
}

void study_open(Study *study, Call *call, int point_count)
{
    *study = (Study){.call = call, .options = call->search, .notes = call->notes};
    if (call_option(call, "--write-lp")) {
        refuse(call, "--write-lp",
               "a study has a program at each point; expected it after `meshplan plan`");
    }
    study->threads = call_number(call, "--threads", MAX_THREADS, usable_threads());
    study->options.top =
        call_number(call, "--top", int_min(MAX_STUDY_PLANS / point_count, MAX_TOP), 1);
    study->points = reader_take(call->reader, (size_t)point_count * sizeof *study->points);
    study->point_count = point_count;
}

void point_set(Point *point, Setting setting)
{
    int at = 0;
    while (at < point->setting_count && strcmp(point->settings[at].key, setting.key) != 0) {
        at++;
    }
    point->settings[at] = setting;
    point->setting_count += at == point->setting_count;
}

/* A setting replaces those of its key. It goes last, so that it wins; but a whole section, such as
 * the cluster, goes before the settings of its keys, which it would wipe out. */
static int add_setting(Setting *settings, int count, const Setting *setting)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (strcmp(settings[i].key, setting->key) != 0) {
            settings[kept++] = settings[i];
        }
    }
    int at = 0;
    while (at < kept && !key_is_under(settings[at].key, setting->key)) {
        at++;
    }
    memmove(&settings[at + 1], &settings[at], (size_t)(kept - at) * sizeof *settings);
    settings[at] = *setting;
    return kept + 1;
}

bool point_read(const Study *study, Point *point, bool (*read)(const JobSource *, Job *, Notes *))
{
    Setting settings[MAX_SETTINGS + MAX_POINT_SETTINGS];
    JobSource source = call_source(study->call);
    source.settings =
        memcpy(settings, source.settings, (size_t)source.setting_count * sizeof *settings);
    for (int i = 0; i < point->setting_count; i++) {
        source.setting_count = add_setting(settings, source.setting_count, &point->settings[i]);
    }
    point->notes = (Notes){.loader = study->notes->loader, .streams = study->notes->streams};
    if (!read(&source, &point->job, &point->notes)) {
        return false;
    }
    if (read != read_hardware) {
        call_learn_if_asked(study->call, &point->job);
        teach_job(study->call, &point->job);
    }
    return true;
}

/* A table of points has no use for the file and the line. */
static void take_error_as_reason(Point *point)
{
    const Notes *notes = &point->notes;
    const Place *place = &notes->error_place;
    snprintf(point->reason, sizeof point->reason, "%s%s%.900s", place->key, *place->key ? ": " : "",
             notes->error + place->message_at);
}

void study_read_point(const Study *study, Point *point)
{
    search_result_free(&point->result);
    point->has_job = point_read(study, point, read_launchable_job);
    point->state = point->has_job ? POINT_UNPLANNED : POINT_IMPOSSIBLE;
    point->late = point->shapeless = false;
    take_error_as_reason(point);
    if (point->has_job) {
        point->parameters = model_parameters(&point->job.model);
        point->active_parameters = model_active_parameters(&point->job.model);
    } else if (point->notes.error_code != ERROR_CONFLICT) {
        refuse_as(study->call, &point->notes);
    }
}

void point_refuse(Point *point, Place place, const char *why)
{
    notes_set_error(&point->notes, place, "%s", why);
    point->notes.error_code = ERROR_CONFLICT;
    take_error_as_reason(point);
    point->state = POINT_IMPOSSIBLE;
}

double point_rate(const Point *point)
{
    return point->job.objective == OBJECTIVE_STEP ? point->result.plans[0].tokens_per_s
                                                  : point->details->run.tokens_per_s;
}

double point_speed(const Point *point)
{
    const WholeRun *run = &point->details->run;
    return point->job.training.critical_batch_tokens > 0 ? run->tokens_per_s / run->token_overhead
                                                         : point_rate(point);
}

bool study_models_differ(const Study *study)
{
    const Point *first = NULL;
    for (const Point *point = study->points; point < study->points + study->point_count; point++) {
        first = first || !point->has_job ? first : point;
        if (point->has_job && !same_model_size(first, point)) {
            return true;
        }
    }
    return false;
}

bool rate_sets_output(const Point *point)
{
    return point->job.serving.arrivals_per_s > 0 && point->job.objective == OBJECTIVE_STEP;
}

double point_merit(const Point *point)
{
    const Job *job = &point->job;
    const Plan *plan = point->result.plans;
    if (rate_sets_output(point)) {
        return job->devices.min < job->devices.max
                   ? plan_device_tokens_per_s(plan)
                   : 1 / (plan->serving.ttft_s +
                          (job->serving.output_tokens - 1) * plan->serving.tpot_s);
    }
    const WholeRun *run = &point->details->run;
    double billion = run->billion_cost > 0 ? run->billion_cost : run->billion_device_hours;
    return job->objective == OBJECTIVE_COST ? 1e9 / billion / run->token_overhead
                                            : point_speed(point);
}

static PointState explain_empty_search(Point *point, const SearchOptions *options)
{
    SearchResult leanest;
    PointState state = POINT_NO_FIT;
    if (!search_leanest(&point->job, options, &leanest)) {
        snprintf(point->reason, sizeof point->reason, "%s", leanest.fault);
        state = POINT_FAULT;
    } else {
        LayoutKey key = explain_no_plan(&point->job, &leanest, point->reason);
        point->late = leanest.plan_count > 0 && only_late(&point->job, leanest.plans);
        point->shapeless = leanest.plan_count == 0 && !search_gave_up(&leanest) &&
                           !job_serves(&point->job) &&
                           furthest_rejection(&leanest.rejections) != REJECT_JOB;
        if (key < LAYOUT_KEY_COUNT) {
            point_refuse(point, point->notes.layout_places[key], point->reason);
            state = POINT_IMPOSSIBLE;
        }
    }
    search_result_free(&leanest);
    return state;
}

/* Writes only to its own point, so the order of the threads cannot show in the result. */
static void plan_point(void *subject, int index)
{
    const Study *study = subject;
    Point *point = &study->points[index];
    if (point->state != POINT_UNPLANNED) {
        return;
    }
    /* Each point has its share of the time that is left, so that the last get plans too. */
    SearchOptions options = study->options;
    int turns = ceil_div(study->point_count - index, study->threads);
    options.time_limit_s = progress_limit_s(&study->call->progress) / turns;
    /* Just past the time limit, a quick search may still find a first plan. */
    if (progress_cancelled(&study->call->progress) || stop_overdue(study->options.stop)) {
        return;
    }
    if (!(point->sizing ? search_usable_devices : search_by_objective)(&point->job, &options,
                                                                       &point->result)) {
        snprintf(point->reason, sizeof point->reason, "%s", point->result.fault);
        point->state = POINT_FAULT;
    } else if (point->result.plan_count > 0) {
        add_cautions(&point->job, &point->result, &point->result.plans[0], &point->notes);
        point->state = POINT_PLANNED;
    } else if (!search_gave_up(&point->result) || !stop_wanted(study->options.stop)) {
        point->state = point->sizing ? POINT_NO_FIT : explain_empty_search(point, &study->options);
    }
}

void study_plan(Study *study)
{
    run_pool(&study->call->progress, study->point_count, study->threads, plan_point, study);
    for (Point *point = study->points; point < study->points + study->point_count; point++) {
        if (point->state == POINT_UNPLANNED) {
            snprintf(point->reason, sizeof point->reason, "interrupted before it was planned");
        }
        study->cut_short |=
            (point->state == POINT_UNPLANNED || (point_plan(point) && !point->result.optimal)) &&
            progress_is_limited(&study->call->progress);
        give_learned_ranges(study->call, &point->job, point->result.plans,
                            point->result.plan_count);
        point->details = detail_plans(study->call, &point->job, point->result.plans,
                                      point->result.plan_count, 0);
    }
}

static bool differ_only_in_figures(const char *one, const char *other)
{
    for (;; one++, other++) {
        one += strspn(one, "0123456789.");
        other += strspn(other, "0123456789.");
        if (*one != *other || !*one) {
            return *one == *other;
        }
    }
}

/* The point's warning of the same kind, or NULL. */
static const char *warning_like(const Point *point, const char *warning)
{
    for (int i = 0; i < point->notes.warning_count; i++) {
        if (differ_only_in_figures(point->notes.warnings[i], warning)) {
            return point->notes.warnings[i];
        }
    }
    return NULL;
}

/* A warning is given once, with the first point that has it, unless every plan has it. */
static void gather_warning(Study *study, int first, int number)
{
    const char *warning = study->points[first].notes.warnings[number];
    int alike = 0;
    bool everywhere = true;
    for (int i = 0; i < study->point_count; i++) {
        const char *like = warning_like(&study->points[i], warning);
        if (like && i < first) {
            return;
        }
        alike += like != NULL;
        everywhere &= like ? strcmp(like, warning) == 0 : !point_plan(&study->points[i]);
    }
    Phrase where = study->points[first].label;
    if (alike > 1) {
        phrase_add(&where, " and %d more", alike - 1);
    }
    notes_pass_on(study->notes, everywhere ? "" : where.text, &study->points[first].notes, number);
}

static int count_in_state(const Study *study, PointState state)
{
    int count = 0;
    for (int i = 0; i < study->point_count; i++) {
        count += study->points[i].state == state;
    }
    return count;
}

void study_finish(Study *study, ResultKind kind, const void *findings)
{
    Call *call = study->call;
    if (count_in_state(study, POINT_IMPOSSIBLE) == study->point_count) {
        refuse_as(call, &study->points[0].notes);
    }
    int unplanned = count_in_state(study, POINT_UNPLANNED);
    if (unplanned > 0) {
        notes_warn(study->notes, "%s: %d of the %d points were not planned",
                   progress_cancelled(&call->progress) ? "interrupted" : "the time limit passed",
                   unplanned, study->point_count);
    }
    for (int i = 0; i < study->point_count; i++) {
        const Point *point = &study->points[i];
        if (point->state == POINT_FAULT) {
            call_fault(call,
                       reader_format(call->reader, "%s: %s", point->label.text, point->reason));
        }
        for (int warning = 0; warning < point->notes.warning_count; warning++) {
            gather_warning(study, i, warning);
        }
    }
    study->lessons = call->lessons;
    call->result->status =
        count_in_state(study, POINT_PLANNED) > 0 ? MESHPLAN_DONE : MESHPLAN_NO_FIT;
    call_finish(call, kind, findings);
}
