/* Memory: activations by the formulas of Korthikanti et al. (arXiv 2205.05198), and model state by
 * each framework's bytes per parameter. */
#include "costmodel/step/memory.h"
#include "tests/support/jobs.h"

#define EXACT 1e-9

/* GPT-3 on 2,048 tokens, in a stack with dropout and plain attention, as in that paper. */
#define SBH (2048.0 * 12288)
#define SCORES (5 * 96 * 2048.0 / 12288) /* 5 a s / h */

static Plan gpt3(int devices, const char *layout)
{
    Job job = job_from("model: gpt3-175b\ncluster: dgx-a100\ndevices: %d\n"
                       "software: {base: megatron, flash_attention: false}\n"
                       "training: {sequence: 2048, global_batch: 64}\n"
                       "layout: {cp: 1, dp: 1, zero: 0, micro_batch: 1, %s}",
                       devices, layout);
    return evaluate(&job);
}

static double layer_sbh(int devices, const char *layout)
{
    return gpt3(devices, layout).memory.bytes[MEMORY_ACTIVATIONS] / 96 / SBH;
}

Test(memory, a_layer_keeps_what_korthikanti_counts)
{
    assert_near(layer_sbh(1, "recompute: none"), 34 + SCORES, EXACT);
    assert_near(layer_sbh(8, "tp: 8, sequence_parallel: false, recompute: none"),
                10 + 24.0 / 8 + SCORES / 8, EXACT);
    assert_near(layer_sbh(8, "tp: 8, sequence_parallel: true, recompute: none"), (34 + SCORES) / 8,
                EXACT);
}

Test(memory, selective_recomputation_drops_the_scores)
{
    assert_near(layer_sbh(8, "tp: 8, sequence_parallel: false, recompute: selective"),
                10 + 24.0 / 8, EXACT);
    assert_near(layer_sbh(8, "tp: 8, sequence_parallel: true, recompute: selective"), 34.0 / 8,
                EXACT);
}

Test(memory, a_recomputed_layer_keeps_only_its_input)
{
    assert_near(
        layer_sbh(8, "tp: 8, sequence_parallel: false, recompute: full, recompute_layers: 96"), 2,
        EXACT);
    assert_near(
        layer_sbh(8, "tp: 8, sequence_parallel: true, recompute: full, recompute_layers: 24"),
        (0.25 * 2 + 0.75 * (34 + SCORES)) / 8, EXACT);
}

Test(memory, the_first_stage_keeps_a_whole_models_activations_and_more_if_interleaved)
{
    Plan plain = gpt3(64, "tp: 8, pp: 8, sequence_parallel: true, recompute: selective, chunks: 1");
    Plan looped =
        gpt3(64, "tp: 8, pp: 8, sequence_parallel: true, recompute: selective, chunks: 3");
    double model_bytes = 96 * SBH * 34 / 8;
    cr_assert(plain.memory.rank == 0 && looped.memory.rank == 0);
    assert_near(plain.memory.bytes[MEMORY_ACTIVATIONS], model_bytes, EXACT);
    /* 1 + (p - 1) / (p v) */
    assert_near(looped.memory.bytes[MEMORY_ACTIVATIONS], model_bytes * (1 + 7.0 / 24), EXACT);
}

/* Llama 2 7B, whose vocabulary needs no padding. */
#define PARAMETERS 6738415616.0
#define LAYER_PARAMETERS (4 * 4096 * 4096 + 3 * 4096 * 11008 + 2 * 4096)

static Job llama_job(const char *software, const char *training, const char *layout)
{
    return job_from("model: llama2-7b\ncluster: dgx-h100\ndevices: 8\nsoftware: %s\n"
                    "training: {sequence: 4096, global_batch: 8, %s}\n"
                    "layout: {tp: 1, pp: 1, micro_batch: 1, recompute: none, %s}",
                    software, training, layout);
}

static Memory llama(const char *software, const char *training, const char *layout)
{
    Job job = llama_job(software, training, layout);
    return evaluate(&job).memory;
}

#define DP8(stage) "dp: 8, shard: 8, zero: " #stage

