/* Launchers round Megatron. Expected values are from the wrappers' own sources. */
#include "tests/support/command.h"

#include <criterion/criterion.h>

#define IMPORT "meshplan import --from megatron --cluster dgx-h100 "
#define SLIME "python3 train.py --rollout-batch-size 32 --tensor-model-parallel-size 2 "
#define SWIFT "megatron sft --tensor_model_parallel_size 2 --max_length 2048 "

static Outcome import_script(const char *script, const char *flags)
{
    write_file("run.sh", script);
    return run(IMPORT "run.sh %s", flags);
}

/* The list ends with NULL. */
static void expect_keys(Outcome outcome, const char *const *keys)
{
    for (const char *job = output_of(outcome, 0); *keys; keys++) {
        cr_expect(strstr(job, *keys), "no \"%s\" in\n%s", *keys, job);
    }
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

Test(megatron_wrappers, slime_has_its_own_defaults_and_devices)
{
    expect_keys(run(IMPORT "$ROOT/tests/planner/cases/slime.sh"),
                KEYS("launches slime", "--spec builds", "devices: 16\n", "zero: 1 ",
                     "sequence: 8192 ", "micro_batch: 1 ", "precision: bf16 "));
    /* 32 prompts x 8 samples in 2 steps; 4,096 tokens on each of 2 ranks; one node of 8. */
    expect_keys(
        import_script(SLIME "--n-samples-per-prompt 8 --num-steps-per-rollout 2 "
                            "--context-parallel-size 2 --use-dynamic-batch-size "
                            "--max-tokens-per-gpu 4096 --moe-token-dispatcher-type allgather",
                      "--model mixtral-8x7b"),
        KEYS("global_batch: 128 ", "sequence: 8192 ", "devices: 8\n", "moe_dispatcher: alltoall"));
    expect_keys(import_script(SLIME "--actor-num-nodes $N", ""), KEYS("(--devices)"));
}

Test(megatron_wrappers, swift_has_its_own_defaults_and_devices)
{
    expect_keys(run(IMPORT "$ROOT/tests/planner/cases/swift.sh --model qwen3-32b"),
                KEYS("launches ms-swift", "devices: 16\n", "zero: 1 ", "sequence: 32768 ",
                     "recompute: full ", "dropout: false "));
    expect_keys(import_script("env NPROC_PER_NODE=4 " SWIFT, "--model mixtral-8x7b"),
                KEYS("devices: 4\n", "global_batch: 16 ", "recompute: selective ", "etp: 1 ",
                     "grouped_gemm: true "));
    expect_keys(import_script(SWIFT "--use_distributed_optimizer false", ""), KEYS("zero: 0 "));
    expect_keys(import_script(SWIFT "--optimizer muon", ""), KEYS("zero: 0 "));
}

Test(megatron_wrappers, the_others_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"cd x\npython3 -m verl.trainer.main_ppo trainer.nnodes=2", "run.sh:2:1: launches verl"},
        {"python run.py policy.megatron_cfg.enabled=true", "launches NeMo RL"},
        {"python run.py ++model.tensor_model_parallel_size=2", "launches NeMo or Megatron Bridge"},
        {"./primus-cli direct -- train pretrain --num_layers 4", "launches Primus"},
        {SLIME "--train-backend fsdp", "slime, which cannot be imported with --train-backend fsdp"},
        {SWIFT "--tuner_type lora", "ms-swift, which cannot be imported with --tuner_type lora"},
        {"megatron rlhf --micro_batch_size 1", "ms-swift, which runs other models"},
        {"megatron sft job.yaml --micro_batch_size 1", "ms-swift, which lays its options over"},
        {"megatron sft --model x", "ms-swift, which is given no layout"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(import_script(cases[i][0], ""), cases[i][1]);
    }
}

/* 12 devices lie on hosts of 8 as 8 and 4, so torchrun's line has no one count. */
Test(megatron_wrappers, hosts_that_differ_keep_their_total_through_an_export)
{
    output_of(run("meshplan export --to megatron --model llama3-8b --cluster dgx-h100 --devices 12 "
                  "--sequence 4096 --global-batch 12 --tp 2 --pp 1 --cp 1 > run.sh"),
              0);
    Outcome outcome = run("meshplan import --from megatron run.sh");
    expect_keys(outcome, KEYS("devices: 12\n"));
    cr_expect(!strstr(outcome.err, "processes on a node"), "%s", outcome.err);
}
