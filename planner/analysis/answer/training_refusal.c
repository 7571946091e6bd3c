/* The words for why a training layout is refused: the rule that it breaks, or the limit that it
 * misses. Serving shares those for the rules that both have. */
#include "planner/analysis/answer/answer.h"

#include "costmodel/integers.h"
#include "costmodel/run/run.h"
#include "costmodel/software/launch_checks.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"
#include "planner/report/figures.h"
#include "planner/report/layout_words.h"

enum { MAX_OFFERS = 14 };

/* Whether the rules for a degree would take this value. Any value does for the other keys. */
static bool would_take(const Job *job, ParallelConfig config, LayoutKey key, int value)
{
    if (key == KEY_TP || key == KEY_CP) {
        return (key == KEY_TP ? check_tp : check_cp)(job, value) == REJECT_NONE;
    }
    if (key == KEY_EP || key == KEY_ETP) {
        *(key == KEY_EP ? &config.ep : &config.etp) = value;
        return check_expert_degrees(job, &config) == REJECT_NONE;
    }
    bool taken = key != KEY_SHARD;
    config.shard = value;
    config.offload = OFFLOAD_NONE;
    for (config.zero = 0; config.zero <= 3 && !taken; config.zero++) {
        taken =
            job_allows(job, KEY_ZERO, config.zero) && check_sharding(job, &config) == REJECT_NONE;
    }
    return taken;
}

/* "1, 2 or 4": the divisors of n that would do for the key. */
static Phrase offers(const Job *job, const ParallelConfig *config, int n, LayoutKey key)
{
    int divisors[MAX_DIVISORS];
    int count = list_divisors(n, divisors);
    int kept = 0;
    for (int i = 0; i < count && kept < MAX_OFFERS; i++) {
        if (would_take(job, *config, key, divisors[i])) {
            divisors[kept++] = divisors[i];
        }
    }
    Phrase list = {""};
    for (int i = 0; i < kept; i++) {
        phrase_add(&list, "%s%d", i == 0 ? "" : i + 1 < kept ? ", " : " or ", divisors[i]);
    }
    return kept ? list : (Phrase){"other degrees"};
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

static Phrase about_product(const Job *job, const ParallelConfig *config)
{
    Range devices = job->devices;
    const char *product = job_serves(job) ? "tp x pp x dp" : "tp x cp x pp x dp";
    if (devices.min < devices.max) {
        return phrase("%s cannot make any of the counts tried from %d to %d devices; expected "
                      "%s to be one of them",
                      pinned_degrees(job).text, devices.min, devices.max, product);
    }
    Phrase words = phrase("%s cannot make %d devices; expected %s = %d", pinned_degrees(job).text,
                          config->devices, product, config->devices);
    if (job_pins(job, KEY_TP) && !job_pins(job, KEY_CP) && !job_pins(job, KEY_PP) &&
        !job_pins(job, KEY_DP)) {
        phrase_add(&words, ", with tp %s", offers(job, config, config->devices, KEY_TP).text);
    }
    return words;
}

LayoutKey lacking_axis(const Job *job, const ParallelConfig *config)
{
    static const LayoutKey keys[] = {KEY_TP, KEY_CP, KEY_PP};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        int axis = name_index(GROUP_NAMES, LAYOUT_KEY_NAMES[keys[i]]);
        if (config_value(config, keys[i]) > 1 && !mask_has(job->software.rules.axes, axis)) {
            return keys[i];
        }
    }
    return KEY_EP;
}

static Phrase about_axis(const Job *job, const ParallelConfig *config)
{
    LayoutKey key = lacking_axis(job, config);
    const char *axis = LAYOUT_KEY_NAMES[key];
    return phrase("%s has no %s axis, so it cannot run %s %d; expected %s 1, or software that has "
                  "one, such as megatron",
                  job->software.name, axis, axis, config_value(config, key), axis);
}

/* Each is of the first block that tp cannot cut. */
static Phrase show_undivided_heads(const Model *model, int tp)
{
    const BlockSpec *spec = model->stack.blocks;
    while (spec->divisible.heads % tp == 0 && spec->divisible.groups % tp == 0 &&
           spec < model->stack.blocks + MAX_BLOCKS - 1) {
        spec++;
    }
    const Divisibility *counts = &spec->divisible;
    return spec->kind == KIND_TOWER ? phrase("the %d heads of the vision tower", counts->groups)
           : counts->heads % tp == 0
               ? phrase("the %d groups of heads of %s", counts->groups, spec->name)
               : phrase("the %d %s heads", counts->heads,
                        model->patterned ? spec->name : "attention");
}

