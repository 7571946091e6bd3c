/* A plan as a script of Megatron's options. */
#include "costmodel/integers.h"
#include "costmodel/model/hybrids.h"
#include "planner/export/megatron.h"
#include "planner/report/layout_words.h"

#include <math.h>

/* E is the embedding, t a layer, m a prediction layer and L the loss. */
static void write_stages(FILE *out, const Launch *launch)
{
    const Plan *plan = &launch->plan;
    const Split *split = &plan->split;
    bool patterned = model_is_hybrid(&launch->job->model); /* the pattern marks the chunks */
    bool even = split_is_even(split);
    if (even && plan->config.chunks > 1 && !patterned) {
        write_option(out, "--num-virtual-stages-per-pipeline-rank %d", plan->config.chunks);
    } else if (!even && !patterned) {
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
    write_option_if(out, flex, "--moe-flex-dispatcher-backend %s",
                    DISPATCHER_NAMES[config->dispatcher]);
    write_option(out, "--moe-router-dtype fp32");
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

/* Megatron counts each block of a hybrid as a layer. */
static void write_full_recomputation(FILE *out, const Model *model, const Plan *plan)
{
    LayerSizes blocks =
        model_is_hybrid(model) ? model_blocks_in_a_layer(model) : (LayerSizes){1, 1};
    bool all = true;
    for (int chunk = 0; chunk < plan->split.count; chunk++) {
        all &= plan->config.recompute_layers >= plan->split.layers[chunk];
    }
    /* Prediction layers are recomputed only one at a time. */
    int together = blocks.min == blocks.max && !model->mtp_layers ? blocks.min : 1;
    write_option(out, "--recompute-granularity full");
    write_option(out, "--recompute-method %s", all ? "uniform" : "block");
    write_option(out, "--recompute-num-layers %d",
                 all ? together : plan->config.recompute_layers * blocks.max);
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
        write_full_recomputation(out, &job->model, plan);
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS) &&
        megatron_offloads_whole_layers(job, config)) {
        write_option(out, "--cpu-offloading-num-layers %d",
                     int_min(job->model.layers - 1, (int)ceil(share * job->model.layers - 1e-9)));
    } else if (config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        write_option(out, "--fine-grained-activation-offloading");
        write_option(out, "--offload-modules attn_norm%s core_attn attn_proj mlp_norm%s",
                     model_block_of(&job->model, KIND_COMPRESSED_ATTENTION) ? "" : " qkv_linear",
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

bool write_megatron_script(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    bool written = begin_script(
        out, launch,
        "Run it on each host, in a checkout of Megatron-LM. Give it the options for your data, "
        "tokenizer, learning rate and checkpoints. With none, it times 20 steps on mock data.");
    write_megatron_environment(out, launch);
    fputs("\nARGS=(\n", out);
    write_megatron_model(out, launch);
    write_degrees(out, launch);
    write_option(out, "# Precision and memory");
    write_precision(out, job, &launch->plan.config);
    write_sharding(out, job, &launch->plan.config);
    write_activations(out, job, &launch->plan);
    write_megatron_speed(out, launch);
    fprintf(out,
            ")\nif (($# == 0)); then\n"
            "    set -- --mock-data --tokenizer-type NullTokenizer --lr 1e-5 --train-iters 20 \\\n"
            "        --eval-iters 0 --eval-interval 20 --log-interval 1 --log-throughput%s\nfi\n",
            forces_balance(job) ? " \\\n        " MEGATRON_FORCE_BALANCE : "");
    write_torch_launch(out, launch,
                       model_is_hybrid(&job->model) ? "pretrain_hybrid.py" : "pretrain_gpt.py",
                       "\"${ARGS[@]}\" \"$@\"");
    return written;
}
