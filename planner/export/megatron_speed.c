/* What makes Megatron as fast as the runs that the estimate is fitted to: its environment, overlap,
 * kernels and graphs. Source: the settings of Megatron-LM's examples/moe_recipes. */
#include "costmodel/integers.h"
#include "costmodel/step/block_cost.h"
#include "planner/export/megatron.h"

/* Room in each rank's buffer of routed tokens, over its share; a step that needs more runs again.
 */
#define TOKEN_CAPACITY 1.5

/* The first version of flash attention for Hopper, the oldest GPU that cuDNN's indexer runs on. */
enum { HOPPER_FLASH_VERSION = 3 };

/* With one connection, a collective starts before the matmul that is meant to hide it; before
 * Blackwell, Megatron insists on that for tp and cp. FSDP and the experts' overlap need more. */
static void write_connections(FILE *out, const Launch *launch)
{
    bool experts = megatron_overlaps_experts(launch);
    if (launch->plan.config.zero >= 2 && !experts) {
        fputs("unset CUDA_DEVICE_MAX_CONNECTIONS # FSDP needs several\n", out);
    } else {
        fprintf(out, "export CUDA_DEVICE_MAX_CONNECTIONS=%d\n", experts ? 32 : 1);
    }
    if (experts) { /* the norms leave room for the dispatcher's kernels */
        fputs("export NVTE_FWD_LAYERNORM_SM_MARGIN=20 NVTE_BWD_LAYERNORM_SM_MARGIN=20\n", out);
    }
}

/* NCCL cannot register a graph's buffers in segments that grow. */
static void write_allocator(FILE *out, CudaGraphs graphs)
{
    fprintf(out,
            "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True%s # not with --use-nccl-ub\n",
            graphs == GRAPHS_OF_STEP ? ",graph_capture_record_stream_reuse:True" : "");
    if (graphs != GRAPHS_NONE) {
        fputs("export NCCL_GRAPH_REGISTER=0\n", out);
    }
    if (graphs == GRAPHS_OF_STEP) {
        fputs("export TORCH_NCCL_AVOID_RECORD_STREAMS=0 NVTE_CUTEDSL_FUSED_GROUPED_MLP=1\n", out);
    }
}

void write_megatron_environment(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    write_connections(out, launch);
    write_allocator(out, megatron_graphs(job, config));
    if (model_has_experts(&job->model) && config->dispatcher == DISPATCH_HYBRIDEP) {
        const Span *ep = &launch->plan.spans.of[GROUP_EP];
        int members = config->ep * config->etp;
        int inside = ep->top > 0 ? ep->level[1].inside * config->etp : members;
        fprintf(out, "export NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN=%d USE_MNNVL=%d\n", inside,
                inside > job->cluster.host.devices);
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) &&
        !megatron_offloads_whole_layers(job, config)) {
        fputs("export NVTE_CPU_OFFLOAD_V1=1\n", out);
    }
}

/* A graph cannot hold a router that is recomputed, nor a wait for the experts' counts. */
static Phrase graphed_modules(const Job *job, const ParallelConfig *config)
{
    const Model *model = &job->model;
    bool waits = config->dispatcher == DISPATCH_ALL_GATHER ||
                 (config->dispatcher == DISPATCH_ALL_TO_ALL && model->moe.capacity_factor > 0);
    bool router =
        model_has_experts(model) && !mask_has(megatron_recomputed_modules(job, config), MODULE_MOE);
    bool mlp = !model_has_experts(model) && !megatron_replays_dropout(job, config, MODULE_MLP);
    return phrase("%s%s%s%s%s",
                  megatron_replays_dropout(job, config, MODULE_CORE_ATTN) ? "" : " attn",
                  model_block_of(model, KIND_MAMBA2) ? " mamba" : "", mlp ? " mlp" : "",
                  router ? " moe_router" : "", router && !waits ? " moe_preprocess" : "");
}

static void write_graphs(FILE *out, const Job *job, const ParallelConfig *config)
{
    CudaGraphs graphs = megatron_graphs(job, config);
    Phrase modules = graphed_modules(job, config);
    if (graphs == GRAPHS_OF_MODULES && *modules.text) {
        write_option(out, "--cuda-graph-impl transformer_engine");
        write_option(out, "--cuda-graph-modules%s", modules.text);
    } else if (graphs == GRAPHS_OF_STEP) {
        write_option(out, "--cuda-graph-impl full_iteration");
        write_option(out, "--no-check-for-nan-in-loss-and-grad");
        write_option(out, "--use-transformer-engine-op-fuser");
        write_option_if(out, job->model.gated, "--moe-mlp-glu-interleave-size 32");
        write_option(out, "--moe-expert-rank-capacity-factor %g",
                     TOKEN_CAPACITY * expert_load(job, config));
        write_option(out, "--moe-paged-stash");
    }
    write_option_if(out, graphs != GRAPHS_NONE, "--te-rng-tracker");
}

