/* Which of a framework's launch rules leaves a job without a plan, in words. */
#include "costmodel/integers.h"
#include "costmodel/model/hybrids.h"
#include "costmodel/software/launch_checks.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"
#include "planner/analysis/answer/answer.h"

#include <string.h>

Phrase names_in(const char *const *names, unsigned mask)
{
    Phrase list;
    join_names(names, mask, list.text, sizeof list.text);
    return list;
}

static Phrase all_of(const char *const *names, unsigned mask)
{
    Phrase list = {""};
    for (int i = 0; names[i]; i++) {
        if (mask_has(mask, i)) {
            phrase_add(&list, "%s%s", !*list.text ? "" : mask >> i > 1 ? ", " : " and ", names[i]);
        }
    }
    return list;
}

/* Of the traits, those that a job can simply do without. */
static Phrase show_dispensable(unsigned lacks)
{
    static const char *const without[TRAIT_COUNT] = {[TRAIT_VISION_TOWER] = "no image_tokens",
                                                     [TRAIT_CAPACITY_FACTOR] = "no capacity_factor",
                                                     [TRAIT_PREDICTION_LAYERS] =
                                                         "model.mtp_layers: 0",
                                                     [TRAIT_MUON] = "optimizer adam"};
    Phrase words = {""};
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++) {
        if (mask_has(lacks, (int)trait) && !without[trait]) {
            return (Phrase){""};
        }
        if (mask_has(lacks, (int)trait)) {
            phrase_add(&words, "%s%s", *words.text ? " and " : "", without[trait]);
        }
    }
    return words;
}

static Phrase about_model(const Job *job, Phrase *instead)
{
    const ModelFamilies *families = &job->software.launch.models;
    unsigned traits = job_traits(job);
    unsigned nowhere = traits;
    for (int i = 0; i < families->count; i++) {
        nowhere &= ~(families->of[i].has | families->of[i].may_have);
    }
    const ModelFamily *nearest = nearest_family(job);
    unsigned lacks = traits & ~(nearest->has | nearest->may_have);
    unsigned needs = nearest->has & ~traits;
    *instead = show_dispensable(needs ? 0 : lacks);
    if (nowhere) {
        return phrase("cannot build %s, as it has no model with %s", job->model.name,
                      names_in(TRAIT_NAMES, nowhere).text);
    }
    Phrase words =
        phrase("cannot build %s, as its nearest model, %s,", job->model.name, nearest->name);
    if (!lacks && !needs) {
        return phrase("has no model that takes the layers of %s, in their order and number, on %s",
                      job->model.name, job->cluster.name);
    }
    if (lacks) {
        phrase_add(&words, " has no %s", names_in(TRAIT_NAMES, lacks).text);
    }
    if (needs) {
        phrase_add(&words, "%s needs %s", lacks ? " and" : "", all_of(TRAIT_NAMES, needs).text);
    }
    return words;
}

