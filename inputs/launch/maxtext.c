/* MaxText's keys as a job.
 * Source: maxtext 0.2.7 (configs/base.yml, pyconfig.py, types.py). */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/units.h"
#include "inputs/syntax/yaml_tree.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static void gather_config(Import *import, const TextFile *file, int depth);

static void gather_named_config(Import *import, const char *path, int depth)
{
    if (strcmp(strrchr(path, '/') ? strrchr(path, '/') + 1 : path, "base.yml") == 0) {
        return; /* it holds the defaults, which are known here */
    }
    const TextFile *file = depth < MAX_BASES ? open_named_file(import, path) : NULL;
    if (!file) {
        reader_fail(import->reader, import->files[import->file_count - 1]->origin, NULL,
                    "cannot find the config %.200s%s; expected it there, or beside this file",
                    import->trace ? with_reasons(import->trace->shell, path) : path,
                    depth < MAX_BASES ? "" : " at the end of so long a chain");
    }
    gather_config(import, file, depth + 1);
}

/* A key that is already there wins, as it comes from a later layer. */
static void gather_config(Import *import, const TextFile *file, int depth)
{
    Import *own = new_import(import->reader, file);
    gather_tree(own, parse_yaml(import->reader, file, true), "");
    const char *base = option_text(own, "base_config", NULL);
    for (const Option *option = own->options; option->name; option++) {
        if (!option->used && !option_as_written(import, option->name)) {
            option_add(import, option->spelled, option->value, option->origin);
        }
    }
    if (base) {
        gather_named_config(import, base, depth);
    }
}

/* M_STEPS in the environment sets steps. */
static void gather_environment(Import *import)
{
    for (const Variable *variable = import->variables; variable; variable = variable->earlier) {
        if (strncmp(variable->name, "M_", 2) == 0 && variable->value.count > 0) {
            char *name = reader_format(import->reader, "%.200s", variable->name + 2);
            for (char *c = name; *c; c++) {
                *c = (char)tolower((unsigned char)*c);
            }
            if (!option_as_written(import, name)) {
                option_add(import, name, variable->value.items[0], (Origin){0});
            }
        }
    }
}

static bool has_yaml_ending(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(path, '=') && (strcmp(dot, ".yml") == 0 || strcmp(dot, ".yaml") == 0);
}

