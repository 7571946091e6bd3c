#include "costmodel/integers.h"
#include "inputs/presets/catalogue.h"
#include "planner/export/script.h"

#define FORCE_BALANCE "--debug.moe_force_load_balance"

static bool find_flavor(const Job *job, Flavor *flavor)
{
    return !needs_own_definition(job) && find_torchtitan_flavor(&job->model, flavor);
}

static const char *const SCHEDULES[SCHEDULE_COUNT] = {
    [SCHEDULE_1F1B] = "1F1B",
    [SCHEDULE_INTERLEAVED] = "Interleaved1F1B",
    [SCHEDULE_GPIPE] = "GPipe",
    [SCHEDULE_ZERO_BUBBLE] = "InterleavedZeroBubble",
    [SCHEDULE_ZERO_BUBBLE_V] = "ZBVZeroBubble",
    [SCHEDULE_DUALPIPE_V] = "DualPipeV",
};

static bool check_training(Launch *launch)
{
    const Training *training = &launch->job->training;
    if (training->precision == PRECISION_FP16 || training->precision == PRECISION_INT8) {
        return obstructed(launch, "it cannot train in %s", PRECISION_NAMES[training->precision]);
    }
    if (!training->master_weights && (training->gradients != PRECISION_BF16 ||
                                      training->optimizer_precision != PRECISION_BF16)) {
        return obstructed(
            launch, "without master_weights, its grad_precision and optimizer_precision are bf16");
    }
    if (training->master_weights && training->optimizer_precision != PRECISION_FP32 &&
        (training->optimizer != OPTIMIZER_ADAM || !launch->job->software.fused_optimizer)) {
        return obstructed(launch,
                          "it has optimizer_precision bf16 only for adam with fused_optimizer");
    }
    if (training->gradients != PRECISION_FP32 && training->weights == PRECISION_FP32) {
        return obstructed(launch, "it keeps and reduces gradients in fp32, so the job can have no "
                                  "other grad_precision");
    }
    if (training->optimizer != OPTIMIZER_ADAM && training->optimizer != OPTIMIZER_MUON) {
        return obstructed(launch, "it has no %s optimizer", OPTIMIZER_NAMES[training->optimizer]);
    }
    if (training->lora.rank && precision_bytes(training->lora.base_precision) < 2) {
        return obstructed(launch, "it cannot hold LoRA's frozen weights in %s",
                          PRECISION_NAMES[training->lora.base_precision]);
    }
    return true;
}

/* Prices the plan again with the features that torchtitan will really have. */
static void note_lost_features(Launch *launch)
{
    const Job *job = launch->job;
    Job lesser = *job;
    lesser.software.fp8_scaling = FP8_ROWWISE;
    lesser.software.fp8_param_gather = false;
    if (precision_is_quantised(job->training.precision)) {
        note_lost_feature(launch, &lesser,
                          "this torchtitan cannot have tensorwise scaling or fp8_param_gather");
    }
    lesser = *job;
    lesser.software.chunked_loss = false;
    if (job->model.mtp_layers) {
        note_lost_feature(launch, &lesser,
                          "torchtitan cannot have chunked_loss beside prediction layers");
    }
    lesser = *job;
    lesser.software.tp_overlap = false;
    if (!job->software.compile) {
        note_lost_feature(launch, &lesser, "torchtitan cannot have tp_overlap without compile");
    }
    if (job->training.dropout) {
        notes_warn(
            &launch->caveats,
            "torchtitan cannot apply dropout, as the estimate assumes, so the run may beat it");
    }
}

static bool check_features(Launch *launch)
{
    const Job *job = launch->job;
    if (job->model.moe.capacity_factor > 0) {
        return obstructed(launch, "it has no capacity_factor");
    }
    if (job->training.precision == PRECISION_FP8 && job->software.fp8_scaling == FP8_BLOCKWISE) {
        return obstructed(launch, "it has no blockwise fp8_scaling");
    }
    note_lost_features(launch);
    note_forced_balance(launch, FORCE_BALANCE);
    return settle_features(
        launch,
        (Expressible){.optional = BIT(SWITCH_COMPILE) | BIT(SWITCH_CHUNKED_LOSS) |
                                  BIT(SWITCH_FUSED_OPTIMIZER) | BIT(SWITCH_FP8_PARAM_GATHER),
                      .always = BIT(SWITCH_GROUPED_GEMM),
                      .rounds = true});
}

