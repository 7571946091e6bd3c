/* accelerate's YAML, and the arguments of Transformers' Trainer and of TRL, as a job.
 * Source: accelerate 1.16 (commands/launch.py), Transformers 5.24 and TRL 1.21. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

#define ZERO "zero_optimization."
#define MICRO_BATCH "per_device_train_batch_size"

/* The keys of its sections say which they are in, and are also the launcher's options. The command
 * line wins over the file. */
static void gather_config(Import *import, const TextFile *file)
{
    const Node *tree = parse_yaml(import->reader, file, true);
    Import *own = new_import(import->reader, file);
    for (const Node *node = tree->kind == NODE_MAP ? tree->first : NULL; node; node = node->next) {
        Node one = *node;
        one.next = NULL;
        gather_tree(own, node->kind == NODE_MAP ? node : &(Node){.kind = NODE_MAP, .first = &one},
                    "");
    }
    for (const Option *option = own->options; option->name; option++) {
        if (!option_as_written(import, option->name)) {
            option_add(import, option->spelled, option->value, option->origin);
        }
    }
}

/* One that the script writes, or else one beside it. */
static const TextFile *named_file(Import *import, const char *option)
{
    const Option *named = option_find(import, option);
    if (!named || !named->value) {
        return NULL;
    }
    const TextFile *file = written_file(import, named->value);
    file = file ? file : open_named_file(import, option_text(import, option, ""));
    if (!file) {
        option_fail(import, option, "cannot find %.200s; expected it there, or beside this file",
                    named->value);
    }
    return file;
}

/* What stands before the program is the launcher's. */
static void gather_launcher(Import *import)
{
    const Words *words = &import->command->words;
    for (int i = 0; i < import->program; i++) {
        const char *word = words->items[i];
        size_t length = strcspn(word, "=");
        const char *next =
            i + 1 < import->program && *words->items[i + 1] != '-' ? words->items[i + 1] : NULL;
        if (strncmp(word, "--", 2) == 0) {
            option_add(import, reader_format(import->reader, "%.*s", (int)length, word),
                       word[length] ? word + length + 1 : next, (Origin){0})
                ->used = true;
        }
    }
}

/* A checkpoint on this machine says its own shape. A name on a hub does not. */
static void find_checkpoint(Import *import)
{
    const Option *option = option_find(import, "model_name_or_path");
    if (option && option->value && option_is_sure(option)) {
        const TextFile *config =
            open_named_file(import, reader_format(import->reader, "%s/config.json", option->value));
        if (config) {
            apply_setting(import->reader, import->hints,
                          &(Setting){"model", config->origin.file, import->origin.file});
        }
    }
}

static bool looks_like_config(const TextFile *file)
{
    const char *first = first_statement(file->text);
    size_t key = strspn(first, "abcdefghijklmnopqrstuvwxyz_0123456789");
    return *first == '{' || (key > 0 && first[key] == ':');
}

static void gather(Import *import, const TextFile *file)
{
    if (looks_like_config(file)) {
        gather_config(import, file);
        gather_arguments(import);
    } else {
        gather_script(import, file);
    }
    if (import->command) {
        gather_launcher(import);
    }
    const char *const configs[] = {"config_file", "config"}; /* the second is TRL's */
    for (size_t i = 0; i < sizeof configs / sizeof *configs; i++) {
        const TextFile *config = named_file(import, configs[i]);
        if (config) {
            gather_config(import, config);
        }
    }
    const TextFile *json = named_file(import, "deepspeed_config_file");
    json = json ? json : named_file(import, "deepspeed");
    /* DeepSpeed's file has that key too, and the Trainer's argument stands for it. */
    const Option *steps = option_peek(import, "gradient_accumulation_steps");
    Option given = steps ? *steps : (Option){0};
    if (json) {
        gather_deepspeed_file(import, json);
    }
    if (given.name) {
        option_add(import, given.spelled, given.value, given.origin);
    }
    find_checkpoint(import);
    const Option *processes = option_find(import, "num_processes");
    if (processes && option_is_sure(processes)) {
        option_add(import, "world_size", processes->value, option_origin(import, "num_processes"));
    }
}

