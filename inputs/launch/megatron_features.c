/* Megatron's options for kernels, routing and recomputation, as a job's features.
 * Source: NVIDIA/Megatron-LM d98e8a64 (arguments.py, transformer_config.py). */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <string.h>

/* A script turns a fusion off by one name, and a log lists it under another. */
static bool fuses(Import *import, const char *negation, const char *listed)
{
    bool on = option_on(import, listed, true);
    return !option_on(import, negation, false) && on;
}

static void read_fusions(Import *import)
{
    bool rotary = fuses(import, "no_rope_fusion", "apply_rope_fusion");
    bool residual = fuses(import, "no_bias_dropout_fusion", "bias_dropout_fusion");
    bool activation = import->known.model.gated && !option_on(import, "quick_geglu", false)
                          ? fuses(import, "no_bias_swiglu_fusion", "bias_swiglu_fusion")
                          : fuses(import, "no_bias_gelu_fusion", "bias_gelu_fusion");
    /* Many recipes turn one of them off, which leaves most of the work fused. */
    pin_flag(import, "software.fused_norm", "no_bias_dropout_fusion",
             rotary || residual || activation);
    if (model_has_experts(&import->known.model) || import->config.ep > 1) {
        pin_flag(import, "software.grouped_gemm", "moe_grouped_gemm",
                 option_on(import, "moe_grouped_gemm", false));
        pin_flag(import, "software.fused_permute", "moe_permute_fusion",
                 option_on(import, "moe_permute_fusion", false));
    }
}

static void read_quantisation(Import *import)
{
    /* Only a log has these, as no option sets them. */
    static const char *const switches[][2] = {
        {"software.fp8_attention", "fp8_dot_product_attention"},
        {"software.fp8_activations", "activation_func_fp8_input_store"}};
    const char *precision = node_get(node_get(import->job, "training"), "precision")->text;
    if (!find_part(precision, NAMES("fp8", "fp4"))) {
        return;
    }
    if (strcmp(precision, "fp8") == 0) {
        pin(import, "software.fp8_scaling", "fp8_recipe",
            option_is(import, "fp8_recipe", "blockwise") ? "blockwise" : "tensorwise");
    }
    const char *gather = strstr(precision, "fp4") ? "fp4_param_gather" : "fp8_param_gather";
    pin_flag(import, "software.fp8_param_gather", gather, option_on(import, gather, false));
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        if (option_on(import, switches[i][1], false)) {
            pin_flag(import, switches[i][0], switches[i][1], true);
        }
    }
}

void read_megatron_features(Import *import)
{
    bool hidden = option_number(import, "hidden_dropout", 0, 1, 0.1) > 0;
    bool attention = option_number(import, "attention_dropout", 0, 1, 0.1) > 0;
    pin_flag(import, "training.dropout",
             attention && !hidden ? "attention_dropout" : "hidden_dropout", hidden || attention);
    pin_unless_given(import, "software.flash_version", "flash_attention_version",
                     option_whole(import, "flash_attention_version", 1, NEWEST_FLASH_VERSION, 0));
    read_fusions(import);
    read_quantisation(import);
}

void read_megatron_routing(Import *import)
{
    static const char capacity[] = "moe_expert_capacity_factor";
    static const char forced[] = "moe_router_force_load_balancing";
    option_find(import,
                "moe_pad_expert_input_to_capacity"); /* the job's experts are full either way */
    pin_unless_given(import, "model.moe.capacity_factor", capacity,
                     option_number(import, capacity, -1, 100, 0));
    pin_unless_given(import, "model.moe.imbalance", forced, option_on(import, forced, false));
}

bool read_megatron_modules(Import *import, bool selective)
{
    static const char gaps[] = " ,[]'\"";
    Reader *reader = import->reader;
    bool layers = option_on(import, "moe_layer_recompute", false);
    const char *text =
        selective || layers ? option_text(import, "recompute_modules", "core_attn") : "";
    Words known = {0};
    Words others = {0};
    for (text += strspn(text, gaps); *text; text += strspn(text, gaps)) {
        const char *word = reader_format(reader, "%.*s", (int)strcspn(text, gaps), text);
        Words *list = name_index(MODULE_NAMES, word) >= 0 ? &known : &others;
        if (!words_hold(list, word)) {
            words_add(reader, list, word);
        }
        text += strlen(word);
    }
    if (layers && !words_hold(&known, "moe")) {
        words_add(reader, &known, "moe");
    }
    if (others.count > 0) {
        remark(import, true, "Recomputing %s is not priced.",
               list_words(reader, &others, MODULE_ATTN_OUTPUT));
    }
    if (known.count > 0 && !find_setting(import, "layout.recompute")) {
        pin(import, "layout.recompute_modules",
            layers ? "moe_layer_recompute" : "recompute_modules",
            reader_format(reader, "[%s]", list_words(reader, &known, known.count)));
    }
    return known.count > 0;
}
