#include "costmodel/hardware/mesh_walk.h"
#include "costmodel/integers.h"
#include "planner/export/script.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORCE_BALANCE "use_random_routing=true"

static bool needs_model_name(const Job *job)
{
    return needs_own_definition(job) || job->model.moe.latent || job->model.moe.shared_ffn;
}

static bool on_tpu(const Job *job)
{
    return job->cluster.torus.dimensions > 0;
}

/* The family of layers that can take the model's shape; NULL if there is none. */
static const char *decoder_block(const Model *model)
{
    const Moe *moe = &model->moe;
    const SlidingWindow *window = &model->window;
    bool alternates = window->size && window->full_every;
    if (model->patterned) {
        return NULL;
    }
    if (!model_has_experts(model)) {
        return model->mla.kv_rank        ? "deepseek"
               : model->positions        ? "gpt3"
               : !alternates             ? (model->qk_norm ? "qwen3" : "llama2")
               : window->full_every == 2 ? "gemma2"
                                         : NULL;
    }
    if (window->size && window->chunked) {
        return "llama4";
    }
    if (moe->every > 1 || alternates) {
        return moe->every <= 1 && window->full_every == 2 ? "gpt_oss" : NULL;
    }
    return model->mla.kv_rank || moe->shared_experts || moe->dense_layers ? "deepseek"
           : model->qk_norm                                               ? "qwen3_moe"
                                                                          : "mixtral";
}

static bool is_block(const Model *model, const char *name)
{
    const char *block = decoder_block(model);
    return block && strcmp(block, name) == 0;
}

static bool passes_qk_norm(const Model *model)
{
    return is_block(model, "qwen3") || is_block(model, "qwen3_moe") || is_block(model, "llama4");
}

/* Passes through the model, or runs of the pipeline, in one step. */
static int accumulation_steps(const ParallelConfig *config)
{
    return config->pp > 1 ? config_rounds(config) : config_micro_batches(config);
}

static bool check_features(Launch *launch)
{
    const Job *job = launch->job;
    const Training *training = &job->training;
    if (training->master_weights != (training->optimizer_precision == PRECISION_FP32)) {
        return obstructed(launch,
                          "its optimizer_precision is fp32 with master_weights, and bf16 without");
    }
    if (training->precision == PRECISION_FP8 && job->software.fp8_scaling != FP8_TENSORWISE) {
        return obstructed(launch, "it has no %s fp8_scaling",
                          FP8_SCALING_NAMES[job->software.fp8_scaling]);
    }
    if (job->model.qk_norm && !job->model.mla.kv_rank && decoder_block(&job->model) &&
        !passes_qk_norm(&job->model)) {
        notes_warn(&launch->caveats, "MaxText cannot have qk_norm in this kind of layer");
    }
    note_forced_balance(launch, FORCE_BALANCE);
    return settle_features(launch, (Expressible){.optional = BIT(SWITCH_CHUNKED_LOSS),
                                                 .always = BIT(SWITCH_FUSED_NORM) |
                                                           BIT(SWITCH_FUSED_OPTIMIZER) |
                                                           BIT(SWITCH_GROUPED_GEMM),
                                                 .rounds = true});
}

static bool prepare(Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && config->schedule != SCHEDULE_GPIPE &&
        config->schedule != SCHEDULE_INTERLEAVED) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    if (!find_mesh(job, config, &launch->plan.placement, &launch->mesh)) {
        return obstructed(launch, "no mesh of its axes fits these devices");
    }
    if (needs_model_name(job)) {
        notes_warn(&launch->caveats,
                   "the script lays the model out, but cannot describe its layers or a vision "
                   "tower; set MODEL_NAME to MaxText's name for it");
    } else if (!decoder_block(&job->model)) {
        notes_warn(&launch->caveats, "MaxText's keys cannot say how this model's layers alternate; "
                                     "give the script a model_name or decoder_block that does");
    }
    return check_features(launch);
}

