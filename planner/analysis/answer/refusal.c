#include "planner/analysis/answer/explain.h"

#include "costmodel/integers.h"
#include "inputs/syntax/names.h"
#include "planner/report/figures.h"
#include "planner/report/layout_words.h"

#include <stdio.h>

enum { MAX_OFFERS = 14 };

typedef bool (*Acceptor)(const Job *job, ParallelConfig config, int value);

/* "1, 2 or 4": the divisors of n that would do. */
static Phrase offers(const Job *job, const ParallelConfig *config, int n, Acceptor accepts)
{
    int divisors[MAX_DIVISORS];
    int count = list_divisors(n, divisors);
    int kept = 0;
    for (int i = 0; i < count && kept < MAX_OFFERS; i++) {
        if (!accepts || accepts(job, *config, divisors[i])) {
            divisors[kept++] = divisors[i];
        }
    }
    Phrase list = {""};
    for (int i = 0; i < kept; i++) {
        phrase_add(&list, "%s%d", i == 0 ? "" : i + 1 < kept ? ", " : " or ", divisors[i]);
    }
    return kept ? list : (Phrase){"other degrees"};
}

static bool takes_tp(const Job *job, ParallelConfig config, int tp)
{
    (void)config;
    return check_tp(job, tp) == REJECT_NONE;
}

static bool takes_cp(const Job *job, ParallelConfig config, int cp)
{
    (void)config;
    return check_cp(job, cp) == REJECT_NONE;
}

static bool takes_ep(const Job *job, ParallelConfig config, int ep)
{
    config.ep = ep;
    return check_expert_degrees(job, &config) == REJECT_NONE;
}

static bool takes_etp(const Job *job, ParallelConfig config, int etp)
{
    config.etp = etp;
    return check_expert_degrees(job, &config) == REJECT_NONE;
}

static bool takes_shard(const Job *job, ParallelConfig config, int shard)
{
    config.shard = shard;
    config.offload = OFFLOAD_NONE;
    for (config.zero = 0; config.zero <= 3; config.zero++) {
        if (job_allows(job, KEY_ZERO, config.zero) && check_sharding(job, &config) == REJECT_NONE) {
            return true;
        }
    }
    return false;
}

static Phrase names_in(const char *const *names, unsigned mask)
{
    Phrase list;
    join_names(names, mask, list.text, sizeof list.text);
    return list;
}

static Phrase pinned_degrees(const Job *job)
{
    Phrase list = {""};
    for (LayoutKey key = KEY_TP; key <= KEY_DP; key++) {
        const Choice *choice = &job->pins.choices[key];
        for (int i = 0; i < choice->count; i++) {
            phrase_add(&list, "%s%s %d",
                       i            ? " or"
                       : *list.text ? ", "
                                    : "",
                       i ? "" : LAYOUT_KEY_NAMES[key], choice->values[i]);
        }
    }
    return list;
}

static Phrase about_product(const Job *job, const ParallelConfig *s)
{
    Range devices = job->devices;
    const char *product = job_serves(job) ? "tp x pp x dp" : "tp x cp x pp x dp";
    if (devices.min < devices.max) {
        return phrase("%s cannot make any of the counts tried from %d to %d devices; expected "
                      "%s to be one of them",
                      pinned_degrees(job).text, devices.min, devices.max, product);
    }
    Phrase words = phrase("%s cannot make %d devices; expected %s = %d", pinned_degrees(job).text,
                          s->devices, product, s->devices);
    if (job_pins(job, KEY_TP) && !job_pins(job, KEY_CP) && !job_pins(job, KEY_PP) &&
        !job_pins(job, KEY_DP)) {
        phrase_add(&words, ", with tp %s", offers(job, s, s->devices, takes_tp).text);
    }
    return words;
}

