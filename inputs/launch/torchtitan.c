/* torchtitan's options as a job, in the forms of its present release and of v0.1 and v0.2.
 * Source: pytorch/torchtitan b5bcd76c (configs.py, trainer.py, pipeline_parallel.py), and v0.2.2.
 */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PARALLELISM "parallelism."

/* The first releases had these under [training] and [experimental]. */
static const char *parallelism(Import *import, const char *key)
{
    static const char *const sections[] = {"parallelism", "training", "experimental"};
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++) {
        const char *name = reader_format(import->reader, "%s.%s", sections[i], key);
        if (option_peek(import, name)) {
            return name;
        }
    }
    return reader_format(import->reader, PARALLELISM "%s", key);
}

/* Batches were counted in sequences until Python functions took the place of TOML. */
static bool counts_tokens(const Import *import)
{
    static const char *const older[] = {"training.seq_len",    "training.local_batch_size",
                                        "training.batch_size", "training.global_batch_size",
                                        "job.config_file",     "job.dump_folder"};
    bool tokens = option_peek(import, "config") ||
                  option_peek(import, "training.max_context_length") ||
                  option_peek(import, "training.num_tokens_per_microbatch_per_dp_rank");
    for (size_t i = 0; i < sizeof older / sizeof *older; i++) {
        tokens &= !option_peek(import, older[i]);
    }
    return tokens;
}

static bool is_python_config(const Import *import)
{
    return counts_tokens(import) || option_peek(import, "config");
}

static bool read_model(Import *import, Model *model)
{
    const char *name = option_text(import, "model.name", "llama3");
    const char *flavor = option_text(import, "model.flavor", NULL);
    if (!flavor) {
        return false;
    }
    if (!find_known_model(import->reader, reader_format(import->reader, "%s-%s", name, flavor),
                          model)) {
        remark(import, true, "meshplan does not know the shape of %.40s %.40s.", name, flavor);
        return false;
    }
    model->mtp_layers = option_whole(import, "model.num_mtp_layers", 0, MAX_LAYERS, 0);
    return true;
}

static void read_experts(Import *import)
{
    ParallelConfig *config = &import->config;
    static const char backend[] = PARALLELISM "expert_parallel_comm_backend";
    config->ep = pin_degree(import, "layout.ep", parallelism(import, "expert_parallel_degree"), 1);
    config->etp =
        pin_degree(import, "layout.etp", parallelism(import, "expert_tensor_parallel_degree"), 1);
    if (config->etp > 1) { /* v0.2 had it */
        pin(import, "software.rules.expert_tp", NULL, "any");
    }
    /* A config that is not known may choose the dispatcher, and then only a hint can say. */
    bool known = option_peek(import, "model.flavor") || option_peek(import, backend);
    if (known || !node_get(node_get(import->job, "software"), "moe_dispatcher")) {
        bool fused = option_is(import, backend, "deepep") || option_is(import, backend, "hybridep");
        pin(import, "layout.moe_dispatcher", backend,
            fused && config->ep > 1 ? "deepep" : "alltoall");
    }
}

static void read_degrees(Import *import)
{
    ParallelConfig *config = &import->config;
    config->tp = pin_degree(import, "layout.tp", parallelism(import, "tensor_parallel_degree"), 1);
    config->cp = pin_degree(import, "layout.cp", parallelism(import, "context_parallel_degree"), 1);
    config->pp =
        pin_degree(import, "layout.pp", parallelism(import, "pipeline_parallel_degree"), 1);
    config->ep = config->etp = 1;
    if (model_has_experts(&import->known.model) ||
        (!import->known.model.layers &&
         option_peek(import, PARALLELISM "expert_parallel_degree"))) {
        read_experts(import);
    }
    const char *replica_option = parallelism(import, "data_parallel_replicate_degree");
    int replicas = option_whole(import, replica_option, 1, MAX_DEVICES, 1);
    int shards = option_whole(import, parallelism(import, "data_parallel_shard_degree"), -1,
                              MAX_DEVICES, -1);
    /* A log names every axis that is longer than 1. */
    shards = option_peek(import, "mesh_is_whole") && shards < 0 ? 1 : shards;
    option_find(import, "mesh_is_whole");
    fit_devices(import,
                (double)config->tp * config->cp * config->pp * replicas * int_max(1, shards),
                shards > 0);
    static const char *const policies[] = {"default", "always", "never", NULL};
    const char *policy = parallelism(import, "fsdp_reshard_after_forward");
    bool keeps = option_choice(import, policy, policies, 0) == 2;
    bool sharded = config->devices == 0 || config->dp * config->cp > replicas;
    pin_sharding(import, !sharded ? 0 : keeps ? 2 : 3, policy, replicas, replica_option);
    pin_flag(import, "layout.sequence_parallel", PARALLELISM "enable_sequence_parallel",
             option_on(import, PARALLELISM "enable_sequence_parallel", true) && config->tp > 1);
    if (config->cp > 1) {
        pin(import, "layout.cp_mode", NULL, "all_gather");
    }
    pin(import, "layout.order", NULL, "[tp, cp, dp, pp]");
}

