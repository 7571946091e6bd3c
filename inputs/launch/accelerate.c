/* accelerate's YAML, and the arguments of Transformers' Trainer and of TRL, as a job.
 * Source: accelerate 1.16 (commands/launch.py), Transformers 5.24 and TRL 1.21. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <string.h>

#define ZERO "zero_optimization."
#define MICRO_BATCH "per_device_train_batch_size"

/* The first of the options that is there; or else the last. */
static const char *either(Import *import, const char *const *names)
{
    while (names[1] && !option_peek(import, *names)) {
        names++;
    }
    return *names;
}

static int count_hosts(Import *import)
{
    int host = import->known.cluster.host.devices;
    return option_whole(import, either(import, NAMES("nnodes", "num_nodes", "num_machines")), 1,
                        MAX_DEVICES, host > 0 ? int_max(1, import->config.devices / host) : 1);
}

/* FSDP 1 has a word for what FSDP 2 says by true and false, and the Trainer has words of its own.
 */
static void read_fsdp(Import *import)
{
    static const char replicas_option[] = "parallelism_config_dp_replicate_size";
    const char *option =
        either(import, NAMES("fsdp_sharding_strategy", "fsdp_reshard_after_forward",
                             "reshard_after_forward", "fsdp"));
    const Option *given = option_peek(import, option);
    const char *how = given && given->value ? option_text(import, option, "") : "true";
    const Option *fsdp = option_peek(import, "fsdp");
    const char *words = fsdp && fsdp->value ? option_text(import, "fsdp", "") : "";
    bool hybrid = find_part(how, NAMES("hybrid", "HYBRID")) || strstr(words, "hybrid") ||
                  name_index(NAMES("4", "5"), how) >= 0;
    bool keeps = find_part(how, NAMES("grad_op", "GRAD_OP", "zero2", "ZERO2")) ||
                 name_index(NAMES("false", "2", "5"), how) >= 0;
    bool whole = find_part(how, NAMES("no_shard", "NO_SHARD")) || strcmp(how, "3") == 0;
    int replicas =
        option_whole(import, replicas_option, 1, MAX_DEVICES, hybrid ? count_hosts(import) : 1);
    option_find(import, "parallelism_config_dp_shard_size");
    pin_sharding(import,
                 whole   ? 0
                 : keeps ? 2
                         : 3,
                 option, replicas, hybrid ? option : replicas_option);
    bool offloads = option_on(import, "fsdp_offload_params", false) ||
                    option_on(import, "cpu_offload", false) || strstr(words, "offload");
    pin(import, "layout.offload", "fsdp_offload_params", offloads ? "optimizer" : "none");
    if (option_whole(import, "fsdp_version", 1, 2, 1) == 1 && !option_peek(import, "fsdp")) {
        remark(import, true, "FSDP 1 is priced as FSDP 2.");
    }
}

static bool runs_deepspeed(Import *import)
{
    return option_is(import, "distributed_type", "DEEPSPEED") ||
           option_on(import, "use_deepspeed", false) || option_peek(import, "deepspeed");
}

static void read_sharding(Import *import)
{
    static const char *const others[] = {"parallelism_config_tp_size", "parallelism_config_cp_size",
                                         "parallelism_config_sp_size", NULL};
    for (const char *const *degree = others; *degree; degree++) {
        if (option_whole(import, *degree, 1, MAX_DEVICES, 1) > 1) {
            option_fail(import, *degree,
                        "is above 1; expected only data parallelism, which is all "
                        "that the accelerate profile has");
        }
    }
    const char *kind = option_word(import, "distributed_type", "NO");
    if (name_index(NAMES("NO", "MULTI_GPU", "FSDP", "DEEPSPEED"), kind) < 0) {
        option_fail(import, "distributed_type",
                    "%.40s cannot be imported; expected NO, MULTI_GPU, FSDP or DEEPSPEED", kind);
    }
    ParallelConfig *config = &import->config;
    config->tp = config->cp = config->pp = config->ep = config->etp = 1;
    fit_devices(import, 1, false);
    pin_whole(import, "layout.tp", NULL, 1);
    pin_whole(import, "layout.pp", NULL, 1);
    const Option *words = option_find(import, "fsdp");
    if (runs_deepspeed(import)) {
        read_zero(
            import, either(import, NAMES("zero_stage", ZERO "stage")),
            either(import, NAMES("offload_optimizer_device", ZERO "offload_optimizer.device")));
    } else if (option_is(import, "distributed_type", "FSDP") ||
               option_on(import, "use_fsdp", false) || option_is_set(words)) {
        read_fsdp(import);
    } else {
        pin_sharding(import, 0, "distributed_type", 1, NULL);
    }
    pin(import, "layout.order", NULL, "[tp, cp, dp, pp]");
}

