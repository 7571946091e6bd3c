/* DeepSpeed's JSON configuration as a job. Source: DeepSpeed 0.20.4 (runtime/config.py). */
#include "inputs/job/overlay.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/fields.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

#define ZERO "zero_optimization."

/* Transformers fills in what is "auto", so that counts as absent. */
static void drop_automatic(Node *map)
{
    for (Node *node = map->first; node; node = node->next) {
        if (node->kind == NODE_SCALAR && strcmp(node->text, "auto") == 0) {
            node->text = "None";
        }
        drop_automatic(node);
    }
}

void gather_deepspeed_file(Import *import, const TextFile *file)
{
    Node *tree = parse_yaml(import->reader, file, true);
    drop_automatic(tree);
    for (const Node *node = tree->kind == NODE_MAP ? tree->first : NULL; node; node = node->next) {
        Node one = *node;
        one.next = NULL;
        if (strcmp(node->key, "meshplan") == 0) {
            take_hints(import, node);
        } else if (strcmp(node->key, "_comment") != 0) {
            gather_tree(import, &(Node){.kind = NODE_MAP, .first = &one}, "");
        }
    }
}

static void gather(Import *import, const TextFile *file)
{
    if (*first_statement(file->text) == '{') {
        gather_deepspeed_file(import, file);
        gather_arguments(import);
    }
}

static void read_formats(Import *import)
{
    static const char in_place[] = "bf16.bf16_master_weights_and_grads";
    static const char summed[] = "data_types.grad_accum_dtype";
    bool fp16 = option_on(import, "fp16.enabled", false);
    if (fp16 || option_on(import, "bf16.enabled", false) ||
        option_on(import, "bfloat16.enabled", false)) {
        pin(import, "training.precision", fp16 ? "fp16.enabled" : "bf16.enabled",
            fp16 ? "fp16" : "bf16");
    }
    if (option_on(import, in_place, false)) {
        pin_flag(import, "training.master_weights", in_place, false);
        pin(import, "training.optimizer_precision", "bf16.bf16_optimizer_states",
            option_on(import, "bf16.bf16_optimizer_states", false) ? "bf16" : "fp32");
    }
    if (option_is(import, summed, "fp32")) {
        pin(import, "training.grad_precision", summed, "fp32");
    }
    option_find(import, "communication_data_type");
}

static bool offloads(Import *import, const char *option)
{
    const char *device = option_word(import, option, "none");
    if (strcmp(device, "nvme") == 0) {
        remark(import, true, "Offloading to NVMe is priced as offloading to the host's memory.");
    }
    return strcmp(device, "none") != 0;
}

void read_zero(Import *import, const char *stage_option, const char *offload_option)
{
    const ParallelConfig *config = &import->config;
    int stage = option_whole(import, stage_option, 0, 3, 0);
    int gradient = config->dp * config->cp;
    int shard = option_whole(import, ZERO "mics_shard_size", -1, MAX_DEVICES, -1);
    pin_sharding(import, stage, stage_option, shard > 0 ? int_max(1, gradient / shard) : 1,
                 ZERO "mics_shard_size");
    if (stage > 0) {
        pin_flag(import, "software.dp_overlap", ZERO "overlap_comm",
                 option_on(import, ZERO "overlap_comm", stage == 3));
    }
    option_find(import, ZERO "overlap_comm");
    bool optimizer =
        offloads(import, offload_option) || option_on(import, ZERO "cpu_offload", false);
    if (offloads(import, ZERO "offload_param.device") || offloads(import, "offload_param_device")) {
        remark(import, true,
               "The weights are offloaded too, which is not priced: the run holds less, and is "
               "slower.");
    }
    bool activations = option_on(import, "activation_checkpointing.cpu_checkpointing", false);
    pin(import, "layout.offload", offload_option,
        optimizer     ? (activations ? "all" : "optimizer")
        : activations ? "activations"
                      : "none");
    read_formats(import);
}

/* Any two of the three give the last. */
static void read_batch(Import *import)
{
    static const char micro_option[] = "train_micro_batch_size_per_gpu";
    long long dp = import->config.dp;
    long long batch = option_whole(import, "train_batch_size", 1, MAX_BATCH, 0);
    long long micro = option_whole(import, micro_option, 1, MAX_BATCH, 0);
    bool automatic = option_as_written(import, "gradient_accumulation_steps") != NULL;
    long long steps =
        option_whole(import, "gradient_accumulation_steps", 1, MAX_BATCH, automatic ? 0 : 1);
    if (!micro && steps * dp > 0 && batch % (steps * dp) == 0) {
        micro = batch / (steps * dp);
    }
    if (batch && micro && option_peek(import, "gradient_accumulation_steps") && dp &&
        batch != micro * steps * dp) {
        remark(import, true,
               "DeepSpeed would stop, as train_batch_size is not %lld x %lld x %lld replicas. The "
               "job keeps it.",
               micro, steps, dp);
    }
    pin_or_miss(import, "training.global_batch", "train_batch_size",
                batch ? batch : micro * steps * dp, "the global batch", "--global-batch");
    pin_or_miss(import, "layout.micro_batch", micro_option, micro, "the micro-batch",
                "--micro-batch");
}