/* What the framework lacks. `instead` gets what the job could have, unless nothing would do. */
static Phrase about_lack(const Job *job, Bar bar, Phrase *instead)
{
    const LaunchRules *rules = &job->software.launch;
    const Training *training = &job->training;
    switch (bar) {
    case BARRED_BY_TORUS:
        return phrase("cannot lay its ranks on a torus");
    case BARRED_BY_LORA:
        if (!rules->lora_precisions) {
            return phrase("has no LoRA");
        }
        *instead =
            phrase("base_precision %s", names_in(PRECISION_NAMES, rules->lora_precisions).text);
        return phrase("cannot hold LoRA's frozen weights in %s",
                      PRECISION_NAMES[training->lora.base_precision]);
    case BARRED_BY_FROZEN_EXPERTS:
        *instead = phrase("base_precision %s",
                          names_in(PRECISION_NAMES, rules->lora_precisions_with_experts).text);
        return phrase("cannot hold frozen experts in %s",
                      PRECISION_NAMES[training->lora.base_precision]);
    case BARRED_BY_PRECISION:
        *instead = phrase("precision %s", names_in(PRECISION_NAMES, rules->precisions).text);
        return phrase("cannot train in %s", PRECISION_NAMES[training->precision]);
    case BARRED_BY_OPTIMIZER:
        *instead = phrase("optimizer %s", names_in(OPTIMIZER_NAMES, rules->optimizers).text);
        return phrase("has no %s optimizer", OPTIMIZER_NAMES[training->optimizer]);
    case BARRED_BY_BF16_MOMENTS:
        *instead = phrase("optimizer_precision fp32");
        return phrase("has no bf16 moments for %s", OPTIMIZER_NAMES[training->optimizer]);
    case BARRED_BY_UNFUSED_MOMENTS:
        *instead = phrase("optimizer_precision fp32 or fused_optimizer");
        return phrase("has bf16 moments only in its fused optimizer");
    case BARRED_BY_FP16_IN_PLACE:
        *instead = phrase("precision bf16 or master_weights");
        return phrase("cannot update fp16 weights in place");
    case BARRED_BY_ATTENTION_TOKENS:
        *instead = phrase("a multiple of %d", rules->torus_attention_tokens);
        return phrase("has no flash attention for a sequence of %d on a torus", training->sequence);
    case BARRED_BY_GRADIENTS:
        *instead = phrase("no grad_precision");
        return phrase("cannot sum gradients in %s beside these weights",
                      PRECISION_NAMES[training->gradients]);
    case BARRED_BY_FP8_ATTENTION:
        *instead = phrase("software.fp8_attention: false");
        return phrase("has no option for fp8_attention");
    case BARRED_BY_FAMILY_LORA:
        return phrase("builds this model from its %s, which has no LoRA", job_family(job)->name);
    case BARRED_BY_UNUSUAL_BLOCKS:
        return phrase("has no model with %s, as %s has here",
                      model_unusual_blocks(&job->model, training->precision), job->model.name);
    default:
        return about_model(job, instead);
    }
}

Phrase show_job_lack(const Job *job)
{
    return phrase("%s %s", job->software.name, about_lack(job, bar_job(job), &(Phrase){""}).text);
}

Phrase about_barred_job(const Job *job)
{
    Bar bar = bar_job(job);
    Phrase instead = {""};
    Phrase lack = about_lack(job, bar, &instead);
    const char *other =
        bar == BARRED_BY_TORUS          ? "maxtext or jax"
        : job->cluster.torus.dimensions ? "jax"
        : job->training.lora.rank && !strstr(job->software.launch.framework, "accelerate")
            ? "accelerate"
            : "megatron-fork";
    return phrase("%s %s; expected %s%sother software, such as %s", job->software.name, lack.text,
                  instead.text, *instead.text ? ", or " : "", other);
}

static void blame_axes(const Job *job, unsigned axes, LayoutKey *key)
{
    static const LayoutKey keys[] = {
        [GROUP_TP] = KEY_TP, [GROUP_CP] = KEY_CP, [GROUP_PP] = KEY_PP, [GROUP_EP] = KEY_EP};
    for (Group group = 0; group <= GROUP_EP; group++) {
        *key = mask_has(axes, (int)group) && job_pins(job, keys[group]) ? keys[group] : *key;
    }
}

static Phrase about_exclusive_axes(const Job *job, const ParallelConfig *config, LayoutKey *key)
{
    const unsigned *exclusive = job->software.launch.exclusive_axes;
    unsigned used = config_axes(config);
    while (__builtin_popcount(*exclusive & used) < 2) {
        exclusive++;
    }
    blame_axes(job, *exclusive & used, key);
    return phrase("cannot combine %s; expected only one of them above 1",
                  all_of(AXIS_NAMES, *exclusive & used).text);
}

static Phrase about_family_axes(const Job *job, const ParallelConfig *config, LayoutKey *key)
{
    unsigned axes = job_family(job)->lacks_axes & config_axes(config);
    blame_axes(job, axes, key);
    return phrase("builds this model from its %s, which has no %s; expected 1",
                  job_family(job)->name, names_in(AXIS_NAMES, axes).text);
}

