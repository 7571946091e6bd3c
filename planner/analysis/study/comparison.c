#include "planner/analysis/study/comparison.h"

#include "costmodel/hardware/grid.h"
#include "costmodel/integers.h"
#include "costmodel/serving/pass.h"
#include "planner/analysis/study/allocations.h"

#include <math.h>
#include <string.h>

const char *const EQUALITY_NAMES[] = {"devices", "flops", "price", NULL};

/* A plan may use this share fewer devices than were wanted, such as 64 of a rack's 72. If it uses
 * fewer still, an allocation up to this share larger is tried. */
#define SLACK_SHARE 0.125

/* Reads as any cluster's capacity. */
#define ANY_DEVICES "{max: 4194304}"

static void add_side_setting(Call *call, Side *side, const char *text)
{
    if (side->setting_count == MAX_SIDE_SETTINGS) {
        refuse_value(call, "--with", text, "expected at most 32 settings for one cluster");
    }
    SideSetting *setting = &side->settings[side->setting_count++];
    setting->value = parse_study_key(text, &setting->key);
    if (!setting->value || key_is(&setting->key, "cluster")) {
        refuse_value(call, "--with", text,
                     "expected KEY=VALUE for the --cluster before it, such as precision=fp8");
    }
}

/* Returns their number. */
static int read_sides(Call *call, Comparison *comparison)
{
    int count = 0;
    for (const CallOption *option = call->options; option->flag; option++) {
        if (strcmp(option->flag, "--cluster") == 0) {
            if (count == MAX_SIDES) {
                refuse_value(call, option->flag, option->value, "expected at most 8 clusters");
            }
            comparison->sides[count++].cluster = option->value;
        } else if (strcmp(option->flag, "--with") == 0) {
            if (count == 0) {
                refuse_value(call, option->flag, option->value,
                             "expected it after the --cluster that it is for");
            }
            add_side_setting(call, &comparison->sides[count - 1], option->value);
        }
    }
    if (count < 2) {
        refuse_missing(call, "--cluster",
                       "is %s; expected two or more, such as --cluster dgx-h100 --cluster tpu-v5p",
                       count ? "given once" : "missing");
    }
    comparison->equality = (Equality)call_choice(call, "--equal", EQUALITY_NAMES);
    return count;
}

static void set_side(Comparison *comparison, int index)
{
    const Side *side = &comparison->sides[index];
    Point *point = &comparison->study.points[index];
    point->setting_count = 0;
    point_set(point, (Setting){"cluster", side->cluster, "--cluster"});
    for (const SideSetting *own = side->settings; own < side->settings + side->setting_count;
         own++) {
        point_set(point, key_setting(&own->key, own->value, "--with"));
    }
    if (comparison->batch) {
        const char *batch = reader_format(comparison->study.call->reader, "%d", comparison->batch);
        point_set(point, (Setting){"training.global_batch", batch, "--equal"});
    }
}

static void read_side_hardware(const Study *study, Point *point)
{
    if (!point_read(study, point, read_hardware)) {
        refuse_as(study->call, &point->notes);
    }
}

static bool has_own_devices(const Side *side)
{
    for (int i = 0; i < side->setting_count; i++) {
        if (key_is(&side->settings[i].key, "devices")) {
            return true;
        }
    }
    return false;
}

/* Reads the side with any number of devices, to learn its hardware and precision. */
static void read_unsized(Comparison *comparison, int index)
{
    Point *point = &comparison->study.points[index];
    set_side(comparison, index);
    point_set(point, (Setting){"devices", ANY_DEVICES, "--equal"});
    read_side_hardware(&comparison->study, point);
    study_read_point(&comparison->study, point);
}

double device_flops_per_s(const Job *job)
{
    Precision matmuls = job_serves(job) ? serving_matmul_precision(job) : job->training.precision;
    return job->cluster.accelerator.peak_flops_per_s[matmuls];
}

double device_worth(const Comparison *comparison, const Job *job)
{
    return comparison->equality == EQUAL_FLOPS   ? device_flops_per_s(job)
           : comparison->equality == EQUAL_PRICE ? job->cluster.price_per_device_hour
                                                 : 1;
}

/* Reads the side again with one more setting, whose value is `count` or, with `or_fewer`, a range.
 */
static void read_with(Comparison *comparison, int index, const char *key, int count, bool or_fewer)
{
    Study *study = &comparison->study;
    const char *value = reader_format(study->call->reader, or_fewer ? "{max: %d}" : "%d", count);
    point_set(&study->points[index], (Setting){key, value, "--equal"});
    study_read_point(study, &study->points[index]);
}

