#include "costmodel/run/run.h"

#include "solver/random.h"
#include "tests/support/jobs.h"

#include <stdint.h>
#include <stdio.h>

/* Llama 3 8B has 8,030,261,248 parameters. Megatron saves 2 bytes of each, 4 of its master copy and
 * 8 of Adam's moments. */
#define PARAMETERS 8030261248.0
#define CHECKPOINT_BYTES (14 * PARAMETERS)

/* Two hosts, whose gradients cross the NICs in the open. */
static Job job_with(const char *cluster, const char *training)
{
    return job_from(
        "{model: llama3-8b, devices: 16, cluster: {base: dgx-h100, %s},"
        " software: {dp_overlap: false}, training: {sequence: 4096, global_batch: 64, %s},"
        " layout: {tp: 2, cp: 1, pp: 1, zero: 1, shard: 8, micro_batch: 1}}",
        cluster, training);
}

static WholeRun run_with(const char *cluster, const char *training)
{
    Job job = job_with(cluster, training);
    Plan plan = evaluate(&job);
    WholeRun run = estimate_run(&job, &plan);
    double sum = 0;
    for (RunPart part = 0; part < RUN_PART_COUNT; part++) {
        cr_assert(run.share[part] >= 0);
        sum += run.share[part];
    }
    assert_near(sum, 1, 1e-12);
    return run;
}

static Plan plain_plan(void)
{
    Job job = job_with("", "");
    return evaluate(&job);
}

Test(whole_run, a_budget_gives_time_hours_energy_and_cost)
{
    double tokens_per_s = 64 * 4096 / plain_plan().step_s;
    WholeRun run = run_with("price_per_device_hour: 2.5", "total_tokens: 1T");
    double hours = 1e12 / tokens_per_s / 3600;
    cr_assert_eq(run.share[RUN_STEPS], 1);
    assert_near(run.time_s, 3600 * hours, 1e-12);
    assert_near(run.device_hours, 16 * hours, 1e-12);
    assert_near(run.cost, 40 * hours, 1e-12);
    assert_near(run.billion_cost, 0.04 * hours, 1e-12);
    assert_near(run.energy_j / 3.6e6, 16 * 0.7 * hours, 1e-12);
    /* (16 x 700 W + 2 x 3 kW) x 1.25 */
    assert_near(run_with("host: {power: 3 kW}, pue: 1.25", "").power_w, 21500, 1e-12);
    cr_assert_eq(run_with("accelerator: {base: h100-sxm, power: null}", "").billion_energy_j, 0);
}

Test(whole_run, a_checkpoint_crosses_the_host_link_and_then_the_slowest_of_storage)
{
    CheckpointCost cost = run_with("storage: 80 Gb/s per host", "").checkpoint;
    assert_near(cost.bytes, CHECKPOINT_BYTES, 1e-12);
    assert_near(cost.copy_s, CHECKPOINT_BYTES / (16 * 63e9), 1e-12);
    assert_near(cost.write_s, CHECKPOINT_BYTES / 20e9, 1e-12);
    assert_near(cost.stall_s, cost.copy_s + cost.write_s, 1e-12);
    const char *const capped = "storage: {bandwidth: 80 Gb/s per host, total_bandwidth: 5 GB/s}";
    cost = run_with(capped, "checkpoint: {mode: async}").checkpoint;
    assert_near(cost.write_s, CHECKPOINT_BYTES / 5e9, 1e-12);
    assert_near(cost.stall_s, cost.copy_s, 1e-12);
}

Test(whole_run, a_checkpoint_holds_the_optimizers_state_and_no_gradients)
{
    assert_near(run_with("", "optimizer: muon").checkpoint.bytes, 10 * PARAMETERS, 1e-12);
    assert_near(run_with("", "grad_precision: bf16").checkpoint.bytes, CHECKPOINT_BYTES, 1e-12);
    /* Rank 16 on q and v: 32 layers of 16 x (4096 + 4096) and 16 x (4096 + 1024). */
    CheckpointCost lora =
        run_with("storage: 1 GB/s aggregate", "lora: {rank: 16, targets: [q, v]}").checkpoint;
    assert_near(lora.bytes, 14.0 * 32 * 16 * (8192 + 5120), 1e-12);
    cr_assert_gt(lora.load_s, 2 * PARAMETERS / 1e9); /* a restart reads the frozen weights too */
}

Test(whole_run, the_best_interval_is_that_of_young_and_daly)
{
    /* 16 devices of 800 h fail every 50 h: sqrt(2 x 100 s x 180,000 s) = 6,000 s. */
    WholeRun run = run_with("failures: {device_mtbf: 800 h}", "checkpoint: {stall: 100 s}");
    assert_near(run.mtbf_s, 180000, 1e-12);
    assert_near(run.checkpoint.interval_s, 6000, 1e-12);
    /* To first order, stalls and lost work each take sqrt(100 / (2 x 180,000)) = 1/60. */
    assert_near(run.share[RUN_CHECKPOINTS], 1.0 / 60, 0.04);
    assert_near(run.share[RUN_LOST_WORK], 1.0 / 60, 0.04);
    for (int seconds = 3000; seconds <= 12000; seconds += 9000) {
        char training[64];
        snprintf(training, sizeof training, "checkpoint: {stall: 100 s, interval: %d s}", seconds);
        WholeRun other = run_with("failures: {per_device_day: 0.03}", training);
        assert_near(other.checkpoint.best_interval_s, 6000, 1e-12);
        cr_assert_lt(other.share[RUN_STEPS], run.share[RUN_STEPS]);
    }
}