/* A config alone says nothing of the Trainer's arguments, so it cannot be given their defaults. */
static bool has_arguments(const Import *import)
{
    const Option *option = option_peek(import, MICRO_BATCH);
    bool from_flag = option && option->origin.file && *option->origin.file == '-';
    return import->command || (option && !from_flag);
}

static void read_batch(Import *import)
{
    const char *length = either(import, NAMES("max_seq_length", "max_seq_len", "block_size",
                                              "model_max_length", "cutoff_len", "max_length"));
    const char *micro_option = either(import, NAMES(MICRO_BATCH, "train_micro_batch_size_per_gpu"));
    long long micro = option_whole(import, micro_option, 1, MAX_BATCH, 0);
    long long steps = option_is(import, "gradient_accumulation_steps", "auto")
                          ? 1
                          : option_whole(import, "gradient_accumulation_steps", 1, MAX_BATCH, 1);
    option_find(import, "train_batch_size");
    option_find(import, "train_micro_batch_size_per_gpu");
    pin_or_miss(import, "training.sequence", length,
                option_whole(import, length, 1, MAX_SEQUENCE, 0), "the sequence", "--sequence");
    pin_or_miss(import, "layout.micro_batch", micro_option, micro, "the micro-batch",
                "--micro-batch");
    pin_or_miss(import, "training.global_batch", micro_option, micro * steps * import->config.dp,
                "the global batch", "--global-batch");
}

/* The names are TRL's, and those of PEFT's examples, LLaVA and LLaMA-Factory. */
static bool tunes_by_lora(Import *import)
{
    const char *turned = either(
        import, NAMES("use_peft_lora", "use_lora", "lora_enable", "finetuning_type", "use_peft"));
    bool lora = strcmp(turned, "finetuning_type") == 0 ? option_is(import, turned, "lora")
                                                       : option_on(import, turned, false);
    const char *rank = either(import, NAMES("lora_rank", "lora_r"));
    if (!option_peek(import, turned) && option_peek(import, rank)) {
        remark(import, true,
               "The job is a full fine-tune, as no option that is known turns LoRA on; --lora RANK "
               "makes it one of adapters.");
    }
    return lora;
}

static void read_base_precision(Import *import)
{
    const char *bits = either(import, NAMES("bits", "quantization_bit"));
    const char *four = either(import, NAMES("use_4bit_quantization", "load_in_4bit"));
    const char *eight = either(import, NAMES("use_8bit_quantization", "load_in_8bit"));
    int width = option_whole(import, bits, 1, 32,
                             option_on(import, four, false)    ? 4
                             : option_on(import, eight, false) ? 8
                                                               : 16);
    const Node *hinted =
        node_get(node_get(node_get(import->job, "training"), "lora"), "base_precision");
    if (width <= 8) {
        pin(import, "training.lora.base_precision",
            option_peek(import, bits) ? bits
            : width == 4              ? four
                                      : eight,
            width < 8 ? "nf4" : "int8");
    } else if (hinted && hinted->kind == NODE_SCALAR && strcmp(hinted->text, "nf4") == 0) {
        pin(import, "training.lora.base_precision", four, "bf16");
    }
}

