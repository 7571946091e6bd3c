#include "tests/support/jobs.h"
#include "tests/support/launches.h"

#define THIRTY_LAYERS " --model '{base: llama3-8b, layers: 30}' --cluster dgx-h100 --sequence 2048 "

static const char *launched(const char *flags)
{
    return output_of(run("meshplan export %s -o script && " LAUNCH "script", flags), 0);
}

TestSuite(export_command, .init = write_stand_ins);

Test(export_command, one_device_offloads_its_optimizer_as_zero_1)
{
#define OFFLOADING THIRTY_LAYERS "--devices 1 --global-batch 8 --offload optimizer "
    const char *words = launched(OFFLOADING "--to megatron");
    assert_contains(words, "\n--use-distributed-optimizer\n");
    assert_contains(words, "\n--optimizer-cpu-offload\n");
    const json_t *config = json_of(run("meshplan export " OFFLOADING "--zero 0 --to deepspeed"));
    assert_near(number_at(config, "zero_optimization.stage"), 1, 0);
}

Test(export_command, case_10_spells_out_an_uneven_split)
{
#define FOUR_STAGES                                                                                \
    THIRTY_LAYERS "--devices 4 --global-batch 16 --pp 4 --chunks 1 --stage-layers 7,9,9,5 "
    assert_contains(launched(FOUR_STAGES "--to megatron"), "\nEt*7|t*9|t*9|t*5L\n");
    const char *words = launched(FOUR_STAGES "--schedule 1f1b --to torchtitan");
    /* 30 + 2 + 3 layers are dealt as 9, 9, 9 and 8. */
    cr_assert_eq(number_of(words, "--parallelism.pipeline_parallel_layers_per_stage", 0), 9);
    cr_assert_eq(number_of(words, "--parallelism.pipeline_parallel_first_stage_less_layers", 0), 2);
    cr_assert_eq(number_of(words, "--parallelism.pipeline_parallel_last_stage_less_layers", 0), 3);
    assert_contains(run("meshplan export" FOUR_STAGES "--to deepspeed").out, "layers 0, 7, 16, 25");

    const char *layout = value_of(
        launched("--model deepseek-v3 --cluster dgx-h100 --devices 2048 --sequence 4096 "
                 "--global-batch 8192 --pp 16 --chunks 2 --tp 2 --cp 1 --ep 64 --to megatron"),
        "--pipeline-model-parallel-layout");
    int chunks = 1;
    int layers = 0;
    for (const char *c = layout; *c != '\n'; c++) {
        chunks += *c == '|';
        layers += *c == '*' ? (int)strtol(c + 1, NULL, 10) : 0;
    }
    cr_assert(chunks == 32 && layers == 61 && layout[0] == 'E' && strstr(layout, "mL\n"));
}

Test(export_command, case_12_sets_the_micro_batch_group)
{
#define TEN_MICRO_BATCHES                                                                          \
    " --model llama3-8b --cluster dgx-h100 --sequence 2048 --devices 4 --global-batch 10 --pp 4 "  \
    "--chunks 2 --micro-batch 1 --schedule interleaved "
    const char *words = launched(TEN_MICRO_BATCHES "--to megatron");
    cr_assert_eq(number_of(words, "--microbatch-group-size-per-virtual-pipeline-stage", 0), 5);
    cr_assert_eq(number_of(words, "--global-batch-size", 0), 10);
    cr_assert_eq(
        number_of(launched(TEN_MICRO_BATCHES "--to torchtitan"), "--training.local_batch_size", 0),
        10);
}

