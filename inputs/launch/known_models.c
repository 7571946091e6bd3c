/* The models that torchtitan and MaxText know by name, and the vocabularies of common tokenizers.
 * Sources: pytorch/torchtitan b5bcd76c and v0.2.2 (models/), AI-Hypercomputer/maxtext e591f30c
 * (configs/models/). A row gives what differs from a preset. */
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <ctype.h>
#include <string.h>

#define SHAPE(layers, hidden, heads, kv_heads, ffn)                                                \
    "layers: " #layers ", hidden: " #hidden ", heads: " #heads ", kv_heads: " #kv_heads            \
    ", ffn: " #ffn
#define TIED ", tied_embeddings: true"
#define LLAMA2 "base: llama2-7b, "
#define LLAMA3 "base: llama3-8b, "
#define QWEN3 "base: qwen3-32b, "
#define GPT3 "base: gpt3-175b, positions: 16384, "
#define GEMMA "base: llama3-8b, vocab: 256128, head_dim: 256" TIED ", "
#define GEMMA2 GEMMA "window: {size: 4096, full_every: 2}, "
#define GEMMA3 "base: llama3-8b, vocab: 262144, window: {size: 1024, full_every: 6}" TIED ", "
#define LLAMA4                                                                                     \
    LLAMA3 SHAPE(48, 5120, 40, 8, 16384) ", vocab: 202048, "                                       \
                                         "moe: {top_k: 1, expert_ffn: 8192, shared_experts: 1, "
#define CHUNKED ", window: {size: 8192, full_every: 4, chunked: true}"
#define DEEPSEEK "base: deepseek-v3, mtp_layers: 0, "
#define NO_GROUPS "groups: 0, top_groups: 0"
#define DEEPSEEK_236B                                                                              \
    DEEPSEEK SHAPE(60, 5120, 128, 128,                                                             \
                   12288) ", vocab: 102400, moe: {experts: 160, top_k: 6, "                        \
                          "expert_ffn: 1536, shared_experts: 2, dense_layers: 1, "

/* torchtitan's names are its model and its flavor, joined by a dash. */
static const struct {
    const char *names;
    const char *keys;
} KNOWN[] = {
    {"llama2-7b", "base: llama2-7b"},
    {"llama2-13b", LLAMA2 SHAPE(40, 5120, 40, 40, 13824)},
    {"llama2-70b", LLAMA2 SHAPE(80, 8192, 64, 8, 28672)},
    {"llama3-debugmodel", LLAMA3 SHAPE(6, 256, 16, 16, 768) ", head_dim: 16, vocab: 2048"},
    {"llama3-1b", LLAMA3 SHAPE(16, 2048, 32, 8, 8192) ", head_dim: 64" TIED},
    {"llama3-3b", LLAMA3 SHAPE(28, 3072, 24, 8, 8192) TIED},
    {"llama3-8b llama3.1-8b", "base: llama3-8b"},
    {"llama3-70b llama3.1-70b llama3.3-70b", "base: llama3-70b"},
    {"llama3-405b llama3.1-405b", "base: llama3-405b"},
    {"llama4-17bx16e", LLAMA4 "experts: 16}"},
    {"llama4-17bx128e", LLAMA4 "experts: 128, every: 2}"},
    {"llama4-17b-16e llama4-17bx16e-irope", LLAMA4 "experts: 16}" CHUNKED},
    {"llama4-17b-128e llama4-17bx128e-irope", LLAMA4 "experts: 128, every: 2}" CHUNKED},
    {"mistral-7b", LLAMA3 "vocab: 32000"},
    {"mixtral-8x7b", "base: mixtral-8x7b"},
    {"mixtral-8x22b", "base: mixtral-8x7b, " SHAPE(
                          56, 6144, 48, 8, 16384) ", vocab: 32768, moe: {expert_ffn: 16384}"},
    {"gpt3-6b", GPT3 SHAPE(48, 3072, 12, 12, 12288) ", head_dim: 256, vocab: 32768"},
    {"gpt3-22b", GPT3 SHAPE(48, 6144, 24, 24, 24576) ", head_dim: 256, vocab: 32768"},
    {"gpt3-175b", GPT3 "vocab: 50304"},
    {"gpt-oss-20b", "base: gpt-oss-120b, layers: 24, moe: {experts: 32}"},
    {"gpt-oss-120b", "base: gpt-oss-120b"},
    {"gemma-2b", GEMMA SHAPE(18, 2048, 8, 1, 16384)},
    {"gemma-7b", GEMMA SHAPE(28, 3072, 16, 16, 24576)},
    {"gemma2-2b", GEMMA2 SHAPE(26, 2304, 8, 4, 9216)},
    {"gemma2-9b", GEMMA2 SHAPE(42, 3584, 16, 8, 14336)},
    {"gemma2-27b", LLAMA3 SHAPE(46, 4608, 32, 16, 36864) TIED
     ", vocab: 256128, window: {size: 4096, full_every: 2}"},
    {"gemma3-4b", GEMMA3 SHAPE(34, 2560, 8, 4, 10240) ", head_dim: 256"},
    {"gemma3-12b", GEMMA3 SHAPE(48, 3840, 16, 8, 15360) ", head_dim: 256"},
    {"gemma3-27b", GEMMA3 SHAPE(62, 5376, 32, 16, 21504)},
    {"qwen2.5-1.5b", QWEN3 SHAPE(28, 1536, 12, 2, 8960) TIED},
    {"qwen2.5-7b", QWEN3 SHAPE(28, 3584, 28, 4, 18944) ", vocab: 152064"},
    {"qwen2.5-14b", QWEN3 SHAPE(48, 5120, 40, 8, 13824) ", vocab: 152064"},
    {"qwen3-0.6b", QWEN3 SHAPE(28, 1024, 16, 8, 3072) TIED},
    {"qwen3-1.7b qwen3-1.7b-base", QWEN3 SHAPE(28, 2048, 16, 8, 6144) TIED},
    {"qwen3-4b qwen3-4b-base", QWEN3 SHAPE(36, 2560, 32, 8, 9728) TIED},
    {"qwen3-8b qwen3-8b-base", QWEN3 SHAPE(36, 4096, 32, 8, 12288)},
    {"qwen3-14b qwen3-14b-base", QWEN3 SHAPE(40, 5120, 40, 8, 17408)},
    {"qwen3-32b", "base: qwen3-32b"},
    {"qwen3-30b-a3b qwen3-30b-a3b-base", "base: qwen3-30b-a3b"},
    {"qwen3-235b-a22b", "base: qwen3-235b-a22b"},
    {"qwen3-480b-a35b", "base: qwen3-235b-a22b, " SHAPE(
                            62, 6144, 96, 8, 2560) ", moe: {experts: 160, expert_ffn: 2560}"},
    {"deepseek2-16b deepseek-v3-16b",
     DEEPSEEK SHAPE(
         27, 2048, 16, 16,
         10944) ", vocab: 102400, mla: {q_rank: 0}, moe: {experts: 64, "
                "top_k: 6, expert_ffn: 1408, shared_experts: 2, dense_layers: 1, " NO_GROUPS "}"},
    {"deepseek2-236b", DEEPSEEK_236B NO_GROUPS "}"},
    {"deepseek-v3-236b", DEEPSEEK_236B "top_groups: 3}"},
    {"deepseek3-671b deepseek3-671b-2dfsdp", DEEPSEEK "moe: {" NO_GROUPS "}"},
    {"deepseek-v3-671b deepseek3-671b-batchsplit", "base: deepseek-v3, mtp_layers: 0"},
    {"kimi-k2-1t",
     DEEPSEEK "heads: 64, vocab: 163840, moe: {experts: 384, dense_layers: 1, " NO_GROUPS "}"},
};