static Phrase about_dense_degrees(const Job *job, Rejection reason, const ParallelConfig *s)
{
    const Model *model = &job->model;
    const char *software = job->software.name;
    Phrase tps = offers(job, s, s->devices, takes_tp);
    int batch = job->training.global_batch.max;
    switch (reason) {
    case REJECT_NO_GRID:
        return phrase("%s cannot hold %d devices laid out that way; expected factors that stay "
                      "within each level's size, and slices that exist",
                      job->cluster.name, s->devices);
    case REJECT_PRODUCT:
        return about_product(job, s);
    case REJECT_TP_HEADS:
        return phrase("tp %d does not divide the %d attention heads; expected %s", s->tp,
                      model->heads, tps.text);
    case REJECT_TP_KV_HEADS:
        return phrase("%s cannot spread %d KV heads over tp %d; expected %s", software,
                      model->kv_heads, s->tp, tps.text);
    case REJECT_TP_FFN:
        return phrase("tp %d does not divide the width of the MLP; expected %s", s->tp, tps.text);
    case REJECT_CP_SEQUENCE:
        return phrase("2 x cp %d does not divide the sequence of %d tokens; expected %s", s->cp,
                      job->training.sequence, offers(job, s, s->devices, takes_cp).text);
    case REJECT_PP_LAYERS:
        return phrase("pp %d is more stages than %d layers can fill; expected at most %d", s->pp,
                      model->layers, int_min(model->layers, MAX_CHUNKS));
    case REJECT_PP_TIED:
        return phrase("%s cannot pipeline a model with tied embeddings; expected pp 1", software);
    case REJECT_MTP:
        return phrase("%s cannot run multi-token prediction under pp or cp; expected pp 1 and cp "
                      "1, or model.mtp_layers: 0",
                      software);
    default:
        return phrase("dp %d does not divide the global batch of %d sequences; expected another "
                      "dp, or a batch such as %d",
                      s->dp, batch, ceil_div(batch, s->dp) * s->dp);
    }
}

static Phrase about_expert_degrees(const Job *job, Rejection reason, const ParallelConfig *s)
{
    const Moe *moe = &job->model.moe;
    int stage = s->devices / s->pp;
    if (!model_has_experts(&job->model)) {
        return phrase("%s has no experts; expected ep 1", job->model.name);
    }
    switch (reason) {
    case REJECT_EP_EXPERTS:
        return phrase("ep %d does not divide the %d experts; expected %s", s->ep, moe->experts,
                      offers(job, s, stage, takes_ep).text);
    case REJECT_ETP:
        return phrase("%s cannot cut experts of width %d by etp %d beside tp %d; expected %s",
                      job->software.name, moe->expert_ffn, s->etp, s->tp,
                      offers(job, s, stage, takes_etp).text);
    case REJECT_EXPERT_PRODUCT:
        return phrase("ep %d x etp %d does not divide the %d devices of a stage; expected ep %s",
                      s->ep, s->etp, stage, offers(job, s, stage, takes_ep).text);
    case REJECT_EP_DP:
        return phrase("%s takes ep out of dp; expected ep to divide dp %d, not ep %d",
                      job->software.name, s->dp, s->ep);
    default:
        return phrase("%s cannot combine ep and tp with pp or cp; expected tp 1, or pp 1 and cp 1",
                      job->software.name);
    }
}

static Phrase about_cp_mode(const Job *job, const ParallelConfig *s)
{
    const Rules *rules = &job->software.rules;
    const char *software = job->software.name;
    if (!mask_has(rules->cp_modes, (int)s->cp_mode)) {
        return phrase("%s has no cp_mode %s; expected %s", software, CP_MODE_NAMES[s->cp_mode],
                      names_in(CP_MODE_NAMES, rules->cp_modes).text);
    }
    if (s->cp_mode == CP_RING) {
        return phrase(
            "a ring of cp %d needs flash attention%s%s; expected another cp or cp_mode", s->cp,
            rules->ring_needs_square ? ", and cp squared to divide the sequence" : "",
            rules->ring_needs_square && job->model.window.size ? ", and on a torus no window" : "");
    }
    if (rules->all_to_all_cp_needs_torus && !torus_takes_all_to_all(job, s->cp)) {
        return phrase(
            "%s has cp_mode all_to_all only on a torus, inside one slice, for flash attention "
            "that is neither latent nor windowed; expected another cp_mode",
            software);
    }
    return phrase("all_to_all needs cp %d to divide the heads and KV heads that tp %d "
                  "leaves each device; expected a smaller cp or tp, or another cp_mode",
                  s->cp, s->tp);
}

