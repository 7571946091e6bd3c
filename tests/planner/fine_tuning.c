/* Transformers' stack: plans for it, its exports, and imports of its files. */
#include "tests/support/jobs.h"
#include "tests/support/launches.h"

#define QLORA                                                                                      \
    " --model llama3-70b --cluster rtx-4090 --nodes 1 --sequence 2048 --global-batch 32 --lora "   \
    "16 --lora-base nf4 "
#define EXAMPLES "\"$ROOT/docs/examples/launch\"/"

/* 70.6e9 weights of 4 bits are 33 GiB, which no card of 24 GiB holds whole. */
Test(fine_tuning, qlora_of_a_70b_on_one_host_of_small_cards_is_sharded_and_recomputed)
{
    json_t *report = json_of(run("meshplan plan" QLORA "--format json | tee plans.json"));
    cr_assert_str_eq(text_at(report, "software"), "accelerate");
    cr_assert(number_at(report, "plans.0.layout.zero") == 3 &&
              number_at(report, "plans.0.layout.shard") >= 4);
    cr_assert_str_eq(text_at(report, "plans.0.layout.recompute"), "full");
    Outcome outcome = run("meshplan export plans.json --to accelerate");
    const char *const parts[] = {"distributed_type: FSDP\n",
                                 "fsdp_reshard_after_forward: true\n",
                                 "--load_in_4bit true\n",
                                 "--bnb_4bit_quant_storage bfloat16\n",
                                 "--lora_r 16\n",
                                 "--lora_target_modules all-linear\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(output_of(outcome, 0), parts[i]);
    }
    assert_contains(outcome.err, "parks it in the host's memory");
}

/* Gathering 16 GB of weights at 12.5 GB/s would take longer than a pass. */
Test(fine_tuning, over_ethernet_the_shards_stay_inside_a_host)
{
    const char *script = output_of(
        run("meshplan export --to accelerate --model llama3-8b --cluster dgx-h100 --nodes 2 "
            "--sequence 4096 --global-batch 128 --set 'cluster.levels=[{name: node}, {name: leaf, "
            "bandwidth: 100 Gb/s per node, nics: 1, rails: false, links: ethernet}]'"),
        0);
    assert_contains(script, "num_machines: 2\nnum_processes: 16\n");
    assert_contains(script, "dp_replicate_size: 2\n  parallelism_config_dp_shard_size: 8\n");
}

Test(fine_tuning, the_script_writes_its_files_and_starts_the_launcher)
{
    output_of(run("mkdir bin && printf '#!/bin/sh\\ncat \"$3\" \"${3%%%%/*}\"/deepspeed.json; echo "
                  "\"$@\"\\n' > bin/accelerate && chmod +x bin/* && meshplan export" SMALL_FLAGS
                  "--software deepspeed --tp 1 --cp 1 --pp 1 --zero 2 --micro-batch 1 --offload "
                  "optimizer --to accelerate -o run.sh"),
              0);
    assert_contains(run(LAUNCH "run.sh --dataset_name own").err, "MODEL: set it");
    const char *out = output_of(run("MODEL='a b' " LAUNCH "run.sh --dataset_name own"), 0);
    assert_contains(out, "distributed_type: DEEPSPEED\n");
    assert_contains(out, "\"device\": \"cpu\"");
    assert_contains(out, "--model_name_or_path a b --max_length 4096 --per_device_train_batch_size "
                         "1 --gradient_accumulation_steps 4 ");
    cr_assert_null(strstr(out, "--max_steps"));
}

