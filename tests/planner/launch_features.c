/* Features in exports and imports. */
#include "tests/support/jobs.h"
#include "tests/support/launches.h"

#define GIB 1073741824.0
#define DENSE SMALL_FLAGS "--tp 1 --cp 1 "
#define EXPERTS                                                                                    \
    " --model qwen3-30b-a3b --cluster dgx-h100 --devices 32 --sequence 2048 --global-batch 64 "    \
    "--tp 1 --cp 1 --pp 1 --ep 8 "

TestSuite(launch_features, .init = write_stand_ins);

static const char *launched(const char *target, const char *flags)
{
    return output_of(run("meshplan export --to %s %s -o run.sh && " LAUNCH "run.sh", target, flags),
                     0);
}

static const struct {
    const char *target;
    const char *flags;
    const char *given; /* in the arguments, one to a line */
    const char *absent;
} EXPORTS[] = {
    {"megatron", EXPERTS, "--qk-layernorm\n", "--moe-router-force-load-balancing"},
    {"megatron", EXPERTS "--set software.fused_permute=false", "--moe-grouped-gemm\n",
     "--moe-permute-fusion"},
    {"megatron", EXPERTS "--set model.moe.imbalance=1", "--moe-router-force-load-balancing\n",
     "--moe-expert-capacity-factor"},
    {"megatron", EXPERTS "--set model.moe.capacity_factor=1.5 --set layout.moe_dispatcher=alltoall",
     "--moe-expert-capacity-factor\n1.5\n--moe-pad-expert-input-to-capacity\n", "moe_preprocess"},
    {"megatron",
     EXPERTS "--recompute selective --set 'layout.recompute_modules=[moe, mla_up_proj]'",
     "--recompute-modules\nmoe\n--", "moe_router\n"},
    {"megatron", DENSE "--pp 1 --zero 1 --precision fp8 --set software.fp8_scaling=blockwise",
     "--fp8-recipe\nblockwise\n--fp8-param-gather\n", "hybrid"},
    {"megatron", DENSE "--pp 1 --zero 1 --set training.optimizer_precision=bf16",
     "--exp-avg-sq-dtype\nbf16\n", "--fp8-param-gather"},
    {"megatron", DENSE "--pp 1 --set software.fused_norm=false --set software.flash_version=2",
     "--flash-attention-version\n2\n--no-rope-fusion\n", "--cross-entropy-loss-fusion"},
    {"megatron", DENSE "--pp 2 --offload activations --set layout.offload_share=0.5",
     "--activation-offload-fraction\n0.5\n", "--cpu-offloading-num-layers"},
    {"torchtitan", DENSE "--pp 1", "--loss.num_chunks\n8\n--compile.enable\n", "--debug"},
    {"torchtitan", DENSE "--pp 1 --set software.compile=false --set software.chunked_loss=false",
     "--compile.no_enable\n", "--loss.num_chunks"},
    {"torchtitan", DENSE "--pp 1 --set training.master_weights=false",
     "--training.dtype\nbfloat16\n", "fused_opt_states_bf16"},
    /* 64 sequences over dp 4, in two rounds */
    {"torchtitan", DENSE "--pp 4 --micro-batch 1 --set layout.rounds=2",
     "--training.local_batch_size\n8\n", "--training.dtype\nbfloat16"},
    {"torchtitan", EXPERTS "--set model.moe.imbalance=1", "--debug.moe_force_load_balance\n",
     "foreach"},
    {"maxtext", EXPERTS "--set model.moe.capacity_factor=2",
     "sparse_matmul=false\nmegablox=false\ncapacity_factor=2\n", "use_random_routing"},
    {"maxtext",
     EXPERTS
     "--set model.moe.imbalance=1 --set software.chunked_loss=true --set training.dropout=true",
     "dropout_rate=0.1\nnum_vocab_tiling=8\n", "decoder_block=mixtral"},
};

