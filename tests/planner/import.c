/* `meshplan import`, as a user runs it. */
#include "tests/support/command.h"

#include <criterion/criterion.h>

#define EXAMPLES "\"$ROOT\"/docs/examples/launch/"
#define IMPORT "meshplan import --from megatron " EXAMPLES "megatron.sbatch "

static json_t *plan_of(const char *import, const char *eval_flags)
{
    Outcome outcome =
        run("%s -o job.yaml && meshplan eval job.yaml --format json %s", import, eval_flags);
    cr_assert(outcome.status <= 1, "%s", outcome.err);
    return json_at(json_of(outcome), "plans.0");
}

Test(import, the_examples_evaluate_as_they_are)
{
    static const struct {
        const char *import;
        int devices, batch, tp, pp, chunks, shard, micro_batch;
    } cases[] = {
        {IMPORT "--cluster dgx-h100", 128, 256, 8, 4, 4, 4, 1},
        {"meshplan import --from megatron - --cluster dgx-h100 < " EXAMPLES "megatron.log", 64, 256,
         1, 4, 2, 16, 1},
        {"meshplan import --from torchtitan --cluster dgx-h100 " EXAMPLES "torchtitan.toml", 256,
         64, 8, 4, 2, 4, 1},
        {"meshplan import --from torchtitan --cluster dgx-h100 " EXAMPLES "torchtitan.log", 32, 64,
         2, 2, 4, 8, 2},
        {"meshplan import --from maxtext " EXAMPLES "maxtext.yml", 256, 512, 4, 1, 1, 32, 8},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *plan = plan_of(cases[i].import, "");
        cr_expect(number_at(plan, "devices") == cases[i].devices &&
                      number_at(plan, "global_batch") == cases[i].batch &&
                      number_at(plan, "layout.tp") == cases[i].tp &&
                      number_at(plan, "layout.pp") == cases[i].pp &&
                      number_at(plan, "layout.chunks") == cases[i].chunks &&
                      number_at(plan, "layout.shard") == cases[i].shard &&
                      number_at(plan, "layout.micro_batch") == cases[i].micro_batch,
                  "%s gives\n%s", cases[i].import, run("cat job.yaml").out);
    }
}

Test(import, the_job_follows_flags_given_to_import_or_to_eval)
{
    cr_expect_eq(number_at(plan_of(IMPORT "--cluster dgx-h100 --env PP=2", ""), "layout.shard"), 8);
    cr_expect_eq(number_at(plan_of(IMPORT "--cluster dgx-h100 --pp 2", ""), "layout.chunks"), 8);
    cr_expect_eq(
        number_at(plan_of(IMPORT, "--cluster dgx-h100 --devices 512 --tp 4"), "layout.shard"), 32);
    assert_refused(run("meshplan plan job.yaml --cluster dgx-h100 --tp 4,8"),
                   "layout.shard: `all` needs one value each");
    Outcome outcome = run(IMPORT "--cluster dgx-h100 --software generic --model llama3-8b --pp 1 "
                                 "--set cluster.levels.leaf.size=4");
    assert_contains(output_of(outcome, 0), "base: generic");
    assert_contains(outcome.out, "dp_overlap: false");
    assert_contains(outcome.out, "name: leaf");
    assert_contains(outcome.err, "--model replaces the file's own model");
}

Test(import, lists_what_it_ignored_and_what_is_missing)
{
    Outcome outcome = run(IMPORT);
    assert_contains(output_of(outcome, 0), "# Ignored: --lr, --data-path, --save\n");
    assert_contains(outcome.out, "defaults hold: $TP, $PP.");
    assert_contains(outcome.err, "does not say the cluster (--cluster)");
}

Test(import, follows_the_files_and_arguments_of_a_script_and_runs_nothing)
{
    output_of(run("mkdir s"), 0);
    write_file(
        "s/model.sh",
        "MODEL=\"--num-layers $1 --hidden-size 1024 --num-attention-heads 8 --vocab-size 999\"\n");
    write_file("s/job.slurm", "#SBATCH --ntasks-per-node=8\nsrun python pretrain_gpt.py $MODEL "
                              "--seq-length 512 --micro-batch-size $B\n");
    write_file("s/run.sh", "touch ran; B=$(touch ran)\n. \"$(dirname \"$0\")/model.sh\" "
                           "\"$1\"\nsbatch -N 2 /cluster/s/job.slurm\n");
    assert_refused(run("meshplan import --from megatron s/run.sh"),
                   "s/model.sh:1:8: --num-layers: depends on the script's argument $1");
    assert_refused(run("meshplan import --from megatron s/run.sh 6"),
                   "s/job.slurm:2:53: --micro-batch-size: depends on $(touch ran)");
    json_t *plan =
        plan_of("meshplan import --from megatron s/run.sh 6 --env B=3 --cluster dgx-h100", "");
    cr_expect(number_at(plan, "global_batch") == 3 * 16 &&
              number_at(plan, "layout.stage_layers.0") == 6);
    cr_expect_neq(run("test -e ran").status, 0);
}