Test(fine_tuning, nodes_and_lora_are_flags_of_every_planning_command)
{
#define JOB                                                                                        \
    " --model llama3-8b --sequence 2048 --global-batch 48 --lora 8 --lora-targets q,v --format "   \
    "json "
    json_t *report = json_of(run("meshplan eval --cluster gh200-alps --nodes 3" JOB));
    cr_assert_eq(number_at(report, "plans.0.devices"), 12);
    cr_assert_str_eq(text_at(report, "job.training.lora.targets.1"), "v");
    assert_contains(
        output_of(run("meshplan compare --cluster dgx-h100 --cluster gh200-alps --nodes 2" JOB), 0),
        "\"devices\": 16");
    assert_contains(
        output_of(
            run("meshplan sweep --cluster dgx-h100 --nodes 2 --over training.lora.rank=8,64" JOB),
            0),
        "\"devices\": 16");
    assert_refused(run("meshplan plan --cluster dgx-h100 --nodes 0" JOB), "--nodes");
    assert_refused(run("meshplan plan --cluster dgx-h100 --nodes 1 --lora-base nf5" JOB), "nf4");
}

static json_t *imported_job(const char *arguments)
{
    output_of(run("meshplan import %s -o job.yaml", arguments), 0);
    return json_at(json_of(run("meshplan eval job.yaml --format json")), "job");
}

Test(fine_tuning, a_script_is_read_with_the_config_that_it_names)
{
    json_t *job = imported_job("--from accelerate " EXAMPLES
                               "accelerate.sh --model llama3-70b --cluster rtx-4090");
    cr_assert_eq(number_at(job, "devices"), 8);
    cr_assert_eq(number_at(job, "training.global_batch"), 2 * 2 * 8);
    cr_assert_eq(number_at(job, "layout.zero"), 3);
    cr_assert_str_eq(text_at(job, "layout.recompute"), "full");
    cr_assert_str_eq(text_at(job, "training.lora.base_precision"), "nf4");
}

Test(fine_tuning, a_config_alone_says_what_it_leaves_open)
{
    Outcome outcome = run("meshplan import --from accelerate " EXAMPLES "accelerate.yaml");
    assert_contains(output_of(outcome, 0), "  zero: 3 ");
    assert_contains(outcome.err, "the sequence (--sequence), the micro-batch (--micro-batch)");
    cr_assert_null(strstr(outcome.out, "recompute:"));
    write_file("hybrid.yaml", "\xEF\xBB\xBF"
                              "distributed_type: FSDP\r\nnum_machines: 4\r\nnum_processes: "
                              "32\r\nfsdp_config:\r\n  fsdp_sharding_strategy: HYBRID_SHARD\r\n");
    assert_contains(output_of(run("meshplan import --from accelerate hybrid.yaml"), 0),
                    "  shard: 8 ");
    write_file("tpu.yaml", "num_processes: 8\ndistributed_type: XLA\n");
    assert_refused(run("meshplan import --from accelerate tpu.yaml"), "tpu.yaml:2:");
}

Test(fine_tuning, deepspeeds_json_gives_its_batch_and_offload)
{
    json_t *job = imported_job("--from deepspeed " EXAMPLES
                               "deepspeed.json --model llama3-8b --cluster dgx-h100 --devices 16 "
                               "--sequence 2048 --recompute full");
    cr_assert_eq(number_at(job, "training.global_batch"), 2 * 4 * 16);
    cr_assert_eq(number_at(job, "layout.zero"), 2);
    cr_assert_str_eq(text_at(job, "layout.offload"), "optimizer");
    write_file("bad.json", "{\"train_batch_size\": 8,\n\"zero_optimization\": {\"stage\": 4}}");
    assert_refused(run("meshplan import --from deepspeed bad.json"), "bad.json:2:");
}

#define TRAINER " --model_name_or_path x --per_device_train_batch_size 2 --max_length 1024 "
#define ON_EIGHT "torchrun --nproc_per_node 8 train.py" TRAINER

static Outcome import_script(const char *script)
{
    write_file("run.sh", script);
    return run("meshplan import --from accelerate run.sh --model llama3-8b --cluster dgx-h100");
}

