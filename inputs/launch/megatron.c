/* Megatron's options as a job. A name is the option's in a script, and where that differs, also its
 * destination's in a log. Some are those of older releases.
 * Source: NVIDIA/Megatron-LM d98e8a64 (arguments.py, transformer_config.py). */
#include "costmodel/model/hybrids.h"
#include "inputs/launch/import.h"

#include <string.h>

/* The first of two names that the file has; otherwise the first. */
static const char *either(const Import *import, const char *name, const char *other)
{
    return !option_peek(import, name) && option_peek(import, other) ? other : name;
}

static bool pin_switch(Import *import, const char *key, const char *option)
{
    bool on = option_on(import, option, false);
    pin_flag(import, key, option, on);
    return on;
}

static void read_dispatcher(Import *import)
{
    static const char *const types[] = {"alltoall", "allgather", "flex", "alltoall_seq", NULL};
    static const char *const backends[] = {"deepep", "hybridep", "ncclep", NULL};
    int type = option_choice(import, "moe_token_dispatcher_type", types, DISPATCH_ALL_GATHER);
    const char *name = type == DISPATCH_ALL_GATHER ? "allgather" : "alltoall";
    if (strcmp(types[type], "flex") == 0) {
        int backend = option_choice(import, "moe_flex_dispatcher_backend", backends, 0);
        backend = option_on(import, "moe_enable_deepep", false) ? 0 : backend;
        name = backends[backend % 2];
        if (backend == 2) {
            remark(import, true, "The ncclep dispatcher is priced as deepep.");
        }
    }
    pin(import, "layout.moe_dispatcher", "moe_token_dispatcher_type", name);
}

static void read_degrees(Import *import)
{
    static const char *const cp_types[] = {"p2p",       "all_gather", "a2a",
                                           "allgather", "a2a+p2p",    NULL};
    static const CpMode cp_modes[] = {CP_RING, CP_ALL_GATHER, CP_ALL_TO_ALL, CP_ALL_GATHER,
                                      CP_RING};
    ParallelConfig *config = &import->config;
    config->tp = pin_degree(import, "layout.tp",
                            either(import, "tensor_model_parallel_size", "model_parallel_size"), 1);
    config->cp = pin_degree(import, "layout.cp", "context_parallel_size", 1);
    config->pp = pin_degree(import, "layout.pp", "pipeline_model_parallel_size", 1);
    config->ep = config->etp = 1;
    if (config->pp > MAX_CHUNKS) {
        option_fail(import, "pipeline_model_parallel_size", "is too large; expected at most %d",
                    MAX_CHUNKS);
    }
    double dense = (double)config->tp * config->cp * config->pp;
    double routed = 1;
    if (model_has_experts(&import->known.model) ||
        (!import->known.model.layers && option_peek(import, "expert_model_parallel_size"))) {
        config->ep = pin_degree(import, "layout.ep", "expert_model_parallel_size", 1);
        config->etp = pin_degree(import, "layout.etp", "expert_tensor_parallel_size", config->tp);
        routed = (double)config->etp * config->ep * config->pp;
        read_dispatcher(import);
    }
    bool small = dense <= MAX_DEVICES && routed <= MAX_DEVICES;
    fit_devices(import, dense * routed / (small ? int_gcd((int)dense, (int)routed) : 1), false);
    pin_flag(import, "layout.sequence_parallel", "sequence_parallel",
             option_on(import, "sequence_parallel", false) && config->tp > 1);
    if (config->cp > 1) {
        int type = option_choice(import, "cp_comm_type", cp_types, 0);
        pin(import, "layout.cp_mode", "cp_comm_type", CP_MODE_NAMES[cp_modes[type]]);
    }
    pin(import, "layout.order", "use_tp_pp_dp_mapping",
        option_on(import, "use_tp_pp_dp_mapping", false) ? "[tp, cp, pp, dp]" : "[tp, cp, dp, pp]");
}

/* The last entry of a schedule such as "0:16 2.4B:320" is the batch that the run settles at. */
static int scheduled_batch(Import *import)
{
    const char *schedule = option_text(import, "step_batch_size_schedule", "");
    const char *last = strrchr(schedule, ':');
    if (last) {
        option_add(import, "the schedule's last batch", last + 1,
                   option_origin(import, "step_batch_size_schedule"));
    }
    return option_whole(import, "the schedule's last batch", 1, MAX_BATCH, 0);
}