static void gather(Import *import, const TextFile *file)
{
    const char *start = first_statement(file->text);
    if (has_yaml_ending(file->origin.file) ||
        start[strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789_")] == ':' ||
        strncmp(start, "{\"", 2) == 0 || strncmp(start, "{\n", 2) == 0) {
        gather_arguments(import);
        gather_config(import, file, 0);
        return;
    }
    gather_script(import, file);
    gather_environment(import);
    const Words *words = import->command ? &import->command->words : NULL;
    if (words && import->program + 1 < words->count &&
        has_yaml_ending(words->items[import->program + 1])) {
        gather_named_config(import, words->items[import->program + 1], 0);
    }
}

static void read_batch(Import *import)
{
    const ParallelConfig *config = &import->config;
    static const char per_device[] = "per_device_batch_size";
    pin_whole(import, "training.sequence", "max_target_length",
              option_whole(import, "max_target_length", 1, MAX_SEQUENCE, 2048));
    double share =
        option_number(import, per_device, 1e-9, MAX_BATCH, 12) * devices_per_chip(import);
    int steps = option_whole(import, "gradient_accumulation_steps", 1, MAX_BATCH, 1);
    int count = 1;
    if (config->pp > 1) {
        int usual =
            config->pp * (option_on(import, "pipeline_delay_activation_forwarding", false) ? 2 : 1);
        count = option_whole(import, "num_pipeline_microbatches", -1, MAX_BATCH, -1);
        count = count > 0 ? count : usual;
    }
    /* The batch of one pass is rounded down. */
    double pass = floor(share * config->devices);
    double micro_batch = config->devices > 0 ? pass / config->dp / count
                                             : share * config->tp * config->cp * config->pp / count;
    if (micro_batch < 1 || micro_batch != floor(micro_batch) || pass * steps > MAX_BATCH) {
        option_fail(import, per_device,
                    "%.15g gives each replica %.4g sequences in a micro-batch; expected a whole "
                    "number, and at most %d in a step",
                    share, micro_batch, MAX_BATCH);
    }
    pin_or_miss(import, "training.global_batch", per_device, (long long)(pass * steps),
                reader_format(import->reader, "the global batch, which is %.15g x the devices",
                              share * steps),
                "--global-batch");
    pin_whole(import, "layout.micro_batch", per_device, (long long)micro_batch);
    if (config->pp > 1 && steps > 1) {
        pin_whole(import, "layout.rounds", "gradient_accumulation_steps", steps);
    }
}

static void read_pipeline(Import *import)
{
    int layers = import->known.model.layers;
    int per_chunk = maxtext_layers_in_a_block(import) *
                    option_whole(import, "num_layers_per_pipeline_stage", 1, MAX_LAYERS, 1);
    int chunks = option_whole(import, "num_pipeline_repeats", -1, MAX_CHUNKS, -1);
    int piped = option_whole(import, "pipeline_parallel_layers", -1, MAX_LAYERS, -1);
    chunks = chunks > 0 ? chunks : (piped > 0 ? piped : layers) / per_chunk / import->config.pp;
    if (layers == 0 && chunks == 0) {
        note_missing(import, "the chunks, without the model", "--chunks");
        return;
    }
    if (layers > 0 && (long long)chunks * per_chunk * import->config.pp != layers) {
        remark(import, true,
               "The run keeps some of its %d layers out of the pipeline, which the job cannot say.",
               layers);
    }
    pin(import, "layout.schedule", NULL, chunks > 1 ? "interleaved" : "gpipe");
    pin_whole(import, "layout.chunks",
              option_peek(import, "num_pipeline_repeats") ? "num_pipeline_repeats"
                                                          : "num_layers_per_pipeline_stage",
              chunks > 0 ? chunks : 1);
}

/* `custom` says of each tensor whether it is kept, offloaded or computed again. */
static Recompute read_custom_policy(Import *import, bool *offloads)
{
    static const char *const tensors[] = {"mlpwi_0",  "mlpwi_1",    "mlpwo",   "query_proj",
                                          "key_proj", "value_proj", "out_proj"};
    enum { TENSORS = sizeof tensors / sizeof *tensors };
    int kept = 0;
    *offloads = option_is(import, "decoder_layer_input", "offload");
    for (int i = 0; i < TENSORS; i++) {
        *offloads |= option_is(import, tensors[i], "offload");
        kept += option_is(import, tensors[i], "offload") || option_is(import, tensors[i], "device");
    }
    return 2 * kept > TENSORS ? RECOMPUTE_SELECTIVE : RECOMPUTE_FULL;
}

static void read_memory(Import *import)
{
    const char *policy = option_as_written(import, "remat_policy")
                             ? option_word(import, "remat_policy", "none")
                             : "full";
    bool offloads = strstr(policy, "offloaded") != NULL;
    bool is_minimal = strncmp(policy, "minimal", strlen("minimal")) == 0;
    Recompute recompute = strcmp(policy, "none") == 0     ? RECOMPUTE_NONE
                          : strcmp(policy, "custom") == 0 ? read_custom_policy(import, &offloads)
                          : is_minimal || strstr(policy, "mlpwi") ? RECOMPUTE_SELECTIVE
                                                                  : RECOMPUTE_FULL;
    pin(import, "layout.recompute", "remat_policy", RECOMPUTE_NAMES[recompute]);
    if (!is_minimal && strcmp(policy, "full") != 0 && recompute != RECOMPUTE_NONE) {
        remark(import, strcmp(policy, "custom") != 0,
               "remat_policy %.40s lies between selective and full, and is priced as %s.", policy,
               RECOMPUTE_NAMES[recompute]);
    }
    bool optimizer = option_on(import, "optimizer_memory_host_offload", false);
    pin(import, "layout.offload", offloads ? "remat_policy" : "optimizer_memory_host_offload",
        OFFLOAD_NAMES[offloads * OFFLOAD_ACTIVATIONS + optimizer * OFFLOAD_OPTIMIZER]);
}

static void read_formats(Import *import)
{
    const char *dtype = option_word(import, "dtype", "bfloat16");
    const char *quantization = option_word(import, "quantization", "");
    const char *format = find_part(quantization, NAMES("nvfp4", "mxfp8", "fp8", "int8"));
    const char *precision = format ? format : strcmp(dtype, "float16") == 0 ? "fp16" : "bf16";
    pin(import, "training.precision", format ? "quantization" : "dtype", precision);
    if (!format &&
        (option_is_set(option_peek(import, "quantization")) ? strcmp(quantization, "none") != 0
                                                            : strcmp(dtype, "float32") == 0)) {
        remark(import, true, "The run computes in %.40s, and is priced in %s.",
               *quantization ? quantization : dtype, precision);
    }
    const char *gradients = option_word(import, "grad_dtype", "float32");
    bool in_place = strstr(option_word(import, "weight_dtype", "float32"), "16");
    if (strstr(gradients, "16")) {
        pin(import, "training.grad_precision", "grad_dtype", *gradients == 'b' ? "bf16" : "fp16");
    }
    if (in_place) { /* the moments follow the weights */
        pin_flag(import, "training.master_weights", "weight_dtype", false);
    } else if (strstr(option_word(import, "mu_dtype", ""), "16")) {
        remark(import, true, "Only one of Adam's moments is narrow; both are priced in fp32.");
    }
    const char *optimizer = option_word(import, "opt_type", "adamw");
    pin(import, "training.optimizer", "opt_type", strcmp(optimizer, "muon") == 0 ? "muon" : "adam");
    if (strcmp(optimizer, "muon") != 0 && !strstr(optimizer, "adam")) {
        remark(import, true, "The %.40s optimizer is priced as adam.", optimizer);
    }
}

static void read_kernels(Import *import)
{
    static const char *const strategies[] = {"ring", "all_gather", "ulysses", "usp", NULL};
    pin_flag(import, "software.flash_attention", "attention",
             !option_is(import, "attention", "dot_product"));
    bool drops = option_number(import, "dropout_rate", 0, 1, 0) > 0;
    pin_flag(import, "training.dropout", "dropout_rate",
             option_on(import, "enable_dropout", true) && drops);
    int tiles = option_whole(import, "num_vocab_tiling", 1, 4096, 1);
    pin_flag(import, "software.chunked_loss", "num_vocab_tiling", tiles > 1);
    if (tiles > 1) {
        pin_whole(import, "software.behaviour.loss_chunks", "num_vocab_tiling", tiles);
    }
    if (import->config.cp > 1) {
        int strategy =
            option_choice(import, "context_parallel_strategy", strategies, CP_ALL_GATHER);
        pin(import, "layout.cp_mode", "context_parallel_strategy",
            CP_MODE_NAMES[strategy % CP_MODE_COUNT]);
        if (strategy == CP_MODE_COUNT) {
            remark(import, true, "Context parallelism by usp is priced as one ring.");
        }
    }
    if (import->config.ep > 1) {
        pin(import, "layout.moe_dispatcher", "use_ring_of_experts",
            option_on(import, "use_ring_of_experts", false) ? "allgather" : "alltoall");
    }
}

/* Only the dense matmuls have a capacity. */
static void read_routing(Import *import)
{
    double capacity = option_number(import, "capacity_factor", -1, 100, -1);
    if (!option_on(import, "sparse_matmul", true)) {
        pin_unless_given(import, "model.moe.capacity_factor", "capacity_factor", capacity);
        if (capacity <= 0) {
            remark(import, true,
                   "Without sparse_matmul or a capacity_factor every expert runs on every token, "
                   "which is far slower than the job.");
        }
    }
    pin_unless_given(import, "model.moe.imbalance", "use_random_routing",
                     option_on(import, "use_random_routing", false));
}

/* The share of a GPU that JAX takes, unless the job states one. */
static void read_pool(Import *import)
{
    const char *text = variable_text(import->variables, "XLA_PYTHON_CLIENT_MEM_FRACTION");
    const Node *behaviour = node_get(node_get(import->job, "software"), "behaviour");
    double share = 0;
    if (text && !node_get(behaviour, "pool_share") && !parse_quantity(text, UNIT_NONE, &share) &&
        share >= 0.01 && share <= 1) {
        pin_unless_given(import, "software.behaviour.pool_share", NULL, share);
    }
}

static void read_run(Import *import)
{
    read_maxtext_mesh(import);
    read_batch(import);
    if (import->config.pp > 1) {
        read_pipeline(import);
    }
    read_memory(import);
    read_pool(import);
    read_formats(import);
    read_kernels(import);
}

static const char *const LANDMARKS[] = {"model_name",
                                        "per_device_batch_size",
                                        "max_target_length",
                                        "global_parameter_scale",
                                        "base_emb_dim",
                                        "base_output_directory",
                                        "remat_policy",
                                        "ici_fsdp_parallelism",
                                        "ici_tensor_parallelism",
                                        "ici_data_parallelism",
                                        "dcn_data_parallelism",
                                        "run_name",
                                        NULL};

static const char *const UNPRICED[] = {"activations_in_float32",
                                       "custom_mesh_and_rule",
                                       "enable_diloco",
                                       "enable_rampup_batch_size",
                                       "moba",
                                       "parameter_memory_host_offload",
                                       "ragged_buffer_factor",
                                       "shard_exp_on_fsdp",
                                       "use_2d_fsdp_sharding",
                                       "use_batch_split_schedule",
                                       "use_indexer",
                                       "use_multimodal",
                                       NULL};

const Framework MAXTEXT_FRAMEWORK = {
    .title = "MaxText",
    .expected = "a script with keys such as per_device_batch_size=4, a YAML config, or a log with "
                "its `Config param` lines",
    .landmarks = LANDMARKS,
    .unpriced = UNPRICED,
    .stand_ins = (const StandIn[]){{"training.sequence", "max_target_length"}, {0}},
    .gather_log = gather_maxtext_dump,
    .gather = gather,
    .read_model = read_maxtext_model,
    .read_run = read_run,
    .read_routing = read_routing,
};