/* With two micro-batches, so that the first one's gradients exist at the peak. */
Test(memory, each_framework_has_its_bytes_per_parameter)
{
    static const struct {
        const char *software;
        const char *training;
        const char *layout;
        double bytes[3]; /* weights, gradients, optimizer */
    } rows[] = {
        {"megatron", "", "dp: 8, zero: 0", {2, 4, 12}},
        {"megatron", "", DP8(1), {2, 4, 12.0 / 8}},
        {"megatron", "", "dp: 2, cp: 4, zero: 1, shard: 8", {2, 4, 12.0 / 8}},
        {"megatron", "precision: fp16", "dp: 8, zero: 0", {2, 2, 12}},
        {"megatron", "precision: fp16", DP8(1), {2, 2, 12.0 / 8}},
        {"megatron", "grad_precision: bf16", DP8(1), {2, 2, 12.0 / 8}},
        {"megatron", "", DP8(3), {2.0 / 8, 4.0 / 8, 12.0 / 8}},
        {"megatron", "optimizer: adam_8bit", "dp: 8, zero: 0", {2, 4, 4 + 2}},
        {"megatron", "optimizer: muon", "dp: 8, zero: 0", {2, 4, 4 + 4}},
        {"torchtitan", "", DP8(3), {4.0 / 8, 4.0 / 8, 8.0 / 8}},
        {"torchtitan", "", "dp: 8, zero: 3, shard: 4", {4.0 / 4, 4.0 / 4, 8.0 / 4}},
        {"maxtext", "", DP8(3), {4.0 / 8, 4.0 / 8, 8.0 / 8}},
        {"deepspeed", "", DP8(1), {2, 2, 12.0 / 8}},
        {"deepspeed", "", DP8(2), {2, 2.0 / 8, 12.0 / 8}},
        {"deepspeed", "", DP8(3), {2.0 / 8, 2.0 / 8, 12.0 / 8}},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        Job job = llama_job(rows[i].software, rows[i].training, rows[i].layout);
        job.training.global_batch = (Range){16, 16};
        Memory memory = evaluate(&job).memory;
        for (MemoryItem item = 0; item <= MEMORY_OPTIMIZER; item++) {
            double bytes = memory.bytes[item] / PARAMETERS;
            cr_expect(fabs(bytes - rows[i].bytes[item]) < EXACT, "%s, %s, %s: %s take %g bytes",
                      rows[i].software, rows[i].training, rows[i].layout, MEMORY_ITEM_NAMES[item],
                      bytes);
        }
    }
}

/* On 128 tokens, the activations are too small to make the peak. */
Test(memory, the_update_copies_16_bit_gradients_to_fp32)
{
    Job job = llama_job("megatron", "grad_precision: bf16", DP8(1));
    job.training.sequence = 128;
    Memory memory = evaluate(&job).memory;
    assert_near(memory.bytes[MEMORY_WORKING], 4 * PARAMETERS / 8, EXACT);
    assert_near(memory.tensors_bytes, (2 + 2 + 16.0 / 8) * PARAMETERS, EXACT);
}

Test(memory, pytorchs_fsdp_has_no_gradients_at_the_peak_of_a_lone_micro_batch)
{
    assert_near(llama("torchtitan", "", DP8(3)).bytes[MEMORY_GRADIENTS], 0, 0);
}

Test(memory, fsdp_gathers_a_few_layers_unless_it_never_reshards)
{
    double resharding = llama("torchtitan", "", DP8(3)).bytes[MEMORY_GATHERED];
    double keeping = llama("torchtitan", "", DP8(2)).bytes[MEMORY_GATHERED];
    cr_assert(resharding >= 2.0 * LAYER_PARAMETERS && resharding < 2 * PARAMETERS / 4);
    cr_assert(keeping >= 2 * PARAMETERS && keeping < 2.5 * PARAMETERS);
    assert_near(llama("megatron", "", DP8(1)).bytes[MEMORY_GATHERED], 0, 0);
}

/* Per token: two norms' inputs and outputs, q, k, v and the output of attention, at 4,096 each; and
 * the gate, the up projection and their product, at 11,008. */
#define LAYER_ACTIVATION_BYTES (4096.0 * 2 * (8 * 4096 + 3 * 11008))

Test(memory, flash_attention_and_a_gated_mlp)
{
    assert_near(llama("megatron", "", DP8(1)).bytes[MEMORY_ACTIVATIONS],
                32 * LAYER_ACTIVATION_BYTES, EXACT);
    assert_near(llama("megatron", "", "dp: 2, cp: 4, cp_mode: ring").bytes[MEMORY_ACTIVATIONS],
                32 * LAYER_ACTIVATION_BYTES / 4, EXACT);
}

Test(memory, the_items_sum_to_the_peak)
{
    Memory memory = llama("megatron", "", DP8(3));
    double sum = 0;
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        sum += memory.bytes[item];
    }
    assert_near(memory.peak_bytes, sum, EXACT);
    assert_near(memory.reserved_bytes, sum - memory.bytes[MEMORY_RUNTIME], EXACT);
    assert_near(memory.tensors_bytes, memory.reserved_bytes - memory.bytes[MEMORY_SLACK], EXACT);
}

Test(memory, offload_moves_bytes_to_the_host)
{
    Memory optimizer = llama("megatron", "", DP8(1) ", offload: optimizer");
    Memory activations = llama("megatron", "", DP8(1) ", offload: activations");
    Memory all = llama("megatron", "", DP8(1) ", offload: all");
    assert_near(optimizer.bytes[MEMORY_OPTIMIZER], 0, 0);
    assert_near(optimizer.host_bytes, 12 * PARAMETERS / 8, EXACT);
    /* The layer in use stays, and the next arrives beside it. */
    assert_near(activations.bytes[MEMORY_ACTIVATIONS], 2 * LAYER_ACTIVATION_BYTES, EXACT);
    assert_near(activations.host_bytes, 32 * LAYER_ACTIVATION_BYTES, EXACT);
    assert_near(all.host_bytes, optimizer.host_bytes + activations.host_bytes, EXACT);
}

