/* Slurm's forms of a topology. topology.conf, and the output of `scontrol show topology`, are lines
 * of Key=value. */
#include "inputs/hosts/topology.h"
#include "inputs/syntax/fields.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <stdlib.h>
#include <string.h>

enum {
    SWITCH_NAME,
    BLOCK_NAME,
    RING_NAME,
    AGGREGATED_BLOCK,
    NODES,
    SWITCHES,
    BLOCK_SIZES /* the keys after this say nothing about the shape */
};

static const char *const KEYS[] = {"SwitchName", "BlockName",  "RingName",   "AggregatedBlock",
                                   "Nodes",      "Switches",   "BlockSizes", "LinkSpeed",
                                   "Level",      "BlockIndex", "BlockSize",  "RingIndex",
                                   "RingSize",   NULL};

/* A later Slurm may print a few more. */
enum { MAX_IGNORED_KEYS = 8 };

typedef struct {
    Topology *topology;
    SwitchEntry *entry; /* that the line defines */
    NameSet ignored;
    Numbers block_sizes;
    Origin block_sizes_origin;
} Parser;

static void read_block_sizes(Parser *parser, const char *value, Origin origin)
{
    Reader *reader = parser->topology->reader;
    parser->block_sizes.count = 0;
    parser->block_sizes_origin = origin;
    for (const char *at = value; *at; at += *at == ',') {
        char *end;
        long size = strtol(at, &end, 10);
        if (size < 1 || size > MAX_DEVICES || (*end && *end != ',')) {
            reader_fail(reader, origin, KEYS[BLOCK_SIZES],
                        "%.60s is no list of sizes; expected numbers of hosts, such as 18,36",
                        value);
        }
        numbers_add(reader, &parser->block_sizes, (int)size);
        at = end;
    }
}

static void read_pair(Parser *parser, const char *name, const char *value, Origin origin)
{
    Topology *topology = parser->topology;
    int key = name_index(KEYS, name);
    if (key < 0 && name_set_find(&parser->ignored, name) >= 0) {
        return;
    }
    if (key < 0 &&
        (nearest_name(KEYS, name) || !parser->entry || parser->ignored.count == MAX_IGNORED_KEYS)) {
        char hint[256];
        reader_fail(topology->reader, origin, name, "is not a known key; %s",
                    suggest_name(KEYS, name, hint, sizeof hint));
    } else if (key < 0) {
        name_set_add(topology->reader, &parser->ignored, name);
        reader_warn(topology->reader, (Origin){.file = origin.file}, NULL,
                    "%.60s is not a known key, and is ignored", name);
    } else if (key <= AGGREGATED_BLOCK) {
        parser->entry = wiring_define(topology, value, origin, KEYS[key]);
        topology->of_blocks |= key != SWITCH_NAME;
        topology->aggregated |= key == AGGREGATED_BLOCK;
    } else if (key == BLOCK_SIZES) {
        read_block_sizes(parser, value, origin);
    } else if (key < BLOCK_SIZES && !parser->entry) {
        reader_fail(topology->reader, origin, KEYS[key],
                    "belongs to no switch; expected SwitchName or BlockName before it on the line");
    } else if (key < BLOCK_SIZES && strcmp(value, "(null)") != 0) {
        wiring_add(topology, parser->entry, key == NODES ? HOST_LIST : SWITCH_LIST, value, origin,
                   KEYS[key]);
    }
}

/* The end of the value at `at`: white space ends it, unless that follows a comma or is in brackets.
 */
static char *end_of_value(char *at)
{
    for (bool open = false; *at && (open || !strchr(" \t", *at)); at++) {
        open = *at == '[' || (open && *at != ']');
        char *next = at + 1 + (*at == ',' ? strspn(at + 1, " \t") : 0);
        if (next > at + 1 && next[strcspn(next, "= \t")] != '=') {
            at = next - 1;
        }
    }
    return at;
}

static void read_line(Parser *parser, const Lines *lines, char *line)
{
    parser->entry = NULL;
    for (char *at = line; *(at += strspn(at, " \t"));) {
        Origin origin = origin_in_line(lines, line, at);
        char *name = at;
        char *name_end = name + strcspn(name, "= \t");
        char *value = name_end + strspn(name_end, " \t");
        if (*value != '=' || name == name_end) {
            reader_fail(
                parser->topology->reader, origin, NULL,
                "%.60s is no setting; expected one such as SwitchName=leaf1 Nodes=gpu[01-16]",
                name);
        }
        char *spaced = ++value;
        spaced += strspn(spaced, " \t");
        value = spaced[strcspn(spaced, "= \t")] == '=' ? value : spaced; /* or it is empty */
        char *quote = *value == '"' ? strchr(value + 1, '"') : NULL;
        char *end = quote ? quote : end_of_value(value);
        at = end + (*end != '\0');
        *name_end = *end = '\0';
        read_pair(parser, name, value + (quote != NULL), origin);
    }
}

