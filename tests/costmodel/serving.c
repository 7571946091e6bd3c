#include "costmodel/serving/pools.h"
#include "costmodel/serving/requests.h"
#include "inputs/presets/presets.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdio.h>
#include <stdlib.h>

static Plan served(const char *model, const char *cluster, int devices, const char *serving,
                   const char *layout)
{
    Job job = job_from("{model: %s, cluster: %s, devices: %d, serving: {%s}, layout: {%s}}", model,
                       cluster, devices, serving, layout);
    return evaluate(&job);
}

#define ONE "input_tokens: 900, output_tokens: 100, concurrency: 1"

static double kv_bytes(const char *model, int tp, const char *serving)
{
    char layout[64];
    snprintf(layout, sizeof layout, "tp: %d, pp: 1", tp);
    return served(model, "dgx-b200", tp, serving, layout).memory.bytes[MEMORY_KV_CACHE];
}

Test(serving_memory, the_kv_cache_by_hand)
{
    /* 80 layers x (keys and values) x 8 heads x 128 x 2 bytes, for 1,000 tokens */
    assert_near(kv_bytes("llama3-70b", 1, ONE), 327680e3, 1e-12);
    assert_near(kv_bytes("llama3-70b", 8, ONE), 327680e3 / 8, 1e-12);
    assert_near(kv_bytes("llama3-70b", 16, ONE), 327680e3 / 8, 1e-12); /* each head is held twice */
    assert_near(kv_bytes("llama3-70b", 8, ONE ", kv_precision: fp8"), 327680e3 / 16, 1e-12);
    /* 61 layers x (512 + 64) x 2 bytes, on every device */
    assert_near(kv_bytes("deepseek-v3", 8, ONE), 70272e3, 1e-12);
    /* 18 layers keep 1,000 tokens and 18 keep 128, of 2 x 8 x 64 x 2 bytes */
    assert_near(kv_bytes("gpt-oss-120b", 1, ONE), 18 * 1128 * 2048.0, 1e-12);
}

Test(serving_memory, quantised_weights_leave_the_embedding_and_the_head_in_16_bits)
{
    double tables = 2 * 128256.0 * 4096;
    double layers = 8.03e9 - tables;
    assert_near(served("llama3-8b", "dgx-h100", 1, ONE, "").memory.bytes[MEMORY_WEIGHTS],
                2 * 8.03e9, 1e-3);
    assert_near(
        served("llama3-8b", "dgx-h100", 1, ONE ", precision: fp8", "").memory.bytes[MEMORY_WEIGHTS],
        layers + 2 * tables, 1e-3);
    assert_near(served("llama3-8b", "dgx-b200", 1, ONE ", precision: nvfp4", "")
                    .memory.bytes[MEMORY_WEIGHTS],
                0.5625 * layers + 2 * tables, 1e-3);
}

Test(serving_memory, each_engine_keeps_to_its_own_kind_of_fraction)
{
    const char *const engines[] = {"vllm", "sglang", "trtllm"};
    for (int i = 0; i < 3; i++) {
        Job job =
            job_from("{model: llama3-8b, cluster: dgx-h100, devices: 1, software: {base: %s, "
                     "memory_fraction: 0.5}, serving: {input_tokens: 100, output_tokens: 8092}}",
                     engines[i]);
        Memory memory = best_plan(&job).memory;
        double capacity = job.cluster.accelerator.memory_bytes;
        double kv = memory.bytes[MEMORY_KV_CACHE];
        double context =
            job.cluster.accelerator.runtime_bytes; /* which is there before vLLM looks */
        double spare[] = {capacity / 2 - (memory.peak_bytes - context),
                          capacity / 2 - kv - memory.bytes[MEMORY_WEIGHTS],
                          (capacity - (memory.peak_bytes - kv)) / 2 - kv};
        cr_assert(spare[i] >= 0 && spare[i] < 1.01 * 8192 * 131072, "%s leaves %g", engines[i],
                  spare[i]); /* less than one request */
    }
}

