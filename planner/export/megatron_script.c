/* A plan as Megatron's options and environment. */
#include "costmodel/integers.h"
#include "costmodel/step/block_cost.h"
#include "costmodel/step/launches.h"
#include "planner/export/megatron.h"
#include "planner/report/layout_words.h"

#include <math.h>

/* Room in each rank's buffer of routed tokens, over its share; a step that needs more runs again.
 */
#define TOKEN_CAPACITY 1.5

/* With one connection, a collective starts before the matmul that is meant to hide it; before
 * Blackwell, Megatron insists on that for tp and cp. FSDP and the experts' overlap need more. */
static void write_environment(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;

    if (config->zero >= 2) {
        fputs("unset CUDA_DEVICE_MAX_CONNECTIONS # FSDP needs several\n", out);
    } else {
        fprintf(out, "export CUDA_DEVICE_MAX_CONNECTIONS=%d\n",
                megatron_overlaps_experts(launch) ? 32 : 1);
    }
    if (config_cuda_graphs(job, config) != GRAPHS_NONE) {
        fputs("export NCCL_GRAPH_REGISTER=0\n", out);
    }
    if (config_cuda_graphs(job, config) == GRAPHS_OF_STEP) {
        fputs("export NVTE_CUTEDSL_FUSED_GROUPED_MLP=1\n", out);
    }
    if (model_has_experts(&job->model) && config->dispatcher == DISPATCH_HYBRIDEP) {
        const Span *ep = &launch->plan.spans.of[GROUP_EP];
        int members = config->ep * config->etp;
        int inside = ep->top > 0 ? ep->level[1].inside * config->etp : members;
        fprintf(out, "export NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN=%d USE_MNNVL=%d\n", inside,
                inside > job->cluster.host.devices);
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) && !megatron_offloads_whole_layers(config)) {
        fputs("export NVTE_CPU_OFFLOAD_V1=1\n", out);
    }
}

/* E is the embedding, t a layer, m a prediction layer and L the loss. */
static void write_stages(FILE *out, const Launch *launch)
{
    const Plan *plan = &launch->plan;
    const Split *split = &plan->split;
    bool even = split_is_even(split);
    if (even && plan->config.chunks > 1) {
        write_option(out, "--num-virtual-stages-per-pipeline-rank %d", plan->config.chunks);
    } else if (!even) {
        fputs("    --pipeline-model-parallel-layout 'E", out);
        for (int chunk = 0; chunk < split->count; chunk++) {
            fputs(chunk ? "|" : "", out);
            if (split->layers[chunk] > 0) {
                fprintf(out, "t*%d", split->layers[chunk]);
            }
        }
        for (int i = 0; i < launch->job->model.mtp_layers; i++) {
            fputc('m', out);
        }
        fputs("L'\n", out);
    }
    write_option_if(out, plan->micro_batch_group > plan->config.pp,
                    "--microbatch-group-size-per-virtual-pipeline-stage %d",
                    plan->micro_batch_group);
    write_option_if(out, plan->config.chunks > 1 && plan->config.pp > 2 && !plan->overlaps.sends,
                    "--no-overlap-p2p-communication");
}

static void write_degrees(FILE *out, const Launch *launch)
{
    static const char *const cp_modes[] = {"p2p", "all_gather", "a2a"};
    const ParallelConfig *config = &launch->plan.config;
    write_option(out, "# The batch and the layout; the remaining devices give dp %d", config->dp);
    write_option(out, "--seq-length %d", launch->job->training.sequence);
    write_option(out, "--micro-batch-size %d", config->micro_batch);
    write_option(out, "--global-batch-size %d", config->global_batch);
    write_option(out, "--tensor-model-parallel-size %d", config->tp);
    write_option_if(out, config->tp > 1 && config->sequence_parallel, "--sequence-parallel");
    write_option(out, "--context-parallel-size %d", config->cp);
    write_option_if(out, config->cp > 1, "--cp-comm-type %s", cp_modes[config->cp_mode]);
    write_option(out, "--pipeline-model-parallel-size %d", config->pp);
    write_stages(out, launch);
    write_option_if(out, launch->plan.placement.order.axis[DENSE_AXES - 1] == GROUP_DP,
                    "--use-tp-pp-dp-mapping");
    if (!model_has_experts(&launch->job->model)) {
        return;
    }
    bool flex = config->dispatcher >= DISPATCH_DEEPEP;
    write_option(out, "--expert-model-parallel-size %d", config->ep);
    write_option(out, "--expert-tensor-parallel-size %d", config->etp);
    write_option(out, "--moe-token-dispatcher-type %s",
                 flex ? "flex" : DISPATCHER_NAMES[config->dispatcher]);
    if (flex) {
        write_option(out, "--moe-flex-dispatcher-backend %s", DISPATCHER_NAMES[config->dispatcher]);
        write_option(out, "--moe-router-dtype fp32");
    }
}