/* The first of the options that is there; or else the last. */
static const char *either(Import *import, const char *const *names)
{
    while (names[1] && !option_peek(import, *names)) {
        names++;
    }
    return *names;
}

/* FSDP 1 has a word for what FSDP 2 says by true and false, and the Trainer has words of its own.
 */
static void read_fsdp(Import *import)
{
    static const char replicas_option[] = "parallelism_config_dp_replicate_size";
    const char *option =
        either(import, NAMES("fsdp_sharding_strategy", "fsdp_reshard_after_forward", "fsdp"));
    const char *how = option_text(import, option, "true");
    bool hybrid =
        find_part(how, NAMES("hybrid", "HYBRID")) || strcmp(how, "4") == 0 || strcmp(how, "5") == 0;
    bool keeps = find_part(how, NAMES("grad_op", "GRAD_OP", "zero2", "ZERO2")) ||
                 name_index(NAMES("false", "2", "5"), how) >= 0;
    bool whole = find_part(how, NAMES("no_shard", "NO_SHARD")) || strcmp(how, "3") == 0;
    int hosts = option_whole(import, "num_machines", 1, MAX_DEVICES, 1);
    int replicas = option_whole(import, replicas_option, 1, MAX_DEVICES, hybrid ? hosts : 1);
    option_find(import, "parallelism_config_dp_shard_size");
    pin_sharding(import, whole ? 0 : keeps ? 2 : 3, option, replicas, replicas_option);
    bool offloads = option_on(import, "fsdp_offload_params", false) || strstr(how, "offload");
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
    return import->command || option_peek(import, MICRO_BATCH);
}

static void read_batch(Import *import)
{
    const char *length = either(import, NAMES("max_seq_length", "block_size", "model_max_length",
                                              "cutoff_len", "max_length"));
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

static void read_lora(Import *import)
{
    static const char *const known[] = {"q_proj",  "k_proj",    "v_proj",     "o_proj", "gate_proj",
                                        "up_proj", "down_proj", "all-linear", NULL};
    static const char targets[] = "lora_target_modules";
    Reader *reader = import->reader;
    pin_whole(import, "training.lora.rank", "lora_r",
              option_whole(import, "lora_r", 1, 1 << 16, 16));
    Words modules = {0}; /* PEFT's default for most decoders */
    words_split(reader, &modules, option_text(import, targets, "q_proj v_proj"), " ,[]\"'");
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
    bool four = option_on(import, "load_in_4bit", false);
    if (four || option_on(import, "load_in_8bit", false)) {
        pin(import, "training.lora.base_precision", four ? "load_in_4bit" : "load_in_8bit",
            four ? "nf4" : "int8");
    }
    pin_flag(import, "training.dropout", "lora_dropout",
             option_number(import, "lora_dropout", 0, 1, 0.05) > 0);
}

static void read_precision(Import *import, bool lora)
{
    bool fp16 = option_on(import, "fp16", false) || option_is(import, "mixed_precision", "fp16");
    bool bf16 = option_on(import, "bf16", false) || option_is(import, "mixed_precision", "bf16");
    const char *dtype = either(import, NAMES("torch_dtype", "dtype"));
    bool narrow = option_is(import, dtype, "bfloat16") || option_is(import, dtype, "float16");
    if (option_is(import, "mixed_precision", "fp8")) {
        pin(import, "training.precision", "mixed_precision", "fp8");
    } else if (fp16 || bf16) {
        pin(import, "training.precision", "mixed_precision", fp16 ? "fp16" : "bf16");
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
    read_sharding(import);
    read_batch(import);
    bool lora = option_on(import, "use_peft", false) || option_on(import, "use_peft_lora", false) ||
                option_on(import, "use_lora", false);
    if (lora) {
        read_lora(import);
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
    .expected = "its YAML config, or a script with the arguments of Transformers' Trainer",
    .dashed = true,
    .landmarks = LANDMARKS,
    .unpriced = UNPRICED,
    .stand_ins = STAND_INS,
    .gather = gather,

    .read_run = read_run,
};
