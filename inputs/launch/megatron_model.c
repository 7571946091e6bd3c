/* The model that Megatron's options describe.
 * Source: megatron-core 0.21.0 (arguments.py, transformer_config.py). */
#include "costmodel/model/hybrids.h"
#include "inputs/job/overlay.h"
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <stdlib.h>
#include <string.h>

enum { GPT2_VOCABULARY = 50257, MOST_SHARED_EXPERTS = 64 };

static void refuse_other_architectures(Import *import)
{
    static const char *const ratios[] = {"hybrid_attention_ratio", "is_hybrid_model"};
    const ShellCommand *command = import->command;
    const char *path = command && import->program > 0 ? command->words.items[import->program] : "";
    const char *program = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    bool listed = megatron_pattern_option(import);
    if (command && strstr(program, "pretrain") &&
        (find_part(program, NAMES("bert", "t5", "retro", "_ict", "vision", "mimo")) ||
         (!listed && find_part(program, NAMES("mamba", "hybrid"))))) {
        reader_fail(import->reader, origin_in_text(command->file, command->at),
                    without_marks(import->reader, program),
                    "trains another kind of model; expected a decoder-only transformer, as "
                    "pretrain_gpt.py trains, or a --hybrid-layer-pattern");
    }
    if (option_is_set(option_find(import, "decoder_num_layers"))) {
        option_fail(import, "decoder_num_layers",
                    "describes an encoder-decoder; expected a decoder-only transformer");
    }
    for (size_t i = 0; i < sizeof ratios / sizeof *ratios; i++) {
        if (option_is_set(option_find(import, ratios[i])) && !listed) {
            option_fail(import, ratios[i],
                        "describes a hybrid without its layers; expected --hybrid-layer-pattern");
        }
    }
    if (option_is_set(option_find(import, "linear_attention_freq")) &&
        !megatron_lists_layers(import)) {
        option_fail(import, "linear_attention_freq",
                    "describes linear attention of another kind; expected "
                    "--experimental-attention-variant gdn");
    }
}

static int read_vocabulary(Import *import)
{
    static const char *const sizes[] = {"vocab_size", "tokenizer_vocab_size", "padded_vocab_size"};
    int vocabulary = 0;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && vocabulary == 0; i++) {
        vocabulary = option_whole(import, sizes[i], 1, MAX_WIDTH, 0);
    }
    if (vocabulary > 0 || find_setting(import, "model.vocab") || find_setting(import, "model")) {
        return vocabulary;
    }
    static const char *const names[] = {"tokenizer_model", "vocab_file", "tokenizer_type"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const Option *option = option_peek(import, names[i]);
        vocabulary =
            option && option->value ? tokenizer_vocabulary(import->reader, option->value) : 0;
        if (vocabulary > 0) {
            remark(
                import, true,
                "The vocabulary is taken to be %d, going by %s; --set model.vocab=N gives another.",
                vocabulary, option_find(import, names[i])->spelled);
            return vocabulary;
        }
    }
    if (option_peek(import, "merge_file")) {
        remark(import, true,
               "The vocabulary is taken to be GPT-2's %d, going by its merge file; --set "
               "model.vocab=N gives another.",
               GPT2_VOCABULARY);
        return GPT2_VOCABULARY;
    }
    return 0;
}

const char *option_frequency(Import *import, const char *name, int layers, int *period)
{
    const char *text = option_text(import, name, NULL);
    if (!text || !strchr(text, '[')) {
        *period = option_whole(import, name, 1, MAX_LAYERS, *period);
        return NULL;
    }
    const char *list = option_layer_list(import, name);
    if (strlen(list) != (size_t)layers) {
        option_fail(import, name, "lists %zu layers; expected the model's %d", strlen(list),
                    layers);
    }
    return list;
}

static int count_digit(const char *list, char digit)
{
    int count = 0;
    for (; *list; list++) {
        count += *list == digit;
    }
    return count;
}

/* A job can say only "so many dense layers, then experts in every nth". For any other pattern it
 * keeps at least the number of layers with experts. */