static void write_attention(FILE *out, const Model *model)
{
    const Mla *mla = &model->mla;
    const SlidingWindow *window = &model->window;
    write_option(out, "base_num_query_heads=%d", model->heads);
    write_option(out, "base_num_kv_heads=%d", mla->kv_rank ? model->heads : model->kv_heads);
    if (mla->kv_rank) {
        write_option(out, "attention_type=mla");
        write_option(out, "q_lora_rank=%d", mla->q_rank);
        write_option(out, "kv_lora_rank=%d", mla->kv_rank);
        write_option(out, "qk_nope_head_dim=%d", mla->nope_dim);
        write_option(out, "qk_rope_head_dim=%d", mla->rope_dim);
        write_option(out, "v_head_dim=%d", mla->v_dim);
        return;
    }
    write_option(out, "head_dim=%d", model->head_dim);
    write_option_if(out, model->qk_norm, "use_qk_norm=true");
    if (!window->size) {
        return;
    }
    write_option(out, "%s=%d", window->chunked ? "chunk_attn_window_size" : "sliding_window_size",
                 window->size);
    if (!window->full_every) {
        write_option(out, "attention_type=%s", window->chunked ? "chunk" : "local_sliding");
    } else if (model_has_experts(model) && decoder_block(model)) {
        write_option(out, "inhomogeneous_layer_cycle_interval=%d", window->full_every);
    }
    write_option_if(out, is_block(model, "llama4") && window->full_every, "nope_layer_interval=%d",
                    window->full_every);
}

static void write_experts(FILE *out, const Model *model)
{
    const Moe *moe = &model->moe;
    write_option(out, "num_experts=%d", moe->experts);
    write_option(out, "num_experts_per_tok=%d", moe->top_k);
    write_option(out, "base_moe_mlp_dim=%d", moe->expert_ffn);
    write_option(out, "shared_experts=%d", moe->shared_experts);
    write_option_if(out, moe->dense_layers, "first_num_dense_layers=%d", moe->dense_layers);
    write_option_if(out, moe->every > 1, "interleave_moe_layer_step=%d", moe->every);
    if (moe->groups) {
        write_option(out, "n_routing_groups=%d", moe->groups);
        write_option(out, "topk_routing_group=%d", moe->top_groups);
    }
}

static void write_model(FILE *out, const Model *model)
{
    bool all_routed = model_expert_layers(model, model->layers) == model->layers;
    write_option(out, "# The model");
    if (decoder_block(model)) {
        write_option(out, "decoder_block=%s", decoder_block(model));
    }
    /* A layer of gemma2 is a pair, one with a window and one without. */
    write_option(out, "base_num_decoder_layers=%d",
                 is_block(model, "gemma2") ? model->layers / 2 : model->layers);
    write_option(out, "base_emb_dim=%d", model->hidden);
    write_option(out, "base_mlp_dim=%d", all_routed ? model->moe.expert_ffn : model->ffn);
    write_option(out, "mlp_activations='%s'",
                 model->gated ? "[\"silu\",\"linear\"]" : "[\"gelu\"]");
    write_attention(out, model);
    write_option(out, "vocab_size=%d", model->vocab);
    write_option(out, "logits_via_embedding=%s", show_boolean(model->tied_embeddings));
    write_option_if(out, model->positions, "trainable_position_size=%d", model->positions);
    write_option_if(out, model->mtp_layers, "mtp_num_layers=%d", model->mtp_layers);
    if (model_has_experts(model)) {
        write_experts(out, model);
    } else if (model->mla.kv_rank) {
        write_option(out, "first_num_dense_layers=%d", model->layers);
    }
}

/* With sequence parallelism, the tensor axis is tensor_sequence. */
static void write_axis_sizes(FILE *out, const Launch *launch, const char *prefix, bool inside)
{
    const Mesh *mesh = &launch->mesh;
    const ParallelConfig *config = &launch->plan.config;
    for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
        int cores = axis == mesh->core_axis ? int_max(1, mesh->cores) : 1;
        int size = inside ? mesh->ici[axis] * cores : mesh->dcn[axis];
        const char *name = axis == MESH_STAGE ? "pipeline" : MESH_AXIS_NAMES[axis];
        if (axis == MESH_TENSOR && config->tp > 1 && config->sequence_parallel) {
            name = "tensor_sequence";
        }
        write_option(out, "%s_%s_parallelism=%d", prefix, name, size);
    }
}

/* MaxText's rules name every axis, so those of size 1 stay in the list. */
static void write_mesh(FILE *out, const Launch *launch)
{
    static const char *const with_kin[MESH_AXES] = {
        "\"data\"",
        "\"stage\"",
        "\"fsdp\",\"fsdp_transpose\"",
        "\"context\",\"context_usp_ulysses\",\"context_autoregressive\"",
        "\"tensor\",\"tensor_sequence\"",
        "\"expert\""};
    const Job *job = launch->job;
    const Mesh *mesh = &launch->mesh;
    int slices = 1;
    for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
        slices *= mesh->dcn[axis];
    }
    Phrase title = {"# The mesh"};
    for (int d = 0; d < job->cluster.torus.dimensions; d++) {
        phrase_add(&title, "%s%d", d ? "x" : ", for slices of ",
                   launch->plan.placement.grid.extent[d]);
    }
    write_option(out, "%s", title.text);
    write_option(out, "hardware=%s", on_tpu(job) ? "tpu" : "gpu_multiprocess");
    write_option(out, "num_slices=%d", slices);
    write_axis_sizes(out, launch, "ici", true);
    write_axis_sizes(out, launch, "dcn", false);
    fputs("    mesh_axes='[\"diloco\"", out);
    for (int i = 0; i < MESH_AXES; i++) {
        fprintf(out, ",%s", with_kin[mesh->order[i]]);
    }
    fputs(",\"autoregressive\"]'\n", out);
    write_option_if(out, mesh->splits, "allow_split_physical_axes=true");
    for (MeshAxis axis = 0; axis < MESH_AXES && mesh->rings; axis++) {
        write_option_if(out, mesh->ici[axis] == 4, "custom_mesh=hybrid_ring_64x4");
        write_option_if(out, mesh->ici[axis] == 8, "custom_mesh=hybrid_ring_32x8");
    }
}

