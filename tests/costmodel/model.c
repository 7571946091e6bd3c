/* Parameter counts and FLOPs, worked by hand on a model small enough to follow. */
#include "costmodel/step/block_cost.h"
#include "tests/support/jobs.h"

/* Four layers, of width h = 64 and with 8 heads of 8. In one layer, attention has 4 h^2 = 16,384
 * parameters and the gated MLP 3 h 128 = 24,576. A table has 1,000 h = 64,000, and the 2 x 4 + 1
 * norms have 576 between them. */
enum { ATTENTION = 16384, MLP = 24576, TABLE = 64000, NORMS = 576 };

/* 8 experts of 3 h 32 = 6,144 parameters, and a router of 8 h. */
#define EXPERTS "experts: 8, top_k: 2, expert_ffn: 32"
enum { EXPERT = 6144, ROUTER = 512 };

static Job small_job(const char *model_keys, const char *training_keys)
{
    return job_from("model: {layers: 4, hidden: 64, heads: 8, ffn: 128, vocab: 1000, %s}\n"
                    "cluster: dgx-h100\ndevices: 8\n"
                    "training: {sequence: 1024, global_batch: 8, %s}",
                    model_keys, training_keys);
}

static Model small_model(const char *keys)
{
    return small_job(keys, "").model;
}

/* Of the small model's block 0, its attention, or block 1, its MLP. */
static Parameters block_parameters(const char *model_keys, const char *training_keys, Block block)
{
    Job job = small_job(model_keys, training_keys);
    ParallelConfig alone = plain_config(1, 1);
    return block_cost(&job, &alone, block).dense;
}

/* Without its norm. */
static double attention_parameters(const Model *model)
{
    Job job = small_job("", "");
    job.model = *model;
    ParallelConfig alone = plain_config(1, 1);
    return block_cost(&job, &alone, 0).dense.held - 64;
}

/* In the mean layer, whose 8 heads each have 8 + 8 values. */
static double model_mean_keys(const Model *model, double run_tokens)
{
    return model_forward_flops(model, run_tokens).attention / (4 * 2 * 8 * 16);
}

static Model preset(const char *name)
{
    return job_from("model: %s\ncluster: dgx-h100\ndevices: 8\n"
                    "training: {sequence: 1024, global_batch: 8}",
                    name)
        .model;
}

Test(model, dense_parameters_are_all_active)
{
    Model model = small_model("");
    assert_near(model_parameters(&model), 4 * (ATTENTION + MLP) + 2 * TABLE + NORMS, 0);
    assert_near(model_active_parameters(&model), 4 * (ATTENTION + MLP) + 2 * TABLE + NORMS, 0);
}

Test(model, grouped_queries_shrink_only_keys_and_values)
{
    Model model = small_model("kv_heads: 2");
    assert_near(attention_parameters(&model), 2 * 64 * 64 + 2 * 64 * 16, 0);
}

Test(model, heads_may_be_wider_than_the_hidden_state)
{
    Model model = small_model("kv_heads: 2, head_dim: 16");
    assert_near(attention_parameters(&model), 2 * 64 * 128 + 2 * 64 * 32, 0);
    assert_near(model_forward_flops(&model, 1024).attention, 4 * 2 * 2 * 512 * 128, 0);
}

Test(model, a_tied_table_counts_once_but_still_multiplies)
{
    Model model = small_model("tied_embeddings: true");
    assert_near(model_parameters(&model), 4 * (ATTENTION + MLP) + TABLE + NORMS, 0);
    assert_near(model_forward_flops(&model, 1024).weights, 2 * (4 * (ATTENTION + MLP) + TABLE), 0);
}

Test(model, an_ungated_mlp_has_two_matrices_and_positions_have_a_table)
{
    Model model = small_model("gated: false, positions: 100");
    assert_near(model_parameters(&model),
                4 * (ATTENTION + 2 * 64 * 128) + 2 * TABLE + 100 * 64 + NORMS, 0);
}

Test(model, a_token_meets_its_own_experts_and_the_shared_ones)
{
    Model model = small_model("moe: {" EXPERTS ", shared_experts: 1, dense_layers: 1}");
    double always = 4 * ATTENTION + MLP + 3 * (ROUTER + EXPERT);
    assert_near(model_parameters(&model), always + 3 * 8 * EXPERT + 2 * TABLE + NORMS, 0);
    assert_near(model_active_parameters(&model), always + 3 * 2 * EXPERT + 2 * TABLE + NORMS, 0);
    assert_near(model_forward_flops(&model, 1024).weights, 2 * (always + 3 * 2 * EXPERT + TABLE),
                0);
}

Test(model, expert_layers_alternate_after_the_leading_dense_ones)
{
    /* Dense, experts, dense, experts; then dense, dense, dense, experts. */
    Model alternating = small_model("moe: {" EXPERTS ", every: 2}");
    Model late = small_model("moe: {" EXPERTS ", every: 2, dense_layers: 2}");
    const int among_first[2][5] = {{0, 0, 1, 1, 2}, {0, 0, 0, 0, 1}};
    for (int layers = 0; layers <= 4; layers++) {
        cr_assert_eq(model_expert_layers(&alternating, layers), among_first[0][layers]);
        cr_assert_eq(model_expert_layers(&late, layers), among_first[1][layers]);
    }
    assert_near(model_parameters(&alternating),
                4 * ATTENTION + 2 * MLP + 2 * (ROUTER + 8 * EXPERT) + 2 * TABLE + NORMS, 0);
}

