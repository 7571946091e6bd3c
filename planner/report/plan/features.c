#include "planner/report/plan/features.h"

#include "costmodel/integers.h"
#include "costmodel/step/launches.h"

bool feature_matters(const Job *job, Switch which)
{
    bool of_experts = which == SWITCH_GROUPED_GEMM || which == SWITCH_FUSED_PERMUTE ||
                      which == SWITCH_FP8_DISPATCH;
    return (!of_experts || model_has_experts(&job->model)) &&
           (which != SWITCH_FP8_ATTENTION || job->software.flash_attention) &&
           (which < SWITCH_FP8_PARAM_GATHER || precision_is_quantised(job->training.precision));
}

static bool takes_effect(const Job *job, const Plan *plan, Switch which)
{
    const ParallelConfig *config = &plan->config;
    switch (which) {
    case SWITCH_TP_OVERLAP:
        return plan->overlaps.tp;
    case SWITCH_DP_OVERLAP:
        return plan->overlaps.gradients && config->dp * config->cp > 1;
    case SWITCH_PARAM_OVERLAP:
        return plan->overlaps.parameters && config->shard > 1;
    case SWITCH_EP_OVERLAP:
        return plan->overlaps.ep;
    case SWITCH_CUDA_GRAPHS:
        return config_cuda_graphs(job, config) != GRAPHS_NONE;
    default:
        return job_has_switch(job, which) && feature_matters(job, which);
    }
}

/* No version is faster than the one that was written for the accelerator. */
static int flash_version(const Job *job)
{
    int newest = job->cluster.accelerator.flash_version;
    return newest > 0 ? int_min(job->software.flash_version, newest) : job->software.flash_version;
}

static Phrase show_routing(const Job *job, const Plan *plan)
{
    const Moe *moe = &job->model.moe;
    if (moe->capacity_factor > 0) {
        return phrase(", experts padded to a capacity factor of %g", moe->capacity_factor);
    }
    if (!model_has_experts(&job->model) || plan->config.ep == 1) {
        return (Phrase){""};
    }
    return moe->imbalance == 1 ? phrase(", routing that is forced even")
                               : phrase(", a %srouting imbalance of %.3g",
                                        moe->imbalance > 0 ? "" : "learned ", plan->expert_load);
}

static Phrase show_state(const Job *job, const Plan *plan)
{
    const Training *training = &job->training;
    if (plan->upcasts_shards) {
        return phrase("a 16-bit model whose shards are upcast to fp32");
    }
    Phrase words = phrase("%s gradients", PRECISION_NAMES[training->gradients]);
    if (training->optimizer_precision != PRECISION_FP32) {
        phrase_add(&words, ", %s moments", PRECISION_NAMES[training->optimizer_precision]);
    }
    phrase_add(&words, "%s", training->master_weights ? "" : ", no master weights");
    return words;
}

Phrase show_features(const Job *job, const Plan *plan)
{
    const Training *training = &job->training;
    Phrase words = show_state(job, plan);
    phrase_add(&words, "%s", training->dropout ? ", dropout" : "");
    if (training->precision == PRECISION_FP8) {
        phrase_add(&words, ", %s fp8", FP8_SCALING_NAMES[job->software.fp8_scaling]);
    }
    for (Switch which = 0; which < SWITCH_COUNT; which++) {
        if (takes_effect(job, plan, which)) {
            phrase_add(&words, ", %s", SWITCH_NAMES[which]);
        }
        if (which == SWITCH_FLASH_ATTENTION && job->software.flash_attention &&
            !job->cluster.torus.dimensions) {
            phrase_add(&words, " %d", flash_version(job));
        }
    }
    phrase_add(&words, "%s", show_routing(job, plan).text);
    return words;
}

json_t *json_features(const Job *job, const Plan *plan)
{
    const Training *training = &job->training;
    const Software *software = &job->software;
    json_t *features = json_object();
    for (Switch which = 0; which < SWITCH_COUNT; which++) {
        if (which < SWITCH_TP_OVERLAP || which > SWITCH_EP_OVERLAP) { /* `overlap` has those */
            json_put(&features, SWITCH_NAMES[which], json_boolean(takes_effect(job, plan, which)));
        }
    }
    json_put(&features, "flash_version",
             software->flash_attention ? json_integer(flash_version(job)) : json_null());
    json_put(&features, "fp8_scaling",
             training->precision == PRECISION_FP8
                 ? json_string(FP8_SCALING_NAMES[software->fp8_scaling])
                 : json_null());
    json_put(&features, "master_weights", json_boolean(training->master_weights));
    json_put(&features, "optimizer_precision",
             json_string(PRECISION_NAMES[training->optimizer_precision]));
    json_put(&features, "grad_precision", json_string(PRECISION_NAMES[training->gradients]));
    json_put(&features, "dropout", json_boolean(training->dropout));
    json_put(&features, "expert_load",
             model_has_experts(&job->model) ? json_real(plan->expert_load) : json_null());
    return features;
}
