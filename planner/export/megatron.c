/* Whether Megatron can launch a plan, and what it must do without. */
#include "planner/export/megatron.h"

#include "costmodel/integers.h"
#include "costmodel/model/hybrids.h"
#include "costmodel/software/launch_checks.h"

#define NAMED_MODULES ((MODULE_BIT(ATTN_OUTPUT) - 1) & ~MODULE_BIT(MLP_ACT))

bool megatron_overlaps_experts(const Launch *launch)
{
    return launch->plan.overlaps.ep && !lacks_overlap(launch->job, SWITCH_EP_OVERLAP);
}

bool megatron_overlaps_tp(const Launch *launch)
{
    return launch->plan.overlaps.tp && !lacks_overlap(launch->job, SWITCH_TP_OVERLAP);
}

bool megatron_offloads_whole_layers(const Job *job, const ParallelConfig *config)
{
    return config->pp == 1 && config->recompute == RECOMPUTE_NONE && !model_is_hybrid(&job->model);
}

unsigned megatron_recomputed_modules(const Job *job, const ParallelConfig *config)
{
    const Model *model = &job->model;
    unsigned absent =
        (megatron_is_latent(model) ? 0 : MODULE_BIT(MLA_UP_PROJ)) |
        (model_block_of(model, KIND_COMPRESSED_ATTENTION) ? MODULE_BIT(CORE_ATTN) : 0) |
        (model_has_experts(model)
             ? 0
             : MODULE_BIT(MOE) | MODULE_BIT(MOE_ACT) | MODULE_BIT(SHARED_EXPERTS));
    return config->recompute == RECOMPUTE_SELECTIVE
               ? job_selective_modules(job) & NAMED_MODULES & ~absent
               : 0;
}

bool megatron_replays_dropout(const Job *job, const ParallelConfig *config, Module module)
{
    return job->training.dropout && mask_has(megatron_recomputed_modules(job, config), (int)module);
}

/* A whole step needs the fused experts, which are neither split nor padded, and have no gelu. */
CudaGraphs megatron_graphs(const Job *job, const ParallelConfig *config)
{
    CudaGraphs graphs = config_cuda_graphs(job, config);
    bool fuses = config->etp == 1 && job->model.moe.capacity_factor == 0 &&
                 megatron_activation(&job->model) != ACTIVATION_GELU;
    bool replays = megatron_replays_dropout(job, config, MODULE_CORE_ATTN) ||
                   megatron_replays_dropout(job, config, MODULE_MLP) ||
                   megatron_replays_dropout(job, config, MODULE_MOE);
    if (graphs != GRAPHS_OF_STEP || (fuses && !replays)) {
        return graphs;
    }
    return config->recompute == RECOMPUTE_FULL ? GRAPHS_NONE : GRAPHS_OF_MODULES;
}

bool megatron_groups_experts(const Job *job, const ParallelConfig *config)
{
    return model_has_experts(&job->model) &&
           (job->software.grouped_gemm || model_is_hybrid(&job->model) ||
            megatron_graphs(job, config) == GRAPHS_OF_STEP ||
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
    bool graphs = config_cuda_graphs(job, config) != GRAPHS_NONE;
    bool experts_lost = megatron_graphs(job, config) != config_cuda_graphs(job, config) ||
                        (megatron_graphs(job, config) == GRAPHS_OF_MODULES &&
                         mask_has(megatron_recomputed_modules(job, config), MODULE_MOE));
    bool dropout_lost = graphs && (megatron_replays_dropout(job, config, MODULE_CORE_ATTN) ||
                                   megatron_replays_dropout(job, config, MODULE_MLP));
    const struct {
        bool lost;
        Switch which;
        const char *words;
    } features[] = {
        {launch->plan.overlaps.ep && !megatron_overlaps_experts(launch), SWITCH_EP_OVERLAP,
         "Megatron cannot overlap the experts' traffic in a hybrid"},
        {launch->plan.overlaps.tp && !megatron_overlaps_tp(launch), SWITCH_TP_OVERLAP,
         "Megatron cannot overlap tp's traffic in this hybrid"},
        {dropout_lost && !experts_lost, SWITCH_CUDA_GRAPHS,
         "Megatron cannot capture recomputed dropout in CUDA graphs"},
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
    if (config->zero >= 2 && (!launch->plan.overlaps.gradients ||
                              (config->zero == 3 && !launch->plan.overlaps.parameters))) {
        notes_warn(&launch->caveats, "Megatron cannot turn off the overlap of FSDP's traffic, as "
                                     "the estimate assumes, so the run may beat it");
    }
    if (!job->software.grouped_gemm && megatron_groups_experts(job, config)) {
        notes_warn(&launch->caveats,
                   "Megatron cannot turn off grouped_gemm beside these layers, modules or graphs, "
                   "as the estimate assumes, so the run may beat it");
    }
}

/* Only a job that names the switches has two overlaps that exclude each other. */
static void note_connections(Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    bool experts = megatron_overlaps_experts(launch);
    bool tensors = megatron_overlaps_tp(launch);
    if (!needs_ordered_kernels(launch->job, config)) {
        return;
    }
    if ((experts && (tensors || config->cp > 1)) || (config->zero >= 2 && tensors)) {
        notes_warn(&launch->caveats,
                   "before Blackwell, %s needs CUDA_DEVICE_MAX_CONNECTIONS=1 and %s needs more; "
                   "the script gives more, so less may be hidden than the estimate assumes",
                   tensors ? "tp_overlap" : "the traffic of cp", experts ? "ep_overlap" : "FSDP");
    } else if (experts) {
        notes_warn(
            &launch->caveats,
            "before Blackwell, Megatron advises against tp beside ep_overlap, as they need "
            "opposite CUDA_DEVICE_MAX_CONNECTIONS; the plan does without tp_overlap for that");
    }
}

static void note_blocks(Launch *launch)
{
    const Model *model = &launch->job->model;
    const ParallelConfig *config = &launch->plan.config;
    bool recurs = model_block_of(model, KIND_MAMBA2) || model_block_of(model, KIND_GATED_DELTANET);
    if (recurs && config->cp > 1 && config->cp_mode != CP_ALL_TO_ALL) {
        notes_warn(&launch->caveats,
                   "under cp, Megatron's recurrent mixers exchange heads whatever the cp_mode, "
                   "which is more traffic than the estimate assumes");
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) &&
        !megatron_offloads_whole_layers(launch->job, config) &&
        (recurs || model_block_of(model, KIND_MLP))) {
        notes_warn(&launch->caveats,
                   "here Megatron keeps %s activations on the device, so the peak may be higher "
                   "than predicted",
                   recurs ? "a recurrent mixer's and a dense MLP's" : "a dense MLP's");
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
                              .flash_version = !job->model.sinks});
}

static bool prepare(Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && config->schedule > SCHEDULE_INTERLEAVED) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    settle_zero(launch);
    if (!check_features(launch) || !settle_ranks(launch)) {
        return false;
    }
    note_lost_features(launch);
    note_connections(launch);
    note_blocks(launch);
    note_megatron_settings(launch);
    note_unkept(launch);
    return true;
}

const Exporter MEGATRON_EXPORTER = {
    .name = "megatron",
    .title = "Megatron-LM, with megatron-core 0.21.0",
    .profile = "megatron",
    .prepare = prepare,
    .write = write_megatron_script,
};
