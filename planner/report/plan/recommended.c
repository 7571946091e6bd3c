/* The plan to launch, and why. */
#include "costmodel/integers.h"
#include "planner/report/layout_words.h"
#include "planner/report/plan/json_plan.h"
#include "planner/report/plan/sections.h"
#include "solver/space/moving_parts.h"

#include <math.h>
#include <string.h>

/* Two speeds that differ by less are the same but for rounding. */
#define SAME_SHARE 1e-9

static const char *const MOVING_WORDS[MOVING_PART_COUNT] = {
    [MOVING_TP] = "tensor parallelism",
    [MOVING_CP] = "context parallelism",
    [MOVING_PIPELINE] = "a pipeline",
    [MOVING_EXPERT_TP] = "experts split by tp",
    [MOVING_GATHERED_EXPERTS] = "every expert on each device",
    [MOVING_DISPATCHER] = "a dispatcher library",
    [MOVING_HYBRID_SHARDING] = "hybrid sharding",
    [MOVING_OFFLOAD] = "offload",
    [MOVING_CHUNKS] = "interleaved chunks",
    [MOVING_SPLIT_BACKWARD] = "a split backward pass",
    [MOVING_UNEVEN_STAGES] = "uneven stages",
    [MOVING_HOST_ORDER] = "hosts in a special order",
};

static Phrase show_parts(unsigned parts)
{
    Phrase words = {""};
    for (MovingPart part = 0; part < MOVING_PART_COUNT; part++) {
        if (mask_has(parts, (int)part)) {
            phrase_add(&words, "%s%s",
                       !*words.text        ? ""
                       : parts >> part > 1 ? ", "
                                           : " and ",
                       MOVING_WORDS[part]);
        }
    }
    return words;
}

static double behind(const Contender *contender, const Contender *other)
{
    return other->plan.tokens_per_s / contender->plan.tokens_per_s - 1;
}

static Phrase show_gain_over_first(const Recommendation *found)
{
    const Contender *chosen = &found->chosen;
    unsigned spared = found->first.parts & ~chosen->parts;
    unsigned added = chosen->parts & ~found->first.parts;
    Phrase words = {""};
    if (chosen->holds_imbalance && !found->first.holds_imbalance) {
        words = phrase("Plan 1 would overflow if the busiest experts got %.2g times their share of "
                       "tokens, and this would not. ",
                       found->first.imbalance);
    }
    if (spared) {
        phrase_add(&words, "It does without %s%s%s. ", show_parts(spared).text,
                   added ? ", though it has " : "", show_parts(added).text);
    }
    double lost = behind(chosen, &found->first);
    phrase_add(&words, "It is predicted %s %s than plan 1, with %s of being faster.",
               show_percent(fabs(lost)).text, lost < -SAME_SHARE ? "faster" : "slower",
               show_a_chance(chosen->chance).text);
    return words;
}

static Phrase show_reason(const Report *report)
{
    const Recommendation *found = &report->recommended->found;
    if (job_serves(report->job)) {
        return phrase("It comes first in the ranking.");
    }
    Phrase words = report->recommended->rank != 1 ? show_gain_over_first(found)
                   : !found->chosen.parts
                       ? phrase("It is first in the ranking, and as simple as any.")
                   : found->cut_short
                       ? phrase("It is first in the ranking.")
                       : phrase("It is first in the ranking, and no simpler plan is close to it.");
    if (!found->chosen.holds_imbalance && !found->cut_short) {
        phrase_add(&words, " No plan has memory to spare for uneven routing.");
    }
    if (found->cut_short) {
        phrase_add(&words, " The search for a simpler or roomier plan stopped early.");
    }
    return words;
}

