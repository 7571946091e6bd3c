#include "inputs/job/overlay.h"

#include "inputs/huggingface/config.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Reader *reader;
    const Node *replacing; /* a setting's value, which is never merged */
} Merge;

static void merge_maps(const Merge *merge, Node *under, Node *over);

/* Keys of a level that say the same thing in two ways: the later layer's stands. */
static const char *const RIVALS[][2] = {{"bandwidth", "oversubscription"}, {"size", "shape"}};

static void overrule(Node *under, const Node *over)
{
    for (int i = 0; i < 4; i++) {
        Node *earlier = node_get(under, RIVALS[i / 2][i % 2]);
        if (earlier && node_get(over, RIVALS[i / 2][1 - i % 2])) {
            earlier->overruled = true;
        }
    }
}

/* A level named like one of the base's is merged into it; a new name is added outside them. */
static void merge_levels(const Merge *merge, Node *under, Node *over)
{
    int base_count = node_count(under);
    if (base_count + node_count(over) > 4 * MAX_LEVELS) {
        node_fail(merge->reader, over, "too many levels; expected at most %d", MAX_LEVELS);
    }
    for (Node *level = over->first, *next; level; level = next) {
        next = level->next;
        Node *name = node_get(level, "name");
        Node *twin = NULL;
        Node *known = under->first;
        for (int i = 0; name && !twin && i < base_count; i++, known = known->next) {
            const Node *other = node_get(known, "name");
            twin = other && strcasecmp(other->text, name->text) == 0 ? known : NULL;
        }
        if (twin) {
            name->text = node_get(twin, "name")->text; /* in the base's letter case */
            overrule(twin, level);
            merge_maps(merge, twin, level);
        } else {
            node_append(under, NULL, level);
        }
    }
}

static void merge_value(const Merge *merge, Node *map, Node *over)
{
    Node *under = node_find(map, over->key);
    bool mergeable = over != merge->replacing && !node_get(over, "base");
    if (!under) {
        node_append(map, over->key, over);
    } else if (mergeable && over->kind == NODE_MAP && under->kind == NODE_MAP) {
        merge_maps(merge, under, over);
    } else if (over != merge->replacing && over->kind == NODE_LIST && under->kind == NODE_LIST &&
               strcmp(over->key, "levels") == 0) {
        merge_levels(merge, under, over);
    } else if (over->kind != NODE_EMPTY) {
        if (mergeable && over->kind == NODE_MAP && under->kind == NODE_SCALAR &&
            name_index(PRESET_KEYS, over->key) >= 0) {
            node_append(over, "base", node_copy(merge->reader, under, 0));
        }
        node_replace(under, over);
    }
}

static void merge_maps(const Merge *merge, Node *under, Node *over)
{
    for (Node *child = over->first, *next; child; child = next) {
        next = child->next;
        merge_value(merge, under, child);
    }
}

void add_layer(Reader *reader, Node *under, Node *over)
{
    merge_maps(&(Merge){reader, NULL}, under, over);
}

bool is_from_preset(const Node *node)
{
    return strncmp(node->origin.file, "preset ", strlen("preset ")) == 0;
}

/* A file without a name of its own goes by its stem, or a config.json by its folder. */
static void name_after_file(Reader *reader, Node *map, const char *path)
{
    size_t end = strlen(path);
    const char *slash = strrchr(path, '/');
    if (slash && strcmp(slash, "/config.json") == 0) {
        end = (size_t)(slash - path);
    } else if (strrchr(slash ? slash : path, '.')) {
        end = (size_t)(strrchr(path, '.') - path);
    }
    while (end > 0 && path[end - 1] == '/') {
        end--;
    }
    size_t start = end;
    while (start > 0 && path[start - 1] != '/') {
        start--;
    }
    bool usable = end > start && end - start < MAX_NAME && path[start] != '.';
    for (size_t at = start; at < end; at++) {
        usable &= (unsigned char)path[at] >= ' ' && path[at] != 0x7f;
    }
    if (usable && map->kind == NODE_MAP && !node_find(map, "name")) {
        const char *stem = reader_format(reader, "%.*s", (int)(end - start), path + start);
        node_append(map, "name",
                    node_scalar(reader, text_in_memory(reader, stem, path).text, map->origin));
    }
}

struct KeptStream {
    KeptStream *next;
    const char *text; /* follows the path */
    char path[];
};

void free_streams(KeptStream *streams)
{
    for (KeptStream *next; streams; streams = next) {
        next = streams->next;
        free(streams);
    }
}

