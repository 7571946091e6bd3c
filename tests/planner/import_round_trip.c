/* Importing an export gives the plan back. */
#include "tests/solver/random_jobs.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/scale.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(round_trip, .timeout = 600);

static const char *text_or_none(const json_t *layout, const char *key)
{
    char *text = json_dumps(json_object_get(layout, key), JSON_ENCODE_ANY);
    static char kept[2][4096];
    static int turn;
    snprintf(kept[turn ^= 1], sizeof kept[0], "%s", text ? text : "none");
    free(text);
    return kept[turn];
}

/* Keys that have no effect in a layout, and so no option, are not compared. */
static bool has_effect(const json_t *layout, const char *key)
{
    bool sharded = number_at(layout, "shard") > 1;
    return strcmp(key, "zero") == 0                ? sharded
           : strcmp(key, "sequence_parallel") == 0 ? number_at(layout, "tp") > 1
           : strcmp(key, "cp_mode") == 0           ? number_at(layout, "cp") > 1
           : strcmp(key, "moe_dispatcher") == 0
               ? number_at(layout, "ep") * number_at(layout, "etp") > 1
               : true;
}

static void assert_same_shape(const json_t *planned, const json_t *imported, const char *job)
{
    const json_t *a = json_at(planned, "plans.0.layout");
    const json_t *b = json_at(imported, "plans.0.layout");
    const char *const *keys = LAYOUT_KEY_NAMES;
    for (int i = 0; i <= KEY_STAGE_LAYERS; i++) {
        const char *expected = text_or_none(a, keys[i]);
        const char *actual = text_or_none(b, keys[i]);
        cr_expect(i == KEY_PER_DOMAIN || !has_effect(a, keys[i]) || strcmp(actual, expected) == 0,
                  "%s is %s, not %s, in %s", keys[i], actual, expected, job);
    }
    static const char *const counts[] = {"model.parameters", "model.active_parameters",
                                         "plans.0.devices", "plans.0.global_batch"};
    /* Megatron's table of positions cannot be shorter than the sequence, and MaxText's vocabulary
     * is padded. */
    for (size_t i =
             strstr(job, "positions") || (strstr(job, "50257") && number_at(a, "tp") > 1) ? 2 : 0;
         i < COUNT_OF(counts); i++) {
        cr_expect(number_at(imported, counts[i]) == number_at(planned, counts[i]),
                  "%s differs in %s", counts[i], job);
    }
}

static json_t *evaluated(const char *framework, const char *script, const char *job)
{
    Outcome outcome = run("meshplan import --from %s %s -o imported.yaml && meshplan eval "
                          "imported.yaml --format json",
                          framework, script);
    cr_assert(outcome.status <= 1, "%s\n%s of %s", outcome.err, script, job);
    return json_of(outcome);
}

/* Returns false if the job has no plan that the framework can launch. `kept` names the hints that
 * stay when the script is stripped of its comments. */
static bool survives(const char *framework, const char *job, const char *kept)
{
    write_file("job.yaml", job);
    char profile[64] = ""; /* a job that starts with its software keeps its features */
    if (strstr(job, "{software: ") != job) {
        snprintf(profile, sizeof profile, "--set software.base=%s", framework);
    }
    Outcome exported = run(
        "meshplan plan job.yaml %s --top 1 --format json -o plan.json "
        "2>/dev/null && "
        "meshplan export plan.json --to %s -o full.sh && grep -E -v '^ *#' full.sh > bare.sh && "
        "grep -E '^# meshplan: (%s)=' full.sh >> bare.sh && cat plan.json",
        profile, framework, kept);
    if (exported.status != 0) {
        return false;
    }
    json_t *planned = json_of(exported);
    assert_same_shape(planned, evaluated(framework, "bare.sh", job), job);
    json_t *imported = evaluated(framework, "full.sh", job);
    assert_same_shape(planned, imported, job);
    /* Export warns where the framework will run something other than what was priced. */
    static const char *const figures[] = {"plans.0.step_s", "plans.0.memory.peak_bytes"};
    bool differs = strstr(exported.err, "cannot") || strstr(exported.err, "slower");
    for (size_t i = 0; i < COUNT_OF(figures) && !differs; i++) {
        double ratio = number_at(imported, figures[i]) / number_at(planned, figures[i]);
        cr_expect(fabs(ratio - 1) < 1e-6, "%s is %.9g times the plan's in %s", figures[i], ratio,
                  job);
    }
    return true;
}