/* A count that the user named stays as it is wherever it can be had. One that is worked out or
 * rounded seldom suits the batch, so the plan may leave some of it idle. */
static void size_side(Comparison *comparison, int index, double wanted, bool named, bool or_fewer)
{
    Side *side = &comparison->sides[index];
    const Job *job = &comparison->study.points[index].job;
    bool stays = named && wanted <= cluster_capacity(&job->cluster) &&
                 (job->cluster.torus.dimensions == 0 || is_real_allocation(job, (int)wanted));
    int within = or_fewer ? allocation_below(job, wanted) : 0;
    int nearest = stays ? (int)wanted : within ? within : nearest_allocation(job, wanted);
    side->wanted_devices = wanted;
    side->rounded = !stays || or_fewer;
    side->allotted_devices = nearest ? nearest : cluster_capacity(&job->cluster);
    comparison->study.points[index].sizing = !stays && !or_fewer;
    read_with(comparison, index, "devices", side->allotted_devices, or_fewer || !stays);
}

static void read_as_given(Comparison *comparison, int index)
{
    Point *point = &comparison->study.points[index];
    set_side(comparison, index);
    study_read_point(&comparison->study, point);
    comparison->sides[index].allotted_devices = point->job.devices.max;
}

static void check_worth(const Comparison *comparison, int index)
{
    const Point *point = &comparison->study.points[index];
    if (index == 0 && !point->has_job && comparison->equality != EQUAL_DEVICES) {
        refuse_as(comparison->study.call, &point->notes);
    }
    if (point->has_job && device_worth(comparison, &point->job) <= 0) {
        refuse(comparison->study.call, "--equal",
               "%.100s has no price; expected --with price=AMOUNT after its "
               "--cluster, or price_per_device_hour in its file",
               point->job.cluster.name);
    }
}

/* The chips of a cluster that is given as a slice's name, such as v5p-1024; otherwise 0. */
static int named_slice_chips(Comparison *comparison, int index)
{
    Point *point = &comparison->study.points[index];
    set_side(comparison, index);
    point_set(point, (Setting){"devices", "null", "--equal"});
    return point_read(&comparison->study, point, read_hardware) ? point->job.devices.max : 0;
}

static void size_sides(Comparison *comparison)
{
    Study *study = &comparison->study;
    set_side(comparison, 0);
    read_side_hardware(study, study->points);
    Range devices = study->points[0].job.devices;
    /* Slices that are all named, with nothing said of their being equal, are taken as they are. */
    bool by_names =
        !call_option(study->call, "--equal") && named_slice_chips(comparison, 0) == devices.max;
    double budget = 0;
    for (int i = 0; i < study->point_count; i++) {
        const Point *point = &study->points[i];
        if (i > 0 && (has_own_devices(&comparison->sides[i]) ||
                      (by_names && named_slice_chips(comparison, i) > 0))) {
            read_as_given(comparison, i);
            continue;
        }
        read_unsized(comparison, i);
        check_worth(comparison, i);
        double worth = device_worth(comparison, &point->job);
        budget = i == 0 ? devices.max * worth : budget;
        if (point->has_job) {
            bool named = i == 0 || comparison->equality == EQUAL_DEVICES;
            size_side(comparison, i, named ? devices.max : budget / worth, named,
                      devices.min < devices.max);
        }
    }
}

/* Money on one side cannot be set against device-hours on another. */
static void check_prices(const Study *study)
{
    const Job *unpriced = NULL;
    bool any_priced = false;
    for (const Point *side = study->points; side < study->points + study->point_count; side++) {
        if (side->has_job && side->job.objective == OBJECTIVE_COST) {
            bool priced = side->job.cluster.price_per_device_hour > 0;
            any_priced |= priced;
            unpriced = priced || unpriced ? unpriced : &side->job;
        }
    }
    if (any_priced && unpriced) {
        refuse(study->call, "--objective",
               "%.100s has no price, where another side has one; expected "
               "--with price=AMOUNT after its --cluster",
               unpriced->cluster.name);
    }
}

static double distance_to(double wanted, int devices)
{
    return devices ? fabs(log(devices / wanted)) : INFINITY;
}

/* Keeps the count that the side's plan uses, if it is the nearest yet to what was wanted. */
static void note_usable(Side *side, const Point *point)
{
    const Plan *plan = point_plan(point);
    if (point->sizing && plan &&
        distance_to(side->wanted_devices, plan->config.devices) <
            distance_to(side->wanted_devices, side->usable_devices)) {
        side->usable_devices = plan->config.devices;
        side->usable_per_domain =
            grid_domain_devices(&point->job.cluster, &plan->placement.grid, 0);
        if (side->usable_devices > side->allotted_devices) {
            int holding = allocation_above(&point->job, side->usable_devices);
            side->allotted_devices = holding ? holding : side->usable_devices;
        }
    }
}

