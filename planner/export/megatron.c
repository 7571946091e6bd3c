#include "costmodel/integers.h"
#include "costmodel/step/launches.h"
#include "planner/export/script.h"

/* Room in each rank's buffer of routed tokens, over its share; a step that needs more runs again.
 */
#define TOKEN_CAPACITY 1.5

static bool overlaps_experts(const Launch *launch)
{
    return launch->plan.overlaps.ep && launch->job->model.mtp_layers <= 1;
}

static bool offloads_whole_layers(const ParallelConfig *config)
{
    return config->pp == 1 && config->recompute == RECOMPUTE_NONE;
}

/* Prices the plan again without what Megatron cannot turn on beside its other options. */
static void note_lost_features(Launch *launch)
{
    const Plan *plan = &launch->plan;
    Job lesser = *launch->job;
    CudaGraphs graphs = config_cuda_graphs(&lesser, &plan->config);
    bool experts_lost = graphs == GRAPHS_OF_MODULES && model_has_experts(&lesser.model) &&
                        plan->config.dispatcher == DISPATCH_HYBRIDEP;
    const char *lost = NULL;
    if (plan->overlaps.ep && !overlaps_experts(launch)) {
        lost = "overlap the experts' traffic beside several prediction layers";
        lesser.software.ep_overlap = false;
    } else if (experts_lost) {
        lost = "capture these experts in CUDA graphs";
        lesser.software.cuda_graphs = false;
    } else {
        return;
    }
    Plan slower;
    estimate_plan(&lesser, &plan->config, &plan->placement, &slower);
    if (slower.step_s > 1.01 * plan->step_s) {
        notes_warn(&launch->caveats,
                   "Megatron cannot %s, as the estimate assumes; a step may take up to %s", lost,
                   show_seconds(slower.step_s).text);
    }
}

static bool check_training(Launch *launch)
{
    const Training *training = &launch->job->training;
    const ParallelConfig *config = &launch->plan.config;
    if (training->lora.rank) {
        return obstructed(launch, "it has no LoRA, which --to torchtitan and --to deepspeed take");
    }
    if (training->optimizer != OPTIMIZER_ADAM && training->optimizer != OPTIMIZER_MUON) {
        return obstructed(launch, "it has no %s optimizer, only adam and muon",
                          OPTIMIZER_NAMES[training->optimizer]);
    }
    if (training->precision == PRECISION_INT8) {
        return obstructed(launch, "it cannot train in int8");
    }
    if (training->gradients != PRECISION_FP32 &&
        (training->gradients == PRECISION_FP16) != (training->precision == PRECISION_FP16)) {
        return obstructed(launch, "it keeps gradients in fp32 or in the weights' own format");
    }
    if (training->optimizer == OPTIMIZER_MUON && config->zero > 1) {
        return obstructed(launch, "its FSDP, which zero %d needs, cannot use muon", config->zero);
    }
    if (config_offloads(config, OFFLOAD_OPTIMIZER) &&
        (training->optimizer != OPTIMIZER_ADAM || !shard_offloaded_optimizer(launch))) {
        return obstructed(launch, "it offloads only adam, and only with zero 1 or more");
    }
    return true;
}

static bool prepare(Launch *launch)
{
    const Model *model = &launch->job->model;
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && config->schedule > SCHEDULE_INTERLEAVED) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    if (model->mtp_layers && model->positions) {
        return obstructed(launch, "it cannot predict several tokens with learned positions");
    }
    if (!check_training(launch) || !settle_ranks(launch)) {
        return false;
    }
    note_lost_features(launch);
    if (model->window.size && model->window.chunked) {
        notes_warn(&launch->caveats, "Megatron has no chunked attention, so the window slides");
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) && !offloads_whole_layers(config) &&
        model_expert_layers(model, model->layers) < model->layers) {
        notes_warn(
            &launch->caveats,
            "beside a pipeline or recomputation, Megatron keeps a dense MLP's activations on "
            "the device, so the peak may be higher than predicted");
    }
    return true;
}

static void narrow(Job *job)
{
    if (job->training.optimizer == OPTIMIZER_MUON) {
        job->pins.choices[KEY_ZERO] = (Choice){2, {0, 1}};
        job_unpin(job, KEY_OFFLOAD);
    } else {
        require_sharded_offload(job);
    }
}

/* With one connection, a collective starts before the matmul that is meant to hide it; before
 * Blackwell, Megatron insists on that for tp and cp. FSDP and the experts' overlap need more. */
static void write_environment(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    bool blackwell = job->cluster.accelerator.peak_flops_per_s[PRECISION_NVFP4] > 0;
    bool ordered = config->tp * config->cp > 1;
    if (config->zero >= 2) {
        fputs("unset CUDA_DEVICE_MAX_CONNECTIONS # FSDP needs several\n", out);
    } else {
        fprintf(out, "export CUDA_DEVICE_MAX_CONNECTIONS=%d\n",
                overlaps_experts(launch) && (blackwell || !ordered) ? 32 : 1);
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
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) && !offloads_whole_layers(config)) {
        fputs("export NVTE_CPU_OFFLOAD_V1=1\n", out);
    }
}

