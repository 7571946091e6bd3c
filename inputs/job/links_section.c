/* A level's `links`: the efficiencies that collectives reach, and measured corrections to them. */
#include "costmodel/hardware/collective.h"
#include "inputs/job/key_rows.h"
#include "inputs/job/overlay.h"

#include <string.h>

static Correction read_curve(Reader *reader, const Node *list)
{
    if (list->kind != NODE_LIST || node_count(list) > MAX_CORRECTIONS) {
        node_fail(reader, list,
                  "cannot be used; expected a list of at most %d pairs [size, factor]",
                  MAX_CORRECTIONS);
    }
    Correction curve = {0};
    for (const Node *pair = list->first; pair; pair = pair->next, curve.count++) {
        if (pair->kind != NODE_LIST || node_count(pair) != 2) {
            node_fail(reader, pair, "is not a pair; expected one such as [1 MiB, 1.2]");
        }
        curve.bytes[curve.count] = (float)read_quantity(reader, pair->first, UNIT_MESSAGE, 1, 2e18);
        curve.factor[curve.count] = (float)read_quantity(reader, pair->last, UNIT_NONE, 0.01, 100);
        if (curve.count > 0 && curve.bytes[curve.count] <= curve.bytes[curve.count - 1]) {
            node_fail(reader, pair, "is out of order; expected rising sizes");
        }
    }
    return curve;
}

/* A collective that the mapping does not name keeps its curve; [] removes one. */
static void read_corrections(Reader *reader, const Node *map, void *member)
{
    Correction *curves = member;
    const char *keys[CORRECTED_OPS + 1] = {NULL};
    memcpy(keys, OP_NAMES, CORRECTED_OPS * sizeof *keys);
    check_keys(reader, map, keys);
    for (int op = 0; op < CORRECTED_OPS; op++) {
        if (node_get(map, keys[op])) {
            curves[op] = read_curve(reader, node_get(map, keys[op]));
        }
    }
}

#define LINKS(member) #member, IN(Level, links.member)

const Field LINK_FIELDS[] = {
    {LINKS(efficiency), SHARE(0.001, 1)},
    {LINKS(send_efficiency), SHARE(0.001, 1)},
    {LINKS(all_to_all_efficiency), SHARE(0.001, 1)},
    {LINKS(tree_efficiency), SHARE(0.001, 1)},
    {LINKS(in_switch_efficiency), SHARE(0, 1)},
    {"ramp", IN(Level, links.ramp_bytes), BYTES(0, 1e12)},
    {"launch", IN(Level, links.launch_s), SECONDS(0, 10)},
    {"latency", IN(Level, latency_s), SECONDS(0, 10)},
    {LINKS(corrections), FORM("corrections"), .read = read_corrections},
    {"base", FORM("links")},
    {0},
};

void read_links(Reader *reader, Node *links, const char *level_path, Level *level)
{
    const char *path = reader_format(reader, "%s.links", level_path);
    read_fields(reader, resolve(reader, links, PRESET_LINKS, path), LINK_FIELDS, level);
}