/* Few tokens a step make the gradients the heavier traffic, and many the activations. */
Test(export_command, case_14_selects_the_better_order_of_pp_and_dp)
{
    const char *const batches[] = {"16 --sequence 2048",
                                   "8192 --sequence 8192 --set cluster.levels.spine.latency=3ms"};
    bool swapped[2];
    for (int i = 0; i < 2; i++) {
        char flags[512];
        snprintf(flags, sizeof flags,
                 "--model llama3-8b --cluster dgx-h100 --devices 64 --tp 8 --pp 2 --dp 4 --zero 0 "
                 "--chunks 1 "
                 "--set cluster.levels.leaf.size=4 --set cluster.levels.spine.oversubscription=4 "
                 "--micro-batch 1 --global-batch %s",
                 batches[i]);
        double pp_outside_s =
            number_at(json_of(run("meshplan eval %s --order tp,cp,dp,pp --format json", flags)),
                      "plans.0.step_s");
        double dp_outside_s =
            number_at(json_of(run("meshplan eval %s --order tp,cp,pp,dp --format json", flags)),
                      "plans.0.step_s");
        const char *script = output_of(run("meshplan export %s --to megatron", flags), 0);
        swapped[i] = strstr(script, "--use-tp-pp-dp-mapping");
        cr_assert_eq(swapped[i], dp_outside_s < pp_outside_s);
        cr_assert(!strstr(script, "order of its own"));
    }
    cr_assert(!swapped[0] && swapped[1]);
}

#define CASE_17                                                                                    \
    " --model llama3-70b --cluster v5e-256 --sequence 2048 --global-batch 256 --tp 4 --dp 64 "     \
    "--zero 3 --shard 64 --sequence-parallel false "

Test(export_command, case_17_allows_the_split_dimension)
{
    const char *words = launched(CASE_17 "--to maxtext");
    cr_assert_eq(number_of(words, "ici_fsdp_parallelism", 0), 64);
    cr_assert_eq(number_of(words, "ici_tensor_parallelism", 0), 4);
    cr_assert(has_word(words, "allow_split_physical_axes=true"));
    /* JAX's own split puts tp along x; squares are MaxText's custom mesh. */
    words = launched(CASE_17 "--placement '{tp: {ici.x: 4}}' --order tp,dp --to maxtext");
    cr_assert(has_word(words, "allow_split_physical_axes=true") && !value_of(words, "custom_mesh"));
    words = launched(CASE_17 "--placement '{tp: {ici.x: 2, ici.y: 2}}' --order tp,dp --to maxtext");
    cr_assert(has_word(words, "custom_mesh=hybrid_ring_64x4"));
}

Test(export_command, a_chip_of_two_devices_doubles_the_mesh)
{
    const char *words =
        launched("--model llama3-8b --cluster tpu-v7 --devices 64 --sequence 2048 "
                 "--global-batch 256 --dp 64 --zero 3 --shard 64 --micro-batch 4 --to maxtext");
    cr_assert_eq(number_of(words, "ici_fsdp_parallelism", 0), 128);
    cr_assert(has_word(words, "per_device_batch_size=2"));
}

/* Runs the flags that a refusal offers. */
static void assert_offer_works(const char *command, const char *reason)
{
    Outcome outcome = run("%s", command);
    cr_assert(outcome.status == 2 && !*outcome.out, "%s", outcome.err);
    assert_contains(outcome.err, reason);
    const char *offer = strstr(outcome.err, "to export it, add ");
    cr_assert(offer, "%s", outcome.err);
    assert_contains(output_of(run("%s %s", command, offer + strlen("to export it, add ")), 0),
                    "Predicted step time");
}