/* MaxText multiplies by the devices and rounds down, so a recurring decimal is rounded up. */
static Figure show_share(double sequences, double devices)
{
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%.15g", sequences / devices);
    if (floor(strtod(figure.text, NULL) * devices) < sequences) {
        snprintf(figure.text, sizeof figure.text, "%.15g", sequences / devices * (1 + 1e-14));
    }
    return figure;
}

static void write_batch(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    int steps = accumulation_steps(config);
    double devices = (double)config->devices * int_max(1, launch->mesh.cores);
    write_option(out, "# The batch");
    write_option(out, "max_target_length=%d", launch->job->training.sequence);
    write_option(out, "per_device_batch_size=%s",
                 show_share((double)config->global_batch / steps, devices).text);
    write_option(out, "gradient_accumulation_steps=%d", steps);
    if (config->pp > 1) {
        int layers = launch->plan.split.layers[0];
        write_option(out, "num_layers_per_pipeline_stage=%d",
                     is_block(&launch->job->model, "gemma2") ? layers / 2 : layers);
        write_option(out, "num_pipeline_repeats=%d", config->chunks);
        write_option(out, "num_pipeline_microbatches=%d", round_micro_batches(config));
        write_option_if(out, config->zero == 3, "pipeline_fsdp_ag_once=true");
    }
}

static void write_memory(FILE *out, const Job *job, const ParallelConfig *config)
{
    static const char *const formats[PRECISION_COUNT] = {
        [PRECISION_BF16] = "bfloat16", [PRECISION_FP16] = "float16", [PRECISION_FP32] = "float32"};
    /* Its fp8 is not by delayed scaling, which excludes gradient accumulation. */
    const char *const quantizations[PRECISION_COUNT] = {
        [PRECISION_INT8] = "int8",
        [PRECISION_FP8] = on_tpu(job) ? "fp8_full" : "te_fp8_currentscaling",
        [PRECISION_MXFP8] = "te_mxfp8",
        [PRECISION_NVFP4] = "te_nvfp4"};
    const char *quantization = quantizations[job->training.precision];
    static const char *const policies[] = {"none", "minimal", "full"};
    const Training *training = &job->training;
    write_option(out, "# Precision and memory");
    write_option(out, "dtype=%s", training->precision == PRECISION_FP16 ? "float16" : "bfloat16");
    write_option(out, "weight_dtype=%s",
                 formats[training->weights] ? formats[training->weights] : "bfloat16");
    write_option(out, "grad_dtype=%s",
                 formats[training->gradients] ? formats[training->gradients] : "float32");
    if (quantization) {
        write_option(out, "quantization=%s", quantization);
        write_option_if(out, strncmp(quantization, "te_", 3) != 0, "use_qwix_quantization=true");
    }
    write_option(out, "opt_type=%s", training->optimizer == OPTIMIZER_MUON ? "muon" : "adamw");
    write_option_if(out, config->zero == 1, "shard_optimizer_over_data=true");
    write_option_if(out, config_offloads(config, OFFLOAD_OPTIMIZER),
                    "optimizer_memory_host_offload=true");
    if (!config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        write_option(out, "remat_policy=%s", policies[config->recompute]);
    } else if (config->recompute == RECOMPUTE_FULL) {
        write_option(out, "remat_policy=custom");
        write_option(out, "decoder_layer_input=offload");
    } else {
        write_option(out, "remat_policy=minimal_offloaded");
    }
    if (config->pp > 1) { /* the estimate recomputes layer by layer, not stage by stage */
        write_option(out, "set_remat_policy_on_pipeline_iterations=false");
        write_option(out, "set_remat_policy_on_layers_per_stage=true");
    }
    /* Some weights, such as the embeddings on every stage, are replicated on purpose. */
    write_option_if(out, config->pp * config->tp * config->ep > 1, "sharding_tolerance=1.0");
}