static void try_seeded_jobs(const char *framework, const char *kept)
{
    int count = (int)scaled_count(24);
    int survived = 0;
    for (int seed = 0; seed < count; seed++) {
        char job[sizeof(JobText) + 2];
        snprintf(job, sizeof job, "%s}", random_job((Mix)(seed % 3), 7000U + (unsigned)seed).text);
        survived += survives(framework, job, kept);
    }
    cr_assert(3 * survived >= count - 6, "only %d of %d jobs could be exported", survived, count);
    cr_log_info("%s: %d of %d jobs", framework, survived, count);
}

Test(round_trip, seeded_jobs_through_megatron)
{
    try_seeded_jobs("megatron", "cluster|devices");
}

/* Its options cannot give a model's shape, nor the dispatcher of a model that it does not define.
 */
Test(round_trip, seeded_jobs_through_torchtitan)
{
    try_seeded_jobs("torchtitan", "cluster|devices|model|software.moe_dispatcher");
}

Test(round_trip, seeded_jobs_through_accelerate)
{
    try_seeded_jobs("accelerate", "cluster|devices|model");
}

Test(round_trip, a_model_that_torchtitan_does_not_define_keeps_its_dispatcher)
{
    static const char *const dispatchers[] = {"alltoall", "deepep"};
    for (size_t i = 0; i < COUNT_OF(dispatchers); i++) {
        char job[512];
        snprintf(job, sizeof job,
                 "{model: mixtral-8x7b, cluster: dgx-h100, devices: 64, training: {sequence: 4096, "
                 "global_batch: 64}, layout: {tp: 1, cp: 1, pp: 1, ep: 8, moe_dispatcher: %s}}",
                 dispatchers[i]);
        cr_assert(survives("torchtitan", job, "cluster|model|software.moe_dispatcher"));
    }
}

Test(round_trip, seeded_jobs_through_maxtext)
{
    try_seeded_jobs("maxtext", "cluster");
}

/* torchtitan's model is in the Python of its recipe. */
static const char *hints_needed(const char *framework)
{
    return strcmp(framework, "torchtitan") == 0 ? "cluster|model" : "cluster";
}