Test(export_command, refuses_what_the_framework_cannot_reach_and_offers_what_it_can)
{
    output_of(run("meshplan plan" SMALL_FLAGS
                  "--software generic --pp 4 --schedule dualpipe --format json -o saved.json"),
              0);
    assert_offer_works("meshplan export saved.json --to megatron",
                       "megatron has no dualpipe schedule");
    assert_offer_works("meshplan export" SMALL_FLAGS "--optimizer muon --zero 3 --to megatron",
                       "has no zero 3 beside muon");
    assert_offer_works("meshplan export --model llama3-8b --cluster v5e-64 --sequence 2048 "
                       "--global-batch 64 --tp 4 --dp 16 "
                       "--placement '{tp: {ici.x: 2, ici.y: 2}}' --order tp,dp --to maxtext",
                       "the profile jax, whose export builds any mesh");
    assert_offer_works(
        "meshplan export --model qwen3-30b-a3b --cluster dgx-h100 --devices 16 --sequence 2048 "
        "--global-batch 16 --precision fp8 --ep 8 --moe-dispatcher deepep --to torchtitan",
        "in fp8 by deepep");
    assert_refused(run("meshplan export" SMALL_FLAGS "--precision fp16 --to torchtitan"),
                   "cannot train in fp16");
    assert_refused(run("meshplan export" SMALL_FLAGS "--grad-precision bf16 --to torchtitan"),
                   "cannot sum gradients in bf16");
}

Test(export_command, a_rank_is_the_same_plan_from_the_job_and_from_its_report)
{
    json_t *report = json_of(run("meshplan plan" SMALL_FLAGS "--format json | tee saved.json"));
    const char *words = launched("saved.json --rank 4 --to megatron");
    cr_assert_eq(number_of(words, "--tensor-model-parallel-size", 0),
                 number_at(report, "plans.3.layout.tp"));
    cr_assert_eq(number_of(words, "--pipeline-model-parallel-size", 0),
                 number_at(report, "plans.3.layout.pp"));
    cr_assert_str_eq(words, launched(SMALL_FLAGS "--rank 4 --to megatron"));
    assert_refused(run("meshplan export saved.json --rank 11 --to megatron"), "has no rank 11");
}

Test(export_command, a_job_for_another_framework_is_planned_again)
{
    Outcome outcome =
        run("meshplan export" SMALL_FLAGS
            "--software '{base: megatron, tp_overlap: false}' --tp 2 --to torchtitan -o a");
    assert_contains(outcome.err, "planned again under torchtitan's rules");
    output_of(
        run("meshplan export" SMALL_FLAGS
            "--software '{base: torchtitan, tp_overlap: false}' --tp 2 --to torchtitan | cmp - a"),
        0);
}

Test(export_command, bad_usage_and_overflow_write_nothing)
{
    assert_refused(run("meshplan export" SMALL_FLAGS), "--to: is missing; expected megatron,");
    assert_refused(run("meshplan export" SMALL_FLAGS "--to nemo"), "expected megatron,");
    assert_refused(run("meshplan export" SMALL_FLAGS "--to jax --rank 0"),
                   "expected a whole number");
    assert_refused(run("meshplan export" SMALL_FLAGS "--to jax --rank 2 --dp 16"),
                   "expected at most 1");
    Outcome outcome = run("meshplan export" SMALL_FLAGS "--dp 16 --zero 0 --to megatron -o script");
    cr_assert(outcome.status == 1 && run("test -e script").status != 0);
    assert_contains(outcome.err, "nothing to export: memory");
}

/* scontrol and srun stand-ins: eight hosts whose names alternate between two leaves. */
static const char *submit(const char *script)
{
    write_file(
        "bin/scontrol",
        "#!/bin/sh\nif [ \"$2\" = hostnames ]; then seq -f n%g 8; exit; fi\n"
        "echo SwitchName=a Level=0 Nodes=n[1,3,5,7]\necho SwitchName=b Level=0 Nodes=n[2,4,6,8]\n"
        "echo SwitchName=top Level=1 Nodes=n[1-8] Switches=a,b\n");
    write_file("bin/srun",
               "#!/bin/sh\necho \"srun $1 $2\"; uniq -c \"$SLURM_HOSTFILE\" | tr -d ' \\n'\n"
               "shift 6; SLURM_PROCID=9 SLURM_LOCALID=1 \"$@\"\n");
    return output_of(run("chmod +x bin/*; ln -sf \"$MESHPLAN\" bin/meshplan; export "
                         "SLURM_JOB_CPUS_PER_NODE='8(x8)' SLURM_JOB_NODELIST='n[1-8]'\n" LAUNCH
                         "%s",
                         script),
                     0);
}

