/* Whether Megatron can launch a plan, and what it must do without. */
#include "planner/export/megatron.h"

#include "costmodel/integers.h"
#include "costmodel/step/launches.h"

#define NAMED_MODULES ((MODULE_BIT(ATTN_OUTPUT) - 1) & ~MODULE_BIT(MLP_ACT))

bool megatron_overlaps_experts(const Launch *launch)
{
    return launch->plan.overlaps.ep && launch->job->model.mtp_layers <= 1;
}

bool megatron_offloads_whole_layers(const ParallelConfig *config)
{
    return config->pp == 1 && config->recompute == RECOMPUTE_NONE;
}

unsigned megatron_recomputed_modules(const Job *job, const ParallelConfig *config)
{
    unsigned absent = (job->model.mla.kv_rank ? 0 : MODULE_BIT(MLA_UP_PROJ)) |
                      (model_has_experts(&job->model)
                           ? 0
                           : MODULE_BIT(MOE) | MODULE_BIT(MOE_ACT) | MODULE_BIT(SHARED_EXPERTS));
    return config->recompute == RECOMPUTE_SELECTIVE
               ? job_selective_modules(job) & NAMED_MODULES & ~absent
               : 0;
}

bool megatron_groups_experts(const Job *job, const ParallelConfig *config)
{
    return model_has_experts(&job->model) &&
           (job->software.grouped_gemm || config_cuda_graphs(job, config) == GRAPHS_OF_STEP ||
            mask_has(megatron_recomputed_modules(job, config), MODULE_MOE_ACT));
}

bool megatron_gathers_quantised(const Job *job, const ParallelConfig *config)
{
    return job->software.fp8_param_gather && config->zero > 0 &&
           job->training.optimizer == OPTIMIZER_ADAM && !config_offloads(config, OFFLOAD_OPTIMIZER);
}

/* Prices the plan again without what Megatron cannot turn on beside its other options. */
static void note_lost_features(Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    bool experts_lost = config_cuda_graphs(job, config) == GRAPHS_OF_MODULES &&
                        model_has_experts(&job->model) &&
                        (config->dispatcher == DISPATCH_HYBRIDEP ||
                         mask_has(megatron_recomputed_modules(job, config), MODULE_MOE));
    const struct {
        bool lost;
        Switch which;
        const char *words;
    } features[] = {
        {launch->plan.overlaps.ep && !megatron_overlaps_experts(launch), SWITCH_EP_OVERLAP,
         "Megatron cannot overlap the experts' traffic beside several prediction layers"},
        {experts_lost, SWITCH_CUDA_GRAPHS, "Megatron cannot capture these experts in CUDA graphs"},
        {job->software.fp8_param_gather && !megatron_gathers_quantised(job, config),
         SWITCH_FP8_PARAM_GATHER, "Megatron cannot have fp8_param_gather beside this optimizer"},
    };
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        if (features[i].lost) {
            Job lesser = *job;
            *job_switch(&lesser, features[i].which) = false;
            note_lost_feature(launch, &lesser, features[i].words);
        }
    }
    if (job->model.moe.capacity_factor > 1 && config->dispatcher == DISPATCH_DEEPEP) {
        notes_warn(&launch->caveats, "DeepEP cuts experts to their capacity, but does not pad them "
                                     "as the estimate assumes, so the run may beat it");
    }
    if (!job->software.grouped_gemm && megatron_groups_experts(job, config)) {
        notes_warn(
            &launch->caveats,
            "Megatron cannot turn off grouped_gemm beside this recomputation or these graphs, "
            "as the estimate assumes, so the run may beat it");
    }
}

static bool check_features(Launch *launch)
{
    const Job *job = launch->job;
    const Training *training = &job->training;
    if (!training->master_weights) {
        return obstructed(launch, "it has no option for master_weights: false");
    }
    if (training->precision == PRECISION_FP8 && job->software.fp8_scaling == FP8_ROWWISE) {
        return obstructed(launch, "it has no rowwise fp8_scaling");
    }
    note_forced_balance(launch, MEGATRON_FORCE_BALANCE);
    return settle_features(
        launch, (Expressible){.optional = BIT(SWITCH_FUSED_NORM) | BIT(SWITCH_GROUPED_GEMM) |
                                          BIT(SWITCH_FUSED_PERMUTE) | BIT(SWITCH_FP8_PARAM_GATHER),
                              .always = BIT(SWITCH_FUSED_OPTIMIZER),
                              .modules = NAMED_MODULES,
                              .offload_share = true,
                              .flash_version = true});
}

static bool prepare(Launch *launch)
{
    const Model *model = &launch->job->model;
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && config->schedule > SCHEDULE_INTERLEAVED) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    settle_zero(launch);
    if (!check_features(launch) || !settle_ranks(launch)) {
        return false;
    }
    note_lost_features(launch);
    if (needs_own_definition(launch->job)) {
        notes_warn(&launch->caveats,
                   "the script lays the model out, but cannot describe its layers or a vision "
                   "tower; set MODEL_ARGS to Megatron's options for them, and change "
                   "pretrain_gpt.py to their entry point");
    }
    if (model->window.size && model->window.chunked) {
        notes_warn(&launch->caveats, "Megatron has no chunked attention, so the window slides");
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) && !megatron_offloads_whole_layers(config) &&
        model_expert_layers(model, model->layers) < model->layers) {
        notes_warn(
            &launch->caveats,
            "beside a pipeline or recomputation, Megatron keeps a dense MLP's activations on "
            "the device, so the peak may be higher than predicted");
    }
    return true;
}

const Exporter MEGATRON_EXPORTER = {
    .name = "megatron",
    .title = "Megatron-LM, at commit d98e8a64 (2026-08-22)",
    .profile = "megatron",
    .prepare = prepare,

    .write = write_megatron_script,
};