Test(serving_time, one_request_is_never_faster_than_reading_its_weights)
{
    const struct {
        const char *name;
        int tp;
        double read_parameters; /* the active ones, less the embedding table */
    } models[] = {{"llama3-8b", 1, 7.50e9}, {"llama3-70b", 8, 69.5e9}, {"deepseek-v3", 8, 36.6e9}};
    int tried = 0;
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        for (size_t i = 0; i < 2 * COUNT_OF(models) && preset_kind(preset) == PRESET_CLUSTER;
             i++, tried++) {
            Job job = job_from("{model: %s, cluster: %s, devices: 64, serving: {" ONE
                               ", precision: %s}, layout: {tp: %d, pp: 1, ep: 1}}",
                               models[i / 2].name, preset->name, i % 2 ? "int8" : "bf16",
                               models[i / 2].tp);
            size_t model = i / 2;
            double bytes = models[model].read_parameters * (i % 2 ? 1 : 2) / models[model].tp;
            cr_assert_gt(evaluate(&job).serving.tpot_s,
                         bytes / job.cluster.accelerator.memory_bytes_per_s, "%s on %s",
                         models[i / 2].name, preset->name);
        }
    }
    cr_assert_geq(tried, 19 * 6);
}

static double tpot_on(const char *level, int tp)
{
    char cluster[128];
    snprintf(cluster, sizeof cluster, "{base: dgx-h100, levels: [%s]}", level);
    return served("llama3-70b", cluster, tp, ONE ", precision: fp8", "pp: 1, dp: 1").serving.tpot_s;
}

Test(serving_time, one_request_waits_for_latency_and_not_for_bandwidth)
{
    double inside_s = tpot_on("{name: node, latency: 2 us}", 8);
    cr_assert_gt(tpot_on("{name: node, latency: 2 us, bandwidth: 900 GB/s}", 8), 0.995 * inside_s);
    /* 161 all-reduces cross the switch 4 times each */
    assert_near(inside_s - tpot_on("{name: node, latency: 1 us}", 8), 161 * 4e-6, 0.02);
    double across_s = tpot_on("{name: leaf, latency: 8 us}", 16);
    cr_assert_gt(tpot_on("{name: leaf, latency: 8 us, bandwidth: 100 GB/s}", 16), 0.99 * across_s);
    /* each of them crosses the network at least once */
    cr_assert_gt(across_s - tpot_on("{name: leaf, latency: 4 us}", 16), 161 * 4e-6);
}

Test(serving_time, tp_across_nodes_loses_to_tp_inside_one)
{
    const char *const loads[] = {ONE, "input_tokens: 900, output_tokens: 100, concurrency: 64"};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        Plan inside = served("llama3-70b", "dgx-h100", 16, loads[i],
                             "placement: {tp: {node: 8}, dp: {leaf: 2}}");
        Plan across = served("llama3-70b", "dgx-h100", 16, loads[i],
                             "placement: {tp: {node: 4, leaf: 2}, dp: {node: 2}}");
        Plan wider = served("llama3-70b", "dgx-h100", 16, loads[i], "tp: 16");
        cr_assert_gt(across.serving.tpot_s, 1.2 * inside.serving.tpot_s);
        cr_assert_gt(wider.serving.tpot_s, inside.serving.tpot_s);
    }
}

Test(serving_time, wide_expert_parallelism_gains_from_a_rack)
{
    const char *const load =
        "input_tokens: 1024, output_tokens: 2048, precision: fp8, concurrency: 8192";
    Plan rack = served("deepseek-v3", "gb200-nvl72", 64, load, "tp: 1, pp: 1, ep: 64");
    Plan nodes = served("deepseek-v3", "{base: gb200-nvl72, levels: [{name: rack, size: 8}]}", 64,
                        load, "tp: 1, pp: 1, ep: 64");
    cr_assert_gt(rack.tokens_per_s, 1.5 * nodes.tokens_per_s);
    cr_assert_eq(nodes.serving.decode.limit, WAIT_LINK_BANDWIDTH);
    cr_assert_eq(rack.cuts[1].bytes, 0);
}

Test(serving_time, prefill_waits_for_compute_and_decode_for_hbm)
{
    Plan plan = served("llama3-8b", "dgx-h100", 1,
                       "input_tokens: 4096, output_tokens: 100, concurrency: 1", "");
    cr_assert_eq(plan.serving.prefill.limit, WAIT_COMPUTE);
    cr_assert_eq(plan.serving.decode.limit, WAIT_HBM);
    /* 2 x 6.98e9 FLOPs a token in the layers, and 4 x 2,048 keys x 4,096 x 32 in attention */
    double at_peak_s = 4096 * (2 * 6.98e9 + 1.074e9) / 989e12;
    cr_assert(plan.serving.prefill.time_s > at_peak_s &&
              plan.serving.prefill.time_s < 2 * at_peak_s);
}

