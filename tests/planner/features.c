/* Features in reports and advice, and what searches do with those that a framework lacks. */
#include "costmodel/training/timeline.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

#define PIPELINE SMALL_FLAGS "--tp 1 --cp 1 --pp 4 --micro-batch 1 --zero 1 --chunks 1 "
#define EXPERTS                                                                                    \
    " --model qwen3-30b-a3b --cluster dgx-h100 --devices 32 --sequence 4096 --global-batch 64 "    \
    "--tp 1 --cp 1 --pp 1 --ep 8 "

TestSuite(features);

static json_t *first_plan(const char *command)
{
    return json_at(json_of(run("meshplan %s --format json", command)), "plans.0");
}

Test(features, a_plans_layout_replays_its_refinements)
{
    json_t *plan = first_plan(
        "eval" PIPELINE "--recompute selective --offload activations --set layout.rounds=2 "
        "--set layout.offload_share=0.4 --set 'layout.recompute_modules=[mlp, layernorm]'");
    cr_assert_eq(number_at(plan, "layout.rounds"), 2);
    cr_assert_eq(number_at(plan, "layout.offload_share"), 0.4);
    cr_assert_str_eq(text_at(plan, "layout.recompute_modules.1"), "mlp");
    char *layout = json_dumps(json_at(plan, "layout"), 0);
    json_t *again = json_of(run(
        "meshplan eval" SMALL_FLAGS "--set 'layout=%s' --format json | tee saved.json", layout));
    free(layout);
    assert_near(number_at(again, "plans.0.step_s"), number_at(plan, "step_s"), 1e-12);
    const char *text = run("meshplan eval saved.json --format html").out;
    assert_contains(text, "recompute_modules [layernorm, mlp], offload_share 0.4, rounds 2");
    assert_contains(text, "16 micro-batches, in 2 rounds of 8"); /* 64 sequences over dp 4 */
    cr_assert_null(json_object_get(json_at(first_plan("eval" PIPELINE), "layout"), "rounds"));
}

Test(features, a_report_says_what_it_assumes_and_what_widens_its_range)
{
    const char *const eval = "eval" EXPERTS "--precision fp8 --set software.fp8_scaling=blockwise "
                             "--set software.fused_permute=false --set model.moe.imbalance=1.25";
    json_t *plan = first_plan(eval);
    cr_assert_str_eq(text_at(plan, "features.fp8_scaling"), "blockwise");
    cr_assert(json_is_false(json_at(plan, "features.fused_permute")));
    cr_assert(json_is_true(json_at(plan, "features.grouped_gemm")));
    cr_assert_eq(number_at(plan, "features.expert_load"), 1.25);
    const char *text =
        run("meshplan %s --format html --set software.tuning.attention_spread=10", eval).out;
    assert_contains(text, "blockwise fp8");
    assert_contains(text, "a routing imbalance of 1.25");
    assert_contains(text, "teams would differ most in attention.");
}

Test(features, eval_prices_what_searches_and_exports_drop)
{
    write_file("job.yaml", "model: llama3-8b\ncluster: dgx-h100\ndevices: 8\n"
                           "software:\n  chunked_loss: true\n  fp8_scaling: rowwise\n"
                           "training:\n  sequence: 4096\n  global_batch: 16\n  precision: fp8\n  "
                           "master_weights: false\n"
                           "layout:\n  pp: 2\n  rounds: 2\n  recompute: selective\n  "
                           "recompute_modules: [mlp_act, layernorm]\n");
    static const char *const dropped[] = {
        "job.yaml:5:17: software.chunked_loss: megatron has no",
        "job.yaml:6:16: software.fp8_scaling", "job.yaml:11:19: training.master_weights",
        "job.yaml:14:11: layout.rounds",
        "job.yaml:16:22: layout.recompute_modules: megatron has no option to recompute mlp_act,"};
    static const char *const searches[] = {"plan job.yaml", "export job.yaml --to megatron",
                                           "sweep job.yaml --over devices=8,16",
                                           "compare job.yaml --cluster dgx-h100 --cluster dgx-h200",
                                           "place job.yaml --nodes n1 --topology one.conf"};
    write_file("one.conf", "SwitchName=a Nodes=n1\n");
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        Outcome outcome = run("meshplan %s", searches[i]);
        output_of(outcome, 0);
        for (size_t key = 0; key < COUNT_OF(dropped); key++) {
            assert_contains(outcome.err, dropped[key]);
        }
    }
    cr_assert_null(strstr(run("meshplan eval job.yaml").err, "plans do without"));
    cr_assert(json_is_true(json_at(first_plan("eval job.yaml"), "features.chunked_loss")));
    json_t *planned = json_of(run("meshplan plan job.yaml --format json | tee saved.json"));
    cr_assert_eq(json_array_size(json_at(planned, "plans.0.layout.recompute_modules")), 1);
    cr_assert(json_is_false(json_at(planned, "plans.0.features.chunked_loss")));
    cr_assert(json_is_true(json_at(planned, "plans.0.features.master_weights")));
    cr_assert(json_is_false(json_at(first_plan("eval saved.json"), "features.chunked_loss")));
}