Test(model, latent_attention_projects_down_and_up)
{
    Model compressed =
        small_model("mla: {q_rank: 24, kv_rank: 16, rope_dim: 4, nope_dim: 8, v_dim: 6}");
    Model direct = small_model("mla: {kv_rank: 16, rope_dim: 4, nope_dim: 8, v_dim: 6}");
    /* Down to the latent and one rotary key, up to 8 keys and values, and the output. */
    double rest = 64 * (16 + 4) + 16 * 8 * (8 + 6) + 8 * 6 * 64;
    assert_near(attention_parameters(&compressed), 64 * 24 + 24 * 8 * 12 + rest, 0);
    assert_near(attention_parameters(&direct), 64 * 8 * 12 + rest, 0);
    /* Each of 8 heads meets 512 keys of width 12 and values of width 6. */
    assert_near(model_forward_flops(&direct, 1024).attention, 4 * 2 * 8 * 512 * (12 + 6), 0);
}

Test(model, a_prediction_layer_adds_work_but_is_left_out_of_the_count)
{
    Model model = small_model("mtp_layers: 1");
    Flops flops = model_forward_flops(&model, 1024);
    assert_near(model_parameters(&model), 4 * (ATTENTION + MLP) + 2 * TABLE + NORMS, 0);
    /* A fifth layer, a 2h x h merge, and the head once more. */
    assert_near(flops.weights, 2 * (5 * (ATTENTION + MLP) + 128 * 64 + 2 * TABLE), 0);
    assert_near(flops.attention, 5 * 2 * 2 * 512 * 64, 0);
}

/* Counts the mask's cells, those on the diagonal as halves. */
static double counted_keys(int run, int window, bool chunked)
{
    double cells = 0;
    for (int query = 0; query < run; query++) {
        for (int key = 0; key <= query; key++) {
            bool seen = chunked ? key / window == query / window : query - key <= window;
            bool edge = key == query || (!chunked && query - key == window);
            cells += seen ? 1 - 0.5 * edge : 0;
        }
    }
    return cells / run;
}

Test(model, windows_see_as_many_keys_as_their_masks_have_cells)
{
    Model sliding = small_model("window: {size: 128}");
    Model chunked = small_model("window: {size: 128, chunked: true}");
    const int runs[] = {64, 128, 192, 256, 300, 1024};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        assert_near(model_mean_keys(&sliding, runs[i]), counted_keys(runs[i], 128, false), 1e-12);
        assert_near(model_mean_keys(&chunked, runs[i]), counted_keys(runs[i], 128, true), 1e-12);
    }
}

Test(model, full_layers_among_windowed_ones_see_half_the_sequence)
{
    Model model = small_model("window: {size: 128, chunked: true, full_every: 4}");
    assert_near(model_mean_keys(&model, 1024), (512 + 3 * 64) / 4.0, 0);
}

Test(model, packed_documents_cut_attention_and_nothing_else)
{
    Job packed = small_job("", "mean_document_tokens: 256");
    Job longer = small_job("", "mean_document_tokens: 4096");
    assert_near(job_sequence_flops(&packed).weights, 6.0 * 1024 * (4 * (ATTENTION + MLP) + TABLE),
                0);
    assert_near(job_sequence_flops(&packed).attention, 3 * 1024 * (4 * 2 * 2 * 128 * 64), 0);
    assert_near(job_sequence_flops(&longer).attention, 3.0 * 1024 * (4 * 2 * 2 * 512 * 64), 0);
}

Test(model, lora_drops_the_weight_gradients)
{
    Job job = small_job("", "lora: {rank: 4}");
    assert_near(job_sequence_flops(&job).weights, 4.0 * 1024 * (4 * (ATTENTION + MLP) + TABLE), 0);
    assert_near(job_sequence_flops(&job).attention, 3.0 * 1024 * (4 * 2 * 2 * 512 * 64), 0);
}

Test(model, an_adapter_has_rank_times_inputs_plus_outputs)
{
    const char *q_and_v = "lora: {rank: 4, targets: [q, v]}";
    const char *all = "lora: {rank: 4}";
    assert_near(block_parameters("kv_heads: 2", q_and_v, 0).trained, 4 * (64 + 64) + 4 * (64 + 16),
                0);
    assert_near(block_parameters("kv_heads: 2", q_and_v, 1).trained, 0, 0);
    assert_near(block_parameters("kv_heads: 2", all, 1).trained, 3 * 4 * (64 + 128), 0);
    assert_near(block_parameters("gated: false", all, 1).trained, 2 * 4 * (64 + 128), 0);
}

Test(model, presets_have_the_sizes_that_their_makers_state)
{
    static const struct {
        const char *name;
        double total;
        double active;
    } stated[] = {
        {"gpt3-175b", 175e9, 175e9},      {"llama3-8b", 8.03e9, 8.03e9},
        {"llama3-70b", 70.6e9, 70.6e9},   {"llama3-405b", 405e9, 405e9},
        {"mixtral-8x7b", 46.7e9, 12.9e9}, {"qwen3-235b-a22b", 235e9, 22e9},
        {"deepseek-v3", 671e9, 37e9},
    };
    for (size_t i = 0; i < sizeof stated / sizeof *stated; i++) {
        Model model = preset(stated[i].name);
        assert_near(model_parameters(&model), stated[i].total, 0.003);
        assert_near(model_active_parameters(&model), stated[i].active, 0.02); /* two digits */
    }
}