/* A count of tokens as whole sequences; 0 if the option is absent or -1. */
static int in_sequences(Import *import, const char *option, double absent, int sequence)
{
    double tokens = option_number(import, option, -1, (double)MAX_BATCH * sequence, absent);
    long long sequences = tokens > 0 ? (long long)tokens / sequence : 0;
    if (tokens > 0 && (double)(sequences * sequence) != tokens) {
        option_fail(import, option,
                    "%.15g tokens are no whole number of sequences; expected a multiple of %d",
                    tokens, sequence);
    }
    return (int)sequences;
}

/* The pipeline runs once for each `round_batch` sequences of the step. */
static void pin_rounds(Import *import, const char *option, long long batch, long long round_batch)
{
    const Setting *given = find_setting(import, "training.global_batch");
    if (given) { /* one in tokens, or a range, gives no count */
        batch =
            given->value[strspn(given->value, "0123456789")] ? 0 : strtoll(given->value, NULL, 10);
    }
    if (round_batch > 0 && batch > round_batch && batch % round_batch == 0) {
        pin_whole(import, "layout.rounds", option, batch / round_batch);
    }
}

static void read_batch(Import *import)
{
    const ParallelConfig *config = &import->config;
    bool tokens = counts_tokens(import);
    const char *length = tokens || !option_peek(import, "training.seq_len")
                             ? "training.max_context_length"
                             : "training.seq_len";
    int sequence = option_whole(import, length, 1, MAX_SEQUENCE, 2048);
    const char *micro = tokens ? "training.num_tokens_per_microbatch_per_dp_rank"
                        : option_peek(import, "training.batch_size") ? "training.batch_size"
                                                                     : "training.local_batch_size";
    const char *whole =
        tokens ? "training.num_tokens_per_train_step" : "training.global_batch_size";
    int count = config->pp > 1
                    ? option_whole(import, PARALLELISM "num_pp_microbatches", 1, MAX_BATCH, 0)
                    : 0;
    /* What a replica takes between two runs of the pipeline. */
    long long local =
        !tokens ? option_whole(import, micro, 1, MAX_BATCH, 8)
        : option_peek(import, "tokens_per_dp_rank")
            ? in_sequences(import, "tokens_per_dp_rank", 0, sequence)
            : (long long)in_sequences(import, micro, 16384, sequence) * int_max(1, count);
    long long micro_batch = local / int_max(1, count);
    if (!tokens && config->pp > 1 && count == 0) {
        micro = PARALLELISM "pipeline_parallel_microbatch_size";
        micro_batch = option_whole(import, micro, 1, MAX_BATCH, 1);
    }
    long long batch = tokens ? in_sequences(import, whole, -1, sequence)
                             : option_whole(import, whole, -1, MAX_BATCH, -1);
    local = local < MAX_BATCH ? local : MAX_BATCH;
    pin_whole(import, "training.sequence", length, sequence);
    pin_or_miss(import, "training.global_batch", whole, batch > 0 ? batch : local * config->dp,
                reader_format(import->reader, "the global batch, which is %lld x dp", local),
                "--global-batch");
    pin_whole(import, "layout.micro_batch", micro, micro_batch);
    if (config->pp > 1) {
        pin_rounds(import, whole, batch, local * config->dp);
    }
}