static Phrase about_micro_batch(const Job *job, Rejection reason, const ParallelConfig *s)
{
    const Rules *rules = &job->software.rules;
    const char *software = job->software.name;
    int share = job->training.global_batch.max / s->dp;
    switch (reason) {
    case REJECT_MICRO_BATCH:
        return phrase(
            "micro_batch %d does not divide the %d sequences that each of dp %d gets; expected %s",
            s->micro_batch, share, s->dp, offers(job, s, share, NULL).text);
    case REJECT_SEQUENCE_PARALLEL:
        if (!s->sequence_parallel) {
            return phrase("%s needs sequence parallelism for experts under tp; expected "
                          "sequence_parallel: true",
                          software);
        }
        return rules->sequence_parallel
                   ? phrase("tp %d does not divide the %d tokens of a sequence on one device; "
                            "expected sequence_parallel: false",
                            s->tp, job->training.sequence / s->cp)
                   : phrase("%s has no sequence parallelism; expected sequence_parallel: false",
                            software);
    case REJECT_CP_MODE:
        return about_cp_mode(job, s);
    default:
        return phrase(
            "%s cannot dispatch by %s with ep %d and etp %d; expected alltoall, or a larger ep",
            software, DISPATCHER_NAMES[s->dispatcher], s->ep, s->etp);
    }
}

static Phrase micro_batches_needed(const Job *job, const ParallelConfig *s)
{
    Interleaving interleaving = job->software.rules.interleaving;
    if (s->schedule >= SCHEDULE_DUALPIPE_V) {
        return phrase("at least %d%s", 2 * s->pp,
                      s->schedule == SCHEDULE_DUALPIPE ? ", and an even number" : "");
    }
    bool at_least = s->schedule == SCHEDULE_1F1B || interleaving == INTERLEAVE_GROUPS;
    return phrase(at_least ? "at least %d" : "a multiple of %d", s->pp);
}

static Phrase about_pipeline(const Job *job, Rejection reason, const ParallelConfig *s)
{
    const char *software = job->software.name;
    const char *schedule = SCHEDULE_NAMES[s->schedule];
    int layers = job->model.layers;
    switch (reason) {
    case REJECT_SCHEDULE:
        return mask_has(job->software.rules.schedules, (int)s->schedule)
                   ? phrase("%s pairs the ranks, which pp %d cannot; expected an even pp", schedule,
                            s->pp)
                   : phrase("%s has no %s schedule; expected %s", software, schedule,
                            names_in(SCHEDULE_NAMES, job->software.rules.schedules).text);
    case REJECT_CHUNKS:
        return s->pp == 1
                   ? phrase("%d chunks need a pipeline; expected chunks 1, or pp of 2 or more",
                            s->chunks)
                   : phrase("%s cannot run %d chunks on a rank; expected 1 for 1f1b, gpipe and "
                            "dualpipe, 2 for the V schedules, and 2 or more for interleaved",
                            schedule, s->chunks);
    case REJECT_STAGE_COUNT:
        return s->split == SPLIT_PINNED
                   ? phrase("stage_layers has %d entries, for pp %d; expected pp x chunks entries",
                            job->pins.split.count, s->pp)
                   : phrase(
                         "pp %d x %d chunks is more than %d layers can fill; expected fewer chunks",
                         s->pp, s->chunks, layers);
    case REJECT_UNEVEN:
        if (s->pp > 1 && job->model.moe.dense_layers && !job->software.rules.uneven_stages) {
            return phrase(
                "%s needs equal stages, which the leading dense layers rule out; expected pp 1",
                software);
        }
        return phrase("%s needs equal stages, which pp %d x %d chunks do not give of %d layers; "
                      "expected pp x chunks to be %s",
                      software, s->pp, s->chunks, layers, offers(job, s, layers, NULL).text);
    default:
        return phrase("%s cannot run %s on pp %d with %d micro-batches; expected %s, by another "
                      "batch, dp or micro_batch",
                      software, schedule, s->pp, config_micro_batches(s),
                      micro_batches_needed(job, s).text);
    }
}