#define EIGHT_HOSTS                                                                                \
    " --devices 64 --sequence 2048 --global-batch 64 --dp 64 --zero 1 --shard 64 --set "           \
    "cluster.levels.leaf.size=4 --set cluster.levels.spine.oversubscription=4 "

Test(export_command, slurm_asks_for_the_hosts_and_orders_them)
{
    const char *script =
        output_of(run("for to in megatron slurm; do meshplan export --model llama3-8b --cluster "
                      "dgx-h100" EIGHT_HOSTS "--to $to -o $to; done; cat slurm"),
                  0);
    assert_contains(script, "--nodes=8\n#SBATCH --ntasks=64\n#SBATCH --ntasks-per-node=8\n");
    assert_contains(script, "#SBATCH --switches=2\n");
    const char *out = submit("slurm megatron --lr 'one word'");
    assert_contains(
        out,
        "srun --distribution=arbitrary --ntasks=64\n8n18n38n58n78n28n48n68n8\npretrain_gpt.py\n");
    assert_contains(out, "\n--lr\none word\n");
    const char *racks =
        output_of(run("meshplan export --model llama3-8b --cluster gb200-nvl72 --devices 128 "
                      "--per-domain 64 --sequence 2048 --global-batch 128 --to slurm"),
                  0);
    assert_contains(racks, "#SBATCH --nodes=32\n");
    assert_contains(racks, "#SBATCH --segment=16\n");
    need_shared_folder();
    for (int i = 0; i < 2; i++) {
        for (const char *at = i ? racks : script; (at = strstr(at, "#SBATCH ")); at++) {
            assert_known("slurm-sbatch", at + 8, strcspn(at + 8, "=\n"));
        }
    }
    for (const char *at = strstr(script, "\nsrun "); (at = strstr(at, " --")); at++) {
        assert_known("slurm-srun", at + 1, strcspn(at + 1, "= "));
    }
}

Test(export_command, names_stay_text)
{
    const char *const names[] = {
        "a b 'c' \\\"d\\\" $(touch ran) `touch ran`; touch ran \\\\",
        "x; touch ran #SBATCH --nodes=1 \\\"\\\"\\\" coding: utf-7 \\u00e9"};
    write_file("lines.yaml",
               "model: {base: llama3-8b, name: \"a\\ntouch ran\"}\ncluster: dgx-h100");
    assert_refused(run("meshplan export lines.yaml" EIGHT_HOSTS "--to slurm"), "expected one line");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char job[1024];
        snprintf(
            job, sizeof job,
            "name: \"a\\nJOB\\ntouch ran\\n#SBATCH --nodes=1\\r\\n\"\n"
            "model: {base: llama3-8b, name: \"%s\"}\ncluster: {base: dgx-h100, name: \"%s\"}\n",
            names[i], names[i]);
        write_file("job.yaml", job);
        Outcome outcome = run("for to in megatron torchtitan maxtext deepspeed jax slurm; do\n"
                              "meshplan export job.yaml" EIGHT_HOSTS
                              "--set layout.zero=3 --to $to -o $to || exit; done");
        output_of(outcome, 0);
        output_of(run("for to in megatron torchtitan maxtext; do " LAUNCH "$to || exit; done"), 0);
        assert_contains(submit("slurm megatron"), "--distribution=arbitrary");
        cr_assert_neq(run("test -e ran").status, 0);
        cr_assert_str_eq(run("grep -c '^#SBATCH --nodes' slurm").out, "1\n");
        cr_assert_str_eq(run("grep -c '^#SBATCH --job-name=[A-Za-z0-9._-]*$' slurm").out, "1\n");
        cr_assert_str_eq(run("grep -v '^#' jax | grep -c touch; head -2 jax | grep -c coding").out,
                         "0\n0\n");
        assert_contains(text_at(json_of(run("cat deepspeed")), "_comment.1"), "touch ran");
    }
}
