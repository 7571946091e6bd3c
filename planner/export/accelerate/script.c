/* A plan as accelerate's configuration, and the arguments of TRL's fine-tuning script. Most of
 * those are the arguments of Transformers' Trainer. */
#include "costmodel/integers.h"
#include "planner/assets.h"
#include "planner/export/deepspeed.h"

#include <string.h>

#define PACKAGES "accelerate==1.16.0 transformers==5.24.1 trl==1.21.0"
#define DEEPSPEED_PROFILE "accelerate-deepspeed"

static bool runs_deepspeed(const Job *job)
{
    return strcmp(job->software.launch.framework, DEEPSPEED_PROFILE) == 0;
}

static const char *choose_profile(const Job *job)
{
    return runs_deepspeed(job) || strcmp(job->software.launch.framework, "deepspeed") == 0
               ? DEEPSPEED_PROFILE
               : "accelerate";
}

static bool runs_fsdp(const Launch *launch)
{
    return launch->plan.config.zero > 0 && !runs_deepspeed(launch->job);
}

static bool quantises_base(const Job *job)
{
    return job->training.lora.rank && job->training.lora.base_precision == PRECISION_NF4;
}

/* Of a whole copy, before it is sharded. */
static double loaded_bytes(const Launch *launch)
{
    const Job *job = launch->job;
    return model_parameters(&job->model) * precision_bytes(job->training.lora.base_precision);
}

/* Half of the GPU is left for the matrices on their way to 4 bits. */
static bool parks_weights(const Launch *launch)
{
    return quantises_base(launch->job) && runs_fsdp(launch) &&
           2 * loaded_bytes(launch) > launch->job->cluster.accelerator.memory_bytes;
}

static void note_differences(Launch *launch)
{
    const Job *job = launch->job;
    const Model *model = &job->model;
    if (parks_weights(launch)) {
        int ranks = count_hosts(&job->cluster, &launch->plan.placement.grid).devices;
        notes_warn(
            &launch->caveats,
            "each rank loads the whole 4-bit model before it is sharded, so the script parks "
            "it in the host's memory, which needs %s free",
            show_memory(ranks * loaded_bytes(launch)).text);
    }
    if (model->mtp_layers) {
        notes_warn(&launch->caveats, "Transformers does not train the prediction layers that the "
                                     "estimate counts, so the run may beat it");
    }
    if (model->moe.capacity_factor > 0 || forces_balance(job)) {
        notes_warn(&launch->caveats, "Transformers cannot cap or even out the routing, as the "
                                     "estimate assumes");
    }
    if (job->training.images.tokens) {
        notes_warn(&launch->caveats, "the estimate counts images, so time the script on a dataset "
                                     "that has them");
    }
    if (job->training.dropout && !job->training.lora.rank) {
        notes_warn(&launch->caveats, "dropout is whatever the checkpoint's config.json says");
    }
}

static bool prepare(Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    if (config->dp != config->devices || config->ep > 1) {
        return obstructed(launch, "it has only dp");
    }
    settle_zero(launch);
    note_differences(launch);
    Expressible can = {.optional = BIT(SWITCH_COMPILE) | BIT(SWITCH_FUSED_NORM) |
                                   BIT(SWITCH_GROUPED_GEMM) | BIT(SWITCH_FUSED_OPTIMIZER),
                       .always = BIT(SWITCH_CHUNKED_LOSS),
                       .flash_version = true};
    return settle_features(launch, can) && settle_ranks(launch);
}

/* It is mixed precision that makes FSDP upcast a 16-bit model's shards. */
static bool mixes_precision(const Launch *launch)
{
    const Job *job = launch->job;
    return job->training.master_weights || !runs_fsdp(launch) ||
           job->software.behaviour.upcasts_shards;
}

static void write_fsdp(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    fprintf(out,
            "fsdp_config:\n"
            "  fsdp_version: 2\n"
            "  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP\n"
            "  fsdp_reshard_after_forward: %s\n"
            "  fsdp_offload_params: %s\n"
            "  fsdp_cpu_ram_efficient_loading: %s\n"
            "  fsdp_state_dict_type: $STATE_DICT\n",
            show_boolean(config->zero == 3),
            show_boolean(config_offloads(config, OFFLOAD_OPTIMIZER)),
            show_boolean(!quantises_base(launch->job)));
    if (config->shard < config->dp) {
        fprintf(out,
                "parallelism_config:\n"
                "  parallelism_config_dp_replicate_size: %d\n"
                "  parallelism_config_dp_shard_size: %d\n",
                config->dp / config->shard, config->shard);
    }
}