/* One list of modules for each chunk: words with commas on a command line, lists in a config. */
static Split listed_split(Import *import, const char *option)
{
    const char *text = option_text(import, option, "");
    bool nested = *text == '[';
    Split split = {.count = !nested};
    for (const char *c = text + nested; *c; c++) {
        if (*c == (nested ? '[' : ' ') && ++split.count > MAX_CHUNKS) {
            option_fail(import, option, "has too many chunks; expected at most %d", MAX_CHUNKS);
        }
        if (split.count > 0 && strncmp(c, "layers.", strlen("layers.")) == 0 &&
            split.layers[split.count - 1] < MAX_LAYERS) {
            split.layers[split.count - 1]++;
        }
    }
    return split;
}

/* The embedding counts as `first` layers and the head as `last`. The total is split evenly, and the
 * first chunks take the remainder. */
static Split even_split(Import *import, int chunks_by_default)
{
    static const char per_chunk[] = PARALLELISM "pipeline_parallel_layers_per_stage";
    int first = option_whole(import, PARALLELISM "pipeline_parallel_first_stage_less_layers", 0,
                             MAX_LAYERS, 1);
    int last = option_whole(import, PARALLELISM "pipeline_parallel_last_stage_less_layers", 0,
                            MAX_LAYERS, 1);
    int total = import->known.model.layers + first + last;
    int most = option_whole(import, per_chunk, 1, 3 * MAX_LAYERS, 0);
    int count =
        option_whole(import, "pipeline_stages", 1, MAX_CHUNKS,
                     most > 0 ? ceil_div(total, most) : import->config.pp * chunks_by_default);
    if (count > MAX_CHUNKS || total / count < int_max(1, int_max(first, last))) {
        option_fail(import, most > 0 ? per_chunk : PARALLELISM "pipeline_parallel_degree",
                    "gives %d chunks, too many for %d layers; expected fewer", count,
                    import->known.model.layers);
    }
    Split split = {.count = count};
    for (int chunk = 0; chunk < count; chunk++) {
        split.layers[chunk] = (short)(total / count + (chunk < total % count) -
                                      (chunk == 0 ? first : 0) - (chunk == count - 1 ? last : 0));
    }
    return split;
}

static void read_pipeline(Import *import)
{
    static const char *const names[] = {
        "1F1B",          "Interleaved1F1B", "GPipe",     "InterleavedZeroBubble",
        "ZBVZeroBubble", "DualPipeV",       "LoopedBFS", NULL};
    static const char listed[] = PARALLELISM "module_fqns_per_model_part";
    const char *option = parallelism(import, "pipeline_parallel_schedule");
    int schedule = option_choice(import, option, names, SCHEDULE_1F1B);
    if (schedule > SCHEDULE_DUALPIPE_V) {
        schedule = SCHEDULE_INTERLEAVED;
        remark(import, true,
               "LoopedBFS is priced as interleaved, which has its bubble but keeps fewer "
               "activations.");
    }
    pin(import, "layout.schedule", option, SCHEDULE_NAMES[schedule]);
    bool is_listed = option_is_set(option_find(import, listed));
    if (!is_listed && import->known.model.layers == 0) {
        note_missing(import, "the layers of each chunk, without the model", "--stage-layers");
        return;
    }
    const char *source = is_listed ? listed : PARALLELISM "pipeline_parallel_layers_per_stage";
    Split split =
        is_listed
            ? listed_split(import, listed)
            : even_split(import, schedule == SCHEDULE_1F1B || schedule == SCHEDULE_GPIPE ? 1 : 2);
    if (split.count == 0 || split.count % import->config.pp != 0) {
        option_fail(import, source, "gives %d chunks; expected a multiple of the %d pipeline ranks",
                    split.count, import->config.pp);
    }
    pin_whole(import, "layout.chunks", source, split.count / import->config.pp);
    pin_split(import, source, &split);
}