/* A pipe can be read only once, but a study reads its job at every point. */
static TextFile read_or_recall(Reader *reader, const char *path, const Node *name)
{
    KeptStream **streams = reader->notes->streams;
    bool standard = strcmp(path, "-") == 0;
    for (const KeptStream *kept = streams ? *streams : NULL; kept; kept = kept->next) {
        if (strcmp(kept->path, path) == 0) {
            return text_in_memory(reader, kept->text, standard ? "<stdin>" : path);
        }
    }
    TextFile file = read_text_file(reader, path, name->origin, name->path);
    if (streams && (standard || file_kind(reader, path) == FILE_STREAM)) {
        KeptStream *kept = malloc(sizeof *kept + strlen(path) + strlen(file.text) + 2);
        if (!kept) {
            node_fail(reader, name, "out of memory while reading the input");
        }
        char *text = stpcpy(kept->path, path) + 1;
        kept->text = memcpy(text, file.text, strlen(file.text) + 1);
        kept->next = *streams;
        *streams = kept;
    }
    return file;
}

static Node *load_file(Reader *reader, const Node *name, PresetKind kind)
{
    const char *path = node_file(reader, name);
    bool standard = strcmp(path, "-") == 0;
    FileKind found = standard ? FILE_STREAM : file_kind(reader, path);
    if (found == FILE_MISSING && kind != PRESET_JOB && !strchr(name->text, '/') &&
        !strstr(name->text, ".y") && !strstr(name->text, ".json")) {
        const char *names[MAX_PRESETS + 1];
        char hint[MAX_MESSAGE / 2];
        list_preset_names(kind, names);
        node_fail(reader, name, "'%.100s' is neither a preset nor a file; %s", name->text,
                  suggest_name(names, name->text, hint, sizeof hint));
    }
    if (found == FILE_FOLDER && kind == PRESET_MODEL) {
        path = reader_format(reader, "%s/config.json", path);
    }
    TextFile file = read_or_recall(reader, path, name);
    Node *tree = kind == PRESET_MODEL ? parse_hugging_face(reader, &file) : NULL;
    tree = tree ? tree : parse_yaml(reader, &file, true);
    if (tree->kind != NODE_MAP) {
        reader_fail(reader, tree->origin, name->path, "the file is %s; expected a mapping of keys",
                    tree->kind == NODE_EMPTY ? "empty" : "not a mapping");
    }
    if (kind != PRESET_JOB && kind != PRESET_LINKS) {
        name_after_file(reader, tree, standard ? "stdin" : path);
    }
    return tree;
}

static void check_chain(Reader *reader, const Node *node, int depth)
{
    if (depth > MAX_BASES) {
        node_fail(reader, node, "the chain of bases is circular or too long; expected at most %d",
                  MAX_BASES);
    }
}

static Node *flatten(Reader *reader, Node *node, PresetKind kind, const char *path, int depth)
{
    node->path = path;
    check_chain(reader, node, depth);
    if (node->kind == NODE_SCALAR) {
        const Preset *preset = kind == PRESET_JOB ? NULL : find_preset(kind, node->text);
        node = preset ? parse_preset(reader, preset) : load_file(reader, node, kind);
    } else if (node->kind != NODE_MAP) {
        node_fail(reader, node, "cannot be used; expected a preset's name, a file or a mapping");
    }
    Node *base = node_get(node, "base");
    if (!base) {
        return node;
    }
    Node *under = flatten(reader, node_copy(reader, base, 0), kind, path, depth + 1);
    base->kind = NODE_EMPTY;
    add_layer(reader, under, node);
    under->origin = node->origin;
    return under;
}

Node *resolve(Reader *reader, Node *node, PresetKind kind, const char *path)
{
    Node *flat = flatten(reader, node, kind, path, 0);
    tree_name_paths(reader, flat, path);
    return flat;
}

Node *resolve_over(Reader *reader, Node *base, Node *map, PresetKind kind)
{
    Node *under = resolve(reader, base, kind, map->path);
    add_layer(reader, under, map);
    return under;
}

/* Makes the node a mapping that has only this base. */
static void become_layer_over(Node *node, Node *base)
{
    node->kind = NODE_MAP;
    node->text = "";
    node->origin = base->origin;
    node->first = node->last = NULL;
    node_append(node, "base", base);
}