static void read_expert_layers(Import *import, Model *model)
{
    Moe *moe = &model->moe;
    const char *list = option_frequency(import, "moe_layer_freq", model->layers, &moe->every);
    if (!list) {
        return;
    }
    int routed = count_digit(list, '1');
    int first = (int)strcspn(list, "1");
    if (routed == 0) {
        *moe = (Moe){0};
        return;
    }
    moe->every = routed > 1 ? (int)strcspn(list + first + 1, "1") + 1 : 1;
    moe->dense_layers = first >= moe->every ? first : 0;
    bool same = true;
    for (int layer = 0; layer < model->layers; layer++) {
        same &= model_expert_layers(model, layer + 1) - model_expert_layers(model, layer) ==
                list[layer] - '0';
    }
    if (model_expert_layers(model, model->layers) != routed) {
        moe->every = 1;
        moe->dense_layers = model->layers - routed;
    }
    if (!same) {
        remark(import, true,
               "The job has the file's %d layers with experts, but not in the same places.",
               routed);
    }
}

static void read_experts(Import *import, Model *model)
{
    Moe *moe = &model->moe;
    moe->experts = option_whole(import, "num_experts", 0, MAX_EXPERTS, 0);
    if (moe->experts <= 1) {
        moe->experts = 0;
        return;
    }
    moe->top_k = option_whole(import, "moe_router_topk", 1, moe->experts, 2);
    moe->expert_ffn = option_whole(import, "moe_ffn_hidden_size", 1, MAX_WIDTH, model->ffn);
    moe->groups = option_whole(import, "moe_router_num_groups", 0, moe->experts, 0);
    moe->top_groups = option_whole(import, "moe_router_group_topk", 0, moe->experts, 0);
    moe->groups = moe->top_groups > 0 ? moe->groups : 0;
    moe->every = 1;
    int shared = option_whole(import, "moe_shared_expert_intermediate_size", 0, MAX_WIDTH, 0);
    bool whole = shared % moe->expert_ffn == 0 && shared / moe->expert_ffn <= MOST_SHARED_EXPERTS;
    moe->shared_experts = whole ? shared / moe->expert_ffn : 0;
    moe->shared_ffn = whole ? 0 : shared;
    moe->latent = option_whole(import, "moe_latent_size", 0, MAX_WIDTH, 0);
    if (!megatron_lists_layers(import)) {
        read_expert_layers(import, model);
    }
}

/* --window-size counts the tokens before and after the query's own. */
static void read_window(Import *import, Model *model)
{
    const char *pair = option_text(import, "window_size", "-1");
    char *end = NULL;
    long before = strtol(pair + strspn(pair, "([ "), &end, 10);
    if (end == pair + strspn(pair, "([ ") || before >= MAX_SEQUENCE) {
        option_fail(import, "window_size",
                    "cannot use '%.60s'; expected two counts, such as 4095,0", pair);
    }
    if (before < 0) {
        return;
    }
    model->window.size = (int)before + 1;
    const char *list =
        option_frequency(import, "window_attn_skip_freq", model->layers, &model->window.full_every);
    if (list && count_digit(list, '0') > 0) {
        model->window.full_every = model->layers / count_digit(list, '0');
    }
}

static void read_attention(Import *import, Model *model, const char *hybrid)
{
    model->kv_heads = model->heads;
    model->head_dim =
        option_whole(import, "kv_channels", 1, MAX_WIDTH, model->hidden / model->heads);
    if (option_on(import, "group_query_attention", false)) {
        model->kv_heads = option_whole(import, "num_query_groups", 1, model->heads, 1);
    } else if (option_peek(import, "num_query_groups") && !import->is_dump) {
        remark(import, true,
               "Megatron ignores --num-query-groups without --group-query-attention, and so does "
               "the job.");
    }
    model->kv_heads = option_whole(import, "num_key_value_heads", 1, model->heads, model->kv_heads);
    if (model->heads % model->kv_heads != 0) {
        option_fail(import, "num_query_groups",
                    "%d does not divide the %d heads; expected a divisor", model->kv_heads,
                    model->heads);
    }
    if (option_on(import, "multi_latent_attention", false) ||
        (hybrid && strpbrk(hybrid, "+DWCH"))) {
        model->mla.q_rank = option_whole(import, "q_lora_rank", 0, MAX_WIDTH, 0);
        model->mla.kv_rank = option_whole(import, "kv_lora_rank", 1, MAX_WIDTH, 32);
        model->mla.rope_dim = option_whole(import, "qk_pos_emb_head_dim", 0, MAX_WIDTH, 64);
        model->mla.nope_dim = option_whole(import, "qk_head_dim", 1, MAX_WIDTH, 128);
        model->mla.v_dim = option_whole(import, "v_head_dim", 1, MAX_WIDTH, 128);
    }
    /* Latent attention always has its norms. */
    model->qk_norm =
        (option_on(import, "qk_layernorm", false) || option_on(import, "qk_l2_norm", false)) &&
        !model->mla.kv_rank;
    read_window(import, model);
}