static bool prepare(Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && !SCHEDULES[config->schedule]) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    if (config->shard % config->cp != 0) {
        return obstructed(launch, "it shards the weights over all of cp");
    }
    bool deepep = config->ep > 1 && config->dispatcher == DISPATCH_DEEPEP;
    if (deepep && precision_is_quantised(job->training.precision)) {
        return obstructed(launch, "it cannot feed experts in %s by deepep",
                          PRECISION_NAMES[job->training.precision]);
    }
    if (!check_training(launch) || !check_features(launch) || !settle_ranks(launch)) {
        return false;
    }
    if (!find_flavor(job, &(Flavor){0})) {
        notes_warn(&launch->caveats,
                   "torchtitan defines no model of this shape; set MODULE and CONFIG to a "
                   "configuration of your own, in %s%s%s%s%s",
                   PRECISION_NAMES[job->training.precision],
                   deepep ? ", with moe_comm_backend deepep" : "",
                   job->training.lora.rank ? ", with a LoRAConverter" : "",
                   job->model.qk_norm ? ", with qk_norm" : "",
                   job->software.chunked_loss ? ", with a ChunkedLossWrapper" : "");
    }
    if (job->training.optimizer == OPTIMIZER_MUON) {
        notes_warn(&launch->caveats, "no option selects muon; the estimate holds only once the "
                                     "configuration's optimizer is DistMuon");
    }
    return true;
}

static void write_converters(FILE *out, const Job *job)
{
    static const char *const projections[] = {"wq", "wk", "wv", "wo", "w1", "w3", "w2"};
    const Training *training = &job->training;
    bool blocks = training->precision == PRECISION_MXFP8;
    const char *compiled = job->software.compile ? "True" : "False";
    fputs("        converters=[\n", out);
    if (precision_is_quantised(training->precision)) {
        fprintf(
            out, "            quantization.%s, model_compile_enabled=%s),\n",
            training->precision == PRECISION_NVFP4 ? "NVFP4LinearConverter.Config(fqns=[\"layers\"]"
            : blocks ? "MXFP8LinearConverter.Config(fqns=[\"attention\", \"feed_forward\", "
                       "\"shared_experts\"]"
                     : "Float8LinearConverter.Config(filter_fqns=[\"lm_head\", \"router.gate\"]",
            compiled);
    }
    if (precision_is_quantised(training->precision) && model_has_experts(&job->model)) {
        fprintf(out,
                "            "
                "quantization.%sGroupedExpertsConverter.Config(model_compile_enabled=%s),\n",
                training->precision == PRECISION_FP8 ? "Float8" : "MXFP8", compiled);
    }
    if (training->lora.rank) {
        fprintf(out, "            LoRAConverter.Config(rank=%d, target_modules=[",
                training->lora.rank);
        for (Target target = 0; target <= TARGET_DOWN; target++) {
            if (mask_has(training->lora.targets, (int)target)) {
                fprintf(out, "\"%s\", ", projections[target]);
            }
        }
        /* Queries, keys and values are one matmul. */
        fputs(training->lora.targets % (1U << TARGET_O) ? "\"wqkv\"]),\n" : "]),\n", out);
    }
    fputs("        ],\n", out);
}

/* Each process writes its own copy, since the hosts may share no folder. */
static void write_module(FILE *out, const Launch *launch, const Flavor *flavor, bool deepep)
{
    const Job *job = launch->job;
    bool quantised = precision_is_quantised(job->training.precision);
    fputs("CONFIG_FOLDER=$(mktemp -d)\n"
          "export PYTHONPATH=\"$CONFIG_FOLDER${PYTHONPATH:+:$PYTHONPATH}\"\n"
          "cat >\"$CONFIG_FOLDER/meshplan_config.py\" <<'PYTHON'\n",
          out);
    fputs(quantised ? "from torchtitan.components import quantization\n" : "", out);
    fputs(job->training.lora.rank ? "from torchtitan.components.lora import LoRAConverter\n" : "",
          out);
    fputs(job->model.mtp_layers ? "from torchtitan.models.deepseek_v3.mtp import MTPLoss\n" : "",
          out);
    fprintf(out,
            "from torchtitan.models.%s import config_registry, model_registry\n\n\n"
            "def planned():\n    config = config_registry.%s()\n"
            "    config.model_spec = model_registry(\n        \"%s\",\n",
            flavor->module, flavor->config, flavor->name);
    fputs(deepep ? "        moe_comm_backend=\"deepep\",\n" : "", out);
    if (job->model.mtp_layers) {
        fprintf(out, "        num_mtp_layers=%d,\n", job->model.mtp_layers);
    }
    if (quantised || job->training.lora.rank) {
        write_converters(out, job);
    }
    fputs("    )\n", out);
    if (job->model.mtp_layers) {
        fprintf(out, "    config.loss = MTPLoss.Config(global_vocab_size=%d)\n", job->model.vocab);
    }
    fputs("    return config\nPYTHON\n\n", out);
}

