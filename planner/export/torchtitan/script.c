/* A plan as torchtitan's options, over the configuration that recipe.c writes. */
#include "costmodel/integers.h"
#include "planner/export/torchtitan/recipe.h"

#define VERSION "0.3.0"
#define FORCE_BALANCE "--debug.moe_force_load_balance"

static const char *const SCHEDULES[SCHEDULE_COUNT] = {
    [SCHEDULE_1F1B] = "1F1B",
    [SCHEDULE_INTERLEAVED] = "Interleaved1F1B",
    [SCHEDULE_GPIPE] = "GPipe",
    [SCHEDULE_ZERO_BUBBLE] = "InterleavedZeroBubble",
    [SCHEDULE_ZERO_BUBBLE_V] = "ZBVZeroBubble",
    [SCHEDULE_DUALPIPE_V] = "DualPipeV",
};

/* Each is of a feature that the job turns on by name. */
static void note_lost_features(Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    const struct {
        bool lost;
        Switch which;
        const char *words;
    } features[] = {
        {!torchtitan_chunks_loss(job), SWITCH_CHUNKED_LOSS,
         "chunked_loss beside prediction layers"},
        {!job->software.compile, SWITCH_TP_OVERLAP, "tp_overlap without compile"},
        {config->pp * config->ep > 1, SWITCH_CUDA_GRAPHS, "cuda_graphs beside pp or ep"},
        {true, SWITCH_EP_OVERLAP, "ep_overlap"},
    };
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        Job lesser = *job;
        if (features[i].lost && *job_switch(&lesser, features[i].which)) {
            *job_switch(&lesser, features[i].which) = false;
            note_lost_feature(launch, &lesser,
                              phrase("torchtitan cannot have %s", features[i].words).text);
        }
    }
    if (job->training.dropout) {
        notes_warn(
            &launch->caveats,
            "torchtitan cannot apply dropout, as the estimate assumes, so the run may beat it");
    }
}

static bool prepare(Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    if (config->pp > 1 && !SCHEDULES[config->schedule]) {
        return obstructed(launch, "it has no %s schedule", SCHEDULE_NAMES[config->schedule]);
    }
    if (config->shard % config->cp != 0) {
        return obstructed(launch, "it shards the weights over all of cp");
    }
    note_lost_features(launch);
    note_unkept(launch);
    note_forced_balance(launch, FORCE_BALANCE);
    Expressible can = {.optional = BIT(SWITCH_COMPILE) | BIT(SWITCH_CHUNKED_LOSS) |
                                   BIT(SWITCH_FUSED_OPTIMIZER),
                       .always = BIT(SWITCH_GROUPED_GEMM),
                       .rounds = true};
    return settle_features(launch, can) && prepare_torchtitan_recipe(launch) &&
           settle_ranks(launch);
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
        write_option(out, "--parallelism.pipeline_parallel_microbatch_size %d",
                     config->micro_batch);
        write_stages(out, launch);
    }
}

static void write_training(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;

    write_option(out, "# The batch, precision and kernels");
    /* First, because only an option without an underscore ends the list of modules. */
    write_option(out, "--training.dtype %s",
                 job->training.weights == PRECISION_FP32 && !job->training.lora.rank ? "float32"
                                                                                     : "bfloat16");
    write_option(out, "--training.seq_len %d", job->training.sequence);
    write_option(out, "--training.local_batch_size %d", /* of one run of the pipeline */
                 config->micro_batch * (config->pp > 1 ? round_micro_batches(config) : 1));
    write_option(out, "--training.global_batch_size %d", config->global_batch);
    write_option(out, "--training.mixed_precision_param bfloat16");
    write_option(out, "--training.mixed_precision_reduce float32");
    write_option_if(out, config->offload != OFFLOAD_NONE, "--training.enable_cpu_offload");
    write_option_if(out, !job->software.cuda_graphs || config->pp * config->ep > 1,
                    "--training.disable_cuda_graphs");
    bool narrow_moments =
        job->training.master_weights && job->training.optimizer_precision != PRECISION_FP32;
    write_option(out, "--optimizer.implementation %s",
                 narrow_moments                  ? "fused_opt_states_bf16"
                 : job->software.fused_optimizer ? "fused"
                                                 : "foreach");
    write_option_if(out, torchtitan_chunks_loss(job), "--loss.num_chunks %d",
                    job->software.behaviour.loss_chunks);
    write_option(out, "--compile.%senable", job->software.compile ? "" : "no_");
    write_option_if(out, job->software.compile, "--compile.components 'model,loss'");
    write_option(out, "--compile.%senable_async_tensor_parallel",
                 launch->plan.overlaps.tp && job->software.compile ? "" : "no_");
}

/* Each host writes its own copy of the recipe, since the hosts may share no folder. */
static bool write_torchtitan(FILE *out, const Launch *launch)
{
    bool written = begin_script(
        out, launch,
        "Run it on each host, after `pip install torchtitan==" VERSION "`. Give it the options for "
        "your data, tokenizer, steps and checkpoints, such as --hf_assets_path. With none, it "
        "times 20 steps on random tokens.");
    fputs("export PYTORCH_ALLOC_CONF=expandable_segments:True\n\n"
          "RECIPE_FOLDER=$(mktemp -d)\n"
          "export PYTHONPATH=\"$RECIPE_FOLDER${PYTHONPATH:+:$PYTHONPATH}\"\n"
          "cat >\"$RECIPE_FOLDER/meshplan_recipe.py\" <<'PYTHON'\n",
          out);
    write_torchtitan_recipe(out, launch);
    fprintf(out, "PYTHON\n\nRECIPE=planned\nif (($# == 0)); then\n    RECIPE=timed\n%sfi\nARGS=(\n",
            forces_balance(launch->job) ? "    set -- " FORCE_BALANCE "\n" : "");
    write_option(out, "--module meshplan_recipe");
    write_option(out, "--config \"$RECIPE\"");
    write_parallelism(out, launch);
    write_training(out, launch);
    fputs(")\n", out);
    write_torch_launch(out, launch, "-m torchtitan.train", /* the subcommand must come last */
                       phrase("\"${ARGS[@]}\" \"$@\" activation-checkpoint:%s",
                              RECOMPUTE_NAMES[launch->plan.config.recompute])
                           .text);
    return written;
}

const Exporter TORCHTITAN_EXPORTER = {
    .name = "torchtitan",
    .title = "torchtitan " VERSION ", on PyTorch 2.14",
    .profile = "torchtitan",
    .prepare = prepare,
    .write = write_torchtitan,
};