Test(whole_run, a_checkpoint_waits_for_the_step_and_for_the_last_write)
{
    WholeRun run = run_with("storage: 100 MB/s aggregate, failures: {device_mtbf: 800 h}",
                            "checkpoint: {mode: async}");
    assert_near(run.checkpoint.interval_s, CHECKPOINT_BYTES / 1e8, 1e-12);
    run = run_with("", "checkpoint: {stall: 1 s, interval: 1 ms}");
    assert_near(run.checkpoint.interval_s, plain_plan().step_s, 1e-12);
}

static double next_failure_s(uint64_t *state, double mtbf_s)
{
    return -mtbf_s * log(random_share(state) + 0x1p-53);
}

/* Plays a run out, failure by failure. A failure during a restart starts it again. */
static double simulated_goodput(double mtbf_s, double interval_s, double stall_s, double restart_s)
{
    uint64_t state = 1;
    double wall_s = 0;
    double kept_s = 0;
    for (int failure = 0; failure < 400000; failure++) {
        double up_s = next_failure_s(&state, mtbf_s);
        wall_s += up_s;
        kept_s += floor(fmax(0, up_s - restart_s) / (interval_s + stall_s)) * interval_s;
    }
    return kept_s / wall_s;
}

Test(whole_run, goodput_agrees_with_a_simulated_run)
{
    static const int device_mtbf_h[] = {4, 16, 200};
    for (int i = 0; i < 3; i++) {
        char cluster[128];
        snprintf(cluster, sizeof cluster,
                 "storage: 2 GB/s aggregate, failures: {device_mtbf: %d h, restart: 3 min}",
                 device_mtbf_h[i]);
        WholeRun run = run_with(cluster, "");
        double moving_s = CHECKPOINT_BYTES / 2e9 + CHECKPOINT_BYTES / (16 * 63e9);
        double mtbf_s = device_mtbf_h[i] * 3600.0 / 16;
        assert_near(
            run.share[RUN_STEPS],
            simulated_goodput(mtbf_s, sqrt(2 * moving_s * mtbf_s), moving_s, 180 + moving_s),
            0.003);
    }
}

Test(whole_run, a_run_that_fails_faster_than_it_restarts_has_finite_figures)
{
    WholeRun run =
        run_with("storage: 1 B/s aggregate, failures: {device_mtbf: 1 s, restart: 1000 d}",
                 "total_tokens: 1e21");
    cr_assert_lt(run.share[RUN_STEPS], 1e-9);
    cr_assert(run.time_s > 0 && isfinite(run.energy_j));
}

Test(whole_run, input_costs_nothing_until_it_is_slower_than_the_step)
{
    cr_assert_eq(run_with("storage: 1 GB/s aggregate", "").share[RUN_STEPS], 1);
    /* 100 kB a token over 1 GB/s is 10,000 tokens a second. */
    WholeRun run = run_with("storage: 1 GB/s aggregate", "input_per_token: 100 kB");
    assert_near(run.tokens_per_s, 1e4, 1e-12);
    assert_near(run.paths[PATH_STORAGE].load, 1, 1e-12);
    /* Both devices of a tp group need each token: 16 x 1 MB/s carry 8,000 tokens of 1 kB. */
    assert_near(run_with("host: {link: 1 MB/s}", "input_per_token: 1 kB").tokens_per_s, 8000,
                1e-12);
}

Test(whole_run, other_traffic_is_charged_only_to_a_fabric_that_it_shares)
{
    Plan plain = plain_plan();
    Job apart =
        job_with("management: {bandwidth: 400 GB/s per host, traffic: 200 GB/s per host}", "");
    Job shared = job_with("management: {traffic: 200 GB/s per host, shares: leaf}", "");
    cr_assert_eq(evaluate(&apart).step_s, plain.step_s);
    cr_assert_eq(evaluate(&shared).step_s, plain.step_s);
    WholeRun run = estimate_run(&apart, &plain);
    cr_assert(run.share[RUN_STEPS] == 1 && run.level_load[1] == 0);
    /* That is half of a host's 8 x 50 GB/s. */
    Job halved = job_with("levels: [{name: leaf, background_load: 50%}]", "");
    run = estimate_run(&shared, &plain);
    cr_assert_gt(run.share[RUN_SHARING], 0.01);
    assert_near(run.tokens_per_s, evaluate(&halved).tokens_per_s, 1e-9);
    cr_assert(run.level_load[0] == 0 && run.level_load[1] > 0.4 && run.level_load[2] == 0);
}

Test(whole_run, a_write_in_the_background_slows_the_steps_only_on_a_shared_fabric)
{
    const char *const async = "checkpoint: {mode: async, interval: 60 s}";
    CheckpointCost apart = run_with("storage: 25 GB/s", async).checkpoint;
    CheckpointCost shared = run_with("storage: {shares: leaf}", async).checkpoint;
    assert_near(shared.write_s, apart.write_s, 1e-12); /* it gets half of each NIC */
    assert_near(apart.stall_s, apart.copy_s, 1e-12);
    Job halved = job_with("levels: [{name: leaf, background_load: 50%}]", "");
    double lost = 1 - plain_plan().step_s / evaluate(&halved).step_s;
    assert_near(shared.stall_s - shared.copy_s, lost * shared.write_s, 1e-4);
}

Test(whole_run, storage_behind_a_thin_spine_is_as_slow_as_that)
{
    WholeRun run =
        run_with("levels: [{name: spine, oversubscription: 10}], storage: {shares: spine}", "");
    assert_near(run.checkpoint.write_s, CHECKPOINT_BYTES / (16 * 5e9), 1e-12);
}