Test(features, each_framework_keeps_its_own)
{
    static const char *const cases[][3] = {
        {"deepspeed", "software.flash_version=3", "deepspeed has no flash attention 3"},
        {"megatron --set software.year=2022", "software.flash_version=3", NULL},
        {"maxtext", "training.optimizer_precision=bf16", "no bf16 moments beside master weights"},
        {"torchtitan", "training.optimizer_precision=bf16", NULL},
        {"maxtext --set 'software.rules.optimizer_states=[fp32, bf16]'",
         "training.optimizer_precision=bf16", NULL},
        {"deepspeed --set training.optimizer_precision=fp32", "training.master_weights=false",
         "no fp32 moments without master weights"},
        {"maxtext --offload activations", "layout.offload_share=0.5", "no offload of a share"},
        {"megatron", "software.fp8_dispatch=true", NULL}, /* in a job of 16 bits */
        {"generic", "software.compile=true", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *err = run("meshplan plan" SMALL_FLAGS "--pp 1 --top 1 --software %s --set %s",
                              cases[i][0], cases[i][1])
                              .err;
        cr_expect(cases[i][2] ? strstr(err, cases[i][2]) != NULL : !strstr(err, "do without"),
                  "%s: %s", cases[i][1], err);
    }
}

Test(features, a_shard_that_leaves_out_ep_is_maxtexts_fsdp_axis)
{
    Outcome outcome = run("meshplan eval --model qwen3-30b-a3b --cluster tpu-v5p --devices 32 "
                          "--sequence 2048 --global-batch 64 --tp 1 --cp 1 --pp 1 --dp 32 --ep 8 "
                          "--zero 3 --shard 4 --format json");
    assert_contains(outcome.err, "4 is taken as the fsdp axis alone");
    cr_assert_eq(number_at(json_of(outcome), "plans.0.layout.shard"), 32);
}

Test(features, fixed_shapes_need_no_headroom_for_uneven_routing)
{
    const char *err = run("meshplan plan --model qwen3-235b-a22b --cluster tpu-v7 --devices 128 "
                          "--sequence 8192 --global-batch 64 --pp 1 --ep 2 --top 1")
                          .err;
    cr_assert_null(strstr(err, "thin memory headroom"), "%s", err);
}

Test(features, a_dispatcher_that_the_links_cannot_drive_draws_a_warning)
{
    const char *const eval = "meshplan eval" EXPERTS "--set layout.moe_dispatcher=deepep";
    assert_contains(run("%s --set cluster.device_rdma=false", eval).err,
                    "layout.moe_dispatcher: deepep needs links");
    cr_assert_null(strstr(run("%s", eval).err, "needs links"));
}

Test(features, shards_that_accelerate_upcasts_draw_a_warning)
{
    const char *const eval =
        "meshplan eval" SMALL_FLAGS "--software accelerate --set training.master_weights=false";
    const char *const warning = "master_weights: false saves nothing";
    Outcome upcast = run("%s --zero 3 --shard 16 --details", eval);
    assert_contains(upcast.err, warning);
    assert_contains(upcast.out, "Assumes: a 16-bit model whose shards are upcast");
    static const char *const quiet[] = {
        "--zero 0", "--zero 3 --shard 16 --set software.behaviour.upcasts_shards=false",
        "--zero 3 --shard 16 --set training.master_weights=true"};
    for (size_t i = 0; i < COUNT_OF(quiet); i++) {
        Outcome outcome = run("%s %s", eval, quiet[i]);
        cr_expect(outcome.status <= 1 && !strstr(outcome.err, warning), "%s", outcome.err);
    }
}

Test(features, a_refinement_that_the_plan_does_not_use_draws_a_warning)
{
    const char *const eval =
        "meshplan eval" SMALL_FLAGS "--set layout.rounds=2 --set 'layout.recompute_modules=[mlp]'";
    const char *err = run("%s --pp 1 --tp 8", eval).err;
    assert_contains(err, "layout.rounds: has no effect");
    assert_contains(err, "layout.recompute_modules: has no effect on the first plan");
    cr_assert_null(strstr(run("%s --pp 2 --recompute selective", eval).err, "no effect"));
}

Test(features, stragglers_are_named_apart_from_the_avoidable_losses)
{
    const char *const eval = "meshplan eval" SMALL_FLAGS "--tp 1 --cp 1 --pp 1 --format html "
                             "--set software.tuning.straggler_spread";
    assert_contains(run("%s=0.2", eval).out, "stragglers, which no layout avoids, takes");
    cr_assert_null(strstr(run("%s=0", eval).out, "Waiting for stragglers"));
}

Test(features, a_refusal_blames_the_axis_or_the_rounds)
{
    assert_refused(run("meshplan plan" SMALL_FLAGS "--software accelerate --pp 1 --tp 2"),
                   "layout.tp: accelerate has no tp axis");
    assert_refused(run("meshplan plan" EXPERTS "--software accelerate"),
                   "layout.ep: accelerate has no ep axis");
    assert_refused(
        run("meshplan eval" PIPELINE "--set layout.rounds=3"),
        "layout.rounds: 3 rounds do not divide the 16 micro-batches; expected 1, 2, 4, 8 or 16");
}

Test(features, eval_offers_those_that_the_framework_has_and_that_keep_the_numerics)
{
    const char *text = output_of(
        run("meshplan eval" EXPERTS "--precision fp8 --set software.fused_permute=false"), 0);
    assert_contains(text, "turn on fused_permute");
    cr_assert_null(strstr(text, "turn on compile"));
    cr_assert_null(strstr(text, "turn on fp8_attention"));
}

/* The logits of 32,768 tokens and 512,000 words take 62.5 GiB in fp32, and are held twice. */
Test(features, a_chunked_loss_is_offered_where_it_makes_the_job_fit)
{
    const char *const plan = "meshplan plan --model llama3-8b --set model.layers=2 --set "
                             "model.hidden=1024 --set model.vocab=512000 "
                             "--cluster dgx-h100 --devices 1 --sequence 32768 --global-batch 1";
    assert_contains(output_of(run("%s --software accelerate --set software.year=2025", plan), 1),
                    "Turn on chunked_loss (--set software.chunked_loss=true)");
    output_of(run("%s --software accelerate --set software.chunked_loss=true", plan), 0);
    cr_assert_null(strstr(output_of(run("%s --software megatron", plan), 1), "chunked_loss"));
}

Test(features, a_slow_step_is_explained_from_the_learned_imbalance)
{
    json_t *plan = first_plan("eval" EXPERTS "--micro-batch 2");
    json_t *causes = json_at(
        json_of(run("meshplan eval" EXPERTS "--micro-batch 2 --measured-step %f --format json",
                    1.1 * number_at(plan, "step_s"))),
        "measured.causes");
    double assumed = 0;
    for (size_t i = 0; i < json_array_size(causes); i++) {
        json_t *cause = json_array_get(causes, i);
        assumed += strcmp(text_at(cause, "cause"), "routing_imbalance") == 0
                       ? number_at(cause, "assumed")
                       : 0;
    }
    cr_assert_gt(assumed, 1);
    assert_near(assumed, number_at(plan, "features.expert_load"), 1e-12);
}

Test(features, the_timeline_drains_between_rounds)
{
    enum { RANKS = 4, ROUNDS = 2, EACH = 8 };
    static Timeline timeline;
    Job job = job_from("{model: llama3-8b, cluster: dgx-h100, devices: 4, training: {sequence: "
                       "1024, global_batch: 16}, "
                       "layout: {pp: 4, micro_batch: 1, schedule: 1f1b, rounds: 2}}");
    Plan plan = evaluate(&job);
    plan_timeline(&job, &plan, &timeline);
    const TaskList *list = &timeline.list;
    double start_s[ROUNDS] = {INFINITY, INFINITY};
    double end_s[ROUNDS] = {0};
    for (int rank = 0; rank < RANKS; rank++) {
        cr_assert_eq(list->first[rank + 1] - list->first[rank], 2 * ROUNDS * EACH);
        for (const Task *task = &list->tasks[list->first[rank]];
             task < &list->tasks[list->first[rank + 1]]; task++) {
            int round = task->micro_batch / EACH;
            cr_assert_eq(task->chunk, rank);
            start_s[round] = fmin(start_s[round], task->start_s);
            end_s[round] = fmax(end_s[round], task->end_s);
        }
    }
    assert_near(start_s[1], end_s[0], 1e-9);
    assert_near(end_s[1] - start_s[0], timeline.passes_s, 1e-9);
}

Test(features, a_profile_of_format_1_opens_with_one_warning)
{
    write_file("over.yaml", "base: torchtitan\ntuning: {yearly_fusion: 0.2, spread: 1.2}\n");
    static const char *const profiles[] = {
        "\"$ROOT/tests/released/1/shown/software/megatron.yaml\"", "over.yaml"};
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        Outcome outcome = run("meshplan plan" SMALL_FLAGS "--pp 1 --software %s", profiles[i]);
        output_of(outcome, 0);
        const char *warning = strstr(outcome.err, "retired");
        cr_assert(warning && !strstr(warning + 1, "retired"), "%s", outcome.err);
        assert_contains(warning, "yearly_fusion");
    }
}