static void read_lora(Import *import)
{
    static const char *const known[] = {"q_proj",  "k_proj",    "v_proj",     "o_proj", "gate_proj",
                                        "up_proj", "down_proj", "all-linear", "all",    NULL};
    const char *targets = either(import, NAMES("lora_target", "lora_target_modules"));
    const char *rank = either(import, NAMES("lora_rank", "lora_r"));
    Reader *reader = import->reader;
    pin_whole(import, "training.lora.rank", rank, option_whole(import, rank, 1, 1 << 16, 16));
    Words modules = {0}; /* TRL leaves them to PEFT, whose default for most decoders this is */
    words_split(
        reader, &modules,
        option_text(import, targets, option_peek(import, "use_peft") ? "q_proj v_proj" : "all"),
        " ,[]\"'");
    bool priced = modules.count > 0;
    for (int i = 0; i < modules.count; i++) {
        priced &= name_index(known, modules.items[i]) >= 0;
    }
    if (!priced) {
        remark(import, true, "LoRA's modules are not all Llama's, so every projection is priced.");
    }
    pin(import, "training.lora.targets", targets,
        priced ? reader_format(reader, "[%s]", joined(reader, modules.items, modules.count, ", "))
               : "all");
    read_base_precision(import);
    pin_flag(import, "training.dropout", "lora_dropout",
             option_number(import, "lora_dropout", 0, 1, 0.05) > 0);
}

static bool runs_trl(const Import *import)
{
    const Words *words = import->command ? &import->command->words : NULL;
    bool found = false;
    for (int i = 0; words && i <= import->program + 1 && i < words->count; i++) {
        found |= find_part(words->items[i], NAMES("trl.scripts", "trl/scripts")) ||
                 strcmp(words->items[i], "trl") == 0;
    }
    return found;
}

/* They add a second answer or generation to each sample, and often a second model. */
static void refuse_preference_tuning(Import *import)
{
    static const char *const methods[] = {"dpo",  "grpo", "kto", "ppo",    "rloo",
                                          "orpo", "cpo",  "rm",  "reward", NULL};
    Words parts = {0};
    const Words *words = import->command ? &import->command->words : NULL;
    for (int i = import->program;
         words && i <= import->program + 1 && i < words->count && *words->items[i] != '-'; i++) {
        const char *slash = strrchr(words->items[i], '/');
        words_split(import->reader, &parts, slash ? slash + 1 : words->items[i], "_.-");
    }
    words_add(import->reader, &parts, option_word(import, "stage", "sft"));
    for (int i = 0; i < parts.count; i++) {
        if (name_index(methods, parts.items[i]) >= 0) {
            reader_fail(
                import->reader, import->origin, NULL,
                "trains by %s, which is not priced; expected pretraining or supervised fine-tuning",
                parts.items[i]);
        }
    }
}

static void read_precision(Import *import, bool lora)
{
    bool fp16 = option_on(import, "fp16", false) || option_is(import, "mixed_precision", "fp16");
    bool bf16 = option_on(import, "bf16", !fp16 && runs_trl(import)) ||
                option_is(import, "mixed_precision", "bf16");
    const char *dtype = either(import, NAMES("torch_dtype", "dtype"));
    bool narrow = option_is(import, dtype, "bfloat16") || option_is(import, dtype, "float16");
    if (option_is(import, "mixed_precision", "fp8")) {
        pin(import, "training.precision", "mixed_precision", "fp8");
    } else if (fp16 || bf16) {
        pin(import, "training.precision",
            either(import, NAMES(fp16 ? "fp16" : "bf16", "mixed_precision")),
            fp16 ? "fp16" : "bf16");
    } else if (!narrow && !node_get(node_get(import->job, "training"), "precision")) {
        remark(import, true,
               "Nothing here turns on 16 bits. The job has bf16; fp32 is far slower.");
    }
    if (narrow && !lora && !runs_deepspeed(import)) {
        pin_flag(import, "training.master_weights", dtype, false);
    }
    if (narrow && !fp16 && !bf16 && !runs_deepspeed(import)) {
        pin_flag(import, "software.behaviour.upcasts_shards", "mixed_precision", false);
    }
}

