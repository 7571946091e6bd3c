/* `plan` lists only what its framework can launch. tests/launch shows that with the real ones. */
#include "tests/support/jobs.h"
#include "tests/support/launches.h"

#define SHORT " --cluster dgx-h100 --devices 32 --sequence 8192 --global-batch 64 "
#define DENSE " --model '{base: llama3-70b, layers: 16}'" SHORT
#define SINKS " --model '{base: gpt-oss-120b, layers: 8}'" SHORT
#define ROUTED " --model '{base: qwen3-30b-a3b, layers: 8}'" SHORT

static json_t *listed(const char *flags)
{
    json_t *plans = json_at(
        json_of(run("meshplan plan %s --top 30 --format json | tee plans.json", flags)), "plans");
    cr_assert_gt(json_array_size(plans), 0, "%s has no plan", flags);
    return plans;
}

/* Takes them off the list, one by one. */
#define for_each_plan(plan, flags)                                                                 \
    for (json_t *plans_ = listed(flags), *(plan); ((plan) = json_array_get(plans_, 0));            \
         json_array_remove(plans_, 0))

static bool says(const json_t *plan, const char *path, const char *text)
{
    return strcmp(text_at(plan, path), text) == 0;
}

static bool splits_backward(const json_t *plan)
{
    const char *schedule = text_at(plan, "layout.schedule");
    return number_at(plan, "layout.pp") > 1 &&
           (strstr(schedule, "zero_bubble") || strstr(schedule, "dualpipe"));
}

Test(launch_rules, torchtitan_neither_compiles_nor_recomputes_a_split_backward_pass)
{
    for_each_plan(plan, DENSE "--software torchtitan")
    {
        cr_assert(!splits_backward(plan) && json_is_true(json_at(plan, "features.compile")));
    }
    int split = 0;
    for_each_plan(plan, DENSE "--software torchtitan --set software.compile=false")
    {
        split += splits_backward(plan);
        cr_assert(!splits_backward(plan) || says(plan, "layout.recompute", "none"));
    }
    cr_assert_gt(split, 0);
    const char *script = output_of(
        run("meshplan export" DENSE "--pp 4 --schedule zero_bubble_v --to torchtitan"), 0);
    assert_contains(script, "--compile.no_enable\n");
    assert_refused(run("meshplan plan" DENSE
                       "--software torchtitan --pp 4 --schedule zero_bubble --recompute full"),
                   "cannot recompute under zero_bubble");
}

Test(launch_rules, sinks_and_windows_take_the_cp_modes_that_have_them)
{
    for_each_plan(plan, SINKS "--cp 2")
    {
        cr_assert(says(plan, "layout.cp_mode", "all_to_all"));
    }
    for_each_plan(plan, DENSE "--cp 2 --set model.window.size=1024")
    {
        cr_assert(!says(plan, "layout.cp_mode", "ring"));
    }
    assert_refused(run("meshplan plan" SINKS "--cp 2 --cp-mode all_gather"),
                   "has no cp_mode all_gather beside sinks; expected all_to_all");
    /* A team's fork may have run it. */
    output_of(run("meshplan eval" SINKS "--cp 2 --cp-mode all_gather"), 0);
}

Test(launch_rules, torchtitan_has_no_deepep_in_fp8)
{
    int deep = 0;
    for_each_plan(plan, ROUTED "--software torchtitan --ep 16")
    {
        deep += says(plan, "layout.moe_dispatcher", "deepep");
    }
    cr_assert_gt(deep, 0);
    for_each_plan(plan, ROUTED "--software torchtitan --ep 16 --precision fp8")
    {
        cr_assert(says(plan, "layout.moe_dispatcher", "alltoall"));
    }
}

Test(launch_rules, a_mesh_of_your_own_is_priced_apart_from_those_of_maxtext)
{
#define SLICE " --model llama2-7b --cluster tpu-v6e --devices 32 --sequence 8192 --global-batch 16 "
    double own_s = number_at(json_array_get(listed(SLICE "--software jax"), 0), "step_s");
    double maxtext_s = number_at(json_array_get(listed(SLICE), 0), "step_s");
    cr_assert_lt(own_s, maxtext_s);
    assert_near(number_at(json_of(run("cat plans.json")), "own_mesh.step_s"), own_s, 1e-9);
    assert_contains(run("meshplan plan" SLICE).out, "jax");
    for (int rank = 1; rank <= 10; rank++) {
        Outcome outcome = run("meshplan export plans.json --rank %d --to maxtext", rank);
        cr_assert(outcome.status == 0 && !strstr(outcome.err, "placement"), "%s", outcome.err);
    }
}

Test(launch_rules, deepspeed_combines_cp_only_with_dp)
{
    for_each_plan(plan, ROUTED "--software deepspeed")
    {
        double cp = number_at(plan, "layout.cp");
        double pp = number_at(plan, "layout.pp");
        double ep = number_at(plan, "layout.ep");
        cr_assert(cp == 1 || number_at(plan, "layout.tp") * pp * ep == 1);
        cr_assert(pp == 1 || ep == 1);
    }
    assert_refused(run("meshplan plan" DENSE "--tp 2 --cp 2 --software deepspeed"),
                   "cannot combine tp and cp");
}