Test(launch_features, exports_turn_on_and_off_what_the_estimate_assumes)
{
    for (size_t i = 0; i < COUNT_OF(EXPORTS); i++) {
        const char *words = launched(EXPORTS[i].target, EXPORTS[i].flags);
        cr_expect(strstr(words, EXPORTS[i].given) && !strstr(words, EXPORTS[i].absent), "%s:\n%s",
                  EXPORTS[i].flags, words);
    }
    json_t *config = json_of(
        run("meshplan export --to deepspeed" EXPERTS
            "--set training.master_weights=false --set software.grouped_gemm=false --zero 2"));
    cr_assert(json_is_true(json_at(config, "bf16.bf16_optimizer_states")));
    cr_assert(json_is_false(json_at(config, "expert_parallel.use_grouped_mm")));
}

Test(launch_features, the_frameworks_know_those_options)
{
    need_shared_folder();
    for (size_t i = 0; i < COUNT_OF(EXPORTS); i++) {
        bool dashed = strcmp(EXPORTS[i].target, "maxtext") != 0;
        if (strcmp(EXPORTS[i].target, "torchtitan") == 0) { /* the list is not of a release */
            continue;
        }
        const char *words = strstr(launched(EXPORTS[i].target, EXPORTS[i].flags), "train");
        for (const char *word = strchr(words, '\n') + 1; *word; word += strcspn(word, "\n") + 1) {
            size_t length = strcspn(word, "=\n");
            if (dashed ? strncmp(word, "--", 2) == 0 : word[length] == '=' && *word >= 'a') {
                assert_known(EXPORTS[i].target, word, length);
            }
        }
    }
}

Test(launch_features, routing_is_never_forced_in_a_run_with_its_own_data)
{
    Outcome outcome =
        run("meshplan export --to megatron" EXPERTS
            "--set model.moe.imbalance=1 -o run.sh && " LAUNCH "run.sh --data-path corpus");
    cr_assert_null(strstr(output_of(outcome, 0), "force-load-balancing"));
    assert_contains(outcome.err, "--moe-router-force-load-balancing, which is only for timing");
}

Test(launch_features, jax_gets_the_pool_that_the_estimate_assumes)
{
    const char *const export = "meshplan export --to maxtext" DENSE "--pp 1 --software maxtext "
                               "--set software.behaviour.pool_share";
    assert_contains(run("%s=0.8", export).out, "XLA_PYTHON_CLIENT_MEM_FRACTION:-0.80}\n");
    /* All but the margin of 3%, and the runtime's 1.5 of 79.6 GiB. */
    assert_contains(run("%s=1", export).out, "XLA_PYTHON_CLIENT_MEM_FRACTION:-0.95}\n");
    write_file("run.sh", "export XLA_PYTHON_CLIENT_MEM_FRACTION=$SHARE\n"
                         "python3 -m MaxText.train base.yml model_name=llama3-8b\n");
    const char *const import =
        "meshplan import --from maxtext run.sh --cluster dgx-h100 --devices 8";
    assert_contains(output_of(run("%s --env SHARE=.92", import), 0), "pool_share: 0.92");
    cr_assert_null(strstr(output_of(run("%s", import), 0), "pool_share"));
}

