#include "planner/analysis/study/study.h"

#include "inputs/syntax/units.h"
#include "planner/analysis/answer/cautions.h"
#include "planner/analysis/answer/no_plan.h"
#include "planner/analysis/study/keys.h"
#include "planner/analysis/study/pool.h"
#include "planner/analysis/study/usable.h"
#include "planner/cli/interrupt.h"
#include "planner/cli/output.h"
#include "solver/nearest.h"
#include "solver/objective.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Status read_count(const Arguments *arguments, const char *flag, int most, int *count)
{
    const char *value = own_value(arguments, flag);
    double number = *count;
    if (value && (parse_quantity(value, UNIT_NONE, &number) || number < 1 || number > most ||
                  number != floor(number))) {
        return refuse_value(flag, value, phrase("expected a whole number from 1 to %d", most).text);
    }
    *count = (int)number;
    return STATUS_DONE;
}

Status study_open(Study *study, const Arguments *arguments, int point_count)
{
    *study =
        (Study){.arguments = arguments, .options = arguments->search, .threads = usable_cores()};
    study->options.top = 1;
    study->options.stop = interrupt_flag();
    if (own_value(arguments, "--write-lp")) {
        return complain(STATUS_BAD_INPUT, "--write-lp: a study has a program at each point; "
                                          "expected it after `meshplan plan`");
    }
    int most_top = MAX_STUDY_PLANS / point_count;
    if (read_count(arguments, "--threads", MAX_THREADS, &study->threads) != STATUS_DONE ||
        read_count(arguments, "--top", most_top < MAX_TOP ? most_top : MAX_TOP,
                   &study->options.top) != STATUS_DONE) {
        return STATUS_BAD_INPUT;
    }
    if (keep_pipes(arguments, &study->pipes) != STATUS_DONE) {
        return STATUS_BAD_INPUT;
    }
    study->points = calloc((size_t)point_count, sizeof *study->points);
    study->point_count = study->points ? point_count : 0;
    return study->points ? STATUS_DONE : out_of_memory();
}

void study_close(Study *study)
{
    for (int i = 0; i < study->point_count; i++) {
        search_result_free(&study->points[i].result);
    }
    free(study->points);
    free_pipes(&study->pipes);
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

JobSource point_source(const Study *study, const Point *point,
                       Setting settings[MAX_SETTINGS + MAX_POINT_SETTINGS])
{
    JobSource source = job_source(study->arguments);
    memcpy(settings, source.settings, (size_t)source.setting_count * sizeof *settings);
    source.settings = settings;
    for (int i = 0; i < point->setting_count; i++) {
        source.setting_count = add_setting(settings, source.setting_count, &point->settings[i]);
    }
    for (int i = 0; i < source.setting_count; i++) {
        const KeptPipe *pipe = kept_pipe(&study->pipes, settings[i].value);
        settings[i].value = pipe ? pipe->copy_path : settings[i].value;
    }
    const KeptPipe *job = kept_pipe(&study->pipes, source.path);
    if (job) {
        source.text = job->text;
        source.path = strcmp(source.path, "-") == 0 ? "<stdin>" : source.path;
    }
    return source;
}

/* A table of points has no use for the file and the line. */
static void take_error_as_reason(Point *point)
{
    const Notes *notes = &point->notes;
    const Place *place = &notes->error_place;
    snprintf(point->reason, sizeof point->reason, "%s%s%.900s", place->key, *place->key ? ": " : "",
             notes->error + place->message_at);
}

Status study_read_point(const Study *study, Point *point)
{
    Setting settings[MAX_SETTINGS + MAX_POINT_SETTINGS];
    JobSource source = point_source(study, point, settings);
    search_result_free(&point->result);
    memset(&point->notes, 0, sizeof point->notes);
    point->has_job = read_job(&source, &point->job, &point->notes);
    point->state = point->has_job ? POINT_UNPLANNED : POINT_IMPOSSIBLE;
    take_error_as_reason(point);
    return point->has_job || point->notes.error_code == ERROR_CONFLICT
               ? STATUS_DONE
               : complain(STATUS_BAD_INPUT, "%s", point->notes.error);
}

void point_refuse(Point *point, Place place, const char *why)
{
    notes_set_error(&point->notes, place, "%s", why);
    take_error_as_reason(point);
    point->state = POINT_IMPOSSIBLE;
}

double point_rate(const Point *point)
{
    return point->job.objective == OBJECTIVE_STEP ? point->result.plans[0].tokens_per_s
                                                  : point->run.tokens_per_s;
}

double point_merit(const Point *point)
{
    const WholeRun *run = &point->run;
    return point->job.objective != OBJECTIVE_COST
               ? point_rate(point)
               : 1e9 / (run->billion_cost > 0 ? run->billion_cost : run->billion_device_hours);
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
    if (*study->options.stop) {
        snprintf(point->reason, sizeof point->reason, "interrupted before it was planned");
    } else if (!(point->scouts ? search_usable_devices : search_by_objective)(
                   &point->job, &study->options, &point->result)) {
        snprintf(point->reason, sizeof point->reason, "%s", point->result.fault);
        point->state = POINT_FAULT;
    } else if (point->result.plan_count == 0) {
        point->state = point->scouts ? POINT_NO_FIT : explain_empty_search(point, &study->options);
    } else {
        add_cautions(&point->job, &point->result, &point->result.plans[0], &point->notes);
        point->run = estimate_run(&point->job, &point->result.plans[0]);
        point->state = POINT_PLANNED;
    }
}

void study_plan(Study *study)
{
    catch_interrupt();
    run_pool(study->point_count, study->threads, plan_point, study);
    release_interrupt();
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
static void gather_warning(Study *study, int first, const char *warning)
{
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
    notes_warn(&study->notes, "%s%s%s", everywhere ? "" : where.text, everywhere ? "" : ": ",
               warning);
}

static int count_in_state(const Study *study, PointState state)
{
    int count = 0;
    for (int i = 0; i < study->point_count; i++) {
        count += study->points[i].state == state;
    }
    return count;
}

Status study_print(Study *study, bool (*write)(FILE *out, const void *subject), const void *subject)
{
    if (count_in_state(study, POINT_IMPOSSIBLE) == study->point_count) {
        return complain(STATUS_BAD_INPUT, "%s", study->points[0].notes.error);
    }
    int unplanned = count_in_state(study, POINT_UNPLANNED);
    if (unplanned > 0) {
        notes_warn(&study->notes, "interrupted: %d of the %d points were not planned", unplanned,
                   study->point_count);
    }
    for (int i = 0; i < study->point_count; i++) {
        const Point *point = &study->points[i];
        if (point->state == POINT_FAULT) {
            return complain(STATUS_FAULT, "%s: %s", point->label.text, point->reason);
        }
        for (int w = 0; w < point->notes.warning_count; w++) {
            gather_warning(study, i, point->notes.warnings[w]);
        }
    }
    print_warnings(&study->notes);
    Status written = write_output(study->arguments->output, write, subject);
    bool any_plan = count_in_state(study, POINT_PLANNED) > 0;
    return written != STATUS_DONE ? written : any_plan ? STATUS_DONE : STATUS_NO_FIT;
}