/* torchtitan has no options for a model's architecture. It takes a Python function that returns the
 * whole configuration, which also decides the number format, the dispatcher and LoRA. Writes that
 * function if none of its own will do, and returns the options that select it. */
static Phrase write_config(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    Flavor flavor;
    bool deepep = launch->plan.config.ep > 1 && launch->plan.config.dispatcher == DISPATCH_DEEPEP;
    if (!find_flavor(job, &flavor)) {
        fputs(deepep ? "# meshplan: software.moe_dispatcher=deepep\n" : "", out);
        return phrase(
            "--module \"${MODULE:?set it to the module that defines this model}\"\n    "
            "--config \"${CONFIG:?set it to the function that returns its configuration}\"");
    }
    if (flavor.exact && !deepep && !job->model.mtp_layers && !job->training.lora.rank &&
        !precision_is_quantised(job->training.precision)) {
        return phrase("--module %s\n    --config %s", flavor.module, flavor.config);
    }
    write_module(out, launch, &flavor, deepep);
    return phrase("--module meshplan_config\n    --config planned");
}

/* One word for each chunk: its modules, between commas. */
static void write_modules(FILE *out, const Split *split)
{
    write_option(out, "--parallelism.module_fqns_per_model_part");
    for (int chunk = 0, layer = 0; chunk < split->count; chunk++) {
        const char *comma = chunk == 0 ? "," : "";
        fputs(chunk == 0 ? "        tok_embeddings" : "        ", out);
        for (int i = 0; i < split->layers[chunk]; i++, comma = ",") {
            fprintf(out, "%slayers.%d", comma, layer++);
        }
        if (chunk == split->count - 1) {
            fprintf(out, "%snorm,lm_head", comma);
        }
        fputs(*comma || chunk == split->count - 1 ? "\n" : "''\n", out);
    }
}

/* torchtitan counts the embedding and the head as so many layers, and deals that total evenly,
 * with the remainder to the first chunks. */
static bool deals_split(const Split *split, int layers, int first, int last)
{
    int total = layers + first + last;
    int each = total / split->count;
    bool same = first <= each && last <= each && each > 0 &&
                ceil_div(total, ceil_div(total, split->count)) == split->count;
    for (int chunk = 0; chunk < split->count && same; chunk++) {
        int ends = (chunk == 0 ? first : 0) + (chunk == split->count - 1 ? last : 0);
        same = split->layers[chunk] + ends == each + (chunk < total % split->count);
    }
    return same;
}

static void write_stages(FILE *out, const Launch *launch)
{
    const Plan *plan = &launch->plan;
    const Split *split = &plan->split;
    int layers = launch->job->model.layers;
    /* It deals at least two chunks to a rank under a looped schedule. */
    bool dealt = plan->config.chunks > 1 || plan->config.schedule != SCHEDULE_ZERO_BUBBLE;
    int most = 2 * ceil_div(layers, split->count);
    for (int first = 0; dealt && first <= most; first++) {
        for (int last = 0; last <= most; last++) {
            if (deals_split(split, layers, first, last)) {
                write_option(out, "--parallelism.pipeline_parallel_layers_per_stage %d",
                             ceil_div(layers + first + last, split->count));
                write_option(out, "--parallelism.pipeline_parallel_first_stage_less_layers %d",
                             first);
                write_option(out, "--parallelism.pipeline_parallel_last_stage_less_layers %d",
                             last);
                return;
            }
        }
    }
    write_modules(out, split);
}