static Phrase about_zero(const Job *job, const ParallelConfig *config, Bar bar)
{
    static const char *const beside[] = {
        [BARRED_BY_ZERO_WITH_CP] = "cp",
        [BARRED_BY_ZERO_WITH_EP_AND_TP] = "both ep and tp",
        [BARRED_BY_ZERO_WITH_MUON] = "muon",
        [BARRED_BY_ZERO_WITH_ADAFACTOR] = "adafactor",
        [BARRED_BY_ZERO_WITH_BF16_MOMENTS] = "bf16 moments",
        [BARRED_BY_ZERO_WITH_QUANTISED_BASE] = "quantised frozen weights",
        [BARRED_BY_ZERO_WITH_OFFLOAD] = "an offloaded optimizer",
    };
    unsigned left =
        launchable_zero_stages(job, config) & zero_stages_allowed(&job->software.rules, config);
    return phrase("has no zero %d beside %s; expected %s", config->zero, beside[bar],
                  left ? phrase("zero %s", names_in(ZERO_NAMES, left).text).text : "other degrees");
}

static Phrase about_cp_limit(const Job *job, const ParallelConfig *config)
{
    const CpLimit *limit = cp_limit_against(job, config->cp_mode);
    Phrase beside = all_of(TRAIT_NAMES, limit->has);
    if (limit->dropout) {
        phrase_add(&beside, "%sdropout", *beside.text ? " and " : "");
    }
    if (limit->packing) {
        phrase_add(&beside, "%spacked documents", *beside.text ? " and " : "");
    }
    if (limit->network != ON_ANY) {
        phrase_add(&beside, " on %s", job->cluster.name);
    }
    unsigned modes = limit->modes & job->software.rules.cp_modes;
    return phrase("has no cp_mode %s beside %s; expected %s", CP_MODE_NAMES[config->cp_mode],
                  beside.text, modes ? names_in(CP_MODE_NAMES, modes).text : "cp 1");
}

/* The rules on a layout's options, which come after its degrees. */
static Phrase about_options(const Job *job, const ParallelConfig *config, Bar bar)
{
    const LaunchRules *rules = &job->software.launch;
    switch (bar) {
    case BARRED_BY_QUANTISED_DISPATCH:
        return phrase("cannot feed experts in %s by %s; expected %s",
                      PRECISION_NAMES[job->training.precision],
                      DISPATCHER_NAMES[config->dispatcher],
                      names_in(DISPATCHER_NAMES, rules->dispatchers_when_quantised).text);
    case BARRED_BY_COMPILED_SCHEDULE:
        return phrase("cannot compile a model under %s; expected software.compile: false, or %s",
                      SCHEDULE_NAMES[config->schedule],
                      names_in(SCHEDULE_NAMES, rules->schedules_with_compile).text);
    case BARRED_BY_RECOMPUTED_SCHEDULE:
        return phrase("cannot recompute under %s; expected recompute none, or %s",
                      SCHEDULE_NAMES[config->schedule],
                      names_in(SCHEDULE_NAMES, rules->schedules_with_recompute).text);
    case BARRED_BY_CUT_CYCLE:
        return phrase("builds this model %d layers at a time, so a chunk cannot hold %d; expected "
                      "a multiple",
                      model_cycle_layers(&job->model),
                      job->model.layers / (config->pp * config->chunks));
    case BARRED_BY_BARE_PREDICTION:
        return phrase("copies a prediction layer's sparse attention from the last chunk; expected "
                      "a layer there");
    case BARRED_BY_LOSS_CHUNKS:
        if (!job->software.chunked_loss) {
            return phrase("needs the devices to divide a pass's tokens; expected another batch");
        }
        return phrase("needs the %d chunks of chunked_loss to divide a device's tokens; expected "
                      "another batch, or no chunked_loss",
                      job->software.behaviour.loss_chunks);
    case BARRED_BY_OFFLOADED_OPTIMIZER:
        return phrase("cannot offload %s; expected optimizer %s, or no such offload",
                      OPTIMIZER_NAMES[job->training.optimizer],
                      names_in(OPTIMIZER_NAMES, rules->offloaded_optimizers).text);
    case BARRED_BY_OFFLOADED_ACTIVATIONS:
        return phrase(
            "offloads activations only with recompute %s; expected that, or no such offload",
            names_in(RECOMPUTE_NAMES, rules->recompute_with_offloaded_activations).text);
    case BARRED_BY_RECOMPUTE_IN_PIPELINE:
        return phrase("has a pipeline only with recompute %s; expected that, or pp 1",
                      names_in(RECOMPUTE_NAMES, rules->recompute_with_pipeline).text);
    case BARRED_BY_SELECTIVE:
        return phrase("has no selective recomputation; expected none or full");
    default:
        return about_zero(job, config, bar);
    }
}