static void read_batch(Import *import)
{
    const char *length = either(import, "seq_length", "encoder_seq_length");
    const char *micro = either(import, "micro_batch_size", "batch_size");
    int sequence = option_whole(import, length, 1, MAX_SEQUENCE, 0);
    int micro_batch = option_whole(import, micro, 1, MAX_BATCH, 0);
    int batch = option_whole(import, "global_batch_size", 1, MAX_BATCH, scheduled_batch(import));
    long long sequences = batch > 0 ? batch : (long long)micro_batch * import->config.dp;
    pin_or_miss(import, "training.sequence", length, sequence, "the sequence length", "--sequence");
    pin_or_miss(import, "training.global_batch", "global_batch_size", sequences, "the global batch",
                "--global-batch");
    if (micro_batch > 0) {
        pin_whole(import, "layout.micro_batch", micro, micro_batch);
    } else {
        remark(import, true,
               "The file gives no micro-batch, so `eval` will choose one; --micro-batch pins it.");
    }
    const char *length_option = either(import, "train_samples", "train_iters");
    const Option *run = option_peek(import, length_option);
    if (run && !option_is_set(option_peek(import, "mock_data")) && run->value &&
        !find_mark(run->value) && !run->doubt && sequence > 0 && sequences > 0 &&
        !node_get(node_get(import->job, "training"), "total_tokens")) {
        double tokens = option_number(import, length_option, 0, 1e15, 0) * sequence *
                        (strcmp(length_option, "train_iters") == 0 ? (double)sequences : 1);
        if (tokens >= 1 && tokens <= 1e21) {
            pin(import, "training.total_tokens", length_option,
                reader_format(import->reader, "%.15g", tokens));
        }
    }
}

static void read_precision(Import *import)
{
    bool half = option_on(import, "fp16", false);
    bool brain = option_on(import, "bf16", false);
    const char *eight = either(import, "fp8_format", "fp8");
    const char *four = either(import, "fp4_format", "fp4");
    if (option_is_set(option_find(import, four))) {
        option_text(import, four, NULL);
        option_find(import, "fp4_recipe");
        pin(import, "training.precision", four, "nvfp4");
    } else if (option_is_set(option_find(import, eight))) {
        option_text(import, eight, NULL);
        pin(import, "training.precision", eight,
            option_is(import, "fp8_recipe", "mxfp8") ? "mxfp8" : "fp8");
    } else {
        pin(import, "training.precision",
            half    ? "fp16"
            : brain ? "bf16"
                    : NULL,
            half ? "fp16" : "bf16");
        if (!half && !brain && !find_setting(import, "training.precision")) {
            remark(import, true,
                   "Without --bf16 or --fp16 Megatron trains in fp32, which is far slower than the "
                   "bf16 that the job has.");
        }
    }
    const char *option = half ? "accumulate_allreduce_grads_in_fp32" : "grad_reduce_in_bf16";
    bool asks_fp32 = option_on(import, "accumulate_allreduce_grads_in_fp32", false);
    bool narrow = half ? !asks_fp32 : option_on(import, "grad_reduce_in_bf16", false);
    const char *dtype = option_on(import, "use_megatron_fsdp", false)
                            ? "megatron_fsdp_main_grads_dtype"
                            : "main_grads_dtype";
    const char *kept = option_word(import, dtype, "auto");
    if (strstr(kept, "16")) {
        option = dtype;
        narrow = true;
    }
    pin(import, "training.grad_precision", option, !narrow ? "fp32" : half ? "fp16" : "bf16");
}

static void read_optimizer(Import *import)
{
    const char *name = option_word(import, "optimizer", "adam");
    bool aware = option_on(import, "use_precision_aware_optimizer", false);
    const char *first = aware ? option_word(import, "exp_avg_dtype", "fp32") : "fp32";
    const char *second = aware ? option_word(import, "exp_avg_sq_dtype", "fp32") : "fp32";
    bool small = strchr(first, '8') && strchr(second, '8');
    if (!small && !strstr(first, "32") && !strstr(second, "32")) {
        pin(import, "training.optimizer_precision", "exp_avg_dtype", "bf16");
    } else if (!strstr(first, "32") != !strstr(second, "32")) {
        remark(import, true, "Only one of Adam's moments is narrow; both are priced in fp32.");
    }
    pin(import, "training.optimizer", "optimizer",
        strstr(name, "muon") ? "muon"
        : small              ? "adam_8bit"
                             : "adam");
    if (!strstr(name, "muon") && !strstr(name, "adam")) {
        remark(import, true, "The %.40s optimizer is priced as adam.", name);
    }
}