Test(fine_tuning, scripts_are_read_as_people_write_them)
{
    write_file("zero.yaml", "distributed_type: DEEPSPEED\nnum_processes: 8\ndeepspeed_config:\n  "
                            "zero_stage: 2\n  gradient_accumulation_steps: 4\n");
    write_file("recipe.yaml", "use_peft: true\nlora_r: 32\ngradient_accumulation_steps: 3\n");
    write_file("fsdp.json", "{\"reshard_after_forward\": false, \"activation_checkpointing\": "
                            "true, \"cpu_offload\": true}");
    /* The script, and two parts of its job. */
    static const char *const cases[][3] = {
        {ON_EIGHT "--lora_enable True --lora_r 128 --bits 4", "rank: 128", "base_precision: nf4"},
        {ON_EIGHT "--finetuning_type lora --lora_rank 8 --quantization_bit 4", "rank: 8",
         "base_precision: nf4"},
        {ON_EIGHT "--lora_r 8", "no option that is known turns LoRA on", "  zero: 0 "},
        {ON_EIGHT "--fsdp --fsdp_config fsdp.json", "  zero: 2 ", "  recompute: full "},
        {ON_EIGHT "--fsdp full_shard --fsdp_config '{\"cpu_offload\": true}'", "  zero: 3 ",
         "  offload: optimizer "},
        {"torchrun --nnodes 2 --nproc_per_node 8 t.py --fsdp 'hybrid_shard auto_wrap'" TRAINER,
         "devices: 16", "  shard: 8 "},
        {"trl sft --accelerate_config zero3" TRAINER, "base: accelerate-deepspeed", "  zero: 3 "},
        {"trl sft --accelerate_config zero.yaml" TRAINER, "  zero: 2 ", "  global_batch: 64 "},
        {"accelerate launch --config_file zero.yaml sft.py recipe.yaml" TRAINER, "rank: 32",
         "  global_batch: 48 "},
        {"accelerate launch --config_file zero.yaml --gradient_accumulation_steps 2 support.py "
         "--gradient_accumulation_steps 8" TRAINER,
         "  zero: 2 ", "  global_batch: 128 "},
        {"accelerate launch --num_processes 8 sft.py" TRAINER, "default_config.yaml", "devices: 8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = import_script(cases[i][0]);
        cr_expect(strstr(outcome.out, cases[i][1]) && strstr(outcome.out, cases[i][2]),
                  "%s\ngives %s%s", cases[i][0], outcome.err, outcome.out);
    }
    assert_refused(import_script("accelerate launch -m trl.scripts.grpo" TRAINER),
                   "trains by grpo");
    assert_refused(import_script("trl dpo" TRAINER), "trains by dpo");
}

Test(fine_tuning, options_that_are_edited_win_over_an_exports_comments)
{
    output_of(
        run("meshplan export" SMALL_FLAGS "--lora 8 --lora-base nf4 --to accelerate -o run.sh"), 0);
    const char *const again =
        "sed '%s' run.sh | meshplan import --from accelerate - | meshplan eval - --format json";
    cr_assert_null(json_object_get(
        json_at(json_of(run(again, "s/use_peft true/use_peft false/")), "job.training"), "lora"));
    cr_assert_str_eq(
        text_at(json_of(run(again, "/load_in_4bit/d")), "job.training.lora.base_precision"),
        "bf16");
}

Test(fine_tuning, experts_have_no_qlora)
{
#define MIXTRAL                                                                                    \
    "meshplan plan --model mixtral-8x7b --cluster l40s --devices 1 --sequence 1024 "               \
    "--global-batch 8 --lora 16 --lora-base nf4"
    assert_contains(output_of(run(MIXTRAL " --software accelerate"), 1), "frozen experts in nf4");
    assert_contains(run(MIXTRAL).err, "accelerate cannot hold frozen experts in nf4, so");
}

Test(fine_tuning, nodes_may_be_part_filled)
{
    assert_contains(
        output_of(run("meshplan export --model llama3-8b --cluster dgx-h100 --sequence 2048 "
                      "--global-batch 32 --nodes 2 --per-domain 4 --lora 8 --to accelerate"),
                  0),
        "num_machines: 2\nnum_processes: 8\n");
}