static int undivided_kv_heads(const Model *model, int tp)
{
    const BlockSpec *spec = model->stack.blocks;
    while (spec->divisible.kv_heads % tp == 0 && spec < model->stack.blocks + MAX_BLOCKS - 1) {
        spec++;
    }
    return spec->divisible.kv_heads;
}

static Phrase about_dense_degrees(const Job *job, Rejection reason, const ParallelConfig *config)
{
    const Model *model = &job->model;
    const char *software = job->software.name;
    Phrase tps = offers(job, config, config->devices, KEY_TP);
    int batch = job->training.global_batch.max;
    switch (reason) {
    case REJECT_NO_GRID:
        return phrase("%s cannot hold %d devices laid out that way; expected factors that stay "
                      "within each level's size, and slices that exist",
                      job->cluster.name, config->devices);
    case REJECT_PRODUCT:
        return about_product(job, config);
    case REJECT_AXIS:
        return about_axis(job, config);
    case REJECT_TP_HEADS:
        return phrase("tp %d does not divide %s; expected %s", config->tp,
                      show_undivided_heads(model, config->tp).text, tps.text);
    case REJECT_TP_KV_HEADS:
        return phrase("%s cannot spread %d KV heads over tp %d; expected %s", software,
                      undivided_kv_heads(model, config->tp), config->tp, tps.text);
    case REJECT_TP_FFN:
        return phrase("tp %d does not divide the width of the MLP; expected %s", config->tp,
                      tps.text);
    case REJECT_CP_SEQUENCE:
        return phrase("2 x cp %d does not divide the sequence of %d tokens; expected %s",
                      config->cp, job->training.sequence,
                      offers(job, config, config->devices, KEY_CP).text);
    case REJECT_PP_LAYERS:
        return phrase("pp %d is more stages than %d layers can fill; expected at most %d",
                      config->pp, model->layers, int_min(model->layers, MAX_CHUNKS));
    case REJECT_PP_TIED:
        return phrase("%s cannot pipeline a model with tied embeddings; expected pp 1", software);
    case REJECT_MTP:
        return phrase("%s cannot run multi-token prediction under pp or cp; expected pp 1 and cp "
                      "1, or model.mtp_layers: 0",
                      software);
    default:
        return phrase("dp %d does not divide the global batch of %d sequences; expected another "
                      "dp, or a batch such as %d",
                      config->dp, batch, ceil_div(batch, config->dp) * config->dp);
    }
}

static Phrase about_expert_degrees(const Job *job, Rejection reason, const ParallelConfig *config)
{
    const Moe *moe = &job->model.moe;
    int stage = config->devices / config->pp;
    if (!model_has_experts(&job->model)) {
        return phrase("%s has no experts; expected ep 1", job->model.name);
    }
    switch (reason) {
    case REJECT_EP_EXPERTS:
        return phrase("ep %d does not divide the %d experts; expected %s", config->ep, moe->experts,
                      offers(job, config, stage, KEY_EP).text);
    case REJECT_ETP:
        return phrase("%s cannot cut experts of width %d by etp %d beside tp %d; expected %s",
                      job->software.name, moe->expert_ffn, config->etp, config->tp,
                      offers(job, config, stage, KEY_ETP).text);
    case REJECT_EXPERT_PRODUCT:
        return phrase("ep %d x etp %d does not divide the %d devices of a stage; expected ep %s",
                      config->ep, config->etp, stage, offers(job, config, stage, KEY_EP).text);
    case REJECT_EP_DP:
        return phrase("%s takes ep out of dp; expected ep to divide dp %d, not ep %d",
                      job->software.name, config->dp, config->ep);
    default:
        return phrase("%s cannot combine ep and tp with pp or cp; expected tp 1, or pp 1 and cp 1",
                      job->software.name);
    }
}