/* Returns the stage. Both FSDPs overlap their traffic whatever the switches say. */
static int read_sharding(Import *import)
{
    static const char *const strategies[] = {"no_shard", "optim", "optim_grads",
                                             "optim_grads_params", NULL};
    const char *option = "use_distributed_optimizer";
    int zero = option_on(import, option, false) || option_is(import, "optimizer", "dist_muon") ||
               option_on(import, "use_layer_wise_distributed_optimizer", false);
    if (option_on(import, "use_megatron_fsdp", false) ||
        option_on(import, "use_custom_fsdp", false)) {
        option = either(import, "data_parallel_sharding_strategy", "use_megatron_fsdp");
        zero = option_choice(import, "data_parallel_sharding_strategy", strategies, 3);
    } else if (option_on(import, "use_torch_fsdp2", false)) {
        option = "use_torch_fsdp2";
        bool keeps = option_on(import, "torch_fsdp2_no_reshard_after_forward", false) ||
                     !option_on(import, "torch_fsdp2_reshard_after_forward", true);
        zero = keeps ? 2 : 3;
    }
    static const char instances[] = "num_distributed_optimizer_instances";
    pin_sharding(import, zero, option, option_whole(import, instances, 1, MAX_DEVICES, 1),
                 instances);
    return zero;
}

/* Whole layers are offloaded up to the last but one, which counts as all. */
static double read_offloaded_share(Import *import)
{
    bool fine = option_on(import, "fine_grained_activation_offloading", false);
    const char *option = fine ? "activation_offload_fraction" : "cpu_offloading_num_layers";
    int layers = import->known.model.layers;
    int moved = option_whole(import, "cpu_offloading_num_layers", 0, MAX_LAYERS, 0);
    double share = fine                 ? option_number(import, option, 0, 1, 1)
                   : moved < layers - 1 ? (double)moved / layers
                                        : moved > 0;
    if (share < 1 && !find_setting(import, "layout.offload")) {
        pin_unless_given(import, "layout.offload_share", option, share);
    }
    return share;
}

static void read_activations(Import *import)
{
    static const char *const granularities[] = {"none", "selective", "full", NULL};
    const char *option = "recompute_granularity";
    Recompute recompute = (Recompute)option_choice(import, option, granularities, RECOMPUTE_NONE);
    const char *method = either(import, "recompute_method", "activations_checkpoint_method");
    if (option_on(import, "recompute_activations", false)) {
        option = "recompute_activations";
        recompute = RECOMPUTE_SELECTIVE;
    } else if (option_on(import, "checkpoint_activations", false) ||
               (*method == 'a' && recompute == RECOMPUTE_NONE)) {
        option = *method == 'a' ? method : "checkpoint_activations";
        recompute = RECOMPUTE_FULL;
    }
    if (recompute != RECOMPUTE_FULL) {
        option = recompute == RECOMPUTE_NONE && option_on(import, "moe_layer_recompute", false)
                     ? "moe_layer_recompute"
                     : option;
        recompute = read_megatron_modules(import, recompute == RECOMPUTE_SELECTIVE)
                        ? RECOMPUTE_SELECTIVE
                        : RECOMPUTE_NONE;
    }
    pin(import, "layout.recompute", option, RECOMPUTE_NAMES[recompute]);
    if (recompute == RECOMPUTE_FULL && !find_setting(import, "layout.recompute")) {
        const char *count =
            either(import, "recompute_num_layers", "activations_checkpoint_num_layers");
        int all = import->known.model.layers;
        int layers = option_whole(import, count, 1, MAX_LAYERS, 1);
        if (megatron_pattern_option(import)) { /* which counts blocks */
            layers = ceil_div(layers, model_blocks_in_a_layer(&import->known.model).max);
        }
        if (option_is(import, method, "block") && layers < (all > 0 ? all : MAX_LAYERS)) {
            pin_whole(import, "layout.recompute_layers", count, layers);
        }
    }
    bool activations = read_offloaded_share(import) > 0;
    bool optimizer = option_on(import, "optimizer_cpu_offload", false);
    pin(import, "layout.offload",
        optimizer
            ? "optimizer_cpu_offload"
            : either(import, "fine_grained_activation_offloading", "cpu_offloading_num_layers"),
        OFFLOAD_NAMES[activations * OFFLOAD_ACTIVATIONS + optimizer * OFFLOAD_OPTIMIZER]);
}