/* An export's hint says what its options cannot: which blocks of a hybrid form one layer, and the
 * activation that quick_gelu stands in for. */
static void follow_hint(Import *import, Model *model)
{
    Reader *reader = import->reader;
    const Node *hint = node_get(import->hints, "model");
    if (!hint) {
        return;
    }
    Model *hinted = reader_take(reader, sizeof *hinted);
    read_model(reader, resolve(reader, node_copy(reader, hint, 0), PRESET_MODEL, "model"), hinted);
    int blocks = 0;
    for (int layer = 0; layer < hinted->layers; layer++) {
        blocks += __builtin_popcount(hinted->stack.specs[hinted->stack.spec_of[layer]]);
    }
    if (megatron_pattern_option(import) && model_is_hybrid(hinted) && blocks == model->layers &&
        hinted->hidden == model->hidden) {
        model->layers = hinted->layers;
    }
    if (option_on(import, "quick_geglu", false) &&
        (strstr(hinted->activation, "gelu") || hinted->sinks)) {
        memcpy(model->activation, hinted->activation, sizeof model->activation);
    }
}

bool read_megatron_model(Import *import, Model *model)
{
    refuse_other_architectures(import);
    model->layers = option_whole(import, "num_layers", 1, MAX_LAYERS, 0);
    model->layers = model->layers ? model->layers
                                  : option_whole(import, "encoder_num_layers", 1, MAX_LAYERS, 0);
    const char *hybrid =
        megatron_pattern_option(import) ? read_megatron_symbols(import, model) : NULL;
    model->hidden = option_whole(import, "hidden_size", 1, MAX_WIDTH, 0);
    model->heads = option_whole(import, "num_attention_heads", 1, MAX_WIDTH, 0);
    if (!model->layers || !model->hidden || !model->heads) {
        return false;
    }
    bool swiglu = option_on(import, "swiglu", false);
    model->gated = option_on(import, "quick_geglu", false) || swiglu;
    /* SwiGLU's default keeps the parameters of an MLP four times as wide. */
    int usual_ffn = swiglu ? int_max(1, model->hidden / 24) * 64 : 4 * model->hidden;
    model->ffn = option_whole(import, "ffn_hidden_size", 1, 4 * MAX_WIDTH, usual_ffn);
    model->tied_embeddings = !option_on(import, "untie_embeddings_and_output_weights", false);
    model->mtp_layers = option_whole(import, "mtp_num_layers", 0, MAX_LAYERS, model->mtp_layers);
    if (option_on(import, "enable_mhc_connections", false)) {
        model->residual_streams = option_whole(import, "mhc_num_residual_streams", 1, 64, 4);
    }
    bool rotary = option_on(import, "use_rotary_position_embeddings", false);
    bool learned = strcmp(option_word(import, "position_embedding_type", "learned_absolute"),
                          "learned_absolute") == 0;
    if (!option_on(import, "no_position_embedding", false) && learned && !rotary) {
        model->positions = option_whole(import, "max_position_embeddings", 0, MAX_WIDTH, 0);
    }
    model->vocab = read_vocabulary(import);
    read_attention(import, model, hybrid);
    if (!hybrid || strchr(hybrid, 'E')) {
        read_experts(import, model);
    }
    read_megatron_settings(import, model);
    if (megatron_lists_layers(import)) {
        pin_megatron_blocks(import, model, hybrid);
    }
    follow_hint(import, model);
    return true;
}
