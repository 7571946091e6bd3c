/* Each framework's options as a job. Expected values are worked out from the frameworks' rules. */
#include "inputs/launch/launch.h"
#include "tests/support/command.h"
#include "tests/support/reading.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static Notes notes;
static char printed[1 << 14];

/* Returns the job's text, or NULL with notes.error set. */
static const char *try_import(LaunchFramework framework, const char *text, const char *cluster,
                              const char *devices)
{
    Setting settings[] = {{"cluster", cluster, "--cluster"}, {"devices", devices, "--devices"}};
    memset(&notes, 0, sizeof notes);
    char *job =
        import_launch(&(LaunchSource){framework, .path = "run", .text = text, .settings = settings,
                                      .setting_count = !!cluster + !!devices},
                      &notes);
    bool imported = job != NULL;
    snprintf(printed, sizeof printed, "%s", job ? job : "");
    free(job);
    return imported ? printed : NULL;
}

static const Job *imported(LaunchFramework framework, const char *text, const char *cluster,
                           const char *devices)
{
    cr_assert(try_import(framework, text, cluster, devices), "%s", notes.error);
    const Reading *reading = try_reading(printed, "");
    cr_assert(!*reading->notes.error, "%s in\n%s", reading->notes.error, printed);
    return &reading->job;
}

#define SHAPE                                                                                      \
    " --num-layers 24 --hidden-size 2048 --num-attention-heads 16 --seq-length 1024 "              \
    "--micro-batch-size 2 "
#define TORCHRUN "torchrun --nnodes 4 --nproc_per_node 8 pretrain_gpt.py --vocab-size 1000" SHAPE

static const Job *megatron(const char *options)
{
    char script[2048];
    snprintf(script, sizeof script, TORCHRUN "%s", options);
    return imported(LAUNCH_MEGATRON, script, "dgx-b200", NULL);
}

static int pinned(const Job *job, LayoutKey key)
{
    cr_assert(job->pins.choices[key].count == 1, "%s is not pinned in\n%s", LAYOUT_KEY_NAMES[key],
              printed);
    return job->pins.choices[key].values[0];
}

static const char *split_of(const Job *job)
{
    static char text[256];
    *text = '\0';
    for (int i = 0; i < job->pins.split.count; i++) {
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%d", i ? " " : "",
                 job->pins.split.layers[i]);
    }
    return text;
}

static bool warned(const char *part)
{
    bool found = false;
    for (int i = 0; i < notes.warning_count; i++) {
        found |= strstr(notes.warnings[i], part) != NULL;
    }
    return found;
}

Test(launch, megatrons_defaults_are_pinned)
{
    const Job *job =
        megatron("--max-position-embeddings 1024 --num-query-groups 2 --num-experts 4");
    const Model *model = &job->model;
    const Software *software = &job->software;
    cr_expect(model->ffn == 8192 && !model->gated && model->tied_embeddings &&
              model->positions == 1024);
    cr_expect(model->kv_heads == 16 && warned("without --group-query-attention"));
    cr_expect(model->moe.top_k == 2 && model->moe.expert_ffn == 8192);
    cr_expect(!software->dp_overlap && !software->param_overlap && !software->tp_overlap &&
              !software->ep_overlap && !software->cuda_graphs && software->flash_attention);
    cr_expect(job->devices.max == 32 && job->training.global_batch.max == 2 * 32);
    cr_expect(pinned(job, KEY_ZERO) == 0 && pinned(job, KEY_RECOMPUTE) == RECOMPUTE_NONE &&
              pinned(job, KEY_DISPATCHER) == DISPATCH_ALL_GATHER &&
              !pinned(job, KEY_SEQUENCE_PARALLEL));
    cr_expect(job->training.gradients == PRECISION_FP32 && warned("trains in fp32"));
    /* 4 x 2048 x 2 / 3 = 5461, down to a multiple of 64 */
    cr_expect_eq(megatron("--swiglu")->model.ffn, 5440);
    cr_expect_eq(pinned(megatron("--num-experts 4 --tensor-model-parallel-size 2"), KEY_ETP), 2);
}