static void read_switches(Import *import, int zero)
{
    bool plain = option_is(import, "attention_backend", "unfused") ||
                 option_is(import, "attention_backend", "local");
    bool flash =
        option_on(import, "use_flash_attn", false) || option_on(import, "use_flash_attn_v2", false);
    bool local = option_is(import, "transformer_impl", "local");
    pin_flag(import, "software.flash_attention",
             local ? "transformer_impl" : either(import, "attention_backend", "use_flash_attn"),
             !plain && (flash || !local));
    bool gradients = pin_switch(import, "software.dp_overlap", "overlap_grad_reduce");
    bool parameters = pin_switch(import, "software.param_overlap", "overlap_param_gather");
    if (parameters && !gradients && zero < 2) {
        option_fail(import, "overlap_param_gather",
                    "makes Megatron stop when it stands alone; expected --overlap-grad-reduce too");
    }
    if (zero >= 2 && !gradients) {
        pin_flag(import, "software.dp_overlap", NULL, true);
    }
    if (zero == 3 && !parameters) {
        pin_flag(import, "software.param_overlap", NULL, true);
    }
    pin_switch(import, "software.tp_overlap", "tp_comm_overlap");
    if (model_has_experts(&import->known.model) || import->config.ep > 1) {
        pin_switch(import, "software.ep_overlap", "overlap_moe_expert_parallel_comm");
    }
    bool graphs = option_on(import, "enable_cuda_graph", false) ||
                  option_on(import, "external_cuda_graph", false);
    pin_flag(import, "software.cuda_graphs", graphs ? NULL : "cuda_graph_impl",
             strcmp(option_word(import, "cuda_graph_impl", "none"), "none") != 0 || graphs);
    int multiple = option_whole(import, "make_vocab_size_divisible_by", 1, MAX_WIDTH, 128);
    if (multiple != 128) {
        pin_whole(import, "software.behaviour.vocab_multiple", "make_vocab_size_divisible_by",
                  int_min(multiple, 4096));
    }
}

static void read_run(Import *import)
{
    read_degrees(import);
    read_batch(import);
    read_precision(import);
    read_optimizer(import);
    read_megatron_stages(import, import->config.pp);
    read_switches(import, read_sharding(import));
    read_megatron_features(import);
    read_activations(import);
    pin_hinted_placement(import);
}

static const char *const LANDMARKS[] = {"num_layers",
                                        "hidden_size",
                                        "num_attention_heads",
                                        "seq_length",
                                        "micro_batch_size",
                                        "global_batch_size",
                                        "tensor_model_parallel_size",
                                        "pipeline_model_parallel_size",
                                        "context_parallel_size",
                                        "expert_model_parallel_size",
                                        "use_distributed_optimizer",
                                        NULL};

static const char *const UNPRICED[] = {"deepspeed",
                                       "defer_embedding_wgrad_compute",
                                       "deterministic_mode",
                                       "empty_unused_memory_level",
                                       "experimental_attention_variant",
                                       "first_last_layers_bf16",
                                       "fp32_residual_connection",
                                       "freeze_all_layers",
                                       "heterogeneous_layers_config_path",
                                       "hierarchical_context_parallel_sizes",
                                       "hybrid_context_parallel",
                                       "moe_shared_expert_overlap",
                                       "mtp_standalone",
                                       "no_gradient_accumulation_fusion",
                                       "rampup_batch_size",
                                       "reset_attention_mask",
                                       "tensor_parallel_num_weight_shards",
                                       "use_checkpoint_args",
                                       "use_mp_args_from_checkpoint_args",
                                       "use_sharp",
                                       "vision_model_type",
                                       "language_model_type",
                                       "model_provider",
                                       "yaml_cfg",
                                       "zero_stage",
                                       NULL};

static const StandIn STAND_INS[] = {
    {"layout.tp", "--tensor-model-parallel-size"},
    {"layout.cp", "--context-parallel-size"},
    {"layout.pp", "--pipeline-model-parallel-size"},
    {"layout.ep", "--expert-model-parallel-size"},
    {"layout.etp", "--expert-tensor-parallel-size"},
    {"layout.micro_batch", "--micro-batch-size"},
    {"training.sequence", "--seq-length"},
    {"training.global_batch", "--global-batch-size"},
    {"model.layers", "--num-layers"},
    {"model.hidden", "--hidden-size"},
    {"model.heads", "--num-attention-heads"},
    {"model.vocab", "--vocab-size"},
    {0},
};

const Framework MEGATRON_FRAMEWORK = {
    .title = "Megatron",
    .expected = "a script with options such as --tensor-model-parallel-size, or a log with its "
                "list of arguments",
    .dashed = true,
    .landmarks = LANDMARKS,
    .unpriced = UNPRICED,
    .stand_ins = STAND_INS,
    .gather_log = gather_megatron_dump,
    .gather = gather_megatron_script,
    .read_model = read_megatron_model,
    .read_run = read_run,
    .read_routing = read_megatron_routing,
};