/* `kind` is that of the mapping which the node is, or is in; PRESET_JOB outside any section. */
static void inline_files(Reader *reader, Node *node, PresetKind kind, const char *path, int depth)
{
    for (Node *child = node->first; child; child = child->next) {
        int section = child->key ? name_index(PRESET_KEYS, child->key) : -1;
        bool base = child->key && strcmp(child->key, "base") == 0;
        PresetKind named = section >= 0 ? (PresetKind)section : kind;
        child->path = base || !child->key ? path : key_path(reader, path, child->key);
        bool names_file = child->kind == NODE_SCALAR && (base || section >= 0) &&
                          !find_preset(named, child->text) &&
                          (strcmp(child->text, "-") == 0 ||
                           file_kind(reader, node_file(reader, child)) != FILE_MISSING);
        if (!names_file) {
            inline_files(reader, child, named, child->path, depth);
            continue;
        }
        check_chain(reader, child, depth);
        Node *file = load_file(reader, child, named);
        inline_files(reader, file, named, child->path, depth + 1);
        if (base) {
            node_replace(child, file);
        } else {
            become_layer_over(child, file); /* so that it replaces a base's, as its name did */
        }
    }
}

/* A mapping cannot say which of two rival keys came later, so the later moves up a layer. */
static void layer_rivals(Reader *reader, Node *cluster)
{
    const Node *levels = node_get(cluster, "levels");
    Node *later = node_new(reader, NODE_LIST, cluster->origin);
    for (Node *level = levels ? levels->first : NULL; level; level = level->next) {
        Node *moved = node_new(reader, NODE_MAP, level->origin);
        for (int i = 0; i < 4 && node_get(level, "name"); i++) {
            Node *earlier = node_get(level, RIVALS[i / 2][i % 2]);
            Node *rival = node_get(level, RIVALS[i / 2][1 - i % 2]);
            if (earlier && earlier->overruled && rival) {
                node_append(moved, rival->key, node_copy(reader, rival, 0));
                rival->kind = NODE_EMPTY;
            }
        }
        if (moved->first) {
            node_append(moved, "name", node_copy(reader, node_get(level, "name"), 0));
            node_append(later, NULL, moved);
        }
    }
    if (later->first) {
        become_layer_over(cluster, node_copy(reader, cluster, 0));
        node_append(cluster, "levels", later);
    }
}

void make_self_contained(Reader *reader, Node *job)
{
    if (node_get(job, "cluster")) {
        layer_rivals(reader, node_get(job, "cluster"));
    }
    inline_files(reader, job, PRESET_JOB, "", 0);
}

/* Paths are taken as they are, and a layout's values may be a list without brackets. */
static Node *setting_value(Reader *reader, const Setting *setting, Origin origin)
{
    const char *value = setting->value;
    const char *last_key =
        strrchr(setting->key, '.') ? strrchr(setting->key, '.') + 1 : setting->key;
    bool structured = value[0] == '{' || value[0] == '[';
    if (!*value) {
        reader_fail(reader, origin, setting->key, "is empty; expected a value");
    }
    bool null = strcmp(value, "null") == 0;
    if (!structured && !null && name_index(PRESET_KEYS, last_key) >= 0) {
        return node_scalar(reader, value, origin);
    }
    char *text = text_in_memory(reader, value, origin.file).text;
    bool list = !structured && strchr(value, ',') &&
                (strncmp(setting->key, "layout.", 7) == 0 || strcmp(last_key, "targets") == 0 ||
                 strcmp(last_key, "shape") == 0);
    if (!structured && !list && !null) {
        return node_scalar(reader, text, origin);
    }
    TextFile file = {list ? reader_format(reader, "[%s]", text) : text, origin};
    return parse_yaml(reader, &file, false);
}

/* A setting is one more layer, with a single value in it. */
void apply_value(Reader *reader, Node *job, const char *dotted_key, Node *value)
{
    Origin origin = value->origin;
    Node *layer = node_new(reader, NODE_MAP, origin);
    Node *map = layer;
    const char *rest = dotted_key;
    for (int depth = 0;; depth++) {
        size_t length = strcspn(rest, ".");
        const char *key = reader_format(reader, "%.*s", (int)length, rest);
        bool last = !rest[length];
        if (length == 0 || depth > MAX_NESTING ||
            (last && map->kind == NODE_LIST && value->kind != NODE_MAP)) {
            reader_fail(reader, origin, dotted_key,
                        "is not a key; expected one such as cluster.levels.leaf.bandwidth");
        }
        Node *child =
            last ? value
                 : node_new(reader, strcmp(key, "levels") == 0 ? NODE_LIST : NODE_MAP, origin);
        if (map->kind == NODE_LIST && !node_find(child, "name")) {
            node_append(child, "name", node_scalar(reader, key, origin));
        }
        node_append(map, map->kind == NODE_MAP ? key : NULL, child);
        if (last) {
            break;
        }
        map = child;
        rest += length + 1;
    }
    merge_maps(&(Merge){reader, value}, job, layer);
}

void apply_setting(Reader *reader, Node *job, const Setting *setting)
{
    Origin origin = {.file = setting->flag, .folder = ""};
    apply_value(reader, job, setting->key, setting_value(reader, setting, origin));
}