static Phrase about_cp_mode(const Job *job, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    const char *software = job->software.name;
    if (!mask_has(rules->cp_modes, (int)config->cp_mode)) {
        return phrase("%s has no cp_mode %s; expected %s", software, CP_MODE_NAMES[config->cp_mode],
                      names_in(CP_MODE_NAMES, rules->cp_modes).text);
    }
    if (config->cp_mode == CP_RING) {
        return phrase(
            "a ring of cp %d needs flash attention%s%s; expected another cp or cp_mode", config->cp,
            rules->ring_needs_square ? ", and cp squared to divide the sequence" : "",
            rules->ring_needs_square && job->model.window.size ? ", and on a torus no window" : "");
    }
    if (rules->all_to_all_cp_needs_torus && !torus_takes_all_to_all(job, config->cp)) {
        return phrase(
            "%s has cp_mode all_to_all only on a torus, inside one slice, for flash attention "
            "that is neither latent nor windowed; expected another cp_mode",
            software);
    }
    return phrase("all_to_all needs cp %d to divide the heads and KV heads that tp %d "
                  "leaves each device; expected a smaller cp or tp, or another cp_mode",
                  config->cp, config->tp);
}

static Phrase about_micro_batch(const Job *job, Rejection reason, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    const char *software = job->software.name;
    int share = job->training.global_batch.max / config->dp;
    switch (reason) {
    case REJECT_MICRO_BATCH:
        return phrase(
            "micro_batch %d does not divide the %d sequences that each of dp %d gets; expected %s",
            config->micro_batch, share, config->dp,
            offers(job, config, share, KEY_MICRO_BATCH).text);
    case REJECT_SEQUENCE_PARALLEL:
        if (!config->sequence_parallel) {
            return phrase("%s needs sequence parallelism for experts under tp; expected "
                          "sequence_parallel: true",
                          software);
        }
        return rules->sequence_parallel
                   ? phrase("tp %d does not divide the %d tokens of a sequence on one device; "
                            "expected sequence_parallel: false",
                            config->tp, job->training.sequence / config->cp)
                   : phrase("%s has no sequence parallelism; expected sequence_parallel: false",
                            software);
    case REJECT_CP_MODE:
        return about_cp_mode(job, config);
    default:
        if (!mask_has(job->software.rules.dispatchers, (int)config->dispatcher)) {
            Phrase names = names_in(DISPATCHER_NAMES, job->software.rules.dispatchers);
            return phrase("%s cannot dispatch by %s; expected %s", software,
                          DISPATCHER_NAMES[config->dispatcher], names.text);
        }
        return phrase(
            "%s cannot dispatch by %s with ep %d and etp %d; expected alltoall, or a larger ep",
            software, DISPATCHER_NAMES[config->dispatcher], config->ep, config->etp);
    }
}

static Phrase micro_batches_needed(const Job *job, const ParallelConfig *config)
{
    Interleaving interleaving = job->software.rules.interleaving;
    if (config->schedule >= SCHEDULE_DUALPIPE_V) {
        return phrase("at least %d%s", 2 * config->pp,
                      config->schedule == SCHEDULE_DUALPIPE ? ", and an even number" : "");
    }
    bool at_least = config->schedule == SCHEDULE_1F1B || interleaving == INTERLEAVE_GROUPS;
    return phrase(at_least ? "at least %d" : "a multiple of %d", config->pp);
}

static Phrase about_micro_batches(const Job *job, const ParallelConfig *config)
{
    int count = config_micro_batches(config);
    if (count % config_rounds(config) != 0) {
        return phrase("%d rounds do not divide the %d micro-batches; expected %s",
                      config_rounds(config), count, offers(job, config, count, KEY_ROUNDS).text);
    }
    return phrase("%s cannot run %s on pp %d with %d micro-batches%s; expected %s, by another "
                  "batch, dp or micro_batch",
                  job->software.name, SCHEDULE_NAMES[config->schedule], config->pp,
                  round_micro_batches(config), config_rounds(config) > 1 ? " in a round" : "",
                  micro_batches_needed(job, config).text);
}