Test(import, a_command_line_lies_over_the_config_that_it_names)
{
    output_of(run("cp " EXAMPLES "torchtitan.toml " EXAMPLES "maxtext.yml ."), 0);
    write_file(
        "titan.sh",
        "CONFIG_FILE=./configs/torchtitan.toml ./run_train.sh --training.local_batch_size 16\n");
    cr_expect_eq(
        number_at(plan_of("meshplan import --from torchtitan titan.sh --cluster dgx-h100", ""),
                  "global_batch"),
        128);
    write_file("ours.yml",
               "base_config: maxtext.yml\nici_tensor_parallelism: 8\nper_device_batch_size: 4\n");
    write_file("max.sh", "python3 -m MaxText.train $DIR/ours.yml per_device_batch_size=1\n");
    json_t *plan = plan_of("meshplan import --from maxtext max.sh", "");
    cr_expect(number_at(plan, "global_batch") == 256 && number_at(plan, "layout.tp") == 8);
    assert_contains(
        output_of(run("meshplan import --from maxtext ours.yml -- per_device_batch_size=3"), 0),
        "global_batch: 768");
    write_file("ours.yml", "base_config: ours.yml\nrun_name: a\n");
    assert_refused(run("meshplan import --from maxtext ours.yml"), "so long a chain");
}

Test(import, edited_options_win_over_an_exports_comments)
{
    output_of(run("meshplan export" SMALL_FLAGS
                  "--tp 2 --cp 1 --pp 1 --to megatron | sed 's/tensor-model-parallel-size "
                  "2/tensor-model-parallel-size 4/' > run.sh"),
              0);
    Outcome outcome = run("meshplan import --from megatron run.sh");
    assert_contains(outcome.err, "their placement is left out");
    cr_expect_eq(number_at(plan_of("meshplan import --from megatron run.sh", ""), "layout.tp"), 4);
}

Test(import, files_as_people_save_them_give_the_same_job)
{
    static const char *const files[][2] = {{"megatron", "megatron.sbatch"},
                                           {"megatron", "megatron.log"},
                                           {"torchtitan", "torchtitan.toml"},
                                           {"maxtext", "maxtext.yml"}};
    static const char *const savers[] = {"sed 's/$/\\r/'", "sed 's/$/  /'", "iconv -t UTF-16",
                                         "{ echo '```sh'; cat; echo '```'; }"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *clean = output_of(
            run("meshplan import --from %s - < " EXAMPLES "%s", files[i][0], files[i][1]), 0);
        for (size_t s = 0; s < COUNT_OF(savers); s++) {
            Outcome saved = run("%s < " EXAMPLES "%s | meshplan import --from %s -", savers[s],
                                files[i][1], files[i][0]);
            cr_expect_str_eq(saved.out, clean, "%s after %s: %s", files[i][1], savers[s],
                             saved.err);
        }
    }
}

Test(import, the_users_text_stays_in_its_comment)
{
    Outcome outcome = run("f=$(printf 'a\\ndevices: 1 \\342\\200\\250x: 1'); cp " EXAMPLES
                          "megatron.sbatch \"$f\"; "
                          "meshplan import --from megatron \"$f\" --cluster dgx-h100 | meshplan "
                          "eval - --format json");
    cr_expect_eq(number_at(json_of(outcome), "plans.0.devices"), 128);
}

Test(import, bad_usage_is_refused)
{
    assert_refused(run("meshplan import x"), "--from is missing");
    assert_refused(run("meshplan import --from nemo x"),
                   "expected megatron, torchtitan, maxtext, accelerate or deepspeed");
    assert_refused(run("meshplan import --from megatron"), "FILE is missing");
    assert_refused(run("meshplan import --from megatron absent.sh"), "absent.sh: cannot read");
    assert_refused(run(IMPORT "other.sh"), "takes no arguments such as 'other.sh'");
    assert_refused(run(IMPORT "--env TP"), "expected NAME=VALUE");
    assert_refused(
        run(IMPORT "--devices 48"),
        "--devices: devices: 48 does not suit the degrees in the file; expected a multiple of 32");
    assert_refused(run(IMPORT "--cluster dgx-h10"),
                   "--cluster: cluster: 'dgx-h10' is neither a preset nor a file");
    assert_refused(run(IMPORT "--cluster dgx-a100 --precision fp8"),
                   "--precision: training.precision:");
}