/* Cuts the comment off, and takes in the next line after a backslash. */
static void complete_line(Lines *lines, char *line)
{
    for (char *part = line; part;) {
        part[strcspn(part, "#")] = '\0';
        char *text = trimmed(part);
        char *end = text + strlen(text);
        if (end == text || end[-1] != '\\') {
            return;
        }
        part = next_line(lines);
        memset(end - 1, part ? ' ' : '\0', part ? (size_t)(part - end + 1) : 1);
    }
}

void read_slurm_lines(Topology *topology, const TextFile *file)
{
    Parser parser = {.topology = topology};
    Lines lines = lines_of(topology->reader, file);
    for (char *line; (line = next_line(&lines));) {
        Lines start = lines;
        complete_line(&lines, line);
        if (!strstr(line, "scontrol show")) { /* the command, copied with its output */
            read_line(&parser, &start, line);
        }
    }
    wiring_join_blocks(topology, &parser.block_sizes, parser.block_sizes_origin, KEYS[BLOCK_SIZES]);
}

/* topology.yaml is a list of named topologies, each of one kind. */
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

/* The one named, or else the cluster's default, or else the first. */
static const Node *choose(Topology *topology, const Node *root, const char *name)
{
    Reader *reader = topology->reader;
    const Node *chosen = NULL;
    const char *names = "";
    for (const Node *item = first_item(root); item; item = next_item(root, item)) {
        if (item->kind != NODE_MAP) {
            node_fail(reader, item,
                      "is no topology; expected a mapping that starts with topology: NAME");
        }
        const char *own = read_text(reader, require_key(reader, item, "topology", "its name"));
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
    topology->others = root->kind == NODE_LIST && node_count(root) > 1 ? names : NULL;
    return chosen;
}

static void read_members(Topology *topology, SwitchEntry *entry, const Node *list, Members members)
{
    for (const Node *item = first_item(list); item; item = next_item(list, item)) {
        if (item->kind != NODE_SCALAR) {
            node_fail(topology->reader, item,
                      "is no text; expected a host list such as gpu[01-16]");
        }
        wiring_add(topology, entry, members, item->text, item->origin, item->path);
    }
}

static void read_entries(Topology *topology, const Kind *kind, const Node *body)
{
    Reader *reader = topology->reader;
    const Node *list = require_key(reader, body, kind->list, "a list");
    for (const Node *item = first_item(list); item; item = next_item(list, item)) {
        if (kind <= &KINDS[KIND_BLOCK]) {
            check_keys(reader, item, NAMES(kind->name, "nodes", "children"));
        }
        const Node *name = require_key(reader, item, kind->name, "its name");
        SwitchEntry *entry =
            wiring_define(topology, read_text(reader, name), name->origin, name->path);
        read_members(topology, entry, node_get(item, "nodes"), HOST_LIST);
        read_members(topology, entry, node_get(item, "children"), SWITCH_LIST);
        const Node *regions = node_get(item, "regions");
        for (const Node *region = regions ? regions->first : NULL; region; region = region->next) {
            read_members(topology, entry, node_get(region, "nodes"), HOST_LIST);
        }
    }
    const Node *given = node_get(body, "block_sizes");
    Numbers sizes = {0};
    for (const Node *size = first_item(given); size; size = next_item(given, size)) {
        numbers_add(reader, &sizes, read_whole(reader, size, UNIT_NONE, 1, MAX_DEVICES));
    }
    if (given) {
        wiring_join_blocks(topology, &sizes, given->origin, given->path);
    }
}

void read_slurm_yaml(Topology *topology, const TextFile *file, const char *name)
{
    Reader *reader = topology->reader;
    Node *root = parse_yaml(reader, file, true);
    tree_name_paths(reader, root, "");
    const Node *chosen = choose(topology, root, name);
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
        topology->of_blocks = kind != &KINDS[KIND_TREE];
        read_entries(topology, kind, body);
        return;
    }
    if (!node_get(chosen, "flat")) {
        node_fail(reader, chosen, "has no kind; expected tree, block, ring, torus3d or flat");
    }
    topology->flat = true;
}