static void write_parallelism(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    write_option(out, "# The layout");
    write_option(out, "--parallelism.data_parallel_replicate_degree %d",
                 config->dp * config->cp / config->shard);
    write_option(out, "--parallelism.data_parallel_shard_degree %d", config->shard / config->cp);
    write_option(out, "--parallelism.fsdp_reshard_after_forward %s",
                 config->zero == 3 ? "default" : "never");
    write_option(out, "--parallelism.tensor_parallel_degree %d", config->tp);
    write_option_if(out, config->tp > 1, "--parallelism.%senable_sequence_parallel",
                    config->sequence_parallel ? "" : "no_");
    write_option(out, "--parallelism.context_parallel_degree %d", config->cp);
    write_option(out, "--parallelism.expert_parallel_degree %d", config->ep);
    write_option(out, "--parallelism.pipeline_parallel_degree %d", config->pp);
    if (config->pp > 1) {
        write_option(out, "--parallelism.pipeline_parallel_schedule %s",
                     SCHEDULES[config->schedule]);
        write_option(out, "--parallelism.num_pp_microbatches %d", round_micro_batches(config));
        write_stages(out, launch);
    }
}

static void write_training(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    long long sequence = job->training.sequence;
    write_option(out, "# The batch, precision and kernels");
    /* First, because only an option without an underscore ends the list of modules. */
    write_option(out, "--training.dtype %s",
                 job->training.weights == PRECISION_FP32 && !job->training.lora.rank ? "float32"
                                                                                     : "bfloat16");
    write_option(out, "--training.max_context_length %lld", sequence);
    write_option(out, "--training.num_tokens_per_microbatch_per_dp_rank %lld",
                 sequence * config->micro_batch);
    write_option(out, "--training.num_tokens_per_train_step %lld", sequence * config->global_batch);
    write_option(out, "--training.mixed_precision_param bfloat16");
    write_option(out, "--training.mixed_precision_reduce float32");
    write_option_if(out, config->offload != OFFLOAD_NONE, "--training.enable_cpu_offload");
    write_option_if(out, !job->software.cuda_graphs || config->pp * config->ep > 1,
                    "--training.disable_cuda_graphs");
    if (job->training.optimizer == OPTIMIZER_ADAM) {
        bool narrow_moments =
            job->training.master_weights && job->training.optimizer_precision != PRECISION_FP32;
        write_option(out, "--optimizer.implementation %s",
                     narrow_moments                  ? "fused_opt_states_bf16"
                     : job->software.fused_optimizer ? "fused"
                                                     : "foreach");
    }
    /* The option exists only where the configuration's loss is chunked, as all of its own are. */
    write_option_if(out, !job->model.mtp_layers && find_flavor(job, &(Flavor){0}),
                    "--loss.num_chunks %d",
                    job->software.chunked_loss ? job->software.behaviour.loss_chunks : 1);
    write_option(out, "--compile.%senable", job->software.compile ? "" : "no_");
    write_option_if(out, job->software.compile, "--compile.components 'model,loss'");
    write_option(out, "--compile.%senable_async_tensor_parallel",
                 launch->plan.overlaps.tp && job->software.compile ? "" : "no_");
}

static bool write_torchtitan(FILE *out, const Launch *launch)
{
    bool written = begin_script(
        out, launch,
        "Run it on each host, in a checkout of torchtitan. It passes on your own options, such as "
        "those for the tokenizer's folder, the steps and checkpoints.");
    fputs("export PYTORCH_ALLOC_CONF=expandable_segments:True\n\n", out);
    Phrase config = write_config(out, launch);
    fputs("ARGS=(\n", out);
    write_option(out, "%s", config.text);
    write_parallelism(out, launch);
    write_training(out, launch);
    fputs(")\n", out);
    fputs(forces_balance(launch->job) ? "if (($# == 0)); then\n    set -- " FORCE_BALANCE "\nfi\n"
                                      : "",
          out);
    write_torch_launch(out, launch, "-m torchtitan.train", /* the subcommand must come last */
                       phrase("\"${ARGS[@]}\" \"$@\" activation-checkpoint:%s",
                              RECOMPUTE_NAMES[launch->plan.config.recompute])
                           .text);
    return written;
}

const Exporter TORCHTITAN_EXPORTER = {
    .name = "torchtitan",
    .title = "torchtitan, at commit b5bcd76c (2026-08-21)",
    .profile = "torchtitan",
    .prepare = prepare,

    .write = write_torchtitan,
};