static void read_recomputation(Import *import)
{
    static const char *const modes[] = {"none",          "selective",      "full",
                                        "memory_budget", "NoAC",           "SelectiveAC",
                                        "FullAC",        "MemoryBudgetAC", NULL};
    enum { MODES = 4 };
    const char *option = option_peek(import, "activation_checkpoint.mode")
                             ? "activation_checkpoint.mode"
                             : "activation_checkpoint";
    /* A log has a line for every mode but none. */
    bool silent = option_peek(import, "mesh_is_whole") && !option_peek(import, option);
    int mode =
        option_choice(import, option, modes, silent ? RECOMPUTE_NONE : RECOMPUTE_SELECTIVE) % MODES;
    if (mode == RECOMPUTE_COUNT) {
        mode = RECOMPUTE_SELECTIVE;
        remark(import, true, "Recomputation by a memory budget is priced as selective.");
    }
    const char *every = option_word(import, "activation_checkpoint.selective_ac_option",
                                    is_python_config(import) || import->is_dump ? "op" : "2");
    if (mode == RECOMPUTE_SELECTIVE && strcmp(every, "1") == 0) {
        mode = RECOMPUTE_FULL;
    } else if (mode == RECOMPUTE_SELECTIVE && isdigit((unsigned char)*every)) {
        remark(import, true,
               "Recomputing one layer in %.9s is priced as selective, which recomputes every other "
               "matmul.",
               every);
    }
    pin(import, "layout.recompute", option, RECOMPUTE_NAMES[mode]);
    pin(import, "layout.offload", "training.enable_cpu_offload",
        option_on(import, "training.enable_cpu_offload", false) ? "optimizer" : "none");
}

/* The first releases had these under [float8]. */
static const char *float8(Import *import, const char *key)
{
    const char *older = reader_format(import->reader, "float8.%s", key);
    return option_peek(import, older)
               ? older
               : reader_format(import->reader, "quantize.linear.float8.%s", key);
}

/* Scaling was by tensors unless a recipe was named, and is now only by rows. */
static void read_scaling(Import *import, bool has_recipes)
{
    const char *recipe = float8(import, "recipe_name");
    const char *gather = float8(import, "enable_fsdp_float8_all_gather");
    if (has_recipes) {
        const char *name = option_word(import, recipe, is_python_config(import) ? "rowwise" : "");
        pin(import, "software.fp8_scaling", recipe,
            starts_with(name, "rowwise") ? "rowwise" : "tensorwise");
    }
    pin_flag(import, "software.fp8_param_gather", gather, option_on(import, gather, false));
}

static void read_formats(Import *import)
{
    const char *converters = option_text(import, "model.converters", "");
    bool eight =
        strstr(converters, "float8") || option_on(import, "float8.enable_float8_linear", false);
    const char *precision = strstr(converters, "nvfp4") ? "nvfp4"
                            : strstr(converters, "mx")  ? "mxfp8"
                            : eight                     ? "fp8"
                                                        : "bf16";
    /* A config that is not known may choose the format, and then only a hint can say. */
    if (option_peek(import, "model.flavor") || option_peek(import, "recipe.layers") || eight ||
        !node_get(node_get(import->job, "training"), "precision")) {
        pin(import, "training.precision", "model.converters", precision);
    }
    if (option_is(import, "training.mixed_precision_param", "float32")) {
        remark(import, true,
               "The run computes in fp32, which is far slower than the %s that the job has.",
               precision);
    }
    option_find(import, "training.mixed_precision_reduce");
    if (option_is(import, "training.dtype", "bfloat16") &&
        !node_get(node_get(import->job, "training"), "lora")) {
        pin_flag(import, "training.master_weights", "training.dtype", false);
    }
    if (strcmp(precision, "bf16") != 0) {
        read_scaling(import, strcmp(precision, "fp8") == 0);
    }
}

static void read_switches(Import *import)
{
    const char *async = option_peek(import, "compile.enable_async_tensor_parallel")
                            ? "compile.enable_async_tensor_parallel"
                            : parallelism(import, "enable_async_tensor_parallel");
    pin_flag(import, "software.tp_overlap", async, option_on(import, async, false));
    pin_flag(import, "software.cuda_graphs", "training.disable_cuda_graphs",
             !option_on(import, "training.disable_cuda_graphs", false) &&
                 is_python_config(import) && import->config.pp == 1 && import->config.ep == 1);
    bool compiled =
        option_on(import, "compile.enable", false) || option_on(import, "training.compile", false);
    pin_flag(import, "software.compile",
             option_peek(import, "training.compile") ? "training.compile" : "compile.enable",
             compiled && strstr(option_text(import, "compile.components", "model"), "model"));
}

