/* What each framework can launch. The expected verdicts are those of its own source. */
#include "costmodel/software/rules.h"
#include "tests/support/jobs.h"

enum { PROFILES = 5 };
static const char *const PROFILE_NAMES[PROFILES] = {"megatron", "torchtitan", "deepspeed",
                                                    "maxtext", "generic"};

#define DENSE "llama3-8b" /* 32 layers, 32 heads, 8 of them for keys */
#define SPARSE "mixtral-8x7b"

static Job job_of(const char *software, const char *model, int sequence)
{
    return job_from("model: %s\ncluster: dgx-h100\ndevices: 64\nsoftware: %s\n"
                    "training: {sequence: %d, global_batch: 96}",
                    model, software, sequence);
}

/* Fills in what a test leaves out: degrees of 1, and a batch of 96. */
static ParallelConfig completed(ParallelConfig config)
{
    int *counts[] = {&config.tp,  &config.cp,    &config.pp,     &config.dp,         &config.ep,
                     &config.etp, &config.shard, &config.chunks, &config.micro_batch};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        *counts[i] += *counts[i] == 0;
    }
    config.global_batch = config.global_batch ? config.global_batch : 96;
    config.devices = config.tp * config.cp * config.pp * config.dp;
    return config;
}

#define CONFIG(...) completed((ParallelConfig){__VA_ARGS__})

typedef Rejection (*Check)(const Job *job, const ParallelConfig *config);

static Rejection check_tensor_degree(const Job *job, const ParallelConfig *config)
{
    return check_tp(job, config->tp);
}

/* Spells the profiles that accept a config as "MTDXG", X being MaxText, with a dash for each that
 * refuses it for the given reason. */
static void expect_verdicts(int line, const char *expected, Rejection reason, Check check,
                            const char *model, ParallelConfig config)
{
    char verdicts[] = "MTDXG";
    for (int i = 0; i < PROFILES; i++) {
        Job job = job_of(PROFILE_NAMES[i], model, 4096);
        Rejection verdict = check(&job, &config);
        if (verdict != REJECT_NONE) {
            verdicts[i] = verdict == reason ? '-' : '?';
        }
    }
    cr_expect_str_eq(verdicts, expected, "line %d: %s, not %s", line, verdicts, expected);
}

#define accepted_by(expected, reason, check, model, ...)                                           \
    expect_verdicts(__LINE__, expected, reason, check, model, CONFIG(__VA_ARGS__))

Test(rules, tp_divides_the_heads_and_the_mlp)
{
    accepted_by("MTDXG", REJECT_NONE, check_tensor_degree, DENSE, .tp = 8);
    accepted_by("-----", REJECT_TP_HEADS, check_tensor_degree, DENSE, .tp = 3);
    accepted_by("-----", REJECT_TP_FFN, check_tensor_degree, "{base: llama3-8b, ffn: 1002}",
                .tp = 4);
}

Test(rules, only_megatron_spreads_a_key_head_over_several_devices)
{
    accepted_by("M---G", REJECT_TP_KV_HEADS, check_tensor_degree, DENSE, .tp = 16);
    accepted_by("-----", REJECT_TP_KV_HEADS, check_tensor_degree,
                "{base: llama3-8b, heads: 24, kv_heads: 6}", .tp = 4);
    accepted_by("MTDXG", REJECT_NONE, check_tensor_degree, "deepseek-v3", .tp = 16);
}

Test(rules, the_sequence_divides_into_twice_cp_pieces_and_then_by_tp)
{
    Job job = job_of("megatron", DENSE, 24);
    cr_assert_eq(check_cp(&job, 4), REJECT_NONE);
    cr_assert_eq(check_cp(&job, 8), REJECT_CP_SEQUENCE);
    ParallelConfig fitting = CONFIG(.tp = 2, .cp = 4, .sequence_parallel = 1);
    ParallelConfig too_fine = CONFIG(.tp = 4, .cp = 4, .sequence_parallel = 1);
    cr_assert_eq(check_sequence_parallel(&job, &fitting), REJECT_NONE);
    cr_assert_eq(check_sequence_parallel(&job, &too_fine), REJECT_SEQUENCE_PARALLEL);
}