static Phrase about_bar(const Job *job, const ParallelConfig *config, Bar bar, LayoutKey *key)
{
    const LaunchRules *rules = &job->software.launch;
    switch (bar) {
    case BARRED_BY_EXCLUSIVE_AXES:
        return about_exclusive_axes(job, config, key);
    case BARRED_BY_FAMILY_AXES:
        return about_family_axes(job, config, key);
    case BARRED_BY_CP_TOKENS:
        *key = job_pins(job, KEY_CP) ? KEY_CP : *key;
        return phrase("cuts a sequence in blocks of %d tokens, which cp %d does not divide evenly; "
                      "expected another cp or sequence",
                      rules->cp_tokens_multiple, config->cp);
    case BARRED_BY_REPLICAS:
        *key = job_pins(job, KEY_SHARD) ? KEY_SHARD : *key;
        return phrase("shards over all of dp x cp, not %d; expected shard %d", config->shard,
                      config->dp * config->cp);
    case BARRED_BY_CP_WITHOUT_FLASH:
        *key = KEY_CP;
        return phrase("has cp only in its fused attention; expected cp 1, or flash_attention");
    case BARRED_BY_SPLIT_RECURRENCE:
        *key = config->cp > 1 && job_pins(job, KEY_CP) ? KEY_CP : KEY_TP;
        return phrase("gives each device whole heads of a recurrent mixer, and their groups; "
                      "expected tp and cp that divide them");
    case BARRED_BY_SPARSE_WHOLE_SEQUENCE:
        *key = KEY_SEQUENCE_PARALLEL;
        return phrase("has tp in sparse attention only with sequence_parallel; expected that, or "
                      "tp 1");
    case BARRED_BY_ETP_WITH_BIASES:
        *key = KEY_ETP;
        return phrase("cannot split experts that have biases; expected etp 1");
    case BARRED_BY_CP_LIMITS:
        return about_cp_limit(job, config);
    case BARRED_BY_ATTENTION_TOKENS:
        return phrase("needs a multiple of %d tokens on each rank of cp; expected another cp",
                      rules->torus_attention_tokens);
    default:
        return about_options(job, config, bar);
    }
}

Phrase about_barred_config(const Job *job, Rejection reason, const ParallelConfig *config,
                           LayoutKey *key)
{
    static Bar (*const checks[REJECT_COUNT])(const Job *, const ParallelConfig *) = {
        [REJECT_AXIS] = bar_degrees,
        [REJECT_CP_MODE] = bar_cp_mode,
        [REJECT_DISPATCHER] = bar_dispatcher,
        [REJECT_BARRED_PIPELINE] = bar_chunks,
        [REJECT_BARRED_SHARDING] = bar_sharding,
        [REJECT_RECOMPUTE] = bar_complete,
    };
    if (reason == REJECT_PLACEMENT && job_launch_rules(job)->meshes_by_axis_order) {
        return phrase("no order of %s's mesh axes gives that placement on %s; expected another, or "
                      "the profile jax, whose export builds any mesh",
                      job->software.name, job->cluster.name);
    }
    if (reason == REJECT_PLACEMENT && !job_launch_rules(job)->uneven_hosts &&
        config->devices % job->cluster.host.devices != 0) {
        return phrase("%s starts the same number of ranks on each host; expected devices that "
                      "hosts of %d can share evenly",
                      job->software.name, job->cluster.host.devices);
    }
    Bar bar = checks[reason] ? checks[reason](job, config) : BARRED_BY_NOTHING;
    return bar ? phrase("%s %s", job->software.name, about_bar(job, config, bar, key).text)
               : (Phrase){""};
}