/* Every configuration in Python chunks its loss, unless it predicts several tokens. */
static void read_loss_and_optimizer(Import *import)
{
    static const char implementation[] = "optimizer.implementation";
    enum { USUAL_CHUNKS = 8 };
    bool wrapped = is_python_config(import) && !import->known.model.mtp_layers;
    int chunks = option_whole(import, "loss.num_chunks", 1, 4096, wrapped ? USUAL_CHUNKS : 1);
    pin_flag(import, "software.chunked_loss", "loss.num_chunks", chunks > 1);
    if (chunks > 1 && chunks != USUAL_CHUNKS) {
        pin_whole(import, "software.behaviour.loss_chunks", "loss.num_chunks", chunks);
    }
    const char *kind = option_word(import, implementation, "fused");
    pin_flag(import, "software.fused_optimizer", implementation, starts_with(kind, "fused"));
    if (strstr(kind, "bf16")) {
        pin(import, "training.optimizer_precision", implementation, "bf16");
    }
}

static void read_routing(Import *import)
{
    static const char forced[] = "debug.moe_force_load_balance";
    pin_unless_given(import, "model.moe.imbalance", forced, option_on(import, forced, false));
}

static void check_recipe(Import *import)
{
    const Model *model = &import->known.model;
    if (model->layers && !find_setting(import, "model") &&
        (option_whole(import, "recipe.layers", 1, MAX_LAYERS, model->layers) != model->layers ||
         option_whole(import, "recipe.hidden", 1, MAX_WIDTH, model->hidden) != model->hidden ||
         option_whole(import, "recipe.vocab", 1, MAX_WIDTH, model->vocab) != model->vocab)) {
        remark(import, true,
               "The recipe's MODEL is no longer the one in the `# meshplan:` comment, "
               "which the job has; --model gives another.");
    }
}

static void read_run(Import *import)
{
    check_recipe(import);
    read_degrees(import);
    read_batch(import);
    if (import->config.pp > 1) {
        read_pipeline(import);
    }
    read_recomputation(import);
    read_formats(import);
    read_switches(import);
    read_loss_and_optimizer(import);
    pin_hinted_placement(import);
}

static const char *const LANDMARKS[] = {"module",
                                        "config",
                                        "job.config_file",
                                        "model.flavor",
                                        "training.seq_len",
                                        "training.local_batch_size",
                                        "training.max_context_length",
                                        "training.num_tokens_per_microbatch_per_dp_rank",
                                        "mesh_is_whole",
                                        PARALLELISM "data_parallel_shard_degree",
                                        PARALLELISM "data_parallel_replicate_degree",
                                        PARALLELISM "tensor_parallel_degree",
                                        PARALLELISM "context_parallel_degree",
                                        PARALLELISM "pipeline_parallel_degree",
                                        PARALLELISM "expert_parallel_degree",
                                        NULL};

static const char *const UNPRICED[] = {"debug.deterministic",
                                       "fault_tolerance.enable",
                                       "optimizer.early_step_in_backward",
                                       "override.imports",
                                       PARALLELISM "disable_loss_parallel",
                                       PARALLELISM "enable_fsdp_symm_mem",
                                       PARALLELISM "pipeline_parallel_schedule_csv",
                                       PARALLELISM "pipeline_parallel_split_points",
                                       NULL};

static const StandIn STAND_INS[] = {
    {"layout.tp", PARALLELISM "tensor_parallel_degree"},
    {"layout.cp", PARALLELISM "context_parallel_degree"},
    {"layout.pp", PARALLELISM "pipeline_parallel_degree"},
    {"layout.ep", PARALLELISM "expert_parallel_degree"},
    {0},
};

const Framework TORCHTITAN_FRAMEWORK = {
    .title = "torchtitan",
    .expected = "a script with --config or --job.config_file, a TOML config, or a log",
    .dashed = true,
    .landmarks = LANDMARKS,
    .unpriced = UNPRICED,
    .stand_ins = STAND_INS,
    .gather_log = gather_torchtitan_log,
    .gather = gather_torchtitan,
    .read_model = read_model,
    .read_run = read_run,
    .read_routing = read_routing,
};
