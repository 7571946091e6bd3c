/* topology.yaml: a list of named topologies, each of one kind. */
#include "inputs/hosts/wiring.h"
#include "inputs/syntax/fields.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

typedef struct {
    const char *key;  /* of the kind */
    const char *list; /* of its entries */
    const char *name; /* of an entry */
} Kind;

enum { KIND_TREE, KIND_BLOCK };

static const Kind KINDS[] = {{"tree", "switches", "switch"},
                             {"block", "blocks", "block"},
                             {"ring", "rings", "ring"},
                             {"torus3d", "toruses", "name"}};

static const char *name_of(Reader *reader, const Node *topology)
{
    if (topology->kind != NODE_MAP) {
        node_fail(reader, topology,
                  "is no topology; expected a mapping that starts with topology: NAME");
    }
    return read_text(reader, require_key(reader, topology, "topology", "its name"));
}

/* The one named, or else the cluster's default, or else the first. */
static const Node *choose(Wiring *wiring, const Node *root, const char *name)
{
    Reader *reader = wiring->reader;
    const Node *chosen = NULL;
    const char *names = "";
    for (const Node *item = first_item(root); item; item = next_item(root, item)) {
        const char *own = name_of(reader, item);
        const Node *is_default = node_get(item, "cluster_default");
        if (!chosen &&
            (name ? strcmp(own, name) == 0 : is_default && read_boolean(reader, is_default))) {
            chosen = item;
        }
        names = reader_format(reader, "%.200s%s%.40s", names, *names ? ", " : "", own);
    }
    chosen = chosen || name ? chosen : first_item(root);
    if (!chosen) {
        node_fail(reader, root, "has no topology named %.60s; expected one of: %s",
                  name ? name : "", names);
    }
    wiring->topology.others = root->kind == NODE_LIST && node_count(root) > 1 ? names : NULL;
    return chosen;
}

static void read_members(Wiring *wiring, SwitchEntry *entry, const Node *list, bool hosts)
{
    for (const Node *item = list ? first_item(list) : NULL; item; item = next_item(list, item)) {
        if (item->kind != NODE_SCALAR) {
            node_fail(wiring->reader, item, "is no text; expected a host list such as gpu[01-16]");
        }
        (hosts ? wiring_add_hosts : wiring_add_children)(wiring, entry, item->text, false,
                                                         item->origin, item->path);
    }
}

static void read_entries(Wiring *wiring, const Kind *kind, const Node *body)
{
    Reader *reader = wiring->reader;
    const Node *list = require_key(reader, body, kind->list, "a list");
    for (const Node *item = first_item(list); item; item = next_item(list, item)) {
        if (kind <= &KINDS[KIND_BLOCK]) {
            check_keys(reader, item, (const char *const[]){kind->name, "nodes", "children", NULL});
        }
        const Node *name = require_key(reader, item, kind->name, "its name");
        SwitchEntry *entry =
            wiring_define(wiring, read_text(reader, name), name->origin, name->path);
        read_members(wiring, entry, node_get(item, "nodes"), true);
        read_members(wiring, entry, node_get(item, "children"), false);
        const Node *regions = node_get(item, "regions");
        for (const Node *region = regions ? regions->first : NULL; region; region = region->next) {
            read_members(wiring, entry, node_get(region, "nodes"), true);
        }
    }
    const Node *given = node_get(body, "block_sizes");
    if (given) {
        Numbers sizes = {0};
        for (const Node *size = first_item(given); size; size = next_item(given, size)) {
            numbers_add(reader, &sizes, read_whole(reader, size, UNIT_NONE, 1, MAX_DEVICES));
        }
        wiring_join_blocks(wiring, &sizes, given->origin, given->path);
    }
}

void read_slurm_yaml(Wiring *wiring, const TextFile *file, const char *name)
{
    Reader *reader = wiring->reader;
    Node *root = parse_yaml(reader, file, true);
    tree_name_paths(reader, root, "");
    const Node *chosen = choose(wiring, root, name);
    for (const Kind *kind = KINDS; kind < KINDS + sizeof KINDS / sizeof *KINDS; kind++) {
        const Node *body = node_get(chosen, kind->key);
        if (!body) {
            continue;
        }
        if (kind > &KINDS[KIND_BLOCK]) {
            reader_warn(reader, body->key_origin, NULL,
                        "each %s counts as one block; distances inside it are not priced",
                        kind->key);
        }
        wiring->topology.of_blocks = kind != &KINDS[KIND_TREE];
        read_entries(wiring, kind, body);
        return;
    }
    if (!node_get(chosen, "flat")) {
        node_fail(reader, chosen, "has no kind; expected tree, block, ring, torus3d or flat");
    }
    wiring->topology.flat = true;
}