/* While one request decodes 1,000 tokens, 63 others are prefilled, each for a prompt's time at
 * most. */
Test(serving_time, other_requests_prompts_lengthen_each_token)
{
    Job job = job_from("{model: llama3-70b, cluster: dgx-h200, devices: 4, layout: {tp: 4}, "
                       "serving: {input_tokens: 4096, output_tokens: 1001, concurrency: 64}, "
                       "software: {engine: {admission_passes: 0}}}");
    ServingEstimate serving = evaluate(&job).serving;
    assert_near(serving.mixed_share, 0.063, 1e-12);
    assert_near(serving.tpot_s - serving.decode.time_s, 0.063 * serving.prefill.time_s, 0.06);
}

/* With two requests in flight, a mixed pass has the one prompt, whatever its chance. SGLang gives
 * it a pass of its own, so each token waits for that share of a lone prompt's time. */
Test(serving_time, a_prompt_of_whole_tiles_pays_for_no_more_beside_other_requests)
{
    for (int passes = 100; passes < 140; passes++) {
        Job job = job_from("{model: llama3-70b, cluster: dgx-h200, devices: 4, layout: {tp: 4}, "
                           "serving: {input_tokens: 1024, output_tokens: %d, concurrency: 2}, "
                           "software: {base: sglang, engine: {admission_passes: 0, "
                           "kernel_launch: 2 us}}}",
                           passes + 1);
        ServingEstimate serving = evaluate(&job).serving;
        assert_near(serving.tpot_s - serving.decode.time_s, serving.prefill.time_s / passes, 1e-9);
    }
}

/* In doubles, 1 - 0.95 is just over a twentieth. */
Test(serving_time, a_cached_share_that_leaves_whole_passes_adds_none)
{
    Job job = job_from("{model: llama3-8b, cluster: dgx-h100, devices: 1, software: "
                       "{prefill_tokens: 1024}, serving: {" ONE ", cached_share: 0.95}}");
    job.serving.input_tokens = 20 * 1024;
    cr_assert_eq(prompt_pieces(&job), 1);
    job.serving.input_tokens = 20 * 256;
    cr_assert_eq(pieces_per_pass(&job), 4);
}

Test(serving_time, prompts_cannot_be_served_faster_than_they_are_prefilled)
{
    Plan plan = served("llama3-8b", "dgx-h100", 1,
                       "input_tokens: 8192, output_tokens: 1, concurrency: 32", "");
    cr_assert_leq(plan.tokens_per_s, 1 / plan.serving.prefill.time_s);
    cr_assert_geq(plan.serving.ttft_s, 32 * plan.serving.prefill.time_s);
}

/* Each of the tokens draws 8 of 256 equally popular experts, on 8 devices. */
static double drawn_on_busiest(int tokens, unsigned *state)
{
    bool used[256] = {false};
    int counts[8] = {0};
    int most = 0;
    for (int token = 0; token < tokens; token++) {
        bool own[256] = {false};
        for (int picked = 0; picked < 8;) {
            *state = *state * 1664525U + 1013904223U;
            unsigned expert = *state >> 24;
            picked += !own[expert];
            counts[expert / 32] += !used[expert];
            own[expert] = used[expert] = true;
            most = counts[expert / 32] > most ? counts[expert / 32] : most;
        }
    }
    return most;
}

Test(serving_experts, a_small_batch_reads_as_many_as_random_draws_do)
{
    Job job = job_from("{model: deepseek-v3, cluster: h800, devices: 8, serving: {" ONE
                       "}, software: {engine: {popularity_variance: 1e-6}}}");
    assert_near(experts_read(&job, 1, 1), 8, 1e-9);
    assert_near(experts_read(&job, 8, 1e4), 32, 1e-9);
    unsigned state = 1;
    for (int tokens = 2; tokens <= 128; tokens *= 2) {
        double sum = 0;
        for (int draw = 0; draw < 400; draw++) {
            sum += drawn_on_busiest(tokens, &state);
        }
        assert_near(experts_read(&job, 8, tokens), sum / 400, 0.06);
    }
}

