/* Recent families' configs, patterns written by hand, and quantization_config. */
#include "costmodel/integers.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/reading.h"

#include <glob.h>
#include <stdio.h>

#define RECENT SHARED_FOLDER "/samples/hf-recent/"
#define SHAPE                                                                                      \
    "\"hidden_size\": 64, \"num_hidden_layers\": 4, \"num_attention_heads\": 8, \"vocab_size\": "  \
    "100, \"intermediate_size\": 96"

TestSuite(model_families);

static Model recent(const char *name)
{
    need_shared_folder();
    return job_from("{model: '" RECENT "%s.json', cluster: dgx-h100, devices: 8, training: "
                    "{sequence: 64, global_batch: 8}}",
                    name)
        .model;
}

static const Reading *read_config(const char *type, const char *keys)
{
    char text[4096];
    snprintf(text, sizeof text, "{\"model_type\": \"%s\", " SHAPE ", %s}", type, keys);
    write_file("tiny.json", text);
    return try_reading(SMALL_JOB, "model=tiny.json");
}

static double layers_of_kind(const Model *model, KindId kind)
{
    BlockCounts counts = stack_counts(&model->stack, 0, model->layers, false, false);
    double layers = 0;
    for (Block block = 0; block < model->stack.block_count; block++) {
        layers += model->stack.blocks[block].kind == kind ? counts.blocks[block] : 0;
    }
    return layers;
}

/* The counts are those of Transformers 5.24 on the meta device, or of a card where it has none. */
Test(model_families, recent_configs_have_their_parameters_and_layers)
{
    const struct {
        const char *name;
        double total, active;
        KindId kind;
        int layers;
    } cases[] = {
        {"DeepSeek-V4-Pro", 1573.00, 49, KIND_COMPRESSED_ATTENTION, 61},
        {"Gemma-4-31B-IT-NVFP4", 30.70, 30.70, KIND_MLP, 60},
        {"DeepSeek-V3.2", 671.88, 38.40, KIND_SPARSE_ATTENTION, 61},
        {"GLM-5", 743.91, 41.78, KIND_SPARSE_ATTENTION, 78},
        {"MiniMax-M2.7", 228.69, 11.03, KIND_ATTENTION, 62},
        {"MiMo-V2-Flash", 308.78, 15.45, KIND_EXPERTS, 47},
        {"gemma-4-26B-A4B", 25.23, 3.82, KIND_EXPERTS, 30},
        {"Qwen3.5-27B", 26.90, 26.90, KIND_GATED_DELTANET, 48},
        {"Qwen3.5-397B-A17B", 396.35, 17.35, KIND_GATED_DELTANET, 45},
        {"NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", 31.58, 3.58, KIND_MAMBA2, 23},
        {"NVIDIA-Nemotron-3-Super-120B-A12B-FP8", 120.67, 12.77, KIND_MAMBA2, 40},
        {"MiniMax-M3", 426.17, 25.96, KIND_SPARSE_ATTENTION, 57},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Model model = recent(cases[i].name);
        assert_near(model_parameters(&model) / 1e9, cases[i].total, 0.001);
        assert_near(model_active_parameters(&model) / 1e9, cases[i].active, 0.02);
        cr_assert_eq(layers_of_kind(&model, cases[i].kind), cases[i].layers, "%s", cases[i].name);
    }
    Model kimi = recent("Kimi-K3");
    cr_assert_eq(round(model_parameters(&kimi) / 1e11), 28);
    assert_near(model_active_parameters(&kimi), 104e9, 0.02);
    cr_assert_eq(layers_of_kind(&kimi, KIND_KDA), 69);
}

/* By hand from its block_configs: 49 layers have attention, and its MLPs have six widths. */
Test(model_families, a_pruned_model_keeps_each_layers_width)
{
    Model model = recent("Llama-3_3-Nemotron-Super-49B-v1");
    double widths = 49 * 28672.0 + 17920 + 6 * 14336 + 10 * 7168 + 8 * 5632 + 6 * 2816;
    assert_near(model_parameters(&model),
                8192 * (49 * (2 * 8192 + 2 * 1024.0) + 3 * widths + 2 * 128256 + 49 + 80 + 1),
                1e-12);
}

