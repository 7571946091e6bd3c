#include "planner/report/plan/sections.h"

#include "costmodel/integers.h"
#include "planner/report/layout_words.h"

#include <math.h>
#include <string.h>

/* Parts of the step under this share are not worth a sentence. */
#define NOTABLE_SHARE 0.02

/* The least share of the step that prints as 5.0%. */
#define LARGE_LOSS_SHARE 0.0495

/* The least that does not print as 0.0%. */
#define VISIBLE_SHARE 0.0005

/* The parts of the step, from the greatest size to the least, whatever its sign. */
static void sort_parts(const double size_s[PART_COUNT], Part sorted[PART_COUNT])
{
    for (Part part = 0; part < PART_COUNT; part++) {
        int at = (int)part;
        for (; at > 0 && fabs(size_s[part]) > fabs(size_s[sorted[at - 1]]); at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = part;
    }
}

/* Stragglers stand apart, so that the largest loss here is the ranking's `limit`. */
static void put_losses(Page *page, const Plan *plan)
{
    Part sorted[PART_COUNT];
    sort_parts(plan->part_s, sorted);
    Phrase stragglers = {""};
    Phrase words = {""};
    for (int i = 0; i < PART_COUNT; i++) {
        double share = plan->part_s[sorted[i]] / plan->step_s;
        if (sorted[i] == PART_COMPUTE || share < LARGE_LOSS_SHARE) {
            continue;
        }
        if (sorted[i] == PART_STRAGGLER) {
            stragglers = phrase(" Waiting for stragglers, which no layout avoids, takes %s.",
                                show_percent(share).text);
        } else {
            phrase_add(&words, "%s %s, at %s",
                       *words.text ? "; then" : " The largest avoidable loss is",
                       PART_WORDS[sorted[i]], show_percent(share).text);
        }
    }
    page_item(page, "Devices compute for %s of the step.%s%s%s Nothing else takes 5%%.",
              show_percent(plan->part_s[PART_COMPUTE] / plan->step_s).text, stragglers.text,
              words.text, *words.text ? "." : "");
}

static void put_axis(Page *page, const Cluster *cluster, const Plan *plan, Part axis)
{
    const Traffic *worst = plan_worst_traffic(plan, axis);
    if (!worst) {
        return;
    }
    double bytes = 0;
    int top = -1;
    for (int i = 0; i < plan->traffic_count; i++) {
        const Traffic *line = &plan->traffic[i];
        bytes += line->axis == axis && line->level == worst->level ? line->bytes : 0;
        top = line->axis == axis && line->level > top ? line->level : top;
    }
    double share = plan->part_s[axis] / plan->step_s;
    Phrase words = phrase("%s sends %s a step over %s", PART_NAMES[axis], show_bytes(bytes).text,
                          show_level(cluster, worst->level).text);
    if (top > worst->level) {
        phrase_add(&words, " and reaches %s", show_level(cluster, top).text);
    }
    if (share < 1e-9) {
        page_item(page, "%s; all of it is hidden.", words.text);
    } else if (share < NOTABLE_SHARE) {
        page_item(page, "%s; only %s stays exposed.", words.text,
                  show_seconds(plan->part_s[axis]).text);
    } else {
        page_item(page, "%s; %s stays exposed, %s of the step.", words.text,
                  show_seconds(plan->part_s[axis]).text, show_percent(share).text);
    }
}

/* The outermost oversubscribed level that carries traffic: one with less bandwidth than that below.
 */
static void put_thin_cut(Page *page, const Cluster *cluster, const Plan *plan)
{
    int level = cluster->level_count - 1;
    while (level > 1 &&
           (plan->cuts[level].bytes == 0 || cluster->levels[level].bandwidth_bytes_per_s >=
                                                cluster->levels[level - 1].bandwidth_bytes_per_s)) {
        level--;
    }
    if (level <= 1) {
        return;
    }
    Phrase axes = {""};
    double exposed_s = 0;
    Part last = PART_COUNT;
    for (int i = 0; i < plan->traffic_count; i++) {
        const Traffic *line = &plan->traffic[i];
        if (line->level == level) {
            phrase_add(&axes, "%s%s", line->axis == last || !*axes.text ? "" : " and ",
                       line->axis == last ? "" : PART_NAMES[line->axis]);
            exposed_s += line->exposed_s;
            last = line->axis;
        }
    }
    const Cut *cut = &plan->cuts[level];
    page_item(
        page,
        "The thin %s cut is crossed by %s: %s a step over an aggregate %s takes at least %s, %s.",
        cluster->levels[level].name, axes.text, show_bytes(cut->bytes).text,
        show_bandwidth(cut->bandwidth_bytes_per_s).text, show_seconds(cut->bound_s).text,
        exposed_s > 1e-9 * plan->step_s
            ? phrase("and leaves %s exposed", show_seconds(exposed_s).text).text
            : "which compute or a slower level hides");
}

static void put_allocation(Page *page, const Job *job, const Plan *plan)
{
    const Cluster *cluster = &job->cluster;
    const Grid *grid = &plan->placement.grid;
    int per_domain = grid_domain_devices(cluster, grid, 0);
    int domains = (grid->devices + per_domain - 1) / per_domain;
    if (cluster->torus.dimensions) {
        Phrase sides = {""};
        Phrase wrapped = {""};
        for (int d = 0; d < cluster->torus.dimensions; d++) {
            phrase_add(&sides, "%s%d", d ? "x" : "", grid->extent[d]);
            if (torus_wraps(&cluster->torus, grid_slice(cluster, grid), d)) {
                phrase_add(&wrapped, "%s%c", *wrapped.text ? ", " : "", 'x' + d);
            }
        }
        page_item(page, "It runs on %d slice%s of %s, with %s%s.", domains, plural(domains),
                  sides.text, *wrapped.text ? "wraparound on " : "no wraparound", wrapped.text);
    } else if (plan->idle_devices > 0 && domains > 1) {
        page_item(page,
                  "It uses %s%d of the %d devices in each %s, %d in all, which leaves %d idle.",
                  grid->devices % per_domain ? "up to " : "", per_domain, cluster->levels[0].size,
                  cluster->levels[0].name, domains, plan->idle_devices);
    }
    for (int level = 1; level < cluster->level_count && !grid->packed; level++) {
        int used = grid->extent[level_tier(cluster, level)];
        if (used < cluster_level_capacity(cluster, level) &&
            grid_domain_devices(cluster, grid, level) < grid->devices) {
            page_item(page, "It needs an even allocation: %d of the %d places under each %s.", used,
                      cluster->levels[level].size, cluster->levels[level].name);
        }
    }
    if (grid->devices < job->devices.max && job->training.deadline_s > 0 &&
        job->objective != OBJECTIVE_COST) {
        page_item(page,
                  "It takes %d of the %d devices on offer, the fewest that meet the deadline.",
                  grid->devices, job->devices.max);
    } else if (grid->devices < job->devices.max) {
        page_item(page, "It takes %d of the %d devices on offer, and leaves %d idle.",
                  grid->devices, job->devices.max, job->devices.max - grid->devices);
    }
}

/* Where the time differs, for the tokens of one of the slower plan's steps. The amounts add up to
 * the whole difference: the greatest are named until they nearly do, and the rest are one sum. */
static Phrase show_differences(const Plan *slower, const Plan *faster)
{
    enum { MOST_NAMED = 3 };
    double scale = (double)slower->config.global_batch / faster->config.global_batch;
    double extra_s[PART_COUNT];
    for (Part part = 0; part < PART_COUNT; part++) {
        extra_s[part] = slower->part_s[part] - scale * faster->part_s[part];
    }
    Part sorted[PART_COUNT];
    sort_parts(extra_s, sorted);
    double whole_s = slower->step_s - scale * faster->step_s;
    double rest_s = whole_s;
    Phrase more = {""};
    Phrase less = {""};
    for (int i = 0; i < MOST_NAMED && fabs(rest_s) > 0.1 * whole_s; i++) {
        double named_s = extra_s[sorted[i]];
        phrase_add(named_s > 0 ? &more : &less, ", %s %s on %s", show_seconds(fabs(named_s)).text,
                   named_s > 0 ? "more" : "less", PART_WORDS[sorted[i]]);
        rest_s -= named_s;
    }
    Phrase words = phrase("%sit spends%s", scale == 1 ? "" : "for the same tokens, ",
                          phrase("%s%s", more.text, less.text).text + strlen(","));
    if (fabs(rest_s) > 0.001 * whole_s) {
        phrase_add(&words, ", and %s %s on the rest", show_seconds(fabs(rest_s)).text,
                   rest_s > 0 ? "more" : "less");
    }
    return words;
}

/* The kind of time that adds most to the range's variance, and the next if it adds half as much. */
static Phrase show_widest_kinds(const Job *job, const Plan *plan)
{
    double variance[TIME_KINDS];
    TimeKind first = 0;
    for (TimeKind kind = 0; kind < TIME_KINDS; kind++) {
        variance[kind] = pow(plan->kind_shares[kind] * job->software.tuning.spreads[kind], 2);
        first = variance[kind] > variance[first] ? kind : first;
    }
    TimeKind second = first == 0 ? 1 : 0;
    for (TimeKind kind = 0; kind < TIME_KINDS; kind++) {
        second = kind != first && variance[kind] > variance[second] ? kind : second;
    }
    bool both = 2 * variance[second] > variance[first];
    return variance[first] > 0
               ? phrase("; teams would differ most in %s%s%s", TIME_KIND_WORDS[first],
                        both ? " and " : "", both ? TIME_KIND_WORDS[second] : "")
               : (Phrase){""};
}

/* The chance is of speed, which on other devices says nothing of cost. */
Phrase show_rival_chance(const Report *report, int index)
{
    const Plan *plans = report->result->plans;
    bool by_speed = report->job->objective == OBJECTIVE_STEP;
    double chance = index < report->result->plan_count ? report->details[index].chance : 0;
    if (chance == 0 || (!by_speed && plans[index].config.devices != plans->config.devices)) {
        return (Phrase){""};
    }
    return phrase(" Plan %d has %s of beating plan 1%s%s.", index + 1, show_a_chance(chance).text,
                  by_speed ? "" : " in speed",
                  chance >= CLOSE_CHANCE && chance <= 1 - CLOSE_CHANCE
                      ? ", which is too close to call: `meshplan tune` picks trials to settle it"
                      : "");
}

static void put_uncertainty(Page *page, const Report *report, const Plan *plan)
{
    /* The recommendation has given an unranked plan's chance. */
    Phrase chance =
        is_unranked(report, plan)
            ? (Phrase){""}
            : show_rival_chance(report, int_max(1, (int)(plan - report->result->plans)));
    page_item(page, "Four in five real runs would take %s to %s%s.%s",
              show_seconds(plan->step_range_s[0]).text, show_seconds(plan->step_range_s[1]).text,
              page->brief ? "" : show_widest_kinds(report->job, plan).text, chance.text);
}

/* Sets a plan against the first, and the first against the second. */
static void put_rival(Page *page, const Report *report, const Plan *plan)
{
    const Job *job = report->job;
    const Plan *first = report->result->plans;
    const Plan *rival = plan == first ? first + 1 : plan;
    Phrase devices = rival->config.devices == first->config.devices
                         ? (Phrase){""}
                         : phrase(" on %s", show_many(rival->config.devices, "device").text);
    Phrase name = plan == first
                      ? phrase("Plan 2 (%s%s)", show_degrees(&rival->config).text, devices.text)
                      : phrase("Against plan 1, it");
    double ratio = report->details[0].merit / details_of(report, rival)->merit;
    if (job->objective == OBJECTIVE_COST) {
        page_item(page, "%s costs %s more for each token.", name.text,
                  show_percent(fmax(0, ratio - 1)).text);
    } else if (job->objective == OBJECTIVE_GOODPUT) {
        page_item(page, "%s keeps %s fewer tokens a second.", name.text,
                  show_percent(fmax(0, 1 - 1 / ratio)).text);
    } else if (ratio - 1 < VISIBLE_SHARE) {
        page_item(page, "%s is as fast, to within 0.05%%.", name.text);
    } else {
        page_item(page, "%s is %s slower: %s.", name.text, show_percent(ratio - 1).text,
                  show_differences(rival, first).text);
    }
}

static void put_comparison(Page *page, const Report *report, const Plan *plan)
{
    /* An unranked plan can beat the first, as it does after a search that stopped early. */
    if (is_unranked(report, plan) ? details_of(report, plan)->merit <= report->details->merit
                                  : report->result->plan_count > 1) {
        put_rival(page, report, plan);
    }
    const Plan *best = report->best;
    double behind = best ? best->tokens_per_s / plan->tokens_per_s - 1 : 0;
    if (best && behind < VISIBLE_SHARE) {
        page_item(page, "No layout %s is faster by 0.05%%.",
                  report->best_proved ? "that `meshplan plan` tries"
                                      : "found before the search was stopped");
    } else if (best) {
        page_item(page, "It is %s slower than the best layout%s (%s), which takes %s: %s.",
                  show_percent(behind).text, report->best_proved ? "" : " found in time",
                  show_degrees(&best->config).text, show_seconds(best->step_s).text,
                  show_differences(plan, best).text);
        page_item(page, "The best layout, which `meshplan plan` finds without the pins, has %s.",
                  show_options(report->job, &best->config).text);
    }
}

/* What the framework's limits cost, if a plan that it cannot launch is clearly faster. */
static void put_framework_limits(Page *page, const Report *report, const Plan *plan)
{
    const Plan *own = report->own_mesh;
    if (own && plan == report->result->plans) {
        page_item(page, "A mesh of your own would gain %s: with --software %s, %s takes %s.",
                  show_percent(own->tokens_per_s / plan->tokens_per_s - 1).text,
                  report->job->software.launch.own_mesh, show_degrees(&own->config).text,
                  show_seconds(own->step_s).text);
    }
    const Plan *unlimited = report->unlimited;
    if (!unlimited || plan != report->result->plans ||
        (own && own->tokens_per_s >= unlimited->tokens_per_s)) {
        return;
    }
    const ParallelConfig *config = &unlimited->config;
    bool barred =
        config->pp > 1 && !mask_has(report->job->software.rules.schedules, (int)config->schedule);
    page_item(page, "%s's limits cost %s: under the generic profile's rules, %s%s%s takes %s.",
              report->job->software.name,
              show_percent(unlimited->tokens_per_s / plan->tokens_per_s - 1).text,
              show_degrees(config).text, barred ? " with " : "",
              barred ? SCHEDULE_NAMES[config->schedule] : "", show_seconds(unlimited->step_s).text);
}

static void put_resplit(Page *page, const Report *report, const Plan *plan)
{
    const Plan *faster = report->resplit;
    if (!faster || plan != report->result->plans) {
        return;
    }
    char layers[MAX_CHUNKS * sizeof "1024,"];
    int length = 0;
    for (int chunk = 0; chunk < faster->split.count; chunk++) {
        length += snprintf(layers + length, sizeof layers - (size_t)length, "%s%d",
                           chunk ? "," : "", faster->split.layers[chunk]);
    }
    page_item(
        page,
        "Another split of the layers would gain %s: with --pp %d --stage-layers %s it takes %s.",
        show_percent(faster->tokens_per_s / plan->tokens_per_s - 1).text, faster->config.pp, layers,
        show_seconds(faster->step_s).text);
}

void put_explanation(Page *page, const Report *report, const Plan *plan)
{
    const Cluster *cluster = &report->job->cluster;
    page_heading(page, "%s",
                 report->evaluates || plan != report->result->plans ? "How it fares"
                 : page->brief                                      ? "Why plan 1 wins"
                                                                    : "Why it wins");
    put_losses(page, plan);
    for (Part axis = PART_TP; axis <= PART_OFFLOAD; axis++) {
        if (!page->brief || axis == plan_limit(plan)) {
            put_axis(page, cluster, plan, axis);
        }
    }
    if (!page->brief) {
        put_thin_cut(page, cluster, plan);
    }
    put_allocation(page, report->job, plan);
    put_comparison(page, report, plan);
    put_resplit(page, report, plan);
    put_framework_limits(page, report, plan);
    put_uncertainty(page, report, plan);
}