static Phrase about_pipeline(const Job *job, Rejection reason, const ParallelConfig *config)
{
    const char *software = job->software.name;
    const char *schedule = SCHEDULE_NAMES[config->schedule];
    int layers = job->model.layers;
    switch (reason) {
    case REJECT_SCHEDULE:
        return mask_has(job->software.rules.schedules, (int)config->schedule)
                   ? phrase("%s pairs the ranks, which pp %d cannot; expected an even pp", schedule,
                            config->pp)
                   : phrase("%s has no %s schedule; expected %s", software, schedule,
                            names_in(SCHEDULE_NAMES, job->software.rules.schedules).text);
    case REJECT_CHUNKS:
        return config->pp == 1
                   ? phrase("%d chunks need a pipeline; expected chunks 1, or pp of 2 or more",
                            config->chunks)
                   : phrase("%s cannot run %d chunks on a rank; expected 1 for 1f1b, gpipe and "
                            "dualpipe, 2 for the V schedules, and 2 or more for interleaved",
                            schedule, config->chunks);
    case REJECT_STAGE_COUNT:
        return config->split == SPLIT_PINNED
                   ? phrase("stage_layers has %d entries, for pp %d; expected pp x chunks entries",
                            job->pins.split.count, config->pp)
                   : phrase(
                         "pp %d x %d chunks is more than %d layers can fill; expected fewer chunks",
                         config->pp, config->chunks, layers);
    case REJECT_UNEVEN:
        if (config->pp > 1 && job->model.moe.dense_layers && !job->software.rules.uneven_stages) {
            return phrase(
                "%s needs equal stages, which the leading dense layers rule out; expected pp 1",
                software);
        }
        return phrase("%s needs equal stages, which pp %d x %d chunks do not give of %d layers; "
                      "expected pp x chunks to be %s",
                      software, config->pp, config->chunks, layers,
                      offers(job, config, layers, KEY_CHUNKS).text);
    default:
        return about_micro_batches(job, config);
    }
}

static Phrase about_state(const Job *job, Rejection reason, const ParallelConfig *config)
{
    const Rules *rules = &job->software.rules;
    const char *software = job->software.name;
    switch (reason) {
    case REJECT_ZERO:
        return phrase("%s has no zero %d%s; expected %s", software, config->zero,
                      mask_has(rules->zero, config->zero) ? " beside this pp and ep" : "",
                      names_in(ZERO_NAMES, zero_stages_allowed(rules, config)).text);
    case REJECT_SHARD:
        return phrase("%s cannot shard over %d of dp x cp = %d%s; expected shard %s", software,
                      config->shard, config->dp * config->cp,
                      job_pins(job, KEY_ZERO) ? phrase(" with zero %d", config->zero).text : "",
                      offers(job, config, config->dp * config->cp, KEY_SHARD).text);
    case REJECT_OFFLOAD:
        if (mask_has(rules->offloads, (int)config->offload)) {
            return phrase("%s cannot offload beside both ep and tp; expected tp 1 or offload none",
                          software);
        }
        return phrase("%s cannot offload %s; expected %s", software, OFFLOAD_NAMES[config->offload],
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

Phrase about_training_rejection(const Job *job, Rejection reason, const ParallelConfig *config)
{
    return reason <= REJECT_BATCH_DP        ? about_dense_degrees(job, reason, config)
           : reason <= REJECT_EP_WITH_TP    ? about_expert_degrees(job, reason, config)
           : reason <= REJECT_DISPATCHER    ? about_micro_batch(job, reason, config)
           : reason <= REJECT_MICRO_BATCHES ? about_pipeline(job, reason, config)
                                            : about_state(job, reason, config);
}

static Phrase about_overflow(const Job *job, const Plan *plan)
{
    const Memory *memory = &plan->memory;
    const Host *host = &job->cluster.host;
    if (memory->peak_bytes <= job_memory_limit_bytes(job)) {
        return phrase("host memory: %.200s offloads %s to each host, which has %s",
                      show_degrees(&plan->config).text,
                      show_memory(memory->host_bytes * host->devices).text,
                      show_memory(host->memory_bytes).text);
    }
    MemoryItem largest = 0;
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        largest = memory->bytes[item] > memory->bytes[largest] ? item : largest;
    }
    return phrase(
        "memory: %.200s needs %s on a device, and the limit is %s (%s less a margin of %s). "
        "The largest item is %s, at %s",
        show_degrees(&plan->config).text, show_memory(memory->peak_bytes).text,
        show_memory(job_memory_limit_bytes(job)).text,
        show_memory(job->cluster.accelerator.memory_bytes).text,
        show_percent(job->memory_margin).text, MEMORY_WORDS[largest],
        show_memory(memory->bytes[largest]).text);
}

static Phrase about_deadline(const Job *job, const Plan *plan)
{
    double time_s = estimate_run(job, plan).time_s;
    return phrase(
        "run time: %.200s on %s takes %s, and the deadline is %s. That needs at least %.2f "
        "times the speed",
        show_degrees(&plan->config).text, show_many(plan->config.devices, "device").text,
        show_duration(time_s).text, show_duration(job->training.deadline_s).text,
        time_s / job->training.deadline_s);
}

Phrase about_training_miss(const Job *job, const Plan *plan)
{
    return (only_late(job, plan) ? about_deadline : about_overflow)(job, plan);
}
