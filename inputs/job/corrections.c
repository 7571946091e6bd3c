#include "inputs/job/corrections.h"

#include "costmodel/hardware/collective.h"
#include "inputs/syntax/fields.h"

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

void read_corrections(Reader *reader, const Node *map, Correction curves[CORRECTED_OPS])
{
    if (!map) {
        return;
    }
    const char *keys[CORRECTED_OPS + 1] = {NULL};
    memcpy(keys, OP_NAMES, CORRECTED_OPS * sizeof *keys);
    check_keys(reader, map, keys);
    for (int op = 0; op < CORRECTED_OPS; op++) {
        if (node_get(map, keys[op])) {
            curves[op] = read_curve(reader, node_get(map, keys[op]));
        }
    }
}
