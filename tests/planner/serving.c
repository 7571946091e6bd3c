/* Serving jobs on the command line. */
#include "inputs/presets/presets.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

#define REQUESTS " --input-tokens 1024 --output-tokens 256 "
#define LLAMA " --model llama3-70b --cluster dgx-h100 --devices 8" REQUESTS
#define EXPERTS " --model deepseek-v3 --cluster dgx-h200 --devices 32 --precision fp8" REQUESTS

Test(serving, every_cluster_preset_has_a_plan)
{
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        if (preset_kind(preset) == PRESET_CLUSTER) {
            json_t *report =
                json_of(run("meshplan plan --model qwen3-30b-a3b --cluster %s --devices 16" REQUESTS
                            "--top 1 --format json",
                            preset->name));
            cr_assert_gt(number_at(report, "plans.0.memory.kv_cache_bytes"), 0, "%s", preset->name);
            cr_assert_str_eq(text_at(report, "software"), "vllm");
            cr_assert(json_is_true(json_at(report, "search.optimal")));
        }
    }
}

Test(serving, plans_keep_to_the_limits_and_rank_by_output)
{
    json_t *report =
        json_of(run("meshplan plan" LLAMA "--max-tpot 30ms --max-ttft 200ms --format json"));
    double last = INFINITY;
    for (size_t i = 0; i < json_array_size(json_at(report, "plans")); i++) {
        const json_t *plan = json_array_get(json_at(report, "plans"), i);
        cr_assert(number_at(plan, "tpot_s") <= 0.030 && number_at(plan, "ttft_s") <= 0.2);
        cr_assert_leq(number_at(plan, "tokens_per_s"), last);
        last = number_at(plan, "tokens_per_s");
    }
    cr_assert_str_eq(text_at(report, "plans.0.phases.decode.limit"), "hbm");
    cr_assert_gt(json_array_size(json_at(report, "front")), 5);
    cr_assert(json_object_get(report, "disaggregated"));
}

Test(serving, the_page_names_each_phases_limit_and_shows_the_front)
{
    const char *page = output_of(run("meshplan plan" LLAMA), 0);
    assert_contains(page, "prefill is limited by compute, and decode by HBM");
    assert_contains(page, "tok/s/user");
    assert_contains(page, "on separate devices (--disaggregated)");
    assert_contains(output_of(run("meshplan plan" LLAMA "--format html"), 0),
                    "tokens/s for each user</text>");
    assert_contains(output_of(run("meshplan plan" LLAMA "--format csv"), 0), ",ttft_s,tpot_s,");
}

Test(serving, unmet_limits_give_the_best_latency_that_there_is)
{
    Outcome outcome = run("meshplan plan" LLAMA "--max-tpot 1ms --format json");
    cr_assert_eq(outcome.status, 1);
    json_t *report = json_of(outcome);
    assert_contains(text_at(report, "reason"), "latency: at best, 1 x (tp 8)");
    double best_s = number_at(report, "nearest.tpot_s");
    output_of(run("meshplan plan" LLAMA "--max-tpot %.17gs", best_s), 0);
    output_of(run("meshplan plan" LLAMA "--max-tpot %.17gs", 0.999 * best_s), 1);
}

Test(serving, one_output_token_meets_any_limit_on_the_next)
{
    const json_t *report =
        json_of(run("meshplan plan --model llama3-8b --cluster dgx-h100 --devices 1 "
                    "--input-tokens 128 --output-tokens 1 --max-tpot 1us --format json"));
    cr_assert(json_is_true(json_at(report, "plans.0.meets_limits")));
}

Test(serving, a_load_that_overflows_is_priced_all_the_same)
{
    Outcome outcome = run("meshplan eval" LLAMA "--tp 4 --pp 1 --concurrency 2000 --format json");
    cr_assert_eq(outcome.status, 1);
    json_t *report = json_of(outcome);
    cr_assert(json_is_false(json_at(report, "plans.0.fits")));
    assert_contains(text_at(report, "reason"), "vllm's memory fraction of 0.9");
    assert_contains(text_at(report, "advice.0"), "Leave the concurrency to the search");
}

