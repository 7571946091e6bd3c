#include "inputs/huggingface/config.h"

#include "inputs/huggingface/parts.h"
#include "inputs/presets/catalogue.h"
#include "inputs/syntax/fields.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_NAMED_KEYS = 12, MOST_SHARED_EXPERTS = 64 };

typedef struct {
    Reader *reader;
    const Node *catalogue;
    const Node *root;
    const Node *text; /* the language model's part */
    const char *type;
    bool known;
    Node *family; /* over all that it is like */
    Lookup lookup;
    Words assumed; /* what no key said */
} Config;

static const char *type_of(const Node *map)
{
    const Node *type = node_get(map, "model_type");
    return type && type->kind == NODE_SCALAR ? type->text : "(none)";
}

/* An entry that is only a name stands for that one. */
static Node *find_entry(Reader *reader, const Node *entries, const char *name)
{
    const Node *own = node_get(entries, name);
    if (!own || own->kind == NODE_SCALAR) {
        return own ? find_entry(reader, entries, own->text) : NULL;
    }
    const Node *like = node_get(own, "like");
    Node *entry =
        like ? find_entry(reader, entries, like->text) : node_new(reader, NODE_MAP, own->origin);
    lay_over(reader, entry, own);
    return entry;
}

static const Node *first_match(const Node *patterns, const char *key)
{
    const Node *pattern = patterns->first;
    while (pattern && fnmatch(pattern->key ? pattern->key : pattern->text, key, 0) != 0) {
        pattern = pattern->next;
    }
    return pattern;
}

/* A family that is known reads all its keys. In any other, some keys give away what it is. */
static void refuse_other_architectures(const Config *config)
{
    const Node *name = node_get(config->root, "_class_name");
    const Node *paired = node_get(config->root, "is_encoder_decoder");
    const Node *start = is_set(paired) ? paired : config->known ? NULL : config->text->first;
    for (const Node *node = start; node; node = node->next) {
        const Node *sign =
            is_set(node) ? first_match(node_get(config->catalogue, "refused"), node->key) : NULL;
        if (sign) {
            reader_clash(config->reader, node->key_origin, node->key,
                         "%.60s is %s, which meshplan cannot read; expected a decoder-only "
                         "language model of a family in its manual, or a model file",
                         name             ? name->text
                         : node == paired ? type_of(config->root)
                                          : config->type,
                         sign->text);
        }
    }
}

static void find_family(Config *config)
{
    Reader *reader = config->reader;
    const Node *families = node_get(config->catalogue, "families");
    config->type = type_of(config->text);
    config->family = find_entry(reader, families, config->type);
    if (!config->family) {
        config->family = find_entry(reader, families, type_of(config->root));
    }
    config->known = config->family != NULL;
    config->family = config->known ? config->family : find_entry(reader, families, "decoder");
    config->lookup =
        (Lookup){reader,
                 config->root->origin,
                 {NULL, config->text, config->root, node_get(config->family, "defaults")}};
}

static void note_assumptions(Config *config, Node *model)
{
    Reader *reader = config->reader;
    const Node *activation =
        evaluate_expression(&config->lookup, node_get(config->catalogue, "activation"));
    bool gated = !activation || find_part(activation->text, NAMES("silu", "glu", "swish"));
    put_text(reader, model, "gated", gated ? "true" : "false");
    const struct {
        bool holds;
        const char *words;
    } assumptions[] = {
        {true, gated ? "a gated MLP" : "an ungated MLP"},
        {true, "a causal decoder with two norms to a layer and no learned positions"},
        {!node_get(model, "mla") && !node_get(model, "kv_heads"), "as many KV heads as heads"},
        {!node_get(model, "mla") && !node_get(model, "head_dim"), "head_dim = hidden / heads"},
        {!node_get(model, "ffn"), "ffn = 4 x hidden"},
        {!look_up(&config->lookup, "tie_word_embeddings"), "untied embeddings"},
    };
    for (size_t i = 0; i < sizeof assumptions / sizeof *assumptions; i++) {
        if (assumptions[i].holds) {
            words_add(reader, &config->assumed, assumptions[i].words);
        }
    }
}

static void settle_experts(Reader *reader, Node *model)
{
    Node *moe = node_get(model, "moe");
    if (count_at(reader, moe, "experts") <= 1) {
        remove_key(model, "moe");
        return;
    }
    int width = count_at(reader, moe, "expert_ffn");
    int shared = count_at(reader, moe, "shared_ffn");
    if (width && shared && shared % width == 0 && shared / width <= MOST_SHARED_EXPERTS) {
        put_count(reader, moe, "shared_experts", shared / width);
        remove_key(moe, "shared_ffn");
    } else if (shared) {
        remove_key(moe, "shared_experts");
    }
    if (count_at(reader, moe, "groups") <= 1 || !node_get(moe, "top_groups")) {
        remove_key(moe, "groups");
        remove_key(moe, "top_groups");
    }
}

static void settle_keys(Reader *reader, Node *model)
{
    if (node_get(model, "mla")) {
        remove_key(model, "kv_heads");
        remove_key(model, "head_dim");
        remove_key(model, "qk_norm");
    }
    if (!node_get(model, "ffn") && !node_get(node_get(model, "moe"), "expert_ffn")) {
        put_count(reader, model, "ffn", 4 * count_at(reader, model, "hidden"));
    }
    settle_experts(reader, model);
}