static void write_kernels(FILE *out, const Job *job, const ParallelConfig *config)
{
    static const char *const strategies[] = {"ring", "all_gather", "ulysses"};
    const Model *model = &job->model;
    write_option(out, "# Kernels");
    write_option(out, "attention=%s",
                 !job->software.flash_attention ? "dot_product"
                 : on_tpu(job)                  ? "flash"
                                                : "cudnn_flash_te");
    write_option(out, "enable_dropout=%s", show_boolean(job->training.dropout));
    write_option_if(out, job->training.dropout, "dropout_rate=0.1");
    write_option(out, "num_vocab_tiling=%d",
                 job->software.chunked_loss ? job->software.behaviour.loss_chunks : 1);
    write_option(out, "packing=%s", show_boolean(job->training.mean_document_tokens > 0));
    if (job->training.mean_document_tokens && !on_tpu(job)) { /* with room for short documents */
        write_option(out, "max_segments_per_seq=%d",
                     4 * ceil_div(job->training.sequence, job->training.mean_document_tokens));
    }
    if (config->cp > 1) {
        bool own_kernel = on_tpu(job) && config->cp_mode != CP_ALL_GATHER;
        write_option(out, "context_parallel_strategy=%s", strategies[config->cp_mode]);
        write_option_if(out, own_kernel, "use_tokamax_splash=true");
        write_option_if(
            out,
            own_kernel && (config->cp_mode == CP_ALL_TO_ALL || config->cp % 2 || model->mtp_layers),
            "context_parallel_load_balance=false");
    }
    if (model_has_experts(model)) {
        bool sparse = model->moe.capacity_factor == 0; /* which would ignore a capacity */
        write_option(out, "sparse_matmul=%s", show_boolean(sparse));
        write_option(out, "megablox=%s", show_boolean(sparse && on_tpu(job)));
        write_option_if(out, !sparse, "capacity_factor=%.15g", model->moe.capacity_factor);
        write_option_if(out, config->ep > 1 && config->dispatcher == DISPATCH_ALL_GATHER,
                        "use_ring_of_experts=true");
    }
}

/* JAX takes three quarters of a GPU unless told otherwise. A profile that gives it the whole must
 * still leave room for the runtime. */
static double pool_share(const Job *job)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    double usable_bytes = job_memory_limit_bytes(job) - accelerator->runtime_bytes;
    double share = job->software.behaviour.pool_share;
    return share < 1 ? share : usable_bytes / accelerator->memory_bytes;
}

static bool write_maxtext(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    bool written = begin_script(
        out, launch,
        on_tpu(job)
            ? "Run it on each host, in a checkout of MaxText. Give it the keys for your data, "
              "tokenizer, learning rate and checkpoints, and what the model has besides its "
              "shape. With none, it times 20 steps on synthetic data."
            : "Run it once for each device, as the script of `--to slurm` does, in a checkout "
              "of MaxText. Give it the keys for your data, tokenizer, learning rate and "
              "checkpoints. With none, it times 20 steps on synthetic data.");
    if (!on_tpu(job)) {
        fprintf(out, "export XLA_PYTHON_CLIENT_MEM_FRACTION=%.2f\n", pool_share(job));
        fputs("export XLA_FLAGS=\"--xla_gpu_enable_latency_hiding_scheduler=true ${XLA_FLAGS:-}\"\n"
              "export NVTE_FUSED_ATTN=1\n\n",
              out);
    }
    fputs("ARGS=(\n", out);
    if (needs_model_name(job)) {
        write_option(
            out, "model_name=\"${MODEL_NAME:?set it to the name that MaxText has for the model}\"");
    } else {
        write_model(out, &job->model);
    }
    write_mesh(out, launch);
    write_batch(out, launch);
    write_memory(out, job, &launch->plan.config);
    write_kernels(out, job, &launch->plan.config);
    fprintf(
        out,
        ")\nif (($# == 0)); then\n"
        "    set -- run_name=meshplan base_output_directory=/tmp/maxtext dataset_type=synthetic "
        "\\\n"
        "        steps=20 enable_checkpointing=false%s\nfi\n\n"
        "exec python3 -m maxtext.trainers.pre_train.train src/maxtext/configs/base.yml "
        "\"${ARGS[@]}\" \"$@\"\n",
        forces_balance(job) ? " " FORCE_BALANCE : "");
    return written;
}

const Exporter MAXTEXT_EXPORTER = {
    .name = "maxtext",
    .title = "MaxText, at commit e591f30c (2026-08-22)",
    .profile = "maxtext",
    .prepare = prepare,
    .write = write_maxtext,
};