/* torchtitan's own trainer holds 90.2 GiB of tensors here. */
Test(features, a_released_copy_of_a_profile_takes_later_keys_from_its_own_framework)
{
    json_t *plan = json_at(
        json_of(
            run("meshplan eval --model llama3-8b --cluster dgx-h100 --devices 64 --sequence 262144 "
                "--global-batch 2 --tp 1 --cp 32 --pp 1 --zero 2 --shard 64 --recompute none "
                "--format json "
                "--software " MESHPLAN_ROOT "/tests/released/1/shown/software/torchtitan.yaml")),
        "plans.0");
    assert_near(number_at(plan, "memory.tensors_bytes") / (1 << 30), 90.2, 0.05);
    cr_assert(json_is_false(json_at(plan, "features.fused_norm")));
}

Test(features, deepep_needs_no_nic_inside_one_node)
{
    const char *const plan = "plan --model qwen3-30b-a3b --cluster aws-p5en --sequence 4096 "
                             "--global-batch 64 --tp 1 --cp 1 --pp 1 --ep 8 --top 1 --devices";
    const char *const dispatcher = "plans.0.layout.moe_dispatcher";
    cr_assert_str_eq(text_at(json_of(run("meshplan %s 8 --format json", plan)), dispatcher),
                     "deepep");
    cr_assert_str_neq(text_at(json_of(run("meshplan %s 16 --format json", plan)), dispatcher),
                      "deepep");
}

