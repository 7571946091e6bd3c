/* The job as it is built, key by key. */
#include "inputs/launch/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pin(Import *import, const char *key, const char *option, const char *value)
{
    apply_setting(import->reader, import->job,
                  &(Setting){key, value, import->options.files[0]->origin.file});
    Pin *record = reader_take(import->reader, sizeof *record);
    *record = (Pin){key, option, import->pins};
    import->pins = record;
}

void pin_whole(Import *import, const char *key, const char *option, long long value)
{
    pin(import, key, option, reader_format(import->reader, "%lld", value));
}

int pin_degree(Import *import, const char *key, const char *option, int absent)
{
    int degree = option_whole(&import->options, option, 1, MAX_DEVICES, absent);
    pin_whole(import, key, option, degree);
    return degree;
}

void pin_flag(Import *import, const char *key, const char *option, bool value)
{
    pin(import, key, option, value ? "true" : "false");
}

/* Equal chunks are what `eval` takes anyway, and leaving them out lets `--pp` be changed. */
void pin_split(Import *import, const char *option, const Split *split)
{
    char *list = reader_take(import->reader, 8 * (size_t)split->count + 2);
    char *end = list;
    int sum = 0;
    for (int i = 0; i < split->count; i++) {
        end += sprintf(end, "%c%d", i == 0 ? '[' : ',', split->layers[i]);
        sum += split->layers[i];
    }
    *end = ']';
    if (import->known.model.layers > 0 && sum != import->known.model.layers) {
        option_fail(&import->options, option, "places %d layers; expected the model's %d", sum,
                    import->known.model.layers);
    }
    if (!split_is_even(split)) {
        pin(import, "layout.stage_layers", option, list);
    }
}

void pin_model(Import *import, const Model *m)
{
    const Moe *moe = &m->moe;
    bool experts = model_has_experts(m);
    bool latent = m->mla.kv_rank > 0;
    const struct {
        const char *key;
        int value;
        bool shown;
    } counts[] = {
        {"model.layers", m->layers, true},
        {"model.hidden", m->hidden, true},
        {"model.heads", m->heads, true},
        {"model.kv_heads", m->kv_heads, !latent},
        {"model.head_dim", m->head_dim, !latent && m->head_dim > 0},
        {"model.ffn", m->ffn, m->ffn > 0},
        {"model.vocab", m->vocab, m->vocab > 0},
        {"model.positions", m->positions, m->positions > 0},
        {"model.mtp_layers", m->mtp_layers, m->mtp_layers > 0},
        {"model.moe.experts", moe->experts, experts},
        {"model.moe.top_k", moe->top_k, experts},
        {"model.moe.expert_ffn", moe->expert_ffn, experts},
        {"model.moe.shared_experts", moe->shared_experts, experts && moe->shared_experts > 0},
        {"model.moe.dense_layers", moe->dense_layers, experts && moe->dense_layers > 0},
        {"model.moe.every", moe->every, experts && moe->every > 1},
        {"model.moe.groups", moe->groups, experts && moe->groups > 0},
        {"model.moe.top_groups", moe->top_groups, experts && moe->groups > 0},
        {"model.mla.q_rank", m->mla.q_rank, latent},
        {"model.mla.kv_rank", m->mla.kv_rank, latent},
        {"model.mla.rope_dim", m->mla.rope_dim, latent},
        {"model.mla.nope_dim", m->mla.nope_dim, latent},
        {"model.mla.v_dim", m->mla.v_dim, latent},
        {"model.window.size", m->window.size, m->window.size > 0},
        {"model.window.full_every", m->window.full_every, m->window.size > 0},
    };
    /* A name is text, even if it starts as a list would. */
    pin(import, "model.name", NULL, "imported");
    node_get(node_get(import->job, "model"), "name")->text =
        reader_format(import->reader, "%s", *m->name ? m->name : "imported");
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        if (counts[i].shown) {
            pin_whole(import, counts[i].key, NULL, counts[i].value);
        }
    }
    pin_flag(import, "model.gated", NULL, m->gated);
    pin_flag(import, "model.tied_embeddings", NULL, m->tied_embeddings);
    if (experts && moe->imbalance > 1) {
        pin(import, "model.moe.imbalance", NULL,
            reader_format(import->reader, "%.15g", moe->imbalance));
    }
    if (m->window.size > 0 && m->window.chunked) {
        pin_flag(import, "model.window.chunked", NULL, true);
    }
}

void remark(Import *import, bool warns, const char *format, ...)
{
    char text[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    words_add(import->reader, &import->remarks, reader_format(import->reader, "%s", text));
    if (warns) {
        notes_warn(import->reader->notes, "%s", text);
    }
}

void note_missing(Import *import, const char *what, const char *flag)
{
    words_add(import->reader, &import->missing,
              reader_format(import->reader, "%s (%s)", what, flag));
}

void pin_or_miss(Import *import, const char *key, const char *option, long long value,
                 const char *what, const char *flag)
{
    if (value > 0) {
        pin_whole(import, key, option, value);
    } else if (!find_setting(import, key)) {
        note_missing(import, what, flag);
    }
}

/* Sets software.base in place: as an overlay it would drop the switches that are already pinned. */
void set_profile(Import *import, const char *profile, Origin origin)
{
    Node *software = node_get(import->job, "software");
    if (!software || software->kind != NODE_MAP) {
        apply_setting(import->reader, import->job,
                      &(Setting){"software.base", profile, origin.file});
    } else if (node_find(software, "base")) {
        Node *base = node_find(software, "base");
        *base = (Node){NODE_SCALAR, profile, "base", .origin = origin, .next = base->next};
    } else {
        node_append(software, "base", node_scalar(import->reader, profile, origin));
    }
}

void apply_flags(Import *import, const char *section)
{
    size_t length = strlen(section);
    for (int i = 0; i < import->source->setting_count; i++) {
        Setting setting = import->source->settings[i];
        /* Another profile keeps the switches that the file sets. */
        bool profile =
            strcmp(setting.key, "software") == 0 || strcmp(setting.key, "software.base") == 0;
        if (profile && length == 0 && setting.value[0] != '{') {
            set_profile(import, setting.value, (Origin){.file = setting.flag, .folder = ""});
        } else if (length == 0 || (strncmp(setting.key, section, length) == 0 &&
                                   strchr(".", setting.key[length]))) {
            apply_setting(import->reader, import->job, &setting);
        }
    }
    tree_name_paths(import->reader, import->job, "");
}

const Setting *find_setting(const Import *import, const char *key)
{
    for (int i = import->source->setting_count - 1; i >= 0; i--) {
        if (strcmp(import->source->settings[i].key, key) == 0) {
            return &import->source->settings[i];
        }
    }
    return NULL;
}

const char *list_words(Reader *reader, const Words *words, int most)
{
    enum { LONGEST_WORD = 120 };
    int count = words->count < most ? words->count : most;
    char *list = reader_take(reader, (size_t)(count + 1) * (LONGEST_WORD + 2));
    char *end = list;
    for (int i = 0; i < count; i++) {
        end += sprintf(end, "%s%.*s", i > 0 ? ", " : "", LONGEST_WORD, words->items[i]);
    }
    if (count < words->count) {
        sprintf(end, " and %d more", words->count - count);
    }
    return list;
}