static void write_config(FILE *out, const Launch *launch, Hosts hosts)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    fprintf(out,
            "cat >\"$FOLDER/accelerate.yaml\" <<YAML\n"
            "compute_environment: LOCAL_MACHINE\n"
            "distributed_type: %s\n"
            "num_machines: %d\n"
            "num_processes: %d\n"
            "same_network: true\n",
            runs_deepspeed(job)   ? "DEEPSPEED"
            : runs_fsdp(launch)   ? "FSDP"
            : config->devices > 1 ? "MULTI_GPU"
                                  : "'NO'",
            hosts.count, config->devices);
    if (runs_deepspeed(job)) { /* its own file says the precision */
        fprintf(out,
                "deepspeed_config:\n"
                "  deepspeed_config_file: $FOLDER/deepspeed.json\n"
                "  deepspeed_multinode_launcher: standard\n"
                "  zero3_init_flag: %s\n",
                show_boolean(config->zero == 3));
    } else {
        fprintf(out, "mixed_precision: %s\n",
                mixes_precision(launch) ? PRECISION_NAMES[job->training.precision] : "'no'");
    }
    if (runs_fsdp(launch)) {
        write_fsdp(out, launch);
    }
    if (job->software.compile) {
        fputs("dynamo_config:\n  dynamo_backend: INDUCTOR\n"
              "  dynamo_use_regional_compilation: true\n",
              out);
    }
    fputs("YAML\n", out);
}

/* The Trainer brings its own optimizer, which accelerate swaps for DeepSpeed's to offload it. */
static bool write_deepspeed_file(FILE *out, const Launch *launch)
{
    json_t *json = json_object();
    put_deepspeed_settings(&json, launch);
    json_put(&json, "gradient_clipping", json_string("auto"));
    if (json && launch->plan.config.zero == 3) {
        json_object_set_new(json_object_get(json, "zero_optimization"),
                            "stage3_gather_16bit_weights_on_model_save", json_true());
    }
    fputs("cat >\"$FOLDER/deepspeed.json\" <<'JSON'\n", out);
    bool written = json && json_dumpf(json, out, JSON_INDENT(2)) == 0;
    fputs("\nJSON\n", out);
    json_decref(json);
    return written;
}

static void write_lora(FILE *out, const Job *job, const char *half)
{
    static const char *const modules[] = {"q_proj",    "k_proj",  "v_proj",   "o_proj",
                                          "gate_proj", "up_proj", "down_proj"};
    const Lora *lora = &job->training.lora;
    bool all = lora->targets == BIT(TARGET_DOWN + 1) - 1;
    Phrase targets = phrase("%s", all ? " all-linear" : "");
    for (Target target = 0; target <= TARGET_DOWN && !all; target++) {
        if (mask_has(lora->targets, (int)target)) {
            phrase_add(&targets, " %s", modules[target]);
        }
    }
    write_option(out, "# LoRA");
    write_option(out, "--use_peft true");
    write_option(out, "--lora_r %d", lora->rank);
    write_option(out, "--lora_alpha %d", 2 * lora->rank);
    write_option(out, "--lora_dropout %s", job->training.dropout ? "0.05" : "0.0");
    write_option(out, "--lora_target_modules%s", targets.text);
    write_option(out, "--learning_rate 2e-4");
    if (quantises_base(job)) { /* FSDP shards only weights that are stored as floats */
        write_option(out, "--load_in_4bit true");
        write_option(out, "--bnb_4bit_quant_type nf4");
        write_option(out, "--use_bnb_nested_quant true");
        write_option(out, "--bnb_4bit_quant_storage %s", half);
    }
}

/* bitsandbytes cannot update FSDP's sharded tensors, and torchao can. */
static const char *optimizer_name(const Launch *launch)
{
    switch (launch->job->training.optimizer) {
    case OPTIMIZER_ADAM_8BIT:
        return runs_fsdp(launch) ? "adamw_torch_8bit" : "adamw_bnb_8bit";
    case OPTIMIZER_ADAFACTOR:
        return "adafactor";
    default:
        return launch->job->software.fused_optimizer ? "adamw_torch_fused" : "adamw_torch";
    }
}

static void write_arguments(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const Training *training = &job->training;
    const ParallelConfig *config = &launch->plan.config;
    bool fp16 = training->precision == PRECISION_FP16;
    const char *half = fp16 ? "float16" : "bfloat16";
    fputs("ARGS=(\n", out);
    write_option(out, "--model_name_or_path \"${MODEL:?set it to the name or the folder of the "
                      "checkpoint}\"");
    write_option(out, "# The batch");
    write_option(out, "--max_length %d", training->sequence);
    write_option(out, "--per_device_train_batch_size %d", config->micro_batch);
    write_option(out, "--gradient_accumulation_steps %d", config_micro_batches(config));
    write_option_if(out, training->mean_document_tokens, "--packing true");
    write_option(out, "# Precision, memory and kernels");
    write_option(out, "--dtype %s",
                 training->weights == PRECISION_FP32 && !training->lora.rank ? "float32" : half);
    write_option(out, "--%s %s", fp16 ? "fp16" : "bf16", show_boolean(mixes_precision(launch)));
    write_option(out, "--activation_checkpointing %s",
                 show_boolean(config->recompute == RECOMPUTE_FULL));
    write_option(out, "--optim %s", optimizer_name(launch));
    write_option_if(out, !job->software.flash_attention, "--attn_implementation eager");
    write_option_if(out, job->software.flash_attention && training->mean_document_tokens,
                    "--attn_implementation flash_attention_2"); /* which keeps documents apart */
    write_option_if(out, job->software.fused_norm, "--use_liger_kernel true");
    write_option_if(out, model_has_experts(&job->model) && !job->software.grouped_gemm,
                    "--model_init_kwargs '{\"experts_implementation\": \"eager\"}'");
    if (training->lora.rank) {
        write_lora(out, job, half);
    }
    fputs(")\n", out);
}