/* A space and a sentence, or nothing where the chosen plan is as simple. */
static Phrase show_simplest(const Page *page, const Job *job, const Recommendation *found)
{
    if (found->simplest.parts == found->chosen.parts) {
        return (Phrase){""};
    }
    const Plan *plan = &found->simplest.plan;
    const ParallelConfig *config = &plan->config;
    bool plain = !found->simplest.parts && config->ep == 1;
    double lost = behind(&found->simplest, &found->chosen);
    Phrase layout = show_degrees(config);
    unsigned spared = found->chosen.parts & ~found->simplest.parts;
    bool same_degrees = strcmp(layout.text, show_degrees(&found->chosen.plan.config).text) == 0;
    if (!page->brief) {
        phrase_add(&layout, " with %s", show_options(job, config).text);
    }
    if (same_degrees && spared) {
        phrase_add(&layout, ", without %s", show_parts(spared).text);
    }
    return phrase(" The simplest layout that fits, %s%s, would take %s, or %s %s.",
                  !plain             ? ""
                  : config->zero > 2 ? "plain FSDP: "
                                     : "plain data parallelism: ",
                  layout.text, show_seconds(plan->step_s).text, show_percent(fabs(lost)).text,
                  lost < -SAME_SHARE ? "less" : "longer");
}

static Phrase show_choice(const Report *report)
{
    const Job *job = report->job;
    const Plan *plan = &report->recommended->found.chosen.plan;
    if (job_serves(job)) {
        return show_serving_summary(job, plan);
    }
    Phrase words = show_degrees(&plan->config);
    if (job->devices.min < job->devices.max) {
        phrase_add(&words, " on %s", show_many(plan->config.devices, "device").text);
    }
    if (job->training.global_batch.min < job->training.global_batch.max) {
        phrase_add(&words, " at a batch of %s", show_count(plan->config.global_batch).text);
    }
    phrase_add(&words, ", with %s, at %s a step and %s (%s leaves %s).",
               show_options(job, &plan->config).text, show_seconds(plan->step_s).text,
               show_memory(plan->memory.peak_bytes).text, show_memory_rule(job, plan).text,
               show_memory(plan_limit_bytes(job, plan)).text);
    return words;
}

void put_recommendation(Page *page, const Report *report)
{
    const Recommended *recommended = report->recommended;
    const Job *job = report->job;
    if (!recommended) {
        return;
    }
    const Recommendation *found = &recommended->found;
    page_paragraph(page, "Recommended%s: %s%s%s%s",
                   recommended->rank ? phrase(", plan %d", recommended->rank).text : "",
                   show_choice(report).text, job_serves(job) ? "" : " ",
                   job_serves(job) ? "" : show_reason(report).text,
                   show_simplest(page, job, found).text);
    Phrase run = show_run_summary(job, &recommended->chosen_details->run);
    if (*run.text) {
        page_paragraph(page, "%s", run.text);
    }
    if (recommended->command.count == 0) {
        return;
    }
    page_command(page, &recommended->command);
    if (found->cut_short || (!report->result->optimal && job->objective == OBJECTIVE_STEP)) {
        page_paragraph(page,
                       "That searches to the end, and may find a better plan. To launch this one, "
                       "export a report that was saved with --format json.");
    }
}

static json_t *json_contender(const Job *job, const Contender *contender,
                              const PlanDetails *details, int rank)
{
    json_t *plan = json_plan(job, &contender->plan, &details->run, rank);
    json_t *parts = json_array();
    for (MovingPart part = 0; part < MOVING_PART_COUNT; part++) {
        if (mask_has(contender->parts, (int)part)) {
            json_append(&parts, json_string(MOVING_WORDS[part]));
        }
    }
    json_put(&plan, "moving_parts", parts);
    if (rank != 1) {
        json_put(&plan, "chance_of_beating_first", json_real(contender->chance));
    }
    return plan;
}

void put_json_recommendation(json_t **root, const Report *report)
{
    const Recommended *recommended = report->recommended;
    if (!recommended) {
        return;
    }
    const Recommendation *found = &recommended->found;
    json_t *plan =
        json_contender(report->job, &found->chosen, recommended->chosen_details, recommended->rank);
    json_put(&plan, "reason", json_text(show_reason(report).text));
    json_put(&plan, "export_to",
             recommended->export_to ? json_string(recommended->export_to) : json_null());
    json_put(root, "recommended", plan);
    if (!job_serves(report->job)) {
        json_t *chances = json_array();
        for (int i = 0; i < report->result->plan_count; i++) {
            json_append(&chances, json_known(report->details[i].chance));
        }
        json_put(root, "chances_of_beating_first", chances);
        json_put(
            root, "simplest",
            json_contender(report->job, &found->simplest, recommended->simplest_details,
                           found->simplest.parts == found->chosen.parts ? recommended->rank : 0));
    }
}