/* Only cuDNN's kernel has sinks. Without a backend, an indexer runs as plain PyTorch. */
static void write_attention_kernels(FILE *out, const Job *job)
{
    const Software *software = &job->software;
    int newest = job->cluster.accelerator.flash_version;
    int version = software->flash_version;
    bool sparse = model_block_of(&job->model, KIND_SPARSE_ATTENTION);
    write_option(out, software->flash_attention ? "--no-create-attention-mask-in-dataloader"
                                                : "--attention-backend unfused");
    if (software->flash_attention && version > 1 && version < newest && !job->model.sinks) {
        write_option(out, "--attention-backend flash");
        write_option(out, "--flash-attention-version %d", version);
    }
    write_option_if(out, sparse || model_block_of(&job->model, KIND_COMPRESSED_ATTENTION),
                    "--dsa-kernel-backend %s",
                    newest >= HOPPER_FLASH_VERSION ? "cudnn"
                    : sparse                       ? "tilelang"
                                                   : "none");
    write_option_if(out, job->training.mean_document_tokens, "--dataloader-inter-document-masking");
}

/* Sparse attention cannot fuse its rotation, nor grouped experts their bias with dropout. */
static void write_fusions(FILE *out, const Job *job, const ParallelConfig *config)
{
    const Model *model = &job->model;
    MegatronActivation activation = megatron_activation(model);
    bool fused = job->software.fused_norm;
    bool biased = megatron_biases_all(model) && megatron_groups_experts(job, config);
    bool relu = activation == ACTIVATION_SQUARED_RELU;
    write_option_if(out, fused, "--cross-entropy-loss-fusion");
    write_option_if(out, fused, "--cross-entropy-fusion-impl te");
    write_option_if(out, fused && model->residual_streams > 1, "--use-fused-mhc");
    write_option_if(out,
                    relu && model_has_experts(model) &&
                        (fused || megatron_graphs(job, config) == GRAPHS_OF_STEP),
                    "--use-fused-weighted-squared-relu");
    write_option_if(out, !fused || model_block_of(model, KIND_SPARSE_ATTENTION),
                    "--no-rope-fusion");
    write_option_if(out, !fused || (relu && megatron_biases_all(model)), "--no-bias-%s-fusion",
                    activation == ACTIVATION_SWIGLU ? "swiglu" : "gelu");
    write_option_if(out, !fused || biased, "--no-bias-dropout-fusion");
    write_option_if(out, !fused, "--no-persist-layer-norm");
}

static void write_expert_kernels(FILE *out, const Job *job, const ParallelConfig *config)
{
    double capacity = job->model.moe.capacity_factor;
    write_option_if(out, megatron_groups_experts(job, config), "--moe-grouped-gemm");
    write_option_if(out, job->software.fused_permute, "--moe-permute-fusion");
    write_option_if(out, job->software.fused_permute, "--moe-router-fusion");
    write_option_if(out,
                    precision_is_quantised(job->training.precision) && capacity == 0 &&
                        config->dispatcher >= DISPATCH_DEEPEP,
                    "--moe-router-padding-for-quantization");
    write_option_if(out, capacity > 0, "--moe-expert-capacity-factor %.15g", capacity);
    /* DeepEP only cuts. */
    write_option_if(out, capacity > 0 && config->dispatcher != DISPATCH_DEEPEP,
                    "--moe-pad-expert-input-to-capacity");
}

static void write_overlaps(FILE *out, const Launch *launch)
{
    const Plan *plan = &launch->plan;
    const Model *model = &launch->job->model;
    bool experts = megatron_overlaps_experts(launch);
    write_option_if(out, plan->overlaps.gradients, "--overlap-grad-reduce");
    write_option_if(out, plan->overlaps.parameters && plan->config.zero > 0,
                    "--overlap-param-gather");
    write_option_if(out, megatron_overlaps_tp(launch), "--tp-comm-overlap");
    write_option_if(out, experts, "--overlap-moe-expert-parallel-comm");
    /* The weights' gradients then hide traffic too, but not those of biases or other mixers. */
    write_option_if(out,
                    experts && model->biases < BIAS_QKV && !model->patterned &&
                        plan->config.zero < 2 &&
                        megatron_groups_experts(launch->job, &plan->config),
                    "--delay-wgrad-compute");
}

void write_megatron_speed(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    write_option(out, "# Overlap and kernels");
    write_overlaps(out, launch);
    write_option(out, "--transformer-impl transformer_engine");
    write_option(out, "--attention-dropout %s", job->training.dropout ? "0.1" : "0.0");
    write_option(out, "--hidden-dropout %s", job->training.dropout ? "0.1" : "0.0");
    write_attention_kernels(out, job);
    write_fusions(out, job, config);
    if (model_has_experts(&job->model)) {
        write_expert_kernels(out, job, config);
    }
    write_graphs(out, job, config);
    /* All ranks collect their garbage in the same step, so that none waits for another. */
    write_option(out, "--manual-gc");
    write_option(out, "--manual-gc-interval 10");
}