Test(launch_features, what_no_option_says_is_refused_or_noted_by_name)
{
    static const struct {
        const char *flags;
        int status;
        const char *message;
    } cases[] = {
        {"megatron" DENSE "--pp 1 --precision fp8 --set software.fp8_attention=true", 2,
         "megatron has no option for fp8_attention"},
        {"megatron" DENSE "--pp 4 --zero 0 --set training.optimizer_precision=bf16", 2,
         "has no zero 0 beside bf16 moments"},
        {"megatron" DENSE "--pp 1 --software accelerate", 0, "the job's software is accelerate"},
        {"torchtitan" EXPERTS "--set model.moe.capacity_factor=2", 2,
         "expected no capacity_factor"},
        {"torchtitan" EXPERTS "--set software.grouped_gemm=false", 0,
         "cannot turn off grouped_gemm"},
        {"torchtitan" DENSE "--pp 1 --set software.fused_norm=true", 0,
         "--set: software.fused_norm: torchtitan has no"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = run("meshplan export --to %s", cases[i].flags);
        output_of(outcome, cases[i].status);
        assert_contains(outcome.err, cases[i].message);
    }
    /* The job is megatron's until it is exported, which must not cost it a feature of the target.
     */
    Outcome outcome =
        run("meshplan export --to maxtext" DENSE "--pp 1 --set software.chunked_loss=true");
    assert_contains(outcome.out, "num_vocab_tiling=8");
    cr_assert_null(strstr(outcome.err, "do without"));
}

static json_t *imported(const char *arguments)
{
    output_of(run("meshplan import -o job.yaml --from %s", arguments), 0);
    return json_at(json_of(run("meshplan eval job.yaml --format json")), "plans.0");
}

#define ROUNDS_CASE                                                                                \
    "torchtitan \"$ROOT/tests/planner/cases/rounds.toml\" --cluster dgx-h200 --devices 4"
#define RECOMPUTE_CASE "megatron \"$ROOT/tests/planner/cases/recompute-moe.sh\" --cluster h800"

Test(launch_features, older_options_and_logs_give_their_features)
{
    json_t *plan =
        imported(ROUNDS_CASE " -- --model.converters float8 --float8.enable_fsdp_float8_all_gather "
                             "--training.compile --training.dtype bfloat16");
    cr_assert_str_eq(text_at(plan, "features.fp8_scaling"), "tensorwise");
    cr_assert(json_is_true(json_at(plan, "features.fp8_param_gather")));
    cr_assert(json_is_true(json_at(plan, "features.compile")));
    cr_assert(json_is_false(json_at(plan, "features.master_weights")));
    write_file("run.log",
               "Building 1-D device mesh with ['dp_shard'], [8]\nBuilding llama3 8B with args\n"
               "Float8 training active with recipe rowwise\nCompiling each TransformerBlock with "
               "torch.compile\n");
    plan = imported("torchtitan run.log --cluster dgx-h200");
    cr_assert_str_eq(text_at(plan, "features.fp8_scaling"), "rowwise");
    cr_assert(json_is_true(json_at(plan, "features.compile")));
    write_file("run.sh", "torchrun --nproc_per_node 8 pretrain_gpt.py --bf16 --num-layers 2 "
                         "--hidden-size 512 --num-attention-heads 8 "
                         "--vocab-size 1024 --seq-length 512 --micro-batch-size 1 --num-experts 8 "
                         "--moe-layer-recompute");
    plan = imported("megatron run.sh --cluster dgx-h100");
    cr_assert_str_eq(text_at(plan, "layout.recompute_modules.1"),
                     "moe"); /* after the default, core_attn */
    cr_assert(json_is_true(json_at(plan, "features.dropout")));
    cr_assert(json_is_false(json_at(plan, "features.grouped_gemm")));
}

/* The figures are those of the runs' own logs. */
Test(launch_features, a_pipeline_that_drains_four_times_a_step)
{
    json_t *plan = imported(ROUNDS_CASE);
    cr_assert_eq(number_at(plan, "layout.rounds"), 4);
    cr_assert(json_is_true(json_at(plan, "fits")));
    assert_near(number_at(plan, "memory.reserved_bytes"), 76.4 * GIB, 0.1);
    assert_near(number_at(plan, "step_s"), 2.90, 0.25);
#define UNDER(schedule)                                                                            \
    number_at(imported(ROUNDS_CASE " -- --parallelism.pipeline_parallel_schedule " schedule),      \
              "step_s")
    assert_near(UNDER("1F1B"), 2.88, 0.25);
    assert_near(UNDER("Interleaved1F1B"), 2.69, 0.25);
    assert_near(UNDER("ZBVZeroBubble"), 2.41, 0.25);
}

Test(launch_features, a_run_that_recomputes_its_experts_fits)
{
    json_t *plan = imported(RECOMPUTE_CASE);
    cr_assert_str_eq(text_at(plan, "layout.recompute_modules.0"), "layernorm");
    cr_assert_str_eq(text_at(plan, "layout.recompute_modules.1"), "moe");
    cr_assert(json_is_true(json_at(plan, "fits")));
}

/* The measured run forced even routing and fused the permutation, which its script does not say. */
Test(launch_features, a_run_that_recomputes_its_experts_takes_as_long_as_measured)
{
    imported(RECOMPUTE_CASE);
    json_t *report = json_of(run("meshplan eval job.yaml --format json --set model.moe.imbalance=1 "
                                 "--set software.fused_permute=true"));
    assert_near(number_at(report, "plans.0.step_s"), 22.9, 0.15);
}