Test(rules, sequence_parallelism_is_needed_by_megatrons_experts_and_absent_from_deepspeed)
{
    Rejection reason = REJECT_SEQUENCE_PARALLEL;
    accepted_by("-TDXG", reason, check_sequence_parallel, SPARSE, .tp = 2);
    accepted_by("MT-XG", reason, check_sequence_parallel, DENSE, .tp = 2, .sequence_parallel = 1);
    accepted_by("MTDXG", reason, check_sequence_parallel, SPARSE, .sequence_parallel = 1);
}

Test(rules, each_framework_has_its_kinds_of_context_parallelism)
{
    Rejection reason = REJECT_CP_MODE;
    accepted_by("M--XG", reason, check_cp_mode, DENSE, .cp = 64, .cp_mode = CP_RING);
    accepted_by("MT-XG", reason, check_cp_mode, DENSE, .cp = 4, .cp_mode = CP_ALL_GATHER);
    /* MaxText has it on TPUs alone. */
    accepted_by("M-D-G", reason, check_cp_mode, DENSE, .tp = 2, .cp = 4, .cp_mode = CP_ALL_TO_ALL);
    /* 128^2 does not divide the sequence, and 8 x 8 devices cannot share 32 heads. */
    accepted_by("M---G", reason, check_cp_mode, DENSE, .cp = 128, .cp_mode = CP_RING);
    accepted_by("-----", reason, check_cp_mode, DENSE, .tp = 8, .cp = 8, .cp_mode = CP_ALL_TO_ALL);
}

Test(rules, megatrons_all_to_all_needs_whole_key_heads)
{
    Job job = job_of("megatron", DENSE, 4096);
    ParallelConfig config = CONFIG(.tp = 4, .cp = 4, .cp_mode = CP_ALL_TO_ALL);
    cr_assert_eq(check_cp_mode(&job, &config), REJECT_CP_MODE);
}

Test(rules, torchtitan_pipelines_neither_tied_tables_nor_prediction_layers)
{
    accepted_by("M-DXG", REJECT_PP_TIED, check_dense_degrees, "gpt3-175b", .pp = 2);
    accepted_by("M-DXG", REJECT_MTP, check_dense_degrees, "deepseek-v3", .pp = 2);
    accepted_by("M-DXG", REJECT_MTP, check_dense_degrees, "deepseek-v3", .cp = 2);
}

Test(rules, dp_divides_the_batch_and_stages_need_something_to_hold)
{
    accepted_by("MTDXG", REJECT_NONE, check_dense_degrees, DENSE, .dp = 48);
    accepted_by("-----", REJECT_BATCH_DP, check_dense_degrees, DENSE, .dp = 64);
    accepted_by("MTD-G", REJECT_PP_LAYERS, check_dense_degrees, DENSE, .pp = 34);
    accepted_by("-----", REJECT_PP_LAYERS, check_dense_degrees, DENSE, .pp = 35);
}

Test(rules, ep_divides_the_experts_and_a_stages_devices)
{
    Check check = check_expert_degrees;
    accepted_by("MTDXG", REJECT_NONE, check, SPARSE, .dp = 16, .ep = 8);
    accepted_by("-----", REJECT_EP_EXPERTS, check, SPARSE, .dp = 16, .ep = 16);
    accepted_by("-----", REJECT_EP_EXPERTS, check, DENSE, .dp = 16, .ep = 2);
    accepted_by("-----", REJECT_EXPERT_PRODUCT, check, SPARSE, .pp = 4, .dp = 4, .ep = 8);
}

Test(rules, only_megatron_chooses_expert_tp_freely)
{
    Check check = check_expert_degrees;
    accepted_by("M--XG", REJECT_ETP, check, SPARSE, .tp = 2, .dp = 8, .ep = 8, .etp = 2);
    accepted_by("MTD-G", REJECT_ETP, check, SPARSE, .tp = 2, .dp = 8, .ep = 8);
    accepted_by("M---G", REJECT_ETP, check, SPARSE, .tp = 2, .dp = 8, .ep = 4, .etp = 4);
}