static Phrase show_usage(const Launch *launch)
{
    const Job *job = launch->job;
    const Training *training = &job->training;
    bool narrow = training->optimizer == OPTIMIZER_ADAM_8BIT;
    return phrase(
        "Run it on each host with MODEL set, after `pip install " PACKAGES "%s%s%s%s%s%s`. "
        "Give it the arguments for your data and checkpoints, such as --dataset_name and "
        "--output_dir. With none, it times 20 steps on random tokens.",
        training->lora.rank ? " peft==0.22.0" : "",
        quantises_base(job) || (narrow && !runs_fsdp(launch)) ? " bitsandbytes==0.51.0" : "",
        runs_deepspeed(job) ? " deepspeed==" DEEPSPEED_VERSION : "",
        narrow && runs_fsdp(launch) ? " torchao" : "",
        job->software.fused_norm ? " liger-kernel" : "",
        training->mean_document_tokens ? " flash-attn" : "");
}

/* TRL saves the model at the end, unless FSDP keeps its state in shards. */
static void write_timing(FILE *out, const Launch *launch)
{
    bool fsdp = runs_fsdp(launch);
    fprintf(
        out,
        "%sif (($# == 0)); then\n%s"
        "    mkdir \"$FOLDER/data\"\n"
        "    python3 -c 'import json, random\n"
        "random.seed(0)\n"
        "for _ in range(%d): print(json.dumps({\"input_ids\": random.choices(range(%d), k=%d)}))' "
        "\\\n"
        "        >\"$FOLDER/data/train.jsonl\"\n"
        "    ARGS+=(--dataset_name \"$FOLDER/data\" --output_dir \"$FOLDER/out\" --max_steps 20\n"
        "        --logging_steps 1 --save_strategy no --report_to none)\nfi\n",
        fsdp ? "STATE_DICT=FULL_STATE_DICT\n" : "",
        fsdp ? "    STATE_DICT=SHARDED_STATE_DICT # so that nothing is saved\n" : "",
        launch->plan.config.global_batch, int_min(launch->job->model.vocab, 1000),
        launch->job->training.sequence);
}

static bool write_accelerate(FILE *out, const Launch *launch)
{
    Hosts hosts = count_hosts(&launch->job->cluster, &launch->plan.placement.grid);
    bool written = begin_script(out, launch, show_usage(launch).text);
    fprintf(out,
            "if [[ -n ${LOCAL_RANK:-} ]]; then # started once for each device, as by srun\n"
            "    ((LOCAL_RANK == 0)) || exit 0 # accelerate starts a host's ranks itself\n"
            "    NODE_RANK=$((RANK / %d))\nfi\n"
            "export PYTORCH_ALLOC_CONF=expandable_segments:True\n\n",
            hosts.devices);
    write_arguments(out, launch);
    fputs("FOLDER=$(mktemp -d)\n", out);
    write_timing(out, launch);
    write_config(out, launch, hosts);
    written &= !runs_deepspeed(launch->job) || write_deepspeed_file(out, launch);
    if (parks_weights(launch)) {
        fprintf(out, "cat >\"$FOLDER/sft.py\" <<'PYTHON'\n%sPYTHON\n", PARK_WEIGHTS_PY);
    }
    fputs("\nexec accelerate launch --config_file \"$FOLDER/accelerate.yaml\" \\\n", out);
    if (hosts.count > 1) {
        fputs("    --machine_rank \"${NODE_RANK:?set it to the place of this host, from 0}\" \\\n"
              "    --main_process_ip \"${MASTER_ADDR:?set it to the first host}\" \\\n",
              out);
    }
    fprintf(out, "    --main_process_port \"${MASTER_PORT:-29500}\" %s \"${ARGS[@]}\" \"$@\"\n",
            parks_weights(launch) ? "\"$FOLDER/sft.py\"" : "-m trl.scripts.sft");
    return written;
}

const Exporter ACCELERATE_EXPORTER = {
    .name = "accelerate",
    .title = "accelerate 1.16.0, Transformers 5.24.1 and TRL 1.21.0",
    .profile = "accelerate",
    .choose_profile = choose_profile,
    .prepare = prepare,
    .write = write_accelerate,
};