Test(launch, megatrons_ways_of_dealing_layers)
{
    static const struct {
        const char *options;
        int chunks;
        const char *split;
    } cases[] = {
        {"--num-layers-per-virtual-pipeline-stage 2", 3, ""},
        {"--decoder-first-pipeline-num-layers 3", 1, "3 7 7 7"},
        {"--decoder-first-pipeline-num-layers 6 --decoder-last-pipeline-num-layers 2 "
         "--num-virtual-stages-per-pipeline-rank 2",
         2, "3 4 4 1 3 4 4 1"},
        {"--num-layers 22 --account-for-embedding-in-pipeline-split "
         "--account-for-loss-in-pipeline-split --num-layers-per-virtual-pipeline-stage 3",
         2, "2 3 3 3 3 3 3 2"},
        {"--pipeline-model-parallel-layout 'E|(tttt|)*5,t*4m|L'", 2, "0 4 4 4 4 4 4 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char options[512];
        snprintf(options, sizeof options, "--pipeline-model-parallel-size 4 %s", cases[i].options);
        const Job *job = megatron(options);
        cr_expect_eq(pinned(job, KEY_CHUNKS), cases[i].chunks, "%s", options);
        cr_expect_str_eq(split_of(job), cases[i].split, "%s gives %s", options, split_of(job));
    }
    cr_expect(!*split_of(megatron("--pipeline-model-parallel-size 16")) && warned("would stop"));
}

Test(launch, megatrons_experts_windows_and_formats)
{
    const Job *job = megatron(
        "--num-experts 8 --moe-layer-freq '([0]*3+[1]*21)' --moe-ffn-hidden-size 512 "
        "--moe-shared-expert-intermediate-size=1024 --window-size 127,0 --window-attn-skip-freq 2");
    cr_expect(job->model.moe.dense_layers == 3 && job->model.moe.every == 1 &&
              job->model.moe.shared_experts == 2);
    cr_expect(job->model.window.size == 128 && job->model.window.full_every == 2);
    cr_expect_eq(megatron("--num-experts 8 --moe-layer-freq ([0]+[1])*12")->model.moe.every, 2);
    job = megatron("--num-experts 8 --moe-layer-freq [1]*20+[0]*4");
    cr_expect(model_expert_layers(&job->model, 24) == 20 && warned("not in the same places"));
    cr_expect_eq(megatron("--fp16")->training.gradients, PRECISION_FP16);
    cr_expect_eq(megatron("--bf16 --grad-reduce-in-bf16")->training.gradients, PRECISION_BF16);
    cr_expect_eq(megatron("--bf16 --fp8-format e4m3 --fp8-recipe mxfp8")->training.precision,
                 PRECISION_MXFP8);
    cr_expect_eq(megatron("--bf16 --fp4-format e2m1")->training.precision, PRECISION_NVFP4);
    cr_expect_eq(megatron("--step-batch-size-schedule '0:32 1B:128'")->training.global_batch.max,
                 128);
    cr_expect_eq(megatron("--global-batch-size 64 --train-iters 10")->training.total_tokens,
                 10 * 64 * 1024);
}

Test(launch, megatrons_sharding_and_recomputation)
{
    const Job *job = megatron(
        "--use-distributed-optimizer --tensor-model-parallel-size 2 --context-parallel-size 2");
    cr_expect(pinned(job, KEY_ZERO) == 1 && pinned(job, KEY_SHARD) == 16 &&
              pinned(job, KEY_CP_MODE) == CP_RING);
    job = megatron("--use-megatron-fsdp --num-distributed-optimizer-instances 4");
    cr_expect(pinned(job, KEY_ZERO) == 3 && pinned(job, KEY_SHARD) == 8 &&
              job->software.param_overlap);
    job =
        megatron("--recompute-granularity full --recompute-method block --recompute-num-layers 5");
    cr_expect(pinned(job, KEY_RECOMPUTE) == RECOMPUTE_FULL &&
              pinned(job, KEY_RECOMPUTE_LAYERS) == 5);
    job = megatron(
        "--recompute-granularity full --recompute-method uniform --recompute-num-layers 5");
    cr_expect(!job_pins(job, KEY_RECOMPUTE_LAYERS));
    cr_expect_eq(pinned(megatron("--checkpoint-activations"), KEY_RECOMPUTE), RECOMPUTE_FULL);
    cr_expect_eq(pinned(megatron("--recompute-activations"), KEY_RECOMPUTE), RECOMPUTE_SELECTIVE);
    cr_expect_eq(megatron("--use-tp-pp-dp-mapping")->pins.order.axis[3], GROUP_DP);
}

Test(launch, the_devices_come_from_any_launcher)
{
    static const struct {
        const char *launcher;
        int devices;
    } cases[] = {
        {"python -m torch.distributed.run --nproc-per-node=4", 4},
        {"#SBATCH --nodes=3\n#SBATCH --ntasks-per-node=8\nsrun python", 24},
        {"#SBATCH -N 3\n#SBATCH --gpus-per-node=4\nsrun torchrun --nnodes=$SLURM_NNODES "
         "--nproc_per_node=gpu",
         12},
        {"#SBATCH --nodes=5\nsrun -l python -u", 40},
        {"srun -N 2 --ntasks 16 python", 16},
        {"mpirun -np 48 python", 48},
        {"deepspeed --num_nodes 2 --num_gpus 4", 8},
        {"$PROFILER torchrun --nnodes=1:2 --nproc_per_node 8", 16},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char script[512];
        snprintf(script, sizeof script, "%s pretrain_gpt.py --vocab-size 1000" SHAPE,
                 cases[i].launcher);
        cr_expect_eq(imported(LAUNCH_MEGATRON, script, "dgx-h100", NULL)->devices.max,
                     cases[i].devices, "%s", script);
    }
}

Test(launch, what_it_assumes_or_leaves_out_draws_a_warning)
{
    static const char *const cases[][2] = {
        {TORCHRUN "$EXTRA_ARGS", "holds $EXTRA_ARGS"},
        {TORCHRUN "\\\n# --fp16 \\\n --swiglu", "Line 3 starts with --swiglu"},
        {". cluster.env\n" TORCHRUN, "reads cluster.env, which was not found"},
        {"for tp in 1 2; do " TORCHRUN "--tensor-model-parallel-size $tp; done",
         "2 training commands"},
        {TORCHRUN "--tensor-model-parallel-size 16 --pipeline-model-parallel-size 4",
         "a multiple of 64 devices, and there are 32"},
        {TORCHRUN "--use-sharp",
         "Not priced, although they change the step's time or memory: --use-sharp"},
        {"python x.py" SHAPE "--tokenizer-model /a/Meta-Llama-3-8B",
         "vocabulary is taken to be 128256"},
        {"OPTIONS=\"" SHAPE "\"", "the number of devices (--devices)"},
        {"--num-layers 2\n--hidden-size 64\n--num-attention-heads 2\n", "(--set model.vocab=N)"},
        {"$ cat log\n+ export A=1\nit's running\n+ " TORCHRUN "--lr 1\n",
         "Ignored, and listed at the end of the job: --lr."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(try_import(LAUNCH_MEGATRON, cases[i][0], NULL, NULL), "%s", notes.error);
        cr_expect(warned(cases[i][1]), "no \"%s\" in\n%s", cases[i][1], printed);
    }
}

Test(launch, bad_input_is_refused_at_its_place)
{
    static const struct {
        LaunchFramework framework;
        const char *text;
        const char *error;
    } cases[] = {
        {LAUNCH_MEGATRON, TORCHRUN "\\\n --tensor-model-parallel-size $TP",
         "run:2:2: --tensor-model-parallel-size: depends on $TP, which the script does not set; "
         "expected --env TP=VALUE"},
        {LAUNCH_MEGATRON, TORCHRUN "--global-batch-size $(cat n)",
         "depends on $(cat n), which only running"},
        {LAUNCH_MEGATRON, "[ -f x ] && A=--swiglu\n" TORCHRUN "$A",
         "--swiglu: depends on the condition on line 1"},
        {LAUNCH_MEGATRON, TORCHRUN "--global-batch-size 1,024",
         "cannot use '1,024'; expected a number"},
        {LAUNCH_MEGATRON, TORCHRUN "--context-parallel-size 0", "cannot use '0'"},
        {LAUNCH_MEGATRON, TORCHRUN "--context-parallel-size", "has no value"},
        {LAUNCH_MEGATRON, TORCHRUN "--recompute-granularity ful", "did you mean full?"},
        {LAUNCH_MEGATRON, TORCHRUN "--hybrid-layer-pattern M-X*",
         "expected at most 1024 of the blocks"},
        {LAUNCH_MEGATRON, TORCHRUN "--overlap-param-gather", "expected --overlap-grad-reduce too"},
        {LAUNCH_MEGATRON, TORCHRUN "--num-experts 2 --moe-layer-freq [1]*99999999999",
         "lists too much"},
        {LAUNCH_MEGATRON,
         TORCHRUN "--pipeline-model-parallel-size 2 --pipeline-model-parallel-layout 'Et*4|t*4L'",
         "places 8 layers; expected the model's 24"},
        {LAUNCH_MEGATRON, "python pretrain_bert.py" SHAPE,
         "run:1:1: pretrain_bert.py: trains another kind"},
        {LAUNCH_MEGATRON, "", "run: holds no options of Megatron"},
        {LAUNCH_TORCHTITAN, TORCHRUN, "holds no options of torchtitan"},
        {LAUNCH_TORCHTITAN, "[training]\nseq_len = 1\nseq_len = 2",
         "run:3:1: training.seq_len: is given twice"},
        {LAUNCH_TORCHTITAN, "[model]\nflavor = \"8B\n", "run:2:10: the string is never closed"},
        {LAUNCH_TORCHTITAN, "[training]\nseq_len 4", "run:2:9: training.seq_len: has no value"},
        {LAUNCH_TORCHTITAN, "CONFIG_FILE=a.toml ./run_train.sh", "cannot find a.toml"},
        {LAUNCH_TORCHTITAN, "[model]\n''={''={''=1}}", "run:2:3: model: a key is empty"},
        {LAUNCH_MAXTEXT, "ici_data_parallelism: -1", "-1 for one ici axis only"},
        {LAUNCH_MAXTEXT, "global_parameter_scale=3", "expected a power of two"},
        {LAUNCH_MAXTEXT, "per_device_batch_size: 0.5",
         "run:1:1: per_device_batch_size: 0.5 gives each replica 0.5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect(!try_import(cases[i].framework, cases[i].text, NULL, NULL), "%s", cases[i].text);
        cr_expect(strstr(notes.error, cases[i].error), "expected \"%s\" in \"%s\"", cases[i].error,
                  notes.error);
    }
}

Test(launch, of_several_starts_in_a_log_the_last_stands)
{
#define DUMP(tp)                                                                                   \
    "[default0]:------ arguments ------\n[default0]:  num_layers ...... 4\n"                       \
    "[default0]:  hidden_size ..... 64\n[default0]:  num_attention_heads ... 4\n"                  \
    "[default0]:  seq_length ... 32\n[default0]:  micro_batch_size ... 1\n"                        \
    "[default0]:  padded_vocab_size ... 256\n[default0]:  world_size ... 8\n"                      \
    "[default0]:  tensor_model_parallel_size ... " tp "\n[default0]:--- end of arguments ---\n"
    const Job *job =
        imported(LAUNCH_MEGATRON, DUMP("2") "it's (broken\n" DUMP("4") "  world_size ..... 1\n",
                 "dgx-h100", NULL);
    cr_expect(pinned(job, KEY_TP) == 4 && job->devices.max == 8 && job->model.vocab == 256);
    cr_expect(warned("differ in tensor_model_parallel_size"));
}

Test(launch, torchtitans_command_line_lies_over_its_config)
{
    const Job *job = imported(
        LAUNCH_TORCHTITAN,
        "NGPU=64 MODULE=llama3 CONFIG=llama3_70b ./run_train.sh "
        "--parallelism.pipeline-parallel-degree 4 "
        "--parallelism.num_pp_microbatches=8 --parallelism.no-enable-sequence-parallel "
        "--training.num_tokens_per_microbatch_per_dp_rank 16384 activation-checkpoint:none",
        "dgx-h100", NULL);
    cr_expect(job->model.layers == 80 && job->training.sequence == 8192 &&
              pinned(job, KEY_TP) == 8);
    cr_expect(pinned(job, KEY_MICRO_BATCH) == 2 && job->training.global_batch.max == 2 * 8 * 2);
    cr_expect(pinned(job, KEY_ZERO) == 3 && pinned(job, KEY_SHARD) == 2 &&
              !pinned(job, KEY_SEQUENCE_PARALLEL));
    cr_expect(pinned(job, KEY_RECOMPUTE) == RECOMPUTE_NONE && !job->software.tp_overlap);
    cr_expect_str_eq(split_of(job), "20 21 20 19"); /* 82 is dealt as 21 21 20 20 */
    job = imported(LAUNCH_TORCHTITAN,
                   "torchrun --nproc_per_node 8 -m torchtitan.train --config llama3_8b_mxfp8",
                   "dgx-b200", NULL);
    cr_expect(job->training.precision == PRECISION_MXFP8 &&
              pinned(job, KEY_RECOMPUTE) == RECOMPUTE_SELECTIVE);
    cr_expect(
        try_import(LAUNCH_TORCHTITAN, "python -m torchtitan.train --config ours", NULL, NULL) &&
        warned("The config ours") && warned("the model (--model)"));
}

Test(launch, torchtitans_toml_and_older_logs)
{
    const Job *job =
        imported(LAUNCH_TORCHTITAN,
                 "model = {name = 'qwen3', flavor = \"0.6B\"}\njob.description = '''a\n# "
                 "b'''\n[parallelism]\n"
                 "pipeline_parallel_degree = 2\nfsdp_reshard_after_forward = "
                 "'never'\nmodule_fqns_per_model_part = [\n"
                 "  [\"tok_embeddings\"], # layers.9\n  ['layers.0', 'layers.1', 'layers.2', "
                 "'layers.3', 'layers.4', 'layers.5', 'layers.6', "
                 "'layers.7', 'layers.8', 'layers.9', 'layers.10', 'layers.11', 'layers.12', "
                 "'layers.13', 'layers.14', 'layers.15', 'layers.16', "
                 "'layers.17', 'layers.18', 'layers.19', 'layers.20', 'layers.21', 'layers.22', "
                 "'layers.23', 'layers.24', 'layers.25', 'layers.26', 'layers.27'],\n]\n",
                 "dgx-h100", "8");
    cr_expect(job->training.sequence == 2048 && job->training.global_batch.max == 8 * 4);
    cr_expect(pinned(job, KEY_ZERO) == 2 && pinned(job, KEY_MICRO_BATCH) == 1);
    cr_expect_str_eq(split_of(job), "0 28");
    job = imported(LAUNCH_TORCHTITAN,
                   "x - INFO - Building 2-D device mesh with ['dp_replicate', 'tp'], [4, 2]\n"
                   "x - INFO - Building llama3 8B with TransformerModelArgs(dim=4096)\n"
                   "x - INFO - Trainer is initialized with local batch size 2, global batch size "
                   "16, gradient accumulation steps 2, sequence length 4096, total steps 9\n",
                   "dgx-h100", NULL);
    cr_expect(job->devices.max == 8 && pinned(job, KEY_TP) == 2 && pinned(job, KEY_ZERO) == 0);
    cr_expect(job->training.global_batch.max == 16 && pinned(job, KEY_MICRO_BATCH) == 2 &&
              pinned(job, KEY_RECOMPUTE) == RECOMPUTE_NONE);
    job = imported(
        LAUNCH_TORCHTITAN,
        "[rank0]:INFO - Running with configs: {\n[rank0]:  \"model\": {\n[rank0]:    \"flavor\": "
        "\"8B\",\n"
        "[rank0]:    \"converters\": [\n[rank0]:      \"float8\"\n[rank0]:    ]\n[rank0]:  },\n"
        "[rank0]:  \"training\": {\n[rank0]:    \"seq_len\": 512,\n[rank0]:    \"loader\": "
        "{\n[rank0]:      \"seq_len\": 1\n[rank0]:    }\n[rank0]:  }\n[rank0]:}\n",
        "dgx-h100", "8");
    cr_expect(job->model.layers == 32 && job->training.sequence == 512 &&
              job->training.precision == PRECISION_FP8);
}

Test(launch, maxtexts_defaults_and_scale)
{
    /* 32 is five doublings: heads and MLP twice, the width twice, the layers once. */
    const Job *job = imported(LAUNCH_MAXTEXT,
                              "python3 -m MaxText.train configs/base.yml global_parameter_scale=32",
                              "v5e-256", NULL);
    cr_expect(job->model.layers == 32 && job->model.hidden == 8192 && job->model.heads == 64 &&
              job->model.ffn == 28672);
    cr_expect(job->training.sequence == 2048 && job->training.global_batch.max == 12 * 256);
    cr_expect(pinned(job, KEY_ZERO) == 3 && pinned(job, KEY_SHARD) == 256 &&
              pinned(job, KEY_RECOMPUTE) == RECOMPUTE_FULL);
    job = imported(LAUNCH_MAXTEXT,
                   "export M_MAX_TARGET_LENGTH=512\nxpk workload create --tpu-type=v6e-64 "
                   "--num-slices=4 --command \"python3 train.py "
                   "model_name=gemma2-9b dcn_pipeline_parallelism=1 ici_tensor_parallelism=4 "
                   "per_device_batch_size=0.5 gradient_accumulation_steps=3\"",
                   NULL, NULL);
    cr_expect(job->devices.max == 256 && job->model.layers == 42 && job->training.sequence == 512);
    cr_expect(job->training.global_batch.max == 384 && pinned(job, KEY_MICRO_BATCH) == 2 &&
              pinned(job, KEY_SHARD) == 16);
    cr_expect_eq(job->pins.factors[GROUP_DP].factor[2], 4); /* across the slices */
}

/* On 2 x 2 x 4, JAX gives a mesh of data 2, fsdp 4 and tensor 2 the dimensions y, z and x. */
Test(launch, maxtexts_log_is_placed_as_jax_would)
{
    const Job *job = imported(
        LAUNCH_MAXTEXT,
        "I0302 09:14:07.1 pyconfig.py:584] Config param model_name: llama2-7b\n"
        "INFO:absl:Config param ici_data_parallelism: 2\nConfig param ici_fsdp_parallelism: -1\n"
        "Config param ici_tensor_parallelism: 2\nConfig param quantization: QuantizationType.INT8\n"
        "Config param dtype: <class 'jax.numpy.bfloat16'>\nConfig param remat_policy: minimal\n"
        "Config param attention_type: AttentionType.GLOBAL\nNum_devices: 16, shape (1, 2, 1, 4)\n",
        "tpu-v5p", NULL);
    const LevelFactors *rows = job->pins.factors;
    cr_expect(rows[GROUP_TP].factor[0] == 2 && rows[GROUP_SHARD].factor[2] == 4 &&
              rows[GROUP_DP].factor[1] == 2);
    cr_expect(job->training.precision == PRECISION_INT8 &&
              pinned(job, KEY_RECOMPUTE) == RECOMPUTE_SELECTIVE);
}

/* The counts that the models' makers publish, in billions. */
Test(launch, named_models_have_their_sizes)
{
    static const struct {
        const char *name;
        double billions;
    } models[] = {
        {"llama2-13b", 13.0},    {"llama2-70b", 69.0},    {"llama3-1b", 1.24},
        {"llama3-3b", 3.21},     {"llama4-17b-16e", 108}, {"llama4-17b-128e", 400},
        {"mistral-7b", 7.24},    {"mixtral-8x22b", 141},  {"gpt3-175b", 175},
        {"gpt-oss-20b", 20.9},   {"gemma-2b", 2.51},      {"gemma-7b", 8.54},
        {"gemma2-2b", 2.61},     {"gemma2-9b", 9.24},     {"gemma2-27b", 27.2},
        {"gemma3-4b", 3.88},     {"gemma3-12b", 11.8},    {"gemma3-27b", 27.0},
        {"qwen2.5-1.5b", 1.54},  {"qwen2.5-7b", 7.61},    {"qwen2.5-14b", 14.7},
        {"qwen3-0.6b", 0.6},     {"qwen3-1.7b", 1.72},    {"qwen3-4b", 4.02},
        {"qwen3-8b", 8.19},      {"qwen3-14b", 14.8},     {"qwen3-480b-a35b", 480},
        {"deepseek2-16b", 15.7}, {"deepseek2-236b", 236}, {"deepseek_v3-236B", 236},
        {"deepseek3-671b", 671}, {"kimi-k2-1t", 1026},
    };
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        char config[128];
        snprintf(config, sizeof config, "model_name: %s", models[i].name);
        double billions =
            model_parameters(&imported(LAUNCH_MAXTEXT, config, "v5p-8", NULL)->model) / 1e9;
        cr_expect_float_eq(billions / models[i].billions, 1, 0.01, "%s has %.3f", models[i].name,
                           billions);
    }
}
