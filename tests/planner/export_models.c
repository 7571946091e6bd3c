/* An export carries the model's own settings, and what the fitted recipes set. */
#include "tests/support/jobs.h"
#include "tests/support/launches.h"

#define REST " --cluster dgx-h100 --devices 32 --sequence 16384 --global-batch 32 "

TestSuite(export_models, .init = write_stand_ins);

static void write_config(void)
{
    write_file("config.json",
               "{\"model_type\": \"qwen3_moe\", \"hidden_size\": 1536, \"intermediate_size\": "
               "4096, \"moe_intermediate_size\": 640, \"num_experts\": 32, "
               "\"num_experts_per_tok\": 4, \"num_hidden_layers\": 10, \"num_attention_heads\": "
               "24, \"num_key_value_heads\": 4, \"head_dim\": 128, \"vocab_size\": 64000, "
               "\"max_position_embeddings\": 4096, \"rope_theta\": 2500000, \"rms_norm_eps\": "
               "3e-6, \"router_aux_loss_coef\": 0.002, \"norm_topk_prob\": true}");
}

static void expect_all(const char *text, const char *const *parts)
{
    for (; *parts; parts++) {
        cr_expect(strstr(text, *parts), "expected \"%s\" in:\n%s", *parts, text);
    }
}

#define PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *exported(const char *target, const char *flags)
{
    return output_of(run("meshplan export --to %s %s | tee run.sh", target, flags), 0);
}

Test(export_models, megatron_gets_the_settings_of_a_config)
{
    write_config();
    expect_all(exported("megatron", "--model config.json" REST),
               PARTS("--rotary-base 2500000\n", "--norm-epsilon 3e-06\n", "--qk-layernorm\n",
                     "--moe-aux-loss-coeff 0.002\n", "--max-position-embeddings 16384\n",
                     "--moe-router-fusion\n", "--manual-gc\n", "expandable_segments:True"));
}

Test(export_models, torchtitan_gets_a_recipe_for_a_shape_that_it_does_not_name)
{
    write_config();
    expect_all(exported("torchtitan", "--model config.json" REST),
               PARTS("layers=10, hidden=1536, vocab=64000", "theta=2500000", "norm_epsilon=3e-06",
                     "qk_norm=True", "sequence=16384"));
    const char *words = output_of(run(LAUNCH "run.sh && ls tmp.*/meshplan_recipe.py"), 0);
    assert_contains(words, "--module\nmeshplan_recipe\n--config\ntimed\n");
    assert_contains(output_of(run(LAUNCH "run.sh --training.steps 9"), 0), "--config\nplanned\n");
}

Test(export_models, maxtext_gets_the_settings_and_blocks_that_divide_the_sequence)
{
    write_config();
    expect_all(exported("maxtext", "--model config.json --cluster tpu-v6e --devices 32 --sequence "
                                   "3072 --global-batch 32 --cp 1"),
               PARTS("decoder_block=qwen3_moe\n", "rope_max_timescale=2500000\n",
                     "normalization_layer_epsilon=3e-06\n", "load_balance_loss_weight=0.002\n",
                     "--xla_tpu_enable_async_collective_fusion=true\n"));
    int block = number_of(output_of(run(LAUNCH "run.sh"), 0), "sa_block_q", 0);
    cr_assert(block >= 512 && block % 128 == 0 && 3072 % block == 0, "the block is %d", block);
}

Test(export_models, maxtext_gets_a_vocabulary_that_tp_divides)
{
    assert_contains(exported("maxtext", "--model '{base: gpt3-175b, layers: 2}' --cluster tpu-v5p "
                                        "--devices 16 --sequence 2048 --global-batch 16 --tp 4"),
                    "vocab_size=50260\n");
    assert_contains(output_of(run("meshplan import --from maxtext run.sh"), 0), "50257");
}

Test(export_models, a_window_comes_back_from_the_options_of_maxtext)
{
    exported("maxtext", "--model '{base: qwen3-32b, layers: 12, window: {size: 512, full_every: "
                        "6}}' --cluster tpu-v5p --devices 16 --sequence 4096 --global-batch 16");
    json_t *report = json_of(run("grep -v '^# meshplan: model' run.sh > bare.sh && meshplan import "
                                 "--from maxtext bare.sh | meshplan eval - --format json"));
    cr_assert_eq(number_at(report, "job.model.window.size"), 512);
    cr_assert_eq(number_at(report, "job.model.window.full_every"), 6);
}

/* JAX 0.12.1 gives an axis of 2 the cores of a TPU7x, before a side of 2. */
Test(export_models, on_chips_of_two_cores_the_stages_are_not_given_the_cores)
{
    const char *script = exported(
        "maxtext", "--model '{base: llama3-8b, layers: 8}' --cluster tpu-v7 --devices 32 "
                   "--sequence 2048 --global-batch 32 --tp 1 --cp 4 --pp 2 --zero 3 --shard 16");
    const char *axes = strstr(script, "mesh_axes=");
    cr_assert(strstr(axes, "\"stage\"") < strstr(axes, "\"fsdp\""), "%s", axes);
}

/* The values are the defaults of Transformers' Gemma3TextConfig. */
Test(export_models, what_a_config_leaves_to_its_class_is_exported_or_noted)
{
    write_file("config.json",
               "{\"model_type\": \"gemma3_text\", \"hidden_size\": 2048, \"intermediate_size\": "
               "8192, \"num_hidden_layers\": 12, \"sliding_window\": 1024}");
    expect_all(exported("megatron", "--model config.json" REST),
               PARTS("--rotary-base 1000000\n", "--norm-epsilon 1e-06\n", "gelu_pytorch_tanh",
                     "post_norms"));
    write_file("config.json", "{\"model_type\": \"bloom\", \"hidden_size\": 2048, \"n_head\": 16, "
                              "\"n_layer\": 8, \"vocab_size\": 32768}");
    assert_contains(exported("megatron", "--model config.json" REST), "without the config's alibi");
}
