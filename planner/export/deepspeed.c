/* DeepSpeed is a library, so the export is its JSON configuration. A comment in that says what the
 * training script must do. */
#include "planner/export/deepspeed.h"

#include "costmodel/integers.h"
#include "inputs/syntax/names.h"

/* JSON has no comments, and DeepSpeed ignores a top-level key that it does not know. */
#define COMMENT_KEY "_comment"

static bool prepare(Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && config->schedule != SCHEDULE_1F1B) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    settle_zero(launch);
    /* The comment says them, where no key does. */
    Expressible can = {.optional = BIT(SWITCH_COMPILE) | BIT(SWITCH_FUSED_NORM) |
                                   BIT(SWITCH_CHUNKED_LOSS) | BIT(SWITCH_GROUPED_GEMM) |
                                   BIT(SWITCH_FUSED_OPTIMIZER),
                       .flash_version = true};
    return settle_features(launch, can) && settle_ranks(launch);
}

#define add_line(lines, ...) json_append(lines, json_text(phrase(__VA_ARGS__).text))

static void add_pipeline_steps(json_t **lines, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    add_line(lines,
             "In Python: PipelineModule(layers, topology=ProcessTopology(axes=['pipe', "
             "'data', 'model'], dims=[%d, %d, %d]), activation_checkpoint_interval=%d)",
             config->pp, config->dp * config->cp, config->tp, config->recompute == RECOMPUTE_FULL);
    Phrase starts = {
        "In Python: partition it so that the stages start at the transformer layers 0"};
    for (int chunk = 0, layer = 0; chunk + 1 < plan->split.count; chunk++) {
        layer += plan->split.layers[chunk];
        phrase_add(&starts, ", %d", layer);
    }
    add_line(lines, "%s", starts.text);
    if (config->tp > 1) {
        add_line(lines, "In Python: give it layers that split themselves over the 'model' axis, as "
                        "Megatron-DeepSpeed's do");
    }
}

static void add_model_steps(json_t **lines, const Job *job, const ParallelConfig *config)
{
    const Software *software = &job->software;
    const Moe *moe = &job->model.moe;
    add_line(lines, "In Python: pass initialize() the %s optimizer, and a model with %s attention",
             config_offloads(config, OFFLOAD_OPTIMIZER) ? "DeepSpeedCPUAdam"
                                                        : OPTIMIZER_NAMES[job->training.optimizer],
             software->flash_attention ? "flash" : "plain");
    Phrase kernels = phrase("In Python: use %s optimizer, %s kernels for norms, rotary embedding "
                            "and the activation, %s loss and %s",
                            software->fused_optimizer ? "a fused" : "an unfused",
                            software->fused_norm ? "fused" : "plain",
                            software->chunked_loss ? "a chunked" : "a whole",
                            job->training.dropout ? "dropout" : "no dropout");
    if (software->flash_attention) {
        phrase_add(&kernels, ", with FlashAttention %d", software->flash_version);
    }
    add_line(lines, "%s%s", kernels.text,
             job->model.qk_norm ? ", and norms of queries and keys" : "");
    if (software->compile) {
        add_line(lines, "In Python: call compile() on the engine");
    }
    if (moe->capacity_factor > 0) {
        add_line(lines,
                 "In Python: give the experts a capacity_factor of %g, and drop tokens past it",
                 moe->capacity_factor);
    } else if (forces_balance(job)) {
        add_line(lines, "In Python: force the routing to be even, which is only for timing");
    }
}

/* The header, and what the training script must do because no key says it. */
static json_t *json_comment(const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    Header header;
    describe_launch(launch, &header);
    json_t *lines = json_array();
    for (int i = 0; i < header.count; i++) {
        add_line(&lines, "%s", header.lines[i].text);
    }
    if (config->pp > 1) {
        add_pipeline_steps(&lines, &launch->plan);
    } else if (config->recompute == RECOMPUTE_FULL &&
               !config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        add_line(&lines,
                 "In Python: checkpoint every layer, as gradient_checkpointing_enable() does");
    }
    if (config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        add_line(
            &lines,
            "In Python: call deepspeed.checkpointing.configure() with this file, and checkpoint "
            "every layer by deepspeed.checkpointing.checkpoint, as no other offloads");
    }
    if (config->zero == 3 && config->tp == 1) {
        add_line(&lines, "In Python: build the model under deepspeed.zero.Init(), so that no rank "
                         "holds all of it");
    }
    if (config->recompute == RECOMPUTE_SELECTIVE) {
        add_line(&lines, "In Python: checkpoint %s of each layer",
                 job->software.flash_attention ? "the norms" : "the attention scores");
    }
    if (config->cp > 1) {
        add_line(&lines,
                 "In Python: wrap the attention for Ulysses over %d ranks, as "
                 "UlyssesSPAttentionHF.register_with_transformers() does, and pass initialize() "
                 "its result as mpu",
                 config->cp);
    }
    if (config->ep > 1) {
        add_line(&lines, "In Python: pass the optimizer as a function of the parameters, which "
                         "groups them by deepspeed.moe.utils.configure_moe_param_groups()");
    }
    if (job->training.lora.rank) {
        add_line(&lines, "In Python: add LoRA of rank %d over frozen %s weights",
                 job->training.lora.rank, PRECISION_NAMES[job->training.lora.base_precision]);
    }
    add_model_steps(&lines, job, config);
    return lines;
}