Test(rules, deepspeed_combines_ep_and_tp_with_nothing_else)
{
    Job job = job_of("deepspeed", SPARSE, 4096);
    ParallelConfig config = CONFIG(.tp = 2, .pp = 2, .dp = 8, .ep = 8);
    cr_expect_eq(check_expert_degrees(&job, &config), REJECT_EP_WITH_TP);
    config = CONFIG(.tp = 2, .cp = 2, .dp = 8, .ep = 8);
    cr_expect_eq(check_expert_degrees(&job, &config), REJECT_EP_WITH_TP);
    config = CONFIG(.tp = 2, .dp = 8, .ep = 8, .offload = OFFLOAD_OPTIMIZER);
    cr_expect_eq(check_sharding(&job, &config), REJECT_OFFLOAD);
    config.tp = 1;
    cr_expect_eq(check_sharding(&job, &config), REJECT_NONE);
}

Test(rules, maxtext_takes_ep_out_of_dp_alone)
{
    accepted_by("MTD-G", REJECT_EP_DP, check_expert_degrees, SPARSE, .cp = 32, .dp = 2, .ep = 8);
}

Test(rules, maxtext_has_all_to_all_attention_on_a_torus)
{
    Job job = job_from("model: llama3-8b\ncluster: tpu-v5p\ndevices: 64\nsoftware: %s\n"
                       "training: {sequence: 4096, global_batch: 96}",
                       "maxtext");
    ParallelConfig config = CONFIG(.cp = 4, .cp_mode = CP_ALL_TO_ALL);
    cr_expect_eq(check_cp_mode(&job, &config), REJECT_NONE);
}

Test(rules, maxtexts_torus_kernels_have_limits_of_their_own)
{
    const char *const format = "model: %s\ncluster: v5e-16\ndevices: 64\n"
                               "training: {sequence: 4096, global_batch: 96}";
    Job plain = job_from(format, "llama2-7b");
    Job windowed = job_from(format, "gpt-oss-120b");
    Job latent = job_from(format, "deepseek-v3");
    ParallelConfig slice = CONFIG(.cp = 16, .cp_mode = CP_ALL_TO_ALL);
    ParallelConfig two_slices = CONFIG(.cp = 32, .cp_mode = CP_ALL_TO_ALL);
    ParallelConfig ring = CONFIG(.cp = 2, .cp_mode = CP_RING);
    cr_expect_eq(check_cp_mode(&plain, &slice), REJECT_NONE);
    cr_expect_eq(check_cp_mode(&plain, &two_slices), REJECT_CP_MODE);
    cr_expect_eq(check_cp_mode(&latent, &slice), REJECT_CP_MODE);
    cr_expect_eq(check_cp_mode(&latent, &ring), REJECT_NONE);
    cr_expect_eq(check_cp_mode(&windowed, &ring), REJECT_CP_MODE);
}

Test(rules, maxtext_shards_over_cp_and_ep_and_pipelines_one_kind_of_layer)
{
    Job job = job_of("maxtext", "{base: mixtral-8x7b, moe: {dense_layers: 1}}", 4096);
    ParallelConfig piped = CONFIG(.pp = 2, .schedule = SCHEDULE_GPIPE);
    ParallelConfig narrow = CONFIG(.cp = 2, .dp = 8, .ep = 8, .zero = 3, .shard = 8);
    ParallelConfig wide = CONFIG(.cp = 2, .dp = 8, .ep = 8, .zero = 3, .shard = 16);
    cr_expect_eq(check_chunks(&job, &piped), REJECT_UNEVEN);
    cr_expect_eq(check_sharding(&job, &narrow), REJECT_SHARD);
    cr_expect_eq(check_sharding(&job, &wide), REJECT_NONE);
}

Test(rules, each_framework_has_its_dispatchers)
{
    Rejection reason = REJECT_DISPATCHER;
    Check check = check_dispatcher;
    accepted_by("MTDXG", reason, check, SPARSE, .ep = 8, .dispatcher = DISPATCH_ALL_TO_ALL);
    accepted_by("M--XG", reason, check, SPARSE, .ep = 8, .dispatcher = DISPATCH_ALL_GATHER);
    accepted_by("MT--G", reason, check, SPARSE, .ep = 8, .dispatcher = DISPATCH_DEEPEP);
    accepted_by("-----", reason, check, SPARSE, .ep = 1, .dispatcher = DISPATCH_DEEPEP);
}