static void read_degrees(Import *import)
{
    ParallelConfig *config = &import->config;
    const Node *hinted = node_get(node_get(import->hints, "layout"), "tp");
    /* Under a pipeline, the layers are the script's own, and so is their tp. */
    int tp =
        option_whole(import, "tensor_parallel.autotp_size", 0, MAX_DEVICES,
                     hinted ? read_whole(import->reader, hinted, UNIT_NONE, 1, MAX_DEVICES) : 1);
    config->tp = int_max(1, tp);
    pin_whole(import, "layout.tp", "tensor_parallel.autotp_size", config->tp);
    config->cp = pin_degree(import, "layout.cp", "sequence_parallel_size", 1);
    config->pp = pin_degree(import, "layout.pp", "pipeline.stages", 1);
    config->ep = config->etp = 1;
    if (option_on(import, "expert_parallel.enabled", false)) {
        config->ep = pin_degree(import, "layout.ep", "expert_parallel.autoep_size", 1);
        pin_flag(import, "software.grouped_gemm", "expert_parallel.use_grouped_mm",
                 option_on(import, "expert_parallel.use_grouped_mm", true));
    } else if (model_has_experts(&import->known.model)) {
        pin_whole(import, "layout.ep", NULL, 1);
    }
    int dp = option_whole(import, "data_parallel_size", 1, MAX_DEVICES, 0);
    fit_devices(import, (double)config->tp * config->cp * config->pp * int_max(1, dp), dp > 0);
    option_find(import, "tensor_parallel.tp_overlap_comm");
    pin(import, "layout.order", NULL, "[tp, cp, dp, pp]");
}

/* The training script decides these, so only an export's hints can tell. */
static void pin_hinted_layout(Import *import)
{
    static const char *const keys[] = {"recompute", "stage_layers"};
    Reader *reader = import->reader;
    Node *layout = node_get(import->hints, "layout");
    Node *values[2] = {NULL};
    for (int i = 0; i < 2 && layout && layout->kind == NODE_MAP; i++) {
        Node *hint = node_get(layout, keys[i]);
        if (hint) {
            values[i] = node_copy(reader, hint, 0);
            node_replace(hint, node_new(reader, NODE_NULL, hint->origin));
        }
    }
    pin_hinted_placement(import);
    if (values[0]) {
        apply_value(reader, import->job, "layout.recompute", values[0]);
    }
    if (values[1] && import->config.pp > 1 && node_count(values[1]) == import->config.pp) {
        apply_value(reader, import->job, "layout.stage_layers", values[1]);
    }
}

static void read_run(Import *import)
{
    static const char interval[] = "pipeline.activation_checkpoint_interval";
    read_degrees(import);
    read_zero(import, ZERO "stage", ZERO "offload_optimizer.device");
    read_batch(import);
    if (!node_get(node_get(import->job, "training"), "precision")) {
        remark(import, true,
               "Nothing here turns on 16 bits. The job has bf16; fp32 is far slower.");
    }
    if (option_is(import, "optimizer.type", "muon")) {
        pin(import, "training.optimizer", "optimizer.type", "muon");
    }
    if (!node_get(node_get(import->job, "training"), "sequence")) {
        pin_or_miss(import, "training.sequence", NULL, 0, "the sequence", "--sequence");
    }
    pin_hinted_layout(import);
    option_find(import, "pipeline.use_reentrant");
    if (option_whole(import, interval, 0, MAX_LAYERS, 0) > 0) {
        pin(import, "layout.recompute", interval, "full");
    } else if (!node_get(node_get(import->job, "layout"), "recompute") &&
               !find_setting(import, "layout.recompute")) {
        note_missing(import, "what is recomputed, which the training script decides",
                     "--recompute");
    }
}

static const char *const LANDMARKS[] = {"train_batch_size", "train_micro_batch_size_per_gpu",
                                        ZERO "stage", NULL};

static const char *const UNPRICED[] = {DEEPSPEED_UNPRICED, NULL};

static const StandIn STAND_INS[] = {
    {"layout.tp", "tensor_parallel.autotp_size"},
    {"layout.cp", "sequence_parallel_size"},
    {"layout.pp", "pipeline.stages"},
    {"layout.micro_batch", "train_micro_batch_size_per_gpu"},
    {0},
};

const Framework DEEPSPEED_FRAMEWORK = {
    .title = "DeepSpeed",
    .expected = "its JSON configuration; a script for Megatron-DeepSpeed is --from megatron, and "
                "one for Transformers --from accelerate",
    .dashed = true,
    .landmarks = LANDMARKS,
    .unpriced = UNPRICED,
    .stand_ins = STAND_INS,
    .gather = gather,
    .read_run = read_run,
};