static json_t *json_zero(const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    json_t *zero = json_pack("{s:i, s:b}", "stage", config->zero, "overlap_comm",
                             config->zero > 0 && plan->overlaps.gradients);
    if (config_offloads(config, OFFLOAD_OPTIMIZER)) {
        json_put(&zero, "offload_optimizer",
                 json_pack("{s:s, s:b}", "device", "cpu", "pin_memory", true));
    }
    return zero;
}

/* AutoTP refuses Transformers' own plan for a model with experts, so this names what to split. */
static json_t *json_autotp(const Job *job, const Plan *plan)
{
    json_t *json = json_pack("{s:i, s:b}", "autotp_size", plan->config.tp, "tp_overlap_comm",
                             plan->overlaps.tp);
    if (model_has_experts(&job->model)) {
        json_put(&json, "partition_config",
                 json_pack("{s:b, s:[{s:[s], s:s}, {s:[s], s:s}]}", "use_default_specs", false,
                           "layer_specs", "patterns",
                           ".*\\.(q|k|v|q_b|kv_b|gate|up)_proj\\.weight$", "partition_type",
                           "column", "patterns", ".*\\.(o|down)_proj\\.weight$", "partition_type",
                           "row"));
    }
    return json;
}

static void put_degrees(json_t **json, const Job *job, const Plan *plan)
{
    const ParallelConfig *config = &plan->config;
    if (config->tp > 1 && config->pp == 1) {
        json_put(json, "tensor_parallel", json_autotp(job, plan));
    }
    if (config->cp > 1) {
        json_put(json, "sequence_parallel_size", json_integer(config->cp));
        json_put(json, "data_parallel_size", json_integer(config->dp));
    }
    if (config->ep > 1) {
        json_put(json, "expert_parallel",
                 json_pack("{s:b, s:i, s:b}", "enabled", true, "autoep_size", config->ep,
                           "use_grouped_mm", job->software.grouped_gemm));
    }
    if (config->pp > 1) { /* a reentrant checkpoint would give the embedding no gradient */
        json_put(json, "pipeline",
                 json_pack("{s:i, s:i, s:b}", "stages", config->pp,
                           "activation_checkpoint_interval", config->recompute == RECOMPUTE_FULL,
                           "use_reentrant", false));
    }
}

void put_deepspeed_settings(json_t **json, const Launch *launch)
{
    const Training *training = &launch->job->training;
    const ParallelConfig *config = &launch->plan.config;
    if (config->tp == 1 || config->pp > 1) { /* it is checked before AutoTP has taken its ranks */
        json_put(json, "train_batch_size", json_integer(config->global_batch));
    }
    json_put(json, "train_micro_batch_size_per_gpu", json_integer(config->micro_batch));
    json_put(json, "gradient_accumulation_steps", json_integer(config_micro_batches(config)));
    json_put(json, PRECISION_NAMES[training->precision],
             training->master_weights
                 ? json_pack("{s:b}", "enabled", true)
                 : json_pack("{s:b, s:b, s:b}", "enabled", true, "bf16_master_weights_and_grads",
                             true, "bf16_optimizer_states", true));
    json_put(json, "data_types",
             json_pack("{s:s}", "grad_accum_dtype", PRECISION_NAMES[training->gradients]));
    json_put(json, "communication_data_type", json_string(PRECISION_NAMES[training->reduction]));
    json_put(json, "zero_optimization", json_zero(&launch->plan));
    if (training->optimizer != OPTIMIZER_ADAM) {
        json_put(json, "zero_allow_untested_optimizer", json_true());
    }
}

static bool write_deepspeed(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    json_t *json = json_pack("{s:o}", COMMENT_KEY, json_comment(launch));
    put_deepspeed_settings(&json, launch);
    put_degrees(&json, launch->job, &launch->plan);
    if (config_offloads(config, OFFLOAD_ACTIVATIONS)) {
        json_put(&json, "activation_checkpointing", json_pack("{s:b}", "cpu_checkpointing", true));
    }
    json_t *hints = json_hints(launch, NAMES("tp", "stage_layers", "recompute"));
    json_put(&hints, "training.sequence", json_integer(launch->job->training.sequence));
    json_put(&json, "meshplan", hints);
    bool written = json && json_dumpf(json, out, JSON_INDENT(2)) == 0;
    fputc('\n', out);
    json_decref(json);
    return written;
}

const Exporter DEEPSPEED_EXPORTER = {
    .name = "deepspeed",
    .title = "DeepSpeed " DEEPSPEED_VERSION,
    .profile = "deepspeed",
    .prepare = prepare,
    .write = write_deepspeed,
};
