/* Why a job has no plan: which rejection to report, and which pin to blame for it. The words are in
 * the *_refusal.c files beside this one. */
#include "planner/analysis/answer/answer.h"

#include "costmodel/run/run.h"
#include "costmodel/software/launch_checks.h"

#include <stdio.h>

/* Whether it is the pins that leave the job nothing to launch. Any serving job has some layout. */
static bool pins_are_at_fault(const Job *job)
{
    Job unpinned = job_unpinned(job);
    return job_serves(job) || search_has_config(&unpinned);
}

/* The first pin without which the job has a config, or else the first of all. */
static LayoutKey pin_in_the_way(const Job *job)
{
    bool has_none = !job_serves(job) && search_rejects_pins(job);
    LayoutKey first = LAYOUT_KEY_COUNT;
    for (LayoutKey key = 0; key < LAYOUT_KEY_COUNT; key++) {
        if (!job_pins(job, key)) {
            continue;
        }
        Job changed = *job;
        job_unpin(&changed, key);
        if (has_none && !search_rejects_pins(&changed)) {
            return key;
        }
        first = first < key ? first : key;
    }
    return first;
}

/* The pinned key that is likeliest to have caused the rejection, or LAYOUT_KEY_COUNT. */
static LayoutKey key_to_blame(const Job *job, Rejection reason, const ParallelConfig *config)
{
    static const LayoutKey suspects[REJECT_COUNT][3] = {
        [REJECT_NO_GRID] = {KEY_PLACEMENT, KEY_PER_DOMAIN},
        [REJECT_PRODUCT] = {KEY_DP, KEY_PP, KEY_CP},
        [REJECT_CP_SEQUENCE] = {KEY_CP},
        [REJECT_PP_LAYERS] = {KEY_PP},
        [REJECT_PP_TIED] = {KEY_PP},
        [REJECT_AXIS] = {KEY_DP},
        [REJECT_MTP] = {KEY_PP, KEY_CP},
        [REJECT_BATCH_DP] = {KEY_DP},
        [REJECT_EP_EXPERTS] = {KEY_EP},
        [REJECT_ETP] = {KEY_ETP},
        [REJECT_EXPERT_PRODUCT] = {KEY_EP, KEY_ETP},
        [REJECT_EP_DP] = {KEY_EP, KEY_DP},
        [REJECT_EP_WITH_TP] = {KEY_EP},
        [REJECT_MICRO_BATCH] = {KEY_MICRO_BATCH},
        [REJECT_SEQUENCE_PARALLEL] = {KEY_SEQUENCE_PARALLEL},
        [REJECT_CP_MODE] = {KEY_CP_MODE, KEY_CP},
        [REJECT_DISPATCHER] = {KEY_DISPATCHER, KEY_EP},
        [REJECT_SCHEDULE] = {KEY_SCHEDULE},
        [REJECT_CHUNKS] = {KEY_CHUNKS, KEY_SCHEDULE},
        [REJECT_STAGE_COUNT] = {KEY_STAGE_LAYERS, KEY_CHUNKS, KEY_PP},
        [REJECT_UNEVEN] = {KEY_STAGE_LAYERS, KEY_CHUNKS, KEY_PP},
        [REJECT_BARRED_PIPELINE] = {KEY_SCHEDULE, KEY_CHUNKS, KEY_PP},
        [REJECT_MICRO_BATCHES] = {KEY_CHUNKS, KEY_SCHEDULE, KEY_PP},
        [REJECT_ZERO] = {KEY_ZERO},
        [REJECT_SHARD] = {KEY_SHARD, KEY_ZERO},
        [REJECT_OFFLOAD] = {KEY_OFFLOAD},
        [REJECT_BARRED_SHARDING] = {KEY_ZERO, KEY_OFFLOAD},
        [REJECT_RECOMPUTE] = {KEY_RECOMPUTE_LAYERS, KEY_RECOMPUTE, KEY_OFFLOAD},
        [REJECT_PLACEMENT] = {KEY_PLACEMENT, KEY_ORDER, KEY_PER_DOMAIN},
    };
    if (reason == REJECT_AXIS && job_pins(job, lacking_axis(job, config))) {
        return lacking_axis(job, config);
    }
    if (reason == REJECT_MICRO_BATCHES && config_rounds(config) > 1) {
        return KEY_ROUNDS;
    }
    /* The table's empty places are 0, which is KEY_TP. That is right for the rules on tp, which
     * have no row; after other keys it is only a guess. */
    for (int i = 0; i < 3; i++) {
        LayoutKey key = suspects[reason][i];
        if (job_pins(job, key) && (i == 0 || key != KEY_TP || pins_are_at_fault(job))) {
            return key;
        }
    }
    return pins_are_at_fault(job) ? pin_in_the_way(job) : LAYOUT_KEY_COUNT;
}

bool only_late(const Job *job, const Plan *nearest)
{
    return nearest && nearest->fits && misses_deadline(job, nearest);
}

LayoutKey explain_no_plan(const Job *job, const SearchResult *nearest, char text[MAX_MESSAGE])
{
    if (nearest->plan_count > 0) {
        Phrase missed =
            (job_serves(job) ? about_serving_miss : about_training_miss)(job, nearest->plans);
        snprintf(text, MAX_MESSAGE, "%s%s", missed.text,
                 nearest->optimal ? "" : "; with more time, a search might come nearer");
        return LAYOUT_KEY_COUNT;
    }
    if (search_gave_up(nearest)) {
        snprintf(text, MAX_MESSAGE,
                 "the search was stopped before it found a plan; give it more time");
        return LAYOUT_KEY_COUNT;
    }
    Rejection reason = furthest_rejection(&nearest->rejections);
    if (reason == REJECT_JOB) {
        snprintf(text, MAX_MESSAGE, "%s. If your own code has it, add --set %s",
                 about_barred_job(job).text,
                 bar_job(job) == BARRED_BY_MODELS ? "'software.launch.models=[]'"
                                                  : "software.launch=null");
        return LAYOUT_KEY_COUNT;
    }
    const ParallelConfig *config = &nearest->rejections.example[reason];
    LayoutKey key = key_to_blame(job, reason, config);
    Phrase own = job_serves(job) ? about_serving_rejection(job, reason, config)
                                 : about_barred_config(job, reason, config, &key);
    Phrase why = *own.text ? own : about_training_rejection(job, reason, config);
    snprintf(text, MAX_MESSAGE, "%s%s",
             key < LAYOUT_KEY_COUNT ? ""
                                    : "the model, the batch and the framework allow no layout of "
                                      "these devices. For example, ",
             why.text);
    return key;
}