Test(rules, each_framework_has_its_schedules)
{
    static const struct {
        Schedule schedule;
        int chunks;
        const char *profiles;
    } rows[] = {
        {SCHEDULE_GPIPE, 1, "-T-XG"},         {SCHEDULE_1F1B, 1, "MTD-G"},
        {SCHEDULE_INTERLEAVED, 2, "MT-XG"},   {SCHEDULE_ZERO_BUBBLE, 2, "-T--G"},
        {SCHEDULE_ZERO_BUBBLE_V, 2, "-T--G"}, {SCHEDULE_DUALPIPE_V, 2, "-T--G"},
        {SCHEDULE_DUALPIPE, 1, "----G"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        accepted_by(rows[i].profiles, REJECT_SCHEDULE, check_chunks, DENSE, .pp = 4,
                    .schedule = rows[i].schedule, .chunks = rows[i].chunks);
    }
}

Test(rules, a_schedule_decides_the_chunks)
{
    Job job = job_of("generic", DENSE, 4096);
    const ParallelConfig wrong[] = {
        CONFIG(.pp = 4, .chunks = 2, .schedule = SCHEDULE_1F1B),
        CONFIG(.pp = 4, .chunks = 1, .schedule = SCHEDULE_INTERLEAVED),
        CONFIG(.pp = 1, .chunks = 2, .schedule = SCHEDULE_INTERLEAVED),
        CONFIG(.pp = 4, .chunks = 4, .schedule = SCHEDULE_ZERO_BUBBLE_V)};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        cr_assert_eq(check_chunks(&job, &wrong[i]), REJECT_CHUNKS);
    }
    ParallelConfig odd = CONFIG(.pp = 3, .schedule = SCHEDULE_DUALPIPE, .split = SPLIT_BY_COUNT);
    cr_assert_eq(check_chunks(&job, &odd), REJECT_SCHEDULE);
}

Test(rules, maxtext_has_no_uneven_stages)
{
    Job maxtext = job_of("maxtext", DENSE, 4096);
    Job megatron = job_of("megatron", DENSE, 4096);
    ParallelConfig config =
        CONFIG(.pp = 3, .chunks = 2, .schedule = SCHEDULE_INTERLEAVED, .split = SPLIT_BY_COUNT);
    cr_assert_eq(check_chunks(&maxtext, &config), REJECT_UNEVEN);
    cr_assert_eq(check_chunks(&megatron, &config), REJECT_NONE);
    config.split = SPLIT_EVEN;
    cr_assert_eq(check_chunks(&megatron, &config), REJECT_UNEVEN);
}

static bool takes(const char *software, Schedule schedule, int micro_batches)
{
    Job job = job_of(software, DENSE, 4096);
    ParallelConfig config = CONFIG(.pp = 4, .schedule = schedule, .global_batch = micro_batches);
    return check_micro_batches(&job, &config) == REJECT_NONE;
}

Test(rules, schedules_take_only_some_numbers_of_micro_batches)
{
    cr_assert(takes("megatron", SCHEDULE_1F1B, 3) && !takes("torchtitan", SCHEDULE_1F1B, 3));
    cr_assert(!takes("megatron", SCHEDULE_INTERLEAVED, 3));
    cr_assert(takes("megatron", SCHEDULE_INTERLEAVED, 9));
    cr_assert(takes("torchtitan", SCHEDULE_INTERLEAVED, 3));
    cr_assert(!takes("torchtitan", SCHEDULE_INTERLEAVED, 9));
    cr_assert(takes("torchtitan", SCHEDULE_GPIPE, 6) && !takes("maxtext", SCHEDULE_GPIPE, 6));
    cr_assert(takes("torchtitan", SCHEDULE_DUALPIPE_V, 9));
    cr_assert(!takes("torchtitan", SCHEDULE_DUALPIPE_V, 7));
    cr_assert(takes("generic", SCHEDULE_DUALPIPE, 8) && !takes("generic", SCHEDULE_DUALPIPE, 9));
}

Test(rules, each_framework_has_its_zero_stages)
{
    accepted_by("M-DXG", REJECT_ZERO, check_sharding, DENSE, .dp = 8, .zero = 1, .shard = 8);
    accepted_by("MTD-G", REJECT_ZERO, check_sharding, DENSE, .dp = 8, .zero = 2, .shard = 8);
    accepted_by("MTDXG", REJECT_ZERO, check_sharding, DENSE, .dp = 8, .zero = 3, .shard = 8);
    accepted_by("MT-XG", REJECT_ZERO, check_sharding, DENSE, .pp = 2, .dp = 8, .zero = 3,
                .shard = 8);
    accepted_by("MT-XG", REJECT_ZERO, check_sharding, SPARSE, .ep = 8, .dp = 8, .zero = 3,
                .shard = 8);
}