static bool names_hold(Reader *reader, const char *names, const char *name)
{
    char *state = NULL;
    const char *word = strtok_r(reader_format(reader, "%s", names), " ", &state);
    while (word && name_index((const char *const[]){word, NULL}, name) != 0) {
        word = strtok_r(NULL, " ", &state);
    }
    return word != NULL;
}

bool find_known_model(Reader *reader, const char *name, Model *model)
{
    for (size_t i = 0; i < sizeof KNOWN / sizeof *KNOWN; i++) {
        if (names_hold(reader, KNOWN[i].names, name)) {
            const char *names = KNOWN[i].names;
            TextFile file = {reader_format(reader, "{name: %.*s, %s}", (int)strcspn(names, " "),
                                           names, KNOWN[i].keys),
                             {.file = "known models", .folder = ""}};
            read_model(reader,
                       resolve(reader, parse_yaml(reader, &file, false), PRESET_MODEL, "model"),
                       model);
            return true;
        }
    }
    return false;
}

bool same_model_shape(const Model *a, const Model *b)
{
    bool dense = model_expert_layers(a, a->layers) < a->layers;
    return a->layers == b->layers && a->hidden == b->hidden && a->heads == b->heads &&
           a->mla.kv_rank == b->mla.kv_rank && (a->mla.kv_rank || a->kv_heads == b->kv_heads) &&
           (!dense || a->ffn == b->ffn) && a->gated == b->gated &&
           a->moe.experts == b->moe.experts && a->moe.expert_ffn == b->moe.expert_ffn;
}

bool find_preset_like(Reader *reader, const Model *model, Model *preset)
{
    for (const Preset *candidate = PRESETS; candidate->name; candidate++) {
        if (preset_kind(candidate) == PRESET_MODEL) {
            read_model(reader,
                       resolve(reader, parse_preset(reader, candidate), PRESET_MODEL, "model"),
                       preset);
            if (same_model_shape(preset, model)) {
                return true;
            }
        }
    }
    return false;
}

int tokenizer_vocabulary(Reader *reader, const char *name)
{
    /* Of several names in a path, the last is nearest to the tokenizer. */
    static const struct {
        const char *part;
        int vocabulary;
    } tokenizers[] = {{"gpt2", 50257},         {"llama2", 32000},
                      {"llama3", 128256},      {"llama4", 202048},
                      {"mixtral8x7b", 32000},  {"mistral7b", 32000},
                      {"mistral7bv03", 32768}, {"mistral7binstructv03", 32768},
                      {"qwen2", 151936},       {"qwen3", 151936},
                      {"deepseekv2", 102400},  {"deepseekv3", 129280},
                      {"gptoss", 201088},      {"kimik2", 163840}};
    char *plain = reader_take(reader, strlen(name) + 1);
    for (char *out = plain; *name; name++) {
        if (isalnum((unsigned char)*name)) {
            *out++ = (char)tolower((unsigned char)*name);
        }
    }
    int vocabulary = 0;
    const char *latest = plain;
    for (size_t i = 0; i < sizeof tokenizers / sizeof *tokenizers; i++) {
        const char *found = strstr(latest, tokenizers[i].part);
        if (found) {
            vocabulary = tokenizers[i].vocabulary;
            latest = found;
        }
    }
    return vocabulary;
}
