/* Megatron's hybrids and its other kinds of attention, as a model's `blocks` and `pattern`.
 * Source: megatron-core 0.21.0 (hybrid_layer_allocation.py, transformer_config.py). */
#include "inputs/launch/import.h"

#include <string.h>

/* Megatron's symbols for blocks, and `w` for attention in a window. */
static const char SYMBOLS[] = "*+wDMGWCH-E";
static const char *const BLOCK_NAMES[] = {"attention", "attention", "window", "sparse",
                                          "mamba",     "linear",    "local",  "indexed",
                                          "heavy",     "mlp",       "moe"};

const char *megatron_pattern_option(const Import *import)
{
    static const char *const names[] = {"hybrid_layer_pattern", "hybrid_override_pattern"};
    return option_is_set(option_peek(import, names[0]))   ? names[0]
           : option_is_set(option_peek(import, names[1])) ? names[1]
                                                          : NULL;
}

/* Bars end chunks, and each slash starts a prediction layer. */
const char *read_megatron_symbols(Import *import, Model *model)
{
    const char *option = megatron_pattern_option(import);
    const char *text = option_text(import, option, "");
    char *symbols = reader_take(import->reader, MAX_LAYERS + 1);
    int count = 0;
    for (; *text && *text != '/'; text++) {
        if (*text != '|' && (*text == 'w' || !strchr(SYMBOLS, *text) || count == MAX_LAYERS)) {
            option_fail(import, option,
                        "cannot use '%.60s'; expected at most %d of the blocks * + D W C H M G - E",
                        option_text(import, option, ""), MAX_LAYERS);
        }
        symbols[count] = *text;
        count += *text != '|';
    }
    symbols[count] = '\0';
    model->layers = count;
    for (; *text; text++) {
        model->mtp_layers += *text == '/';
    }
    return symbols;
}

static int size_of(Import *import, const char *option, int absent)
{
    return option_whole(import, option, 1, MAX_WIDTH, absent);
}

static const char *indexer_keys(Import *import)
{
    return reader_format(import->reader, ", indexer: {heads: %d, dim: %d, top_k: %d}",
                         size_of(import, "dsa_indexer_n_heads", 1),
                         size_of(import, "dsa_indexer_head_dim", 128),
                         size_of(import, "dsa_indexer_topk", 2048));
}

/* Without a count of heads, the mixer is twice as wide as the hidden state. */
static const char *mamba2_keys(Import *import, const Model *model)
{
    int head_dim = size_of(import, "mamba_head_dim", 64);
    return reader_format(
        import->reader, "kind: mamba2, heads: %d, head_dim: %d, state_dim: %d, groups: %d",
        size_of(import, "mamba_num_heads", 2 * model->hidden / head_dim), head_dim,
        size_of(import, "mamba_state_dim", 128), size_of(import, "mamba_num_groups", 8));
}

static const char *gated_deltanet_keys(Import *import)
{
    return reader_format(
        import->reader,
        "kind: gated_deltanet, heads: %d, key_heads: %d, key_dim: %d, value_dim: %d, conv: %d",
        size_of(import, "linear_num_value_heads", 32), size_of(import, "linear_num_key_heads", 16),
        size_of(import, "linear_key_head_dim", 128), size_of(import, "linear_value_head_dim", 128),
        size_of(import, "linear_conv_kernel_dim", 4));
}

static const char *compressed_keys(Import *import, const Model *model, char symbol)
{
    return reader_format(import->reader,
                         "kind: compressed_attention, heads: %d, head_dim: %d, q_rank: %d, "
                         "output_groups: %d, output_rank: %d, window: %d%s%s",
                         model->heads, model->mla.v_dim, model->mla.q_rank,
                         size_of(import, "output_projection_groups", 8),
                         size_of(import, "output_projection_lora_rank", 1024),
                         size_of(import, "csa_window_size", 128),
                         symbol == 'C'   ? ", ratio: 4"
                         : symbol == 'H' ? ", ratio: 128"
                                         : "",
                         symbol == 'C' ? indexer_keys(import) : "");
}