static void read_kernels(Import *import)
{
    const char *optimizer = option_word(import, "optim", "adamw_torch_fused");
    if (strstr(optimizer, "8bit") || strstr(optimizer, "adafactor")) {
        pin(import, "training.optimizer", "optim",
            strstr(optimizer, "8bit") ? "adam_8bit" : "adafactor");
    } else if (!strstr(optimizer, "adamw")) {
        remark(import, true, "The optimizer %.40s is priced as adam.", optimizer);
    } else if (option_peek(import, "optim")) {
        pin_flag(import, "software.fused_optimizer", "optim", strstr(optimizer, "fused"));
    }
    bool compiles = option_on(import, "torch_compile", false) ||
                    name_index(NAMES("no"), option_word(import, "dynamo_backend", "no")) < 0;
    pin_flag(import, "software.compile", "dynamo_backend", compiles);
    if (!has_arguments(import)) {
        return;
    }
    bool liger = option_on(import, "use_liger_kernel", false);
    pin_flag(import, "software.fused_norm", "use_liger_kernel", liger);
    if (!node_get(node_get(import->job, "software"), "chunked_loss") &&
        !node_get(import->hints, "devices")) {
        pin_flag(import, "software.chunked_loss", "use_liger_kernel", liger || runs_trl(import));
    }
    if (option_is(import, "attn_implementation", "eager")) {
        pin_flag(import, "software.flash_attention", "attn_implementation", false);
    }
}

static void read_recomputation(Import *import)
{
    const char *option =
        either(import, NAMES("gradient_checkpointing", "activation_checkpointing"));
    bool recomputes = option_on(import, "fsdp_activation_checkpointing", false) ||
                      option_on(import, "activation_checkpointing", false) ||
                      option_on(import, option, runs_trl(import));
    if (recomputes || has_arguments(import)) {
        pin(import, "layout.recompute", option, recomputes ? "full" : "none");
    } else if (!find_setting(import, "layout.recompute")) {
        note_missing(import, "what is recomputed", "--recompute");
    }
}

static void read_run(Import *import)
{
    const Node *base = node_get(node_get(import->job, "software"), "base");
    if (runs_deepspeed(import) && base && strcmp(base->text, "accelerate") == 0) {
        set_profile(import, "accelerate-deepspeed", import->origin);
    }
    refuse_preference_tuning(import);
    read_sharding(import);
    read_batch(import);
    bool lora = tunes_by_lora(import);
    if (lora) {
        read_lora(import);
    } else if (node_get(node_get(import->job, "training"), "lora") && has_arguments(import)) {
        pin(import, "training.lora", "use_peft", "null");
    }
    read_precision(import, lora);
    read_kernels(import);
    read_recomputation(import);
    pin_hinted_placement(import);
}

static const char *const LANDMARKS[] = {"distributed_type",
                                        "compute_environment",
                                        "model_name_or_path",
                                        MICRO_BATCH,
                                        "gradient_accumulation_steps",
                                        "config_file",
                                        "num_processes",
                                        NULL};

static const char *const UNPRICED[] = {DEEPSPEED_UNPRICED, "use_dora", "activation_offloading",
                                       "lora_modules_to_save", NULL};

static const StandIn STAND_INS[] = {{"layout.micro_batch", MICRO_BATCH}, {0}};

const Framework ACCELERATE_FRAMEWORK = {
    .title = "accelerate",
    .expected = "its YAML config, or a script or a log with the arguments of Transformers' Trainer",
    .dashed = true,
    .landmarks = LANDMARKS,
    .unpriced = UNPRICED,
    .stand_ins = STAND_INS,
    .gather_log = gather_trainer_log,
    .gather = gather_accelerate,
    .read_run = read_run,
};