Test(round_trip, features_come_back_from_the_options_alone)
{
    /* The framework, and the job's model, software, training and layout. */
    static const char *const cases[][5] = {
        {"megatron", "{base: qwen3-30b-a3b, moe: {capacity_factor: 1.5}}",
         ", fp8_scaling: blockwise, fused_norm: false, fused_permute: false, flash_version: 2",
         ", precision: fp8, dropout: true, optimizer_precision: bf16",
         ("pp: 2, ep: 8, zero: 1, moe_dispatcher: alltoall, recompute: selective, "
          "recompute_modules: [moe, layernorm]")},
        {"megatron", "{base: mixtral-8x7b, moe: {imbalance: 1}}",
         ", fp8_param_gather: false, grouped_gemm: false", ", precision: fp8",
         "pp: 4, ep: 8, recompute: none, offload: activations, offload_share: 0.3"},
        {"megatron", "llama3-8b", "", "",
         "pp: 1, recompute: none, offload: activations, offload_share: 0.25"},
        {"torchtitan", "llama3-8b", ", compile: false, chunked_loss: false, fused_optimizer: false",
         ", master_weights: false", "pp: 4, rounds: 2"},
        {"torchtitan", "{base: qwen3-30b-a3b, moe: {imbalance: 1}}", ", fp8_scaling: rowwise",
         ", precision: fp8, optimizer_precision: bf16", "pp: 1, ep: 8, moe_dispatcher: alltoall"},
        {"maxtext", "{base: qwen3-30b-a3b, moe: {capacity_factor: 1.25, imbalance: 1}}",
         ", chunked_loss: true", ", master_weights: false, dropout: true",
         "pp: 2, ep: 8, rounds: 2, order: [tp, cp, dp, pp]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char job[1024];
        snprintf(job, sizeof job,
                 "{software: {base: %s%s}, model: %s, cluster: dgx-h100, devices: 32, training: "
                 "{sequence: 2048, global_batch: 128%s}, layout: {tp: 1, cp: 1, %s}}",
                 cases[i][0], cases[i][2], cases[i][1], cases[i][3], cases[i][4]);
        cr_assert(survives(cases[i][0], job, hints_needed(cases[i][0])), "%s was not exported",
                  job);
        json_t *planned = json_at(json_of(run("cat plan.json")), "plans.0");
        json_t *imported = json_at(evaluated(cases[i][0], "bare.sh", job), "plans.0");
        cr_expect(json_equal(json_at(planned, "features"), json_at(imported, "features")), "%s",
                  job);
        for (LayoutKey key = KEY_RECOMPUTE_MODULES; key <= KEY_ROUNDS; key++) {
            const char *expected = text_or_none(json_at(planned, "layout"), LAYOUT_KEY_NAMES[key]);
            const char *actual = text_or_none(json_at(imported, "layout"), LAYOUT_KEY_NAMES[key]);
            cr_expect_str_eq(actual, expected, "%s is %s in %s", LAYOUT_KEY_NAMES[key], actual,
                             job);
        }
    }
}

Test(round_trip, real_models_need_no_hint_but_the_cluster)
{
    static const struct {
        const char *framework;
        const char *keys;
    } cases[] = {
        {"megatron", "model: deepseek-v3, cluster: h800, devices: 2048, training: {sequence: 4096, "
                     "global_batch: 8192, precision: fp8}, "
                     "layout: {tp: 1, cp: 1, pp: 16, ep: 64, micro_batch: 1}"},
        {"megatron", "model: gpt-oss-120b, cluster: dgx-h100, devices: 128, training: {sequence: "
                     "4096, global_batch: 256}, layout: {cp: 1, pp: 4, ep: 8}"},
        {"megatron", "model: gpt3-175b, cluster: dgx-a100, devices: 512, training: {sequence: "
                     "2048, global_batch: 1536, precision: fp16}, layout: {tp: 8, cp: 1}"},
        {"torchtitan", "model: llama3-405b, cluster: dgx-h100, devices: 1024, training: {sequence: "
                       "8192, global_batch: 512, precision: fp8}, layout: {tp: 8, cp: 1, pp: 8}"},
        {"torchtitan", "model: qwen3-30b-a3b, cluster: dgx-h100, devices: 64, training: {sequence: "
                       "4096, global_batch: 256}, layout: {cp: 1, pp: 2, ep: 8}"},
        {"maxtext",
         "model: llama3-70b, cluster: v5p-512, training: {sequence: 8192, global_batch: "
         "512}, layout: {cp: 1, pp: 1, placement: {tp: {ici.x: 4}, dp: {ici.y: 8, ici.z: 8}}}"},
        {"maxtext",
         "model: llama3-8b, cluster: tpu7x-128, training: {sequence: 8192, global_batch: 128}, "
         "layout: {cp: 1, pp: 1, tp: 1, zero: 3, shard: 64, micro_batch: 2}"},
        {"maxtext",
         "model: llama3-8b, cluster: tpu7x-128, training: {sequence: 8192, global_batch: 64}, "
         "layout: {cp: 1, pp: 1, tp: 1, zero: 3, shard: 64, micro_batch: 1}"},
        {"maxtext", "model: mixtral-8x7b, cluster: v6e-256, devices: 512, training: {sequence: "
                    "4096, global_batch: 1024}, layout: {cp: 1, pp: 1, tp: 1, ep: 8}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char job[512];
        snprintf(job, sizeof job, "{%s}", cases[i].keys);
        cr_assert(survives(cases[i].framework, job, hints_needed(cases[i].framework)),
                  "%s was not exported", job);
    }
}