/* One entry for each layer, 1 where it has experts, as a Python expression. */
static void write_expert_layers(FILE *out, const Model *model)
{
    fputs("    --moe-layer-freq '(", out);
    for (int first = 0, end = 0; first < model->layers; first = end) {
        int routed = model_expert_layers(model, first + 1) - model_expert_layers(model, first);
        while (end < model->layers &&
               model_expert_layers(model, end + 1) - model_expert_layers(model, end) == routed) {
            end++;
        }
        fprintf(out, "%s[%d]*%d", first ? "+" : "", routed, end - first);
    }
    fputs(")'\n", out);
}

static void write_experts(FILE *out, const Model *model)
{
    const Moe *moe = &model->moe;
    write_option(out, "--num-experts %d", moe->experts);
    write_option(out, "--moe-router-topk %d", moe->top_k);
    write_option_if(out, moe->top_k == 1, "--moe-router-pre-softmax");
    write_option(out, "--moe-ffn-hidden-size %d", moe->expert_ffn);
    write_option_if(out, moe->shared_experts, "--moe-shared-expert-intermediate-size %lld",
                    (long long)moe->shared_experts * moe->expert_ffn);
    if (model_expert_layers(model, model->layers) < model->layers) {
        write_expert_layers(out, model);
    }
    if (moe->groups) {
        write_option(out, "--moe-router-num-groups %d", moe->groups);
        write_option(out, "--moe-router-group-topk %d", moe->top_groups);
    }
}

static void write_attention(FILE *out, const Model *model)
{
    const Mla *mla = &model->mla;
    write_option(out, "--num-attention-heads %d", model->heads);
    write_option(out, "--kv-channels %d", mla->kv_rank ? mla->v_dim : model->head_dim);
    if (mla->kv_rank) {
        write_option(out, "--multi-latent-attention");
        write_option_if(out, mla->q_rank, "--q-lora-rank %d", mla->q_rank);
        write_option(out, "--kv-lora-rank %d", mla->kv_rank);
        write_option(out, "--qk-head-dim %d", mla->nope_dim);
        write_option(out, "--qk-pos-emb-head-dim %d", mla->rope_dim);
        write_option(out, "--v-head-dim %d", mla->v_dim);
        write_option(out, "--qk-layernorm");
    } else if (model->kv_heads < model->heads) {
        write_option(out, "--group-query-attention");
        write_option(out, "--num-query-groups %d", model->kv_heads);
    }
    /* Megatron's window counts the tokens before the query's own. */
    write_option_if(out, model->window.size, "--window-size %d,0", model->window.size - 1);
    write_option_if(out, model->window.size && model->window.full_every,
                    "--window-attn-skip-freq %d", model->window.full_every);
}

static void write_model(FILE *out, const Job *job)
{
    const Model *model = &job->model;
    write_option(out, "# The model");
    write_option(out, "--num-layers %d", model->layers);
    write_option(out, "--hidden-size %d", model->hidden);
    write_option(out, "--ffn-hidden-size %d", model->ffn ? model->ffn : model->moe.expert_ffn);
    write_attention(out, model);
    write_option(out, "--vocab-size %d", model->vocab);
    write_option(out, "--make-vocab-size-divisible-by %d", job->software.behaviour.vocab_multiple);
    write_option(out, "--position-embedding-type %s",
                 model->positions ? "learned_absolute" : "rope");
    write_option(out, "--max-position-embeddings %d",
                 int_max(model->positions, job->training.sequence));
    write_option_if(out, model->gated, "--swiglu");
    write_option_if(out, model->gated, "--normalization RMSNorm");
    write_option_if(out, model->gated || model_has_experts(model), "--disable-bias-linear");
    write_option_if(out, !model->tied_embeddings, "--untie-embeddings-and-output-weights");
    write_option_if(out, model->mtp_layers, "--mtp-num-layers %d", model->mtp_layers);
    if (model_has_experts(model)) {
        write_experts(out, model);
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
    if (config_offloads(config, OFFLOAD_OPTIMIZER)) {
        write_option(out, "--optimizer-cpu-offload");
        write_option(out, "--use-precision-aware-optimizer");
        write_option(out, "--overlap-cpu-optimizer-d2h-h2d");
    }
}

static void write_activations(FILE *out, const Job *job, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    bool experts = model_has_experts(&job->model);
    if (config->recompute == RECOMPUTE_SELECTIVE) {
        write_option(out, "--recompute-granularity selective");
        write_option(out, "--recompute-modules %s%s%s",
                     job->software.flash_attention ? "layernorm" : "core_attn",
                     experts ? " moe_act" : "", job->model.mla.kv_rank ? " mla_up_proj" : "");
    } else if (config->recompute == RECOMPUTE_FULL) {
        bool all = true;
        for (int chunk = 0; chunk < plan->split.count; chunk++) {
            all &= config->recompute_layers >= plan->split.layers[chunk];
        }
        write_option(out, "--recompute-granularity full");
        write_option(out, "--recompute-method %s", all ? "uniform" : "block");
        write_option(out, "--recompute-num-layers %d", all ? 1 : config->recompute_layers);
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) && offloads_whole_layers(config)) {
        write_option(out, "--cpu-offloading-num-layers %d", job->model.layers - 1);
    } else if (config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        write_option(out, "--fine-grained-activation-offloading");
        write_option(out, "--offload-modules attn_norm qkv_linear core_attn attn_proj mlp_norm%s",
                     experts ? " expert_fc1 moe_act" : "");
    }
}