static const char *block_keys(Import *import, const Model *model, char symbol)
{
    Reader *reader = import->reader;
    const char *gate =
        option_on(import, "attention_output_gate", false) ? ", output_gate: true" : "";
    switch (symbol) {
    case '*':
    case '+':
        return reader_format(reader, "kind: attention%s", gate);
    case 'w':
        return reader_format(reader, "kind: attention, window: %d%s", model->window.size, gate);
    case 'D':
        return reader_format(reader, "kind: sparse_attention%s", indexer_keys(import));
    case 'M':
        return mamba2_keys(import, model);
    case 'G':
        return gated_deltanet_keys(import);
    case '-':
    case 'E':
        return NULL;
    default:
        return compressed_keys(import, model, symbol);
    }
}

static const char *name_of(char symbol)
{
    return BLOCK_NAMES[strchr(SYMBOLS, symbol) - SYMBOLS];
}

/* `feeds` has each layer's second block; NULL where a layer has only one. */
static void pin_layers(Import *import, const Model *model, const char *symbols, const char *feeds)
{
    Reader *reader = import->reader;
    for (const char *symbol = SYMBOLS; *symbol; symbol++) {
        const char *keys = strchr(symbols, *symbol) ? block_keys(import, model, *symbol) : NULL;
        if (keys) {
            pin(import, reader_format(reader, "model.blocks.%s", name_of(*symbol)), NULL,
                reader_format(reader, "{%s}", keys));
        }
    }
    Words runs = {0};
    for (int first = 0, end = 0; symbols[first]; first = end) {
        while (symbols[end] == symbols[first] && (!feeds || feeds[end] == feeds[first])) {
            end++;
        }
        words_add(reader, &runs,
                  reader_format(reader, "%s%s%s%s",
                                end - first > 1 ? reader_format(reader, "%d x ", end - first) : "",
                                name_of(symbols[first]), feeds ? " + " : "",
                                feeds ? name_of(feeds[first]) : ""));
    }
    pin(import, "model.pattern", NULL,
        reader_format(reader, "[%s]", joined(reader, runs.items, runs.count, ", ")));
}

/* Replaces the layers' plain attention by `symbol`, except in each Nth layer or where a list has 0.
 */
static void mark_attention(Import *import, const char *option, char *symbols, char symbol)
{
    int period = 0;
    const char *list = option_frequency(import, option, (int)strlen(symbols), &period);
    for (int i = 0; symbols[i]; i++) {
        if (strchr("*+", symbols[i]) && (list ? list[i] == '1' : !period || (i + 1) % period)) {
            symbols[i] = symbol;
        }
    }
}

static char *repeated(Reader *reader, char symbol, int count)
{
    char *symbols = memset(reader_take(reader, (size_t)count + 1), symbol, (size_t)count);
    symbols[count] = '\0';
    return symbols;
}

static const char *read_feeds(Import *import, const Model *model)
{
    int period = 1;
    const char *list = option_frequency(import, "moe_layer_freq", model->layers, &period);
    char *feeds = repeated(import->reader, '-', model->layers);
    for (int i = 0; model_has_experts(model) && i < model->layers; i++) {
        feeds[i] = (list ? list[i] == '1' : i % period == 0) ? 'E' : '-';
    }
    return feeds;
}

static bool is_variant(const Import *import, const char *name)
{
    const Option *option = option_peek(import, "experimental_attention_variant");
    return option && option->value && strcmp(option->value, name) == 0;
}

static bool has_deltanet(const Import *import)
{
    return is_variant(import, "gdn") || is_variant(import, "gated_delta_net");
}

bool megatron_lists_layers(const Import *import)
{
    return megatron_pattern_option(import) || has_deltanet(import) || is_variant(import, "dsa") ||
           option_is_set(option_peek(import, "attention_output_gate"));
}

void pin_megatron_blocks(Import *import, Model *model, const char *hybrid)
{
    Reader *reader = import->reader;
    bool sparse = is_variant(import, "dsa");
    char *symbols = hybrid ? reader_format(reader, "%s", hybrid)
                           : repeated(reader, sparse ? 'D' : '*', model->layers);
    if (hybrid || sparse || has_deltanet(import)) {
        option_find(import, "experimental_attention_variant");
    }
    if (!hybrid && has_deltanet(import)) {
        mark_attention(import, "linear_attention_freq", symbols, 'G');
    }
    if (model->window.size) {
        mark_attention(import, "window_attn_skip_freq", symbols, 'w');
    }
    pin_layers(import, model, symbols, hybrid ? NULL : read_feeds(import, model));
    if (strpbrk(symbols, "WCH")) {
        model->mla = (Mla){0};
        model->sinks = true;
    }
    model->window = (SlidingWindow){0};
    model->patterned = true;
}
