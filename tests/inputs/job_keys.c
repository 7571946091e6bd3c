#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/reading.h"

Test(job_keys, absent_keys_have_their_defaults)
{
    const Job *job = small_job_with("model={layers: 2, hidden: 64, heads: 4, ffn: 96, vocab: 100}");
    cr_assert_eq(job->model.kv_heads, 4);
    cr_assert_eq(job->model.head_dim, 16);
    cr_assert(job->model.gated && !job->model.tied_embeddings);
    cr_assert_eq(job->training.precision, PRECISION_BF16);
    cr_assert_eq(job->training.optimizer, OPTIMIZER_ADAM);
    cr_assert_eq(job->memory_margin, 0.03);
    /* Each layer has four 64 x 64 and three 64 x 96 matrices; two tables; five norms. */
    cr_assert_eq(model_parameters(&job->model), 2 * (4 * 4096 + 3 * 6144) + 2 * 6400 + 5 * 64);
}

Test(job_keys, batches_are_sequences_tokens_or_ranges)
{
    const struct {
        const char *settings;
        Range batch;
    } cases[] = {
        {"training.global_batch=1K", {1024, 1024}},
        {"training.global_batch=4M tokens", {1024, 1024}},
        {"training.global_batch=4M tokens;training.sequence=8K", {512, 512}},
        {"training.global_batch={min: 4M tokens, max: 8M tokens}", {1024, 2048}},
        {"training.global_batch={min: 5000 tokens, max: 20000 tokens}", {2, 4}},
        {"training.global_batch={max: 48}", {1, 48}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Range batch = small_job_with(cases[i].settings)->training.global_batch;
        cr_assert(batch.min == cases[i].batch.min && batch.max == cases[i].batch.max, "%s",
                  cases[i].settings);
    }
}

Test(job_keys, devices_may_be_a_range)
{
    Range devices = small_job_with("devices={max: 296}")->devices;
    cr_assert(devices.min == 1 && devices.max == 296);
}

Test(job_keys, every_training_key_is_read)
{
    const Training *training =
        &small_job_with("training={sequence: 8K, global_batch: 8, precision: FP8, grad_precision: "
                        "bf16, optimizer: muon, mean_document_tokens: 2K, total_tokens: 15T, lora: "
                        "{rank: 16, targets: [q_proj, v], base_precision: nf4}}")
             ->training;
    cr_assert_eq(training->precision, PRECISION_FP8);
    cr_assert_eq(training->gradients, PRECISION_BF16);
    cr_assert_eq(training->optimizer, OPTIMIZER_MUON);
    cr_assert_eq(training->mean_document_tokens, 2048);
    cr_assert_eq(training->total_tokens, 15e12);
    cr_assert_eq(training->lora.rank, 16);
    cr_assert_eq(training->lora.targets, 1U << TARGET_Q | 1U << TARGET_V);
    cr_assert_eq(training->lora.base_precision, PRECISION_NF4);
}

Test(job_keys, a_value_pins_and_a_list_limits)
{
    const Job *job = small_job_with("layout.tp=2;layout.pp=2,4;layout.recompute=full");
    cr_assert(job_allows(job, KEY_TP, 2) && !job_allows(job, KEY_TP, 1));
    cr_assert(job_allows(job, KEY_PP, 4) && !job_allows(job, KEY_PP, 8));
    cr_assert_not(job_allows(job, KEY_RECOMPUTE, RECOMPUTE_NONE));
    cr_assert_not(job_pins(job, KEY_CP));
}

Test(job_keys, a_placement_pins_its_degrees)
{
    const Job *job = small_job_with("layout.placement={dp: {node: 4, leaf: 2}}");
    cr_assert(job_allows(job, KEY_DP, 8) && !job_allows(job, KEY_DP, 16));
    cr_assert_eq(job->pins.factors[GROUP_DP].factor[1], 2);
}

Test(job_keys, an_order_is_completed_with_the_axes_left_out)
{
    const Group expected[] = {GROUP_TP, GROUP_PP, GROUP_CP, GROUP_DP};
    cr_assert_arr_eq(small_job_with("layout.order=tp-pp")->pins.order.axis, expected,
                     sizeof expected);
}