/* 1,984 chips may hold nothing better than a plan for 1,024, where 2,048 would all be used. */
static void widen(Comparison *comparison, int index)
{
    Side *side = &comparison->sides[index];
    const Point *point = &comparison->study.points[index];
    note_usable(side, point);
    if (!point->sizing || !point->has_job ||
        side->usable_devices >= (1 - SLACK_SHARE) * side->wanted_devices) {
        return;
    }
    int wider = allocation_below(&point->job, (1 + SLACK_SHARE) * side->wanted_devices);
    if (wider > side->allotted_devices) {
        read_with(comparison, index, "devices", wider, true);
    }
}

/* The side is planned last on exactly the devices that it can use, as `plan` would. */
static void settle(Comparison *comparison, int index)
{
    Side *side = &comparison->sides[index];
    Point *point = &comparison->study.points[index];
    if (!point->sizing) {
        return;
    }
    note_usable(side, point);
    point->sizing = false;
    read_with(comparison, index, "devices",
              side->usable_devices ? side->usable_devices : side->allotted_devices, false);
}

/* On an exact count, a plan may spread over more racks than the side was given. */
static void confine(Comparison *comparison, int index)
{
    Side *side = &comparison->sides[index];
    Point *point = &comparison->study.points[index];
    const Plan *plan = point_plan(point);
    if (!plan || !side->usable_devices || point->job.cluster.torus.dimensions ||
        point->job.serving.disaggregated ||
        plan->config.devices + plan->idle_devices <= side->allotted_devices ||
        plan->config.devices <= side->usable_per_domain) {
        return;
    }
    read_with(comparison, index, "layout.per_domain", side->usable_per_domain, false);
}

/* The cluster's name; among sides of one name, with their own settings, or else their number. */
static void label_sides(Comparison *comparison)
{
    Point *points = comparison->study.points;
    int count = comparison->study.point_count;
    for (int i = 0; i < count; i++) {
        const char *name = points[i].job.cluster.name;
        points[i].label = phrase("%.95s", *name ? name : comparison->sides[i].cluster);
    }
    for (int pass = 0; pass < 2; pass++) {
        bool shared[MAX_SIDES] = {false};
        for (int i = 0; i < count * count; i++) {
            shared[i / count] |=
                i / count != i % count &&
                strcmp(points[i / count].label.text, points[i % count].label.text) == 0;
        }
        for (int i = 0; i < count; i++) {
            const Side *side = &comparison->sides[i];
            for (int s = 0; shared[i] && pass == 0 && s < side->setting_count && s < 2; s++) {
                phrase_add(&points[i].label, " %s=%s", key_short_name(&side->settings[s].key),
                           side->settings[s].value);
            }
            if (shared[i] && pass == 1) {
                phrase_add(&points[i].label, " (%d)", i + 1);
            }
        }
    }
}

/* A round drops the plans so far, so none starts unless its searches can wait for new ones. */
static bool can_plan_again(const Call *call)
{
    return !stop_wanted(call->search.stop) || isinf(call->progress.give_up_s);
}

/* A side whose count was worked out is first searched only for how many of those devices it can
 * use. Each round may then change some sides, which are planned again. */
Comparison *plan_comparison(Call *call, int batch)
{
    static void (*const rounds[])(Comparison *, int) = {widen, settle, confine};
    Comparison *comparison = result_take(call->result, sizeof *comparison, study_release);
    Study *study = &comparison->study;
    study_open(study, call, read_sides(call, comparison));
    comparison->batch = batch;
    if (batch) {
        study->options.top = 1;
        read_unsized(comparison, 0);
        if (!study->points[0].has_job) {
            return NULL;
        }
    }
    size_sides(comparison);
    check_prices(study);
    study_plan(study);
    for (size_t round = 0; round < sizeof rounds / sizeof *rounds && can_plan_again(call);
         round++) {
        for (int i = 0; i < study->point_count; i++) {
            rounds[round](comparison, i);
        }
        study_plan(study);
    }
    label_sides(comparison);
    comparison->lead = find_lead(comparison);
    return comparison;
}

void run_comparison(Call *call)
{
    Comparison *comparison = plan_comparison(call, 0);
    if (call_wants(call, EXTRA_ADVICE)) {
        find_fair_batches(comparison);
    }
    study_finish(&comparison->study, RESULT_COMPARISON, comparison);
}