Test(memory, a_hosts_devices_share_its_memory)
{
    Job job = llama_job("megatron", "", DP8(1) ", offload: optimizer");
    cr_assert(evaluate(&job).fits);
    job.cluster.host.memory_bytes = 11 * PARAMETERS; /* the eight devices hold 12 between them */
    cr_assert_not(evaluate(&job).fits);
}

Test(memory, lora_has_gradients_and_moments_only_for_its_adapters)
{
    /* Rank 8 on q and v: the 4,194,304 parameters that PEFT reports for this model. */
    double adapters = 32 * 2 * 8 * (4096 + 4096);
    Memory memory = llama("megatron", "lora: {rank: 8, targets: [q, v]}", "dp: 8, zero: 0");
    assert_near(memory.bytes[MEMORY_WEIGHTS], 2 * (PARAMETERS + adapters), EXACT);
    assert_near(memory.bytes[MEMORY_GRADIENTS], 4 * adapters, EXACT);
    assert_near(memory.bytes[MEMORY_OPTIMIZER], 12 * adapters, EXACT);
}

/* Llama 3 8B has 6.98e9 weights in its layers, at QLoRA's 4.127 bits (arXiv 2305.14314). Its two
 * tables of 128,256 x 4,096 stay in 16 bits, as do 41.9e6 weights of adapters: 5.39 GiB in all. */
Test(memory, quantising_frozen_weights_leaves_the_embedding_and_the_head)
{
    Job job = job_from("{model: llama3-8b, cluster: dgx-h100, devices: 1, training: {sequence: "
                       "4096, global_batch: 1, lora: {rank: 16, base_precision: nf4}}}");
    double layers = 32 * 4096.0 * (2 * 4096 + 2 * 1024 + 3 * 14336);
    double adapters = 32 * 16.0 * (2 * (4096 + 4096) + 2 * (4096 + 1024) + 3 * (4096 + 14336));
    assert_near(evaluate(&job).memory.bytes[MEMORY_WEIGHTS],
                layers * 4.127 / 8 + 2 * (2 * 128256 * 4096.0 + adapters), 0.001);
}

/* Of the 4.127 bits, 4 are parameters. */
Test(memory, the_scales_of_nf4_are_not_sharded)
{
    const char *const text = "{model: llama3-8b, cluster: dgx-h100, devices: 8, training: "
                             "{sequence: 4096, global_batch: 8, lora: {rank: 16, base_precision: "
                             "nf4}}, software: accelerate, layout: {zero: %d, shard: %d}}";
    Job whole = job_from(text, 0, 1);
    Job sharded = job_from(text, 3, 8);
    double scales = 32 * 4096.0 * (2 * 4096 + 2 * 1024 + 3 * 14336) * 0.127 / 8;
    assert_near(evaluate(&sharded).memory.bytes[MEMORY_WEIGHTS],
                scales + (evaluate(&whole).memory.bytes[MEMORY_WEIGHTS] - scales) / 8, 0.005);
}

/* torchtitan's own trainer, on fake tensors, holds 90.2 GiB in this layout. */
Test(memory, keys_gathered_over_cp_32_overflow_without_recomputation)
{
    Job job = job_from("{model: llama3-8b, cluster: dgx-h100, devices: 64, software: torchtitan, "
                       "training: {sequence: 262144, global_batch: 2}, layout: {tp: 1, cp: 32, "
                       "pp: 1, zero: 2, shard: 64, recompute: none}}");
    Plan plan = evaluate(&job);
    assert_near(plan.memory.tensors_bytes, 90.2 * (1 << 30), 0.05);
    cr_assert_not(plan.fits);
    Job free = job_unpinned(&job);
    ParallelConfig best = best_plan(&free).config;
    cr_assert(best.cp != 32 || best.recompute != RECOMPUTE_NONE);
}

Test(memory, a_tied_table_is_held_once_on_a_device_but_at_both_ends_of_a_pipeline)
{
    Job job = job_from("model: {base: llama2-7b, tied_embeddings: true}\ncluster: dgx-h100\n"
                       "devices: 2\ntraining: {sequence: 4096, global_batch: 8}\n"
                       "layout: {tp: 1, cp: 1, zero: 0, chunks: 1}");
    double table = 32000.0 * 4096;
    for (int pp = 1; pp <= 2; pp++) {
        job.pins.choices[KEY_PP] = (Choice){1, {pp}};
        assert_near(evaluate(&job).memory.bytes[MEMORY_WEIGHTS],
                    2 * (32.0 / pp * LAYER_PARAMETERS + table), 1e-5);
    }
}