static void write_precision(FILE *out, const Training *training, const ParallelConfig *config)
{
    bool half = training->precision == PRECISION_FP16;
    write_option(out, half ? "--fp16" : "--bf16");
    if (training->precision == PRECISION_NVFP4) {
        write_option(out, "--fp4-format e2m1");
        write_option(out, "--fp4-recipe nvfp4");
    } else if (precision_is_quantised(training->precision)) {
        /* Delayed scaling, the default, excludes selective recomputation. */
        bool blocks = training->precision == PRECISION_MXFP8;
        write_option(out, "--fp8-format %s", blocks ? "e4m3" : "hybrid");
        write_option(out, "--fp8-recipe %s", blocks ? "mxfp8" : "tensorwise");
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

static void write_graphs(FILE *out, const Job *job, const ParallelConfig *config)
{
    CudaGraphs graphs = config_cuda_graphs(job, config);
    if (graphs == GRAPHS_OF_MODULES) {
        write_option(out, "--cuda-graph-impl transformer_engine");
        write_option(out, "--cuda-graph-modules attn %s",
                     !model_has_experts(&job->model)             ? "mlp"
                     : config->dispatcher == DISPATCH_ALL_GATHER ? "moe_router"
                                                                 : "moe_router moe_preprocess");
    } else if (graphs == GRAPHS_OF_STEP) {
        write_option(out, "--cuda-graph-impl full_iteration");
        write_option(out, "--no-check-for-nan-in-loss-and-grad");
        write_option(out, "--use-transformer-engine-op-fuser");
        write_option(out, "--moe-mlp-glu-interleave-size 32");
        write_option(out, "--moe-expert-rank-capacity-factor %g",
                     TOKEN_CAPACITY * job->model.moe.imbalance);
        write_option(out, "--moe-paged-stash");
    }
    write_option_if(out, graphs != GRAPHS_NONE, "--te-rng-tracker");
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
    write_option_if(out, overlaps_experts(launch), "--overlap-moe-expert-parallel-comm");
    write_option(out, "--transformer-impl transformer_engine");
    if (job->software.flash_attention) { /* the estimate has no dropout, and no stored mask */
        write_option(out, "--attention-dropout 0.0");
        write_option(out, "--hidden-dropout 0.0");
        write_option(out, "--no-create-attention-mask-in-dataloader");
    } else {
        write_option(out, "--attention-backend unfused");
    }
    write_option_if(out, job->training.mean_document_tokens, "--dataloader-inter-document-masking");
    write_option(out, "--cross-entropy-loss-fusion");
    write_option_if(out, model_has_experts(&job->model), "--moe-grouped-gemm");
    write_option_if(out, model_has_experts(&job->model), "--moe-permute-fusion");
    write_graphs(out, job, &plan->config);
}

static bool write_megatron(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    bool written = begin_script(
        out, launch,
        "Run it on each host, in a checkout of Megatron-LM. Give it the options for your data, "
        "tokenizer, learning rate and checkpoints, and what the model has besides its shape, such "
        "as a rotary base. With none, it times 20 steps on mock data.");
    write_environment(out, launch);
    fputs("\nARGS=(\n", out);
    write_model(out, job);
    write_degrees(out, launch);
    write_option(out, "# Precision and memory");
    write_precision(out, &job->training, &launch->plan.config);
    write_sharding(out, job, &launch->plan.config);
    write_activations(out, job, &launch->plan);
    write_speed(out, launch);
    fputs(")\nif (($# == 0)); then\n"
          "    set -- --mock-data --tokenizer-type NullTokenizer --lr 1e-5 --train-iters 20 \\\n"
          "        --eval-iters 0 --eval-interval 20 --log-interval 1 --log-throughput\nfi\n",
          out);
    write_torch_launch(out, launch, "pretrain_gpt.py", "\"${ARGS[@]}\" \"$@\"");
    return written;
}

const Exporter MEGATRON_EXPORTER = {
    .name = "megatron",
    .title = "Megatron-LM, at commit d98e8a64 (2026-08-22)",
    .profile = "megatron",
    .prepare = prepare,
    .narrow = narrow,
    .write = write_megatron,
};