static void write_sharding(FILE *out, const Job *job, const ParallelConfig *config)
{
    int replicas = config->dp * config->cp / config->shard;
    write_option_if(out, job->training.optimizer == OPTIMIZER_MUON, "--optimizer muon");
    write_option_if(out, config->zero > 0, "--use-distributed-optimizer");
    write_option_if(out, config->zero > 0 && replicas > 1,
                    "--num-distributed-optimizer-instances %d", replicas);
    if (config->zero >= 2) {
        write_option(out, "--use-megatron-fsdp");
        write_option(out, "--data-parallel-sharding-strategy %s",
                     config->zero == 2 ? "optim_grads" : "optim_grads_params");
        write_option(out, "--ckpt-format fsdp_dtensor");
        write_option_if(out, config->zero == 3, "--init-model-with-meta-device");
    }
    bool narrow_moments = job->training.optimizer_precision != PRECISION_FP32;
    write_option_if(out, narrow_moments || config_offloads(config, OFFLOAD_OPTIMIZER),
                    "--use-precision-aware-optimizer");
    write_option_if(out, narrow_moments, "--exp-avg-dtype bf16");
    write_option_if(out, narrow_moments, "--exp-avg-sq-dtype bf16");
    if (config_offloads(config, OFFLOAD_OPTIMIZER)) {
        write_option(out, "--optimizer-cpu-offload");
        write_option(out, "--overlap-cpu-optimizer-d2h-h2d");
    }
}

static void write_activations(FILE *out, const Job *job, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    bool experts = model_has_experts(&job->model);
    unsigned modules = megatron_recomputed_modules(job, config);
    double share = job_offload_share(job, config);
    if (modules) {
        write_option(out, "--recompute-granularity selective");
        write_option(out, "--recompute-modules %s", show_modules(modules, " ").text);
    } else if (config->recompute == RECOMPUTE_FULL) {
        bool all = true;
        for (int chunk = 0; chunk < plan->split.count; chunk++) {
            all &= config->recompute_layers >= plan->split.layers[chunk];
        }
        write_option(out, "--recompute-granularity full");
        write_option(out, "--recompute-method %s", all ? "uniform" : "block");
        write_option(out, "--recompute-num-layers %d", all ? 1 : config->recompute_layers);
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) && megatron_offloads_whole_layers(config)) {
        write_option(out, "--cpu-offloading-num-layers %d",
                     int_min(job->model.layers - 1, (int)ceil(share * job->model.layers - 1e-9)));
    } else if (config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        write_option(out, "--fine-grained-activation-offloading");
        write_option(out, "--offload-modules attn_norm qkv_linear core_attn attn_proj mlp_norm%s",
                     experts && !mask_has(modules, MODULE_MOE) ? " expert_fc1 moe_act" : "");
        write_option_if(out, share < 1, "--activation-offload-fraction %.15g", share);
    }
}

static void write_precision(FILE *out, const Job *job, const ParallelConfig *config)
{
    const Training *training = &job->training;
    bool half = training->precision == PRECISION_FP16;
    bool gathers = megatron_gathers_quantised(job, config);
    write_option(out, half ? "--fp16" : "--bf16");
    if (training->precision == PRECISION_NVFP4) {
        write_option(out, "--fp4-format e2m1");
        write_option(out, "--fp4-recipe nvfp4");
        write_option_if(out, gathers, "--fp4-param-gather");
    } else if (precision_is_quantised(training->precision)) {
        /* Delayed scaling, the default, excludes selective recomputation. */
        bool micro = training->precision == PRECISION_MXFP8;
        Fp8Scaling scaling = job->software.fp8_scaling;
        write_option(out, "--fp8-format %s", micro || scaling == FP8_BLOCKWISE ? "e4m3" : "hybrid");
        write_option(out, "--fp8-recipe %s", micro ? "mxfp8" : FP8_SCALING_NAMES[scaling]);
        write_option_if(out, gathers, "--fp8-param-gather");
        write_option_if(out, gathers && micro && config->zero == 1,
                        "--reuse-grad-buf-for-mxfp8-param-ag");
    }
    write_option_if(out, training->gradients == PRECISION_BF16, "--grad-reduce-in-bf16");
    write_option_if(out, half && training->gradients == PRECISION_FP32,
                    "--accumulate-allreduce-grads-in-fp32");
    if (config->zero >= 2) {
        write_option(out, "--megatron-fsdp-main-grads-dtype %s",
                     PRECISION_NAMES[training->gradients]);
        write_option(out, "--megatron-fsdp-grad-comm-dtype %s",
                     PRECISION_NAMES[training->reduction]);
    }
}