/* Returns the tower's template, or NULL if it has read none. */
static const Node *put_tower(const Config *config, Node *model)
{
    Reader *reader = config->reader;
    const Node *vision = node_get(config->root, "vision_config");
    const Node *tower =
        find_entry(reader, node_get(config->catalogue, "towers"), type_of(config->root));
    Lookup lookup = {
        reader,
        config->root->origin,
        {vision, node_get(tower, "defaults"), config->text == config->root ? NULL : config->root}};
    Node *keys = is_set(vision) ? fill_template(&lookup, node_get(tower, "vision")) : NULL;
    const char *const *needed = NAMES("layers", "hidden", "heads", "ffn", "patch");
    for (; *needed; needed++) {
        keys = node_get(keys, *needed) ? keys : NULL;
    }
    if (keys) {
        node_append(model, "vision", keys);
    } else if (is_set(vision)) {
        reader_warn(reader, vision->key_origin, "vision_config",
                    "only the language model is counted, as this tower is not known; describe it "
                    "under model.vision");
    }
    return keys ? tower : NULL;
}

/* The keys that have a value, and that are neither read nor known to cost nothing. */
static Words unread_keys(const Config *config, const Node *tower)
{
    Reader *reader = config->reader;
    NameSet read = {0};
    collect_words(reader, node_get(node_get(config->catalogue, "families"), "decoder"), &read);
    collect_words(reader, config->family, &read);
    collect_words(reader, tower ? tower : config->family, &read);
    Words unread = {0};
    const Node *parts[] = {config->text, config->text == config->root ? NULL : config->root};
    for (size_t i = 0; i < 2 && parts[i]; i++) {
        for (const Node *node = parts[i]->first; node && unread.count <= MOST_NAMED_KEYS;
             node = node->next) {
            if (is_set(node) && name_set_find(&read, node->key) < 0 &&
                !first_match(node_get(config->catalogue, "harmless"), node->key)) {
                words_add(reader, &unread,
                          unread.count == MOST_NAMED_KEYS
                              ? "and more"
                              : reader_format(reader, "%.40s", node->key));
            }
        }
    }
    return unread;
}

static void warn_of_gaps(const Config *config, const Node *tower)
{
    Reader *reader = config->reader;
    Origin file = {.file = config->root->origin.file};
    Words unread = unread_keys(config, tower);
    const char *keys = joined(reader, unread.items, unread.count, ", ");
    if (!config->known) {
        reader_warn(reader, file, NULL, "unknown model_type '%.60s'; %s%s%sassumed %s",
                    config->type, unread.count ? "not understood: " : "", keys,
                    unread.count ? "; " : "",
                    joined(reader, config->assumed.items, config->assumed.count, ", "));
    } else if (unread.count) {
        reader_warn(reader, file, NULL, "not understood, and so not priced: %s", keys);
    }
}

static Node *read_config(Config *config)
{
    Reader *reader = config->reader;
    find_family(config);
    refuse_other_architectures(config);
    Node *model = fill_template(&config->lookup, node_get(config->family, "model"));
    if (!config->known) {
        note_assumptions(config, model);
    }
    const Node *tied = node_get(config->root, "tie_word_embeddings");
    if (tied) { /* the whole model's, where its parts disagree */
        put_text(reader, model, "tied_embeddings", is_set(tied) ? "true" : "false");
    }
    settle_keys(reader, model);
    put_layers(&config->lookup, config->family, model);
    Node *quantization = read_quantization(
        &config->lookup, node_get(config->catalogue, "quantization"), config->family, model);
    if (quantization) {
        node_append(model, "quantization", quantization);
    }
    warn_of_gaps(config, put_tower(config, model));
    return model;
}

/* ModelOpt writes how it quantised a checkpoint into a file beside the config. */
static void add_modelopt_file(Reader *reader, Node *root)
{
    const char *path = root->origin.file;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *beside =
        reader_format(reader, "%.*shf_quant_config.json", (int)(name - path), path);
    if (strcmp(name, "config.json") == 0 && !is_set(node_get(root, "quantization_config")) &&
        file_kind(reader, beside) == FILE_REGULAR) {
        TextFile file = read_text_file(reader, beside, root->origin, NULL);
        Node *keys = parse_json(reader, &file);
        if (!keys) {
            reader_fail(reader, file.origin, NULL, "cannot be read; expected a JSON object");
        }
        node_set(root, "quantization_config", keys);
    }
}

Node *parse_hugging_face(Reader *reader, const TextFile *file)
{
    bool has_its_keys = find_part(file->text, NAMES("\"model_type\"", "\"hidden_size\"",
                                                    "\"architectures\"", "\"_class_name\""));
    Node *root = has_its_keys ? parse_json(reader, file) : NULL;
    if (!root) {
        return NULL;
    }
    add_modelopt_file(reader, root);
    Config config = {reader, read_whole_catalogue(reader, "hugging_face"), root, root,
                     .known = false};
    for (const Node *key = node_get(config.catalogue, "language_model")->first; key;
         key = key->next) {
        const Node *inner = node_get(root, key->text);
        config.text = inner && inner->kind == NODE_MAP ? inner : config.text;
    }
    Node *model = read_config(&config);
    /* Any other path gives the model a name. */
    const char *type = type_of(root);
    if (strcmp(file->origin.file, "config.json") == 0 && strlen(type) < MAX_NAME &&
        node_get(node_get(config.catalogue, "families"), type)) {
        put_text(reader, model, "name", type);
    }
    return model;
}
