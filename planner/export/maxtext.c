#include "planner/export/maxtext.h"

#include "costmodel/hardware/mesh_walk.h"
#include "costmodel/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORCE_BALANCE "use_random_routing=true"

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
    note_forced_balance(launch, FORCE_BALANCE);
    return settle_features(launch, (Expressible){.optional = BIT(SWITCH_CHUNKED_LOSS),
                                                 .always = BIT(SWITCH_FUSED_NORM) |
                                                           BIT(SWITCH_FUSED_OPTIMIZER) |
                                                           BIT(SWITCH_GROUPED_GEMM),
                                                 .rounds = true});
}

/* A job can change the profile's models, and so name a block or allow layers that have no keys. */
static bool has_decoder_block(const Job *job)
{
    const ModelFamily *family = job_family(job);
    return family && !job->software.launch.listed_layers &&
           !family->name[strspn(family->name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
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
    if (!has_decoder_block(job)) {
        return obstructed(launch, "its launch.models name no decoder_block for this model");
    }
    note_maxtext_settings(launch);
    if (!block_is(job, "gemma")) { /* Gemma's blocks have its norms */
        note_unkept(launch);
    }
    note_maxtext_kernels(launch);
    return check_features(launch);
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

/* MaxText multiplies by the devices and rounds down, and needs a device's tokens to come out whole.
 * So a recurring decimal is given in full, and rounded up if it must be. */
static Figure show_share(double sequences, double devices)
{
    double share = sequences / devices;
    share = floor(share * devices) < sequences ? nextafter(share, INFINITY) : share;
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%.15g", share);
    if (strtod(figure.text, NULL) != share) {
        snprintf(figure.text, sizeof figure.text, "%.17g", share);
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
        write_option(out, "num_layers_per_pipeline_stage=%d",
                     maxtext_layers(launch->job, launch->plan.split.layers[0]));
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

/* Given no config, the trainer takes the base.yml of its own package. A trial records no goodput,
 * which would need Google Cloud's logging. */
static void write_command(FILE *out, const Job *job)
{
    fprintf(out,
            "if (($# == 0)); then\n"
            "    set -- run_name=meshplan base_output_directory=/tmp/maxtext "
            "dataset_type=synthetic steps=20 \\\n"
            "        enable_checkpointing=false enable_goodput_recording=false "
            "monitor_goodput=false%s\nfi\n\n"
            "exec python3 -m maxtext.trainers.pre_train.train \"${ARGS[@]}\" \"$@\"\n",
            forces_balance(job) ? " " FORCE_BALANCE : "");
}

static bool write_maxtext(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    Phrase usage = phrase(
        "Run it %s, with the maxtext package installed. Give it the keys for your data, tokenizer, "
        "learning rate and checkpoints. With none, it times 20 steps on synthetic data.",
        on_tpu(job) ? "on each host" : "once for each device, as the script of `--to slurm` does");
    bool written = begin_script(out, launch, usage.text);
    write_maxtext_environment(out, job);
    fputs("ARGS=(\n", out);
    int cores = launch->mesh.core_axis == MESH_TENSOR ? int_max(1, launch->mesh.cores) : 1;
    write_maxtext_model(out, job, launch->plan.config.tp * cores);
    write_mesh(out, launch);
    write_batch(out, launch);
    write_memory(out, job, &launch->plan.config);
    write_maxtext_kernels(out, job, &launch->plan.config);
    fputs(")\n", out);
    write_command(out, job);
    return written;
}

const Exporter MAXTEXT_EXPORTER = {
    .name = "maxtext",
    .title = "MaxText 0.2.7, on JAX 0.12.1",
    .profile = "maxtext",
    .prepare = prepare,
    .write = write_maxtext,
};