Test(model_families, a_sparse_models_query_reads_its_chosen_keys)
{
    const char *const names[] = {"DeepSeek-V3.2", "GLM-5"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Model model = recent(names[i]);
        model.mtp_layers = 0;
        double width = model.heads * (model.mla.nope_dim + model.mla.rope_dim + model.mla.v_dim);
        assert_near(model_forward_flops(&model, 131072).attention, model.layers * 2 * 2048 * width,
                    0.01);
    }
}

Test(model_families, every_sample_plans_and_shows_as_a_file_that_plans_the_same)
{
    need_shared_folder();
    const char *const jobs[] = {"--sequence 2048 --global-batch 8 --cp 1 --recompute none --zero 1",
                                "--input-tokens 512 --output-tokens 64 --concurrency 8"};
    glob_t found;
    cr_assert_eq(glob(SHARED_FOLDER "/samples/hf*/*.json", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (strstr(path, "t5")) {
            continue;
        }
        output_of(run("meshplan show '%s' -o shown.yaml", path), 0);
        for (size_t k = 0; k < COUNT_OF(jobs); k++) {
            const char *const plan = "meshplan plan --cluster dgx-b200 --devices 2 --pp 1 --top 1 "
                                     "--format csv --set cluster.accelerator.memory=90TB";
            cr_assert_str_eq(output_of(run("%s %s --model '%s'", plan, jobs[k], path), 0),
                             output_of(run("%s %s --model shown.yaml", plan, jobs[k]), 0), "%s",
                             path);
        }
    }
    globfree(&found);
}

Test(model_families, keys_that_are_not_understood_are_named)
{
    const char *const keys =
        "\"bos_token_id\": 1, \"looped_layers\": 4, \"zero_experts\": 0, \"lookahead\": [1]";
    assert_contains(read_config("novel", keys)->notes.warnings[0],
                    "'novel'; not understood: looped_layers, lookahead; assumed");
    assert_contains(read_config("llama", keys)->notes.warnings[0],
                    "not understood, and so not priced: looped_layers, lookahead");
    write_file("flux.json", "{\"_class_name\": \"FluxTransformer2DModel\", \"num_layers\": 19}");
    assert_contains(try_reading(SMALL_JOB, "model=flux.json")->notes.error,
                    "FluxTransformer2DModel is a diffusion model");
}

Test(model_families, layers_that_no_plain_key_can_place_become_a_pattern)
{
    const Model *model =
        &read_config(
             "qwen2",
             "\"sliding_window\": 8, \"use_sliding_window\": true, \"max_window_layers\": 3")
             ->job.model;
    cr_assert(model->patterned && model->stack.run_end[0] == 3);
    cr_assert_eq(model->stack.blocks[0].attention.window.tokens, 0);
    model = &read_config("glm_moe_dsa", "\"index_topk\": 8, \"index_n_heads\": 2, "
                                        "\"index_head_dim\": 4, \"index_topk_pattern\": \"FSSS\"")
                 ->job.model;
    cr_assert(model->stack.run_end[0] == 1 && model->stack.run_end[1] == 4);
    assert_contains(read_config("minimax_m2", "\"attn_type_list\": [1, 0, 1, 0]")->notes.error,
                    "cannot express 0 layers");
}

Test(model_families, too_many_widths_are_merged_and_empty_layers_dropped)
{
    char text[8192] =
        "{\"model_type\": \"nemotron-nas\", \"hidden_size\": 3072, \"num_hidden_layers\": 21, "
        "\"num_attention_heads\": 8, \"vocab_size\": 128, \"block_configs\": [";
    for (int layer = 0; layer <= 20; layer++) {
        snprintf(text + strlen(text), sizeof text - strlen(text),
                 "{\"attention\": {\"no_op\": true}, \"ffn\": {\"ffn_mult\": %d, \"no_op\": %s}}%s",
                 layer, layer ? "false" : "true", layer < 20 ? ", " : "]}");
    }
    write_file("pruned.json", text);
    const Reading *reading = try_reading(SMALL_JOB, "model=pruned.json");
    assert_contains(reading->notes.warnings[0], "the nearest are given their mean");
    cr_assert_eq(reading->job.model.layers, 20);
    assert_near(model_parameters(&reading->job.model), 3.0 * 3072 * 2048 * (20 * 21 / 2.0), 0.005);
}

Test(model_families, quantization_gives_the_format_the_block_and_what_is_left_out)
{
    const struct {
        const char *config;
        Quantization right;
    } cases[] = {
        {"\"quant_method\": \"fp8\", \"weight_block_size\": [128, 128], "
         "\"modules_to_not_convert\": [\"lm_head\", \"model.layers.0.mlp.gate\"]",
         {PRECISION_FP8, .block = 128}},
        {"\"quant_method\": \"gptq\", \"bits\": 8, \"group_size\": -1",
         {PRECISION_INT8, .weight_only = true}},
        {"\"quant_method\": \"awq\", \"bits\": 4, \"group_size\": 64",
         {PRECISION_INT4, .block = 64, .weight_only = true}},
        {"\"quant_method\": \"bitsandbytes\", \"load_in_4bit\": true", {PRECISION_NF4, .block = 0}},
        {"\"quant_method\": \"mxfp4\"", {PRECISION_MXFP4, .keeps = BIT(WEIGHTS_EXPERTS) - 1}},
        {"\"quant_algo\": \"NVFP4\", \"kv_cache_quant_algo\": \"FP8\", \"exclude_modules\": "
         "[\"model.layers.0.self_attn*\", \"model.layers.1.self_attn*\", \"model.visual*\"]",
         {PRECISION_NVFP4, .kv = PRECISION_FP8, .keeps = BIT(WEIGHTS_ATTENTION)}},
        {"\"config_groups\": {\"a\": {\"weights\": {\"num_bits\": 8, \"type\": \"float\"}}, \"b\": "
         "{\"weights\": {\"num_bits\": 4, \"type\": \"float\", \"group_size\": 16}}}, \"ignore\": "
         "[\"re:.*shared_experts.*\", \"re:.*mlp\\\\.(gate|up|down)_proj.*\"]",
         {PRECISION_FP8, PRECISION_NVFP4, .keeps = BIT(WEIGHTS_MLP) | BIT(WEIGHTS_SHARED_EXPERTS),
          .weight_only = true}},
        {"\"quantized_layers\": {\"layers.0.self_attn.o_proj\": {\"quant_algo\": \"FP8\"}, "
         "\"layers.0.mlp.down_proj\": {\"quant_algo\": \"NVFP4\"}}",
         {PRECISION_FP8, PRECISION_NVFP4, .mlp = PRECISION_NVFP4}},
        {"\"config_groups\": {\"a\": {\"targets\": [\"re:.*experts.*\"], \"input_activations\": "
         "{\"num_bits\": 8}, \"weights\": {\"num_bits\": 8}}}",
         {PRECISION_INT8, .keeps = BIT(WEIGHTS_EXPERTS) - 1}},
        {"\"quant_method\": \"fp8\", \"moe_quant_algo\": \"NVFP4\", \"quantized_layers\": "
         "{\"layers.0.ffn.experts\": {\"quant_algo\": \"NVFP4\"}}, \"ignore\": "
         "[\"*.shared_experts.*\"]",
         {PRECISION_FP8, PRECISION_NVFP4, .keeps = 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char keys[1024];
        snprintf(keys, sizeof keys,
                 "\"num_experts\": 4, \"moe_top_k\": 2, \"quantization_config\": {%s}",
                 cases[i].config);
        const Reading *reading = read_config("llama", keys);
        Quantization found = reading->job.model.quantization;
        Quantization right = cases[i].right;
        cr_assert_eq(reading->notes.warning_count, 0, "%s", reading->notes.warnings[0]);
        cr_assert(found.format == right.format && found.experts == right.experts &&
                      found.kv == right.kv && found.block == right.block &&
                      found.keeps == right.keeps && found.mlp == right.mlp &&
                      found.weight_only == right.weight_only,
                  "%s: %s", keys, reading->notes.error);
    }
    assert_contains(read_config("llama", "\"quantization_config\": {\"quant_method\": \"aqlm\"}")
                        ->notes.warnings[0],
                    "'aqlm' is not understood");
}

Test(model_families, modelopts_file_is_read_beside_a_config)
{
    write_file("config.json", "{\"model_type\": \"llama\", " SHAPE "}");
    write_file(
        "hf_quant_config.json",
        "{\"quantization\": {\"quant_algo\": \"NVFP4\", \"kv_cache_quant_algo\": \"MXFP8\"}}");
    const Reading *reading = try_reading(SMALL_JOB, "model=config.json");
    cr_assert_eq(reading->job.model.quantization.format, PRECISION_NVFP4);
    assert_contains(reading->notes.warnings[0], "a cache in mxfp8 is not priced");
    write_file("hf_quant_config.json", "[]");
    assert_contains(try_reading(SMALL_JOB, "model=config.json")->notes.error, "a JSON object");
}

Test(model_families, the_export_of_a_hybrid_or_of_images_imports_as_it_was)
{
    const char *const jobs[][2] = {
        {"megatron", "nemotron-3-nano"},
        {"accelerate", "qwen3-vl-8b --image-tokens 1024 --set training.tokens_per_image=256"}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        output_of(run("meshplan export --to %s --model %s --cluster dgx-b200 --devices 16 "
                      "--sequence 2048 --global-batch 16 --pp 1 --tp 1 --cp 1 > run.sh && meshplan "
                      "import --from %s run.sh > job.yaml",
                      jobs[i][0], jobs[i][1], jobs[i][0]),
                  0);
        const char *job = output_of(run("cat job.yaml"), 0);
        assert_contains(job, i ? "model: qwen3-vl-8b" : "model: nemotron-3-nano");
        cr_assert_eq(strstr(job, "image_tokens: 1024") != NULL, i == 1);
        output_of(run("meshplan eval job.yaml"), 0);
    }
}

Test(model_families, reports_and_exports_say_what_a_checkpoint_is)
{
    read_config("qwen2", "\"rope_theta\": 1e6, \"rms_norm_eps\": 1e-6, \"quantization_config\": "
                         "{\"quant_method\": \"awq\"}");
    const char *const job = "--model tiny.json --cluster dgx-h100 --devices 1";
    assert_contains(run("meshplan plan %s --input-tokens 9 --output-tokens 9", job).out,
                    "held as the checkpoint has them, in int4");
    cr_assert_str_eq(text_at(json_of(run("meshplan plan %s --sequence 64 --global-batch 1 --set "
                                         "training.lora.rank=4 --format json",
                                         job)),
                             "model.quantization.format"),
                     "int4");
    cr_assert_null(strstr(
        output_of(run("meshplan export --to vllm %s --input-tokens 9 --output-tokens 9", job), 0),
        "--quantization"));
    const char *script =
        output_of(run("meshplan export --to megatron %s --sequence 64 --global-batch 1", job), 0);
    const char *const options[] = {"--rotary-base 1000000\n", "--norm-epsilon 1e-06\n",
                                   "--add-qkv-bias\n"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        assert_contains(script, options[i]);
    }
}

Test(model_families, a_hybrid_is_exported_whole_or_refused_by_name)
{
    const char *const export =
        "meshplan export --model nemotron-3-nano --cluster dgx-b200 --devices 16 --sequence 2048 "
        "--global-batch 16 --pp 1 --tp 1 --cp 1 --to";
    /* The start of its config.json's hybrid_override_pattern. */
    assert_contains(output_of(run("%s megatron", export), 0),
                    "--hybrid-layer-pattern 'MEMEM*EMEMEM*E");
    assert_refused(run("%s torchtitan", export), "has no model with mamba2");
    assert_refused(run("%s maxtext", export), "has no model with mamba2");
}

Test(model_families, faults_in_a_pattern_or_in_images_are_named)
{
    const char *const cases[][3] = {
        {"pattern: [attention + mpl]", "", "'mpl' is no block"},
        {"pattern: [0 x mlp]", "", "0 is out of range"},
        {"pattern: [mlp + mlp]", "", "has mlp twice"},
        {"pattern: [3x mlp]", "", "a count as in `3 x attention`"},
        {"blocks: {attention: {chunked: true}}, pattern: [attention]", "", "the tokens in a chunk"},
        {"pattern: []", "", "has 0 distinct layers"},
        {"pattern: ['2 x']", "", "names no block"},
        {"pattern: mamba2", "", "model.blocks.mamba2.heads: is missing"},
        {"pattern: moe", "", "expected model.moe"},
        {"pattern: mlp, moe: {experts: 4, top_k: 1}", "",
         "leaves none of the 32 layers with experts"},
        {"pattern: mlp, window: {size: 8}", "", "expected no model.window"},
        {"blocks: {mlp: {}}", "", "model.pattern: is missing"},
        {"pattern: a, blocks: {a: {heads: 2}}", "", "model.blocks.a.kind: is missing"},
        {"pattern: a, blocks: {a: {kind: mlp, heads: 2}}", "", "model.blocks.a.heads: unknown key"},
        {"pattern: a, blocks: {a: {kind: attention, heads: 12}}", "",
         "8 does not divide the 12 heads"},
        {"pattern: kda, blocks: {kda: {heads: 6, key_heads: 4, key_dim: 8, value_dim: 8}}", "",
         "do not form 4 equal groups"},
        {"", "image_tokens: 8", "has no vision tower"},
        {"vision: {layers: 2, hidden: 8, heads: 2, ffn: 8, patch: 2}", "image_tokens: 8",
         "training.tokens_per_image: is missing"},
        {"vision: {layers: 2, hidden: 8, heads: 2, ffn: 8, patch: 2}", "image_tokens: 99",
         "more than the 64 tokens"},
        {"", "lora: {rank: 4}, vision_tower: trained", "LoRA adapts only the language model"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char job[1024];
        snprintf(job, sizeof job,
                 "{model: {base: llama3-8b, %s}, cluster: dgx-h100, devices: 8, training: "
                 "{sequence: 64, global_batch: 8, %s}}",
                 cases[i][0], cases[i][1]);
        assert_contains(try_reading(job, "")->notes.error, cases[i][2]);
    }
}

Test(model_families, image_tokens_are_a_flag_and_a_key_to_sweep_in_both_kinds_of_job)
{
    const char *const jobs[] = {"--sequence 2048 --global-batch 4",
                                "--input-tokens 2048 --output-tokens 8 --concurrency 2"};
    const char *const where = "--model gemma-4-31b --cluster dgx-b300 --devices 4 --tp 4";
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_contains(run("meshplan plan %s %s --image-tokens 560", where, jobs[i]).out,
                        "gives 560 of each");
        json_t *sweep = json_of(
            run("meshplan sweep %s %s --over image_tokens=0,1120 --format json", where, jobs[i]));
        cr_assert_lt(number_at(sweep, "points.1.plan.tokens_per_s"),
                     number_at(sweep, "points.0.plan.tokens_per_s"));
    }
}

Test(model_families, a_block_that_borrows_from_no_layer_draws_a_warning)
{
    const char *const cases[][2] = {
        {"model={base: llama3-8b, blocks: {attention: {reuses_kv: true}}, pattern: [attention]}",
         "takes the keys and values"},
        {"model={base: llama3-8b, blocks: {sparse_attention: {indexer: {top_k: 8}}}, pattern: "
         "[sparse_attention]}",
         "takes the indexer"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(try_reading(SMALL_JOB, cases[i][0])->notes.warnings[0], cases[i][1]);
    }
}