Test(features, a_scaling_that_is_lacking_gives_way_to_the_nearest)
{
    json_t *plan = first_plan("plan" SMALL_FLAGS "--software torchtitan --precision fp8 --top 1 "
                              "--set software.fp8_scaling=blockwise");
    cr_assert_str_eq(text_at(plan, "features.fp8_scaling"), "rowwise");
}

Test(features, graphs_do_not_hide_the_launches_of_ungrouped_experts)
{
    const char *const eval = "eval" EXPERTS "--micro-batch 1 --recompute selective --zero 1 "
                             "--moe-dispatcher alltoall --set software.cuda_graphs=true";
    json_t *ungrouped =
        json_of(run("meshplan %s --set software.grouped_gemm=false --format json", eval));
    cr_assert_gt(number_at(ungrouped, "plans.0.time.host_s"),
                 1.2 * number_at(first_plan(eval), "time.host_s"));
}

Test(features, offload_is_no_network_time)
{
    json_t *plan = first_plan("eval --model llama3-8b --cluster dgx-h100 --devices 1 "
                              "--sequence 2048 --global-batch 1 --offload all");
    cr_assert_eq(number_at(plan, "time_shares.scale_out"), 0);
}

Test(features, settings_that_cannot_run_or_do_nothing_draw_a_warning)
{
    assert_contains(
        run("meshplan plan" SMALL_FLAGS "--software accelerate --recompute selective").err,
        "accelerate has no recomputation but of whole layers");
    assert_contains(
        run("meshplan eval" PIPELINE "--recompute selective --set layout.recompute_modules=moe")
            .err,
        "the model has no experts");
}

/* Whole 16-bit gradients take 15 GiB of the card's 24. */
Test(features, advice_names_the_gradients_that_accelerate_keeps_whole)
{
    const char *const plan = "meshplan plan --model llama3-8b --cluster rtx-4090 --devices 8 "
                             "--sequence 2048 --global-batch 64 --software accelerate";
    assert_contains(run("%s", plan).out, "software.behaviour.defers_scatter=false");
    cr_assert_eq(run("%s --set software.behaviour.defers_scatter=false", plan).status, 0);
}