/* A graph cannot hold a router that is recomputed, nor a wait for the experts' counts. */
static const char *graphed_after_attention(const Job *job, const ParallelConfig *config)
{
    bool waits = config->dispatcher == DISPATCH_ALL_GATHER ||
                 (config->dispatcher == DISPATCH_ALL_TO_ALL && job->model.moe.capacity_factor > 0);
    return !model_has_experts(&job->model)                                  ? " mlp"
           : mask_has(megatron_recomputed_modules(job, config), MODULE_MOE) ? ""
           : waits                                                          ? " moe_router"
                   : " moe_router moe_preprocess";
}

static void write_graphs(FILE *out, const Job *job, const ParallelConfig *config)
{
    CudaGraphs graphs = config_cuda_graphs(job, config);
    if (graphs == GRAPHS_OF_MODULES) {
        write_option(out, "--cuda-graph-impl transformer_engine");
        write_option(out, "--cuda-graph-modules attn%s", graphed_after_attention(job, config));
    } else if (graphs == GRAPHS_OF_STEP) {
        write_option(out, "--cuda-graph-impl full_iteration");
        write_option(out, "--no-check-for-nan-in-loss-and-grad");
        write_option(out, "--use-transformer-engine-op-fuser");
        write_option(out, "--moe-mlp-glu-interleave-size 32");
        write_option(out, "--moe-expert-rank-capacity-factor %g",
                     TOKEN_CAPACITY * expert_load(job, config));
        write_option(out, "--moe-paged-stash");
    }
    write_option_if(out, graphs != GRAPHS_NONE, "--te-rng-tracker");
}

static void write_kernels(FILE *out, const Job *job, const ParallelConfig *config)
{
    const Software *software = &job->software;
    double capacity = job->model.moe.capacity_factor;
    int version = software->flash_version;
    write_option(out, "--attention-dropout %s", job->training.dropout ? "0.1" : "0.0");
    write_option(out, "--hidden-dropout %s", job->training.dropout ? "0.1" : "0.0");
    write_option(out, software->flash_attention ? "--no-create-attention-mask-in-dataloader"
                                                : "--attention-backend unfused");
    if (software->flash_attention && version > 1 &&
        version < job->cluster.accelerator.flash_version) {
        write_option(out, "--attention-backend flash");
        write_option(out, "--flash-attention-version %d", version);
    }
    write_option_if(out, job->training.mean_document_tokens, "--dataloader-inter-document-masking");
    if (software->fused_norm) {
        write_option(out, "--cross-entropy-loss-fusion");
    } else {
        write_option(out, "--no-rope-fusion");
        write_option(out, "--no-bias-%s-fusion", job->model.gated ? "swiglu" : "gelu");
        write_option(out, "--no-bias-dropout-fusion");
        write_option(out, "--no-persist-layer-norm");
    }
    write_option_if(out, megatron_groups_experts(job, config), "--moe-grouped-gemm");
    write_option_if(out, model_has_experts(&job->model) && software->fused_permute,
                    "--moe-permute-fusion");
    write_option_if(out, capacity > 0, "--moe-expert-capacity-factor %.15g", capacity);
    /* DeepEP only cuts. */
    write_option_if(out, capacity > 0 && config->dispatcher != DISPATCH_DEEPEP,
                    "--moe-pad-expert-input-to-capacity");
}

static void write_speed(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const Plan *plan = &launch->plan;
    write_option(out, "# Overlap and kernels");
    write_option_if(out, plan->overlaps.gradients, "--overlap-grad-reduce");
    write_option_if(out, plan->overlaps.parameters && plan->config.zero > 0,
                    "--overlap-param-gather");
    write_option_if(out, plan->overlaps.tp, "--tp-comm-overlap");
    write_option_if(out, megatron_overlaps_experts(launch), "--overlap-moe-expert-parallel-comm");
    write_option(out, "--transformer-impl transformer_engine");
    write_kernels(out, job, &plan->config);
    write_graphs(out, job, &plan->config);
}

bool write_megatron_script(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    bool written = begin_script(
        out, launch,
        "Run it on each host, in a checkout of Megatron-LM. Give it the options for your data, "
        "tokenizer, learning rate and checkpoints, and any setting of the model that is not "
        "below. With none, it times 20 steps on mock data.");
    write_environment(out, launch);
    fputs("\nARGS=(\n", out);
    write_megatron_model(out, job);
    write_degrees(out, launch);
    write_option(out, "# Precision and memory");
    write_precision(out, job, &launch->plan.config);
    write_sharding(out, job, &launch->plan.config);
    write_activations(out, job, &launch->plan);
    write_speed(out, launch);
    fprintf(out,
            ")\nif (($# == 0)); then\n"
            "    set -- --mock-data --tokenizer-type NullTokenizer --lr 1e-5 --train-iters 20 \\\n"
            "        --eval-iters 0 --eval-interval 20 --log-interval 1 --log-throughput%s\nfi\n",
            forces_balance(job) ? " \\\n        " MEGATRON_FORCE_BALANCE : "");
    write_torch_launch(out, launch, "pretrain_gpt.py", "\"${ARGS[@]}\" \"$@\"");
    return written;
}