Test(rules, a_shard_divides_dp_times_cp)
{
    Rejection reason = REJECT_SHARD;
    accepted_by("MTDXG", reason, check_sharding, DENSE, .cp = 2, .dp = 8, .zero = 3, .shard = 16);
    accepted_by("MTDXG", reason, check_sharding, DENSE, .cp = 2, .dp = 8, .zero = 3, .shard = 4);
    accepted_by("-----", reason, check_sharding, DENSE, .dp = 8, .zero = 3, .shard = 3);
    accepted_by("-----", reason, check_sharding, DENSE, .dp = 8, .zero = 0, .shard = 8);
    accepted_by("M-D-G", reason, check_sharding, DENSE, .cp = 4, .dp = 8, .zero = 3, .shard = 2);
}

Test(rules, torchtitan_cuts_expert_groups_out_of_one_replica)
{
    Job job = job_of("torchtitan", SPARSE, 4096);
    ParallelConfig within = CONFIG(.tp = 2, .dp = 8, .ep = 8, .zero = 3, .shard = 4);
    ParallelConfig across = CONFIG(.tp = 2, .dp = 8, .ep = 8, .zero = 3, .shard = 2);
    ParallelConfig unsharded = CONFIG(.tp = 2, .dp = 8, .ep = 8);
    cr_assert_eq(check_sharding(&job, &within), REJECT_NONE);
    cr_assert_eq(check_sharding(&job, &across), REJECT_SHARD);
    cr_assert_eq(check_sharding(&job, &unsharded), REJECT_SHARD);
    job = job_of("megatron", SPARSE, 4096);
    cr_assert_eq(check_sharding(&job, &unsharded), REJECT_NONE);
}

Test(rules, megatron_puts_dp_outside_pp_only_if_edp_equals_dp)
{
    Job job = job_of("megatron", SPARSE, 4096);
    RankOrder dp_last = {{GROUP_TP, GROUP_CP, GROUP_PP, GROUP_DP}};
    ParallelConfig equal = CONFIG(.tp = 2, .cp = 2, .pp = 2, .dp = 2, .ep = 4);
    ParallelConfig unequal = CONFIG(.tp = 2, .cp = 2, .pp = 2, .dp = 2, .ep = 8);
    cr_assert(order_suits(&job, &equal, dp_last));
    cr_assert_not(order_suits(&job, &unequal, dp_last));
    cr_assert(order_suits(&job, &unequal, job.software.rules.orders[0]));
}

static Overlaps megatron_overlaps(ParallelConfig config)
{
    Job job = job_of("{base: megatron, tp_overlap: true, ep_overlap: true}", SPARSE, 4096);
    return config_overlaps(&job, &config);
}

Test(rules, megatrons_overlaps_have_their_conditions)
{
    cr_assert(megatron_overlaps(CONFIG(.tp = 8, .sequence_parallel = 1)).tp);
    cr_assert_not(megatron_overlaps(CONFIG(.tp = 8)).tp);
    cr_assert_not(megatron_overlaps(CONFIG(.tp = 16, .sequence_parallel = 1)).tp);
    cr_assert(megatron_overlaps(CONFIG(.pp = 4, .chunks = 2)).sends);
    cr_assert_not(megatron_overlaps(CONFIG(.pp = 4)).sends);
    cr_assert(megatron_overlaps(CONFIG(.ep = 8)).ep);
    cr_assert(megatron_overlaps(CONFIG(.ep = 8, .pp = 4, .chunks = 2)).ep);
    cr_assert_not(megatron_overlaps(CONFIG(.ep = 8, .pp = 4)).ep);
    cr_assert_not(megatron_overlaps(CONFIG(.ep = 8, .recompute = RECOMPUTE_FULL)).ep);
    cr_assert_not(megatron_overlaps(CONFIG(.ep = 8, .dispatcher = DISPATCH_ALL_GATHER)).ep);
}