#define DISAGGREGATED "input_tokens: 1000, output_tokens: 100, disaggregated: true"

Test(serving_pools, the_cache_is_priced_on_the_level_that_it_crosses)
{
    KvTransfer near =
        served("llama3-70b", "dgx-h100", 8, DISAGGREGATED, "tp: 4, pp: 1, prefill: {tp: 4, pp: 1}")
            .serving.transfer;
    KvTransfer far =
        served("llama3-70b", "dgx-h100", 16, DISAGGREGATED, "tp: 8, pp: 1, prefill: {tp: 8, pp: 1}")
            .serving.transfer;
    cr_assert(near.level == 0 && far.level == 1);
    assert_near(far.bytes, 327680e3, 1e-12);
    cr_assert(near.time_s > 327680e3 / 4 / 450e9 && near.time_s < 2 * 327680e3 / 4 / 450e9);
    cr_assert(far.time_s > 327680e3 / 8 / 50e9 && far.time_s < 2.5 * 327680e3 / 8 / 50e9);
}

Test(serving_pools, a_slow_link_sets_the_pace)
{
    Plan plan =
        served("llama3-70b", "{base: dgx-h100, levels: [{name: leaf, bandwidth: 100 MB/s}]}", 16,
               DISAGGREGATED, "tp: 8, pp: 1, prefill: {tp: 8, pp: 1}");
    cr_assert_eq(plan.serving.pace, PACE_TRANSFER);
    cr_assert_leq(plan.tokens_per_s / 100 * 327680e3, 8 * 100e6);
}

static Pool pool_of(const Job *job, int devices, int instances)
{
    Pool pool = {.config.devices = devices, .instances = instances};
    grid_packed(&job->cluster, devices, devices, NULL, &pool.placement.grid);
    return pool;
}

/* A rack of 72 holds four instances of 16 and one of 8, or two of 32. */
Test(serving_pools, an_instance_never_straddles_domains)
{
    Job job = job_from(
        "{model: deepseek-v3, cluster: gb200-nvl72, devices: 144, serving: {" DISAGGREGATED "}}");
    const int cases[][4] = {
        {32, 4, 16, 0}, {32, 4, 8, 2}, {32, 3, 16, 2}, {16, 1, 32, 3}, {16, 9, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Pool decode = pool_of(&job, cases[i][0], cases[i][1]);
        Pool prefill = pool_of(&job, cases[i][2], 0);
        cr_assert_eq(prefill_room(&job, &prefill, &decode), cases[i][3], "case %zu", i);
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* They time the kernel's start too, taken as half an accelerator's floor. The two engines
 * themselves differ by 37% in the median. */
Test(serving_links, the_engines_all_reduce_is_near_its_benchmarks)
{
    need_shared_folder();
    FILE *file = fopen(SHARED_FOLDER "/measured/engine_all_reduce.csv", "r");
    cr_assert(file);
    char line[256];
    double errors[512];
    size_t count = 0;
    for (bool header = true; count < COUNT_OF(errors) && fgets(line, sizeof line, file);
         header = false) {
        char *cells[7] = {strtok(line, ",")};
        for (int i = 1; i < 7; i++) {
            cells[i] = strtok(NULL, ",");
        }
        if (!header) {
            Job job = job_from("{model: llama3-8b, cluster: %s, devices: %s, serving: {" ONE
                               "}, layout: {tp: %s}}",
                               cells[1], cells[3], cells[3]);
            Span span = evaluate(&job).spans.of[GROUP_TP];
            Collective sum = {.bytes = strtod(cells[5], NULL), .op = OP_ENGINE_ALL_REDUCE};
            double time_s = collective_cost(&job.cluster, &span, sum).time_s +
                            job.cluster.accelerator.kernels.floor_s / 2;
            errors[count++] = fabs(time_s * 1e6 / strtod(cells[6], NULL) - 1);
        }
    }
    fclose(file);
    qsort(errors, count, sizeof *errors, by_value);
    cr_assert(count > 100 && errors[count / 2] < 0.2, "the median error is %g", errors[count / 2]);
}