Test(serving, what_cannot_be_served_is_refused)
{
    const char *const cases[][2] = {
        {LLAMA "--sequence 8", "serving: stands beside training"},
        {LLAMA "--software megatron", "only trains; expected vllm"},
        {SMALL_FLAGS "--software sglang", "is a serving engine"},
        {LLAMA "--max-tpot 50", "serving.max_tpot"},
        {LLAMA "--cp 2", "layout.cp: has no meaning for serving"},
        {LLAMA "--micro-batch 2", "expected serving.concurrency"},
        {LLAMA "--tp 3", "cannot make 8 devices"},
        {LLAMA "--ep 2", "the model has no experts"},
        {LLAMA "--tp 3", "expected tp x pp x dp = 8"},
        {EXPERTS "--tp 8 --ep 2", "vllm splits the experts by ep or by etp, not both"},
        {" --model deepseek-v3 --cluster gb200-nvl72 --devices 72 --ep 64" REQUESTS,
         "--devices 64 leaves the rest idle"},
        {EXPERTS "--tp 8 --pp 1 --ep 4", "expected ep 1 with etp 8, or ep 8, or ep 16, or ep 32"},
        {EXPERTS "--tp 8 --ep 32 --software trtllm",
         "cannot run tp 8 inside data-parallel attention"},
        {LLAMA "--disaggregated --tp 8", "do not fit side by side"},
        {LLAMA "--disaggregated --order tp-dp", "cannot be pinned where prefill has its own"},
        {LLAMA "--set layout.prefill.cp=2", "layout.prefill.cp"},
        {LLAMA "--objective goodput", "objective"},
        {" --model llama3-8b --cluster dgx-h100 --devices 8 --input-tokens 5", "output_tokens"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(run("meshplan eval%s", cases[i][0]), cases[i][1]);
    }
}

/* The words that the script gives to vllm, and the variables that it sets, one to a line. */
static const char *launched(const char *job, const char *variables)
{
    write_file("vllm", "#!/bin/sh\nprintf '%s\\n' \"$@\"\nenv | grep '^VLLM_\\|^CUDA_' | sort\n");
    output_of(run("chmod +x vllm; meshplan export %s --to vllm -o serve.sh", job), 0);
    return output_of(run("PATH=.:$PATH MODEL='a $(b)' %s bash serve.sh", variables), 0);
}

Test(serving_export, replicas_of_a_dense_model_are_one_server)
{
    const char *words = launched(LLAMA "--tp 2 --pp 2 --concurrency 50 --precision fp8", "");
    assert_contains(words, "serve\na "
                           "$(b)\n--tensor-parallel-size\n2\n--pipeline-parallel-size\n2\n--data-"
                           "parallel-size\n2\n--max-num-seqs\n25\n");
    assert_contains(words, "--quantization\nfp8\n--kv-cache-dtype\nfp8\n--max-model-len\n1280\n--"
                           "gpu-memory-utilization\n0.9\n");
    assert_contains(words, "VLLM_PP_LAYER_PARTITION=40,40\n");
}

/* vLLM's ep is its tp x dp, so dp counts only the groups that share the experts. */
Test(serving_export, replicas_with_experts_are_servers_of_their_own)
{
    const char *words =
        launched(EXPERTS "--tp 2 --pp 1 --ep 16 --set software.moe_dispatcher=deepep",
                 "NODE_RANK=1 MASTER_ADDR=head");
    assert_contains(words, "--data-parallel-size\n8\n--enable-expert-parallel\n--all2all-"
                           "backend\ndeepep_low_latency\n");
    assert_contains(words, "--nnodes\n2\n--node-rank\n1\n--master-addr\nhead\n");
    assert_contains(words, "--headless\n");
    assert_contains(run("cat serve.sh").out, "start 2 servers of 16 devices each");
}

Test(serving_export, a_saved_report_of_two_pools_gives_both_roles)
{
    output_of(
        run("meshplan plan" LLAMA
            "--tp 4 --pp 1 --set 'layout.prefill={tp: 4, pp: 1}' --format json -o saved.json"),
        0);
    assert_contains(launched("saved.json", "ROLE=prefill FIRST_DEVICE=0"), "kv_producer");
    const char *words = launched("saved.json", "ROLE=decode FIRST_DEVICE=4");
    assert_contains(words, "kv_consumer");
    assert_contains(words, "CUDA_VISIBLE_DEVICES=4,5,6,7\n");
}

/* The reference lists only the parallel and the common options, so it lacks --headless. */
Test(serving_export, every_option_is_one_that_vllm_has)
{
    need_shared_folder();
    const char *const jobs[] = {
        LLAMA "--precision fp8 --set software.cuda_graphs=false", LLAMA "--disaggregated",
        EXPERTS "--ep 32 --pp 1 --set 'software={ep_overlap: true, moe_dispatcher: deepep}'",
        LLAMA "--set devices=24 --tp 4 --pp 3"};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        output_of(run("meshplan export %s --to vllm -o serve.sh && bash -n serve.sh", jobs[i]), 0);
        Outcome unknown = run("grep -o '^ *--[a-z0-9-]*' serve.sh | tr -d ' ' | grep -vxFf "
                              "\"$SHARED/reference/flags/vllm.txt\"");
        cr_assert_str_empty(unknown.out, "%s", unknown.out);
    }
}