Test(launch_rules, deepspeed_offloads_and_shards_as_its_release_does)
{
    for_each_plan(plan, DENSE "--software deepspeed --offload activations")
    {
        cr_assert(says(plan, "layout.recompute", "full"));
    }
    const char *config = output_of(
        run("meshplan export" DENSE "--pp 1 --tp 1 --zero 3 --offload all --to deepspeed"), 0);
    assert_contains(config, "deepspeed.checkpointing.checkpoint");
    assert_contains(config, "DeepSpeedCPUAdam");
    assert_contains(config, "zero.Init()");
    assert_refused(run("meshplan plan" DENSE "--software deepspeed --dp 32 --zero 3 --shard 8"),
                   "expected shard 32");
}

Test(launch_rules, before_blackwell_ep_overlap_excludes_those_of_tp_and_cp)
{
#define PAIRED                                                                                     \
    ROUTED "--pp 1 --micro-batch 1 --recompute none --zero 1 --set "                               \
           "layout.moe_dispatcher=alltoall "
    static const struct {
        const char *flags;
        bool experts, tensors;
    } cases[] = {{PAIRED "--ep 8 --tp 1 --cp 1", true, false},
                 {PAIRED "--ep 8 --tp 2 --cp 1", true, false},
                 {PAIRED "--ep 1 --tp 2 --cp 1", false, true},
                 {PAIRED "--ep 8 --tp 2 --cp 2", false, true},
                 {PAIRED "--ep 8 --tp 2 --cp 2 --set cluster.accelerator=b200", true, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *plan = json_array_get(listed(cases[i].flags), 0);
        cr_expect(json_is_true(json_at(plan, "overlap.ep_overlap")) == cases[i].experts &&
                      json_is_true(json_at(plan, "overlap.tp_overlap")) == cases[i].tensors,
                  "%s", cases[i].flags);
        const char *script = output_of(run("meshplan export plans.json --to megatron"), 0);
        assert_contains(script, cases[i].experts ? "MAX_CONNECTIONS=32\n" : "MAX_CONNECTIONS=1\n");
        cr_expect_eq(strstr(script, "--tp-comm-overlap") != NULL, cases[i].tensors);
    }
}

Test(launch_rules, a_prediction_layer_with_sparse_attention_shares_its_chunk)
{
    for_each_plan(plan, "--model '{base: deepseek-v3.2, layers: 4}'" SHORT "--pp 2")
    {
        const json_t *split = json_at(plan, "layout.stage_layers");
        cr_assert_gt(json_integer_value(json_array_get(split, json_array_size(split) - 1)), 0);
    }
}

Test(launch_rules, a_job_without_software_gets_a_profile_that_can_launch_it)
{
    static const char *const cases[][3] = {
        {SMALL_FLAGS "--lora 16", "accelerate", "accelerate"},
        {SMALL_FLAGS "--lora 16 --tp 2", "torchtitan", "torchtitan"},
        {SMALL_FLAGS "--optimizer adafactor", "megatron-fork", "slurm"},
        {"--model llama3-8b --cluster v5p-32 --sequence 4096 --global-batch 64 --optimizer "
         "adafactor",
         "jax", "jax"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        listed(cases[i][0]);
        cr_expect_str_eq(text_at(json_of(run("cat plans.json")), "software"), cases[i][1]);
        output_of(run("meshplan export plans.json --to %s", cases[i][2]), 0);
    }
    assert_contains(output_of(run("meshplan plan" SMALL_FLAGS "--lora 16 --software megatron"), 1),
                    "megatron has no LoRA");
}

Test(launch_rules, a_model_of_your_own_is_planned_but_not_exported)
{
    const char *const job = "--model nemotron-3-nano" SHORT "--software torchtitan --pp 1";
    assert_contains(output_of(run("meshplan plan %s", job), 1), "'software.launch.models=[]'");
    output_of(
        run("meshplan plan %s --set 'software.launch.models=[]' --format json -o own.json", job),
        0);
    assert_refused(run("meshplan export own.json --to torchtitan"), "has no model with mamba2");
    output_of(run("meshplan export own.json --to slurm"), 0);
}

Test(launch_rules, a_job_can_lift_a_rule)
{
    listed(SMALL_FLAGS "--software megatron --lora 8 --set software.launch=null");
    assert_refused(run("meshplan plan" SMALL_FLAGS "--optimizer muon --zero 3"), "beside muon");
    listed(SMALL_FLAGS "--optimizer muon --zero 3 --set 'software.launch.zero_with_muon=[3]'");
    assert_refused(
        run("meshplan plan" SMALL_FLAGS "--set 'software.launch.exclusive_axes=[[tp, pq]]'"),
        "'pq'");
}