static Phrase about_state(const Job *job, Rejection reason, const ParallelConfig *s)
{
    static const char *const stages[] = {"0", "1", "2", "3", NULL};
    const Rules *rules = &job->software.rules;
    const char *software = job->software.name;
    switch (reason) {
    case REJECT_ZERO:
        return phrase("%s has no zero %d%s; expected %s", software, s->zero,
                      mask_has(rules->zero, s->zero) ? " beside this pp and ep" : "",
                      names_in(stages, zero_stages_allowed(rules, s)).text);
    case REJECT_SHARD:
        return phrase("%s cannot shard over %d of dp x cp = %d%s; expected shard %s", software,
                      s->shard, s->dp * s->cp,
                      job_pins(job, KEY_ZERO) ? phrase(" with zero %d", s->zero).text : "",
                      offers(job, s, s->dp * s->cp, takes_shard).text);
    case REJECT_OFFLOAD:
        if (mask_has(rules->offloads, (int)s->offload)) {
            return phrase("%s cannot offload beside both ep and tp; expected tp 1 or offload none",
                          software);
        }
        return phrase("%s cannot offload %s; expected %s", software, OFFLOAD_NAMES[s->offload],
                      names_in(OFFLOAD_NAMES, rules->offloads).text);
    case REJECT_RECOMPUTE:
        return rules->partial_recompute
                   ? phrase("recompute and recompute_layers disagree; expected 1 or more layers "
                            "with full, and 0 otherwise")
                   : phrase("%s recomputes every layer or none; expected no recompute_layers",
                            software);
    default:
        return phrase("%s cannot launch that placement or order on %s; expected factors that "
                      "multiply to the devices in use on each level, "
                      "with a host's ranks taken in the order %s",
                      software, job->cluster.name, show_order(rules->orders[0]).text);
    }
}

/* The keys that bear on each reason, the likeliest first. */
static LayoutKey key_to_blame(const Job *job, Rejection reason)
{
    static const LayoutKey suspects[REJECT_COUNT][3] = {
        [REJECT_NO_GRID] = {KEY_PLACEMENT, KEY_PER_DOMAIN},
        [REJECT_PRODUCT] = {KEY_DP, KEY_PP, KEY_CP},
        [REJECT_CP_SEQUENCE] = {KEY_CP},
        [REJECT_PP_LAYERS] = {KEY_PP},
        [REJECT_PP_TIED] = {KEY_PP},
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
        [REJECT_MICRO_BATCHES] = {KEY_CHUNKS, KEY_SCHEDULE, KEY_PP},
        [REJECT_ZERO] = {KEY_ZERO},
        [REJECT_SHARD] = {KEY_SHARD, KEY_ZERO},
        [REJECT_OFFLOAD] = {KEY_OFFLOAD},
        [REJECT_RECOMPUTE] = {KEY_RECOMPUTE_LAYERS},
        [REJECT_PLACEMENT] = {KEY_PLACEMENT, KEY_ORDER, KEY_PER_DOMAIN},
    };
    for (int i = 0; i < 3; i++) { /* what the table leaves out is KEY_TP */
        if (job_pins(job, suspects[reason][i])) {
            return suspects[reason][i];
        }
    }
    LayoutKey key = 0;
    while (key < LAYOUT_KEY_COUNT && !job_pins(job, key)) {
        key++;
    }
    return key;
}

LayoutKey explain_rejection(const Job *job, Rejection reason, const ParallelConfig *config,
                            char text[MAX_MESSAGE])
{
    LayoutKey key = key_to_blame(job, reason);
    Phrase own = job_serves(job) ? about_serving_rejection(job, reason, config) : (Phrase){""};
    Phrase why = *own.text                        ? own
                 : reason <= REJECT_BATCH_DP      ? about_dense_degrees(job, reason, config)
                 : reason <= REJECT_EP_WITH_TP    ? about_expert_degrees(job, reason, config)
                 : reason <= REJECT_DISPATCHER    ? about_micro_batch(job, reason, config)
                 : reason <= REJECT_MICRO_BATCHES ? about_pipeline(job, reason, config)
                                                  : about_state(job, reason, config);
    snprintf(text, MAX_MESSAGE, "%s%s",
             key < LAYOUT_KEY_COUNT ? ""
                                    : "the model, the batch and the framework allow no layout of "
                                      "these devices. For example, ",
             why.text);
    return key;
}
