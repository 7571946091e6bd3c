/* What nccl-tests writes with -J: `args`, the ranks under `config.devices`, and under `results` the
 * columns of its table, with times in us and bandwidths in GB/s. */
#include "inputs/measurements/nccl_run.h"

#include "inputs/syntax/fields.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

static double figure(Reader *reader, const Node *map, const char *key, double least)
{
    return read_quantity(reader, require_key(reader, map, key, "a number"), UNIT_NONE, least, 1e18);
}

static const char *word(Reader *reader, const Node *map, const char *key)
{
    const Node *node = node_get(map, key);
    return node ? read_text(reader, node) : "";
}

static NcclCheck check_of(Reader *reader, NcclTable *table, const Node *timing)
{
    if (!node_get(timing, "nwrong")) {
        return timing ? CHECK_SKIPPED : CHECK_ABSENT;
    }
    if (figure(reader, timing, "nwrong", 0) > 0) {
        table->wrong = timing->origin;
    }
    return CHECK_MADE;
}

static void read_result(Reader *reader, const Node *result, NcclTable *table)
{
    const Node *timing = node_get(result, "out_of_place") ? node_get(result, "out_of_place")
                                                          : node_get(result, "in_place");
    double bytes = figure(reader, result, "size", 0);
    if (bytes == 0) { /* too small to split among the ranks: nothing was sent */
        return;
    }
    if (!node_get(timing, "time")) {
        node_fail(reader, result,
                  "has no time; expected out_of_place.time, from a run without --report_cputime");
    }
    const char *redop = word(reader, result, "redop");
    const char *root = word(reader, result, "root");
    NcclRow *row = reader_take(reader, sizeof *row);
    *row = (NcclRow){
        .next = table->rows,
        .origin = result->origin,
        .bytes = bytes,
        .counted_bytes =
            figure(reader, result, "count", 0) * nccl_type_bytes(word(reader, result, "type")),
        .time_s = 1e-6 * figure(reader, timing, "time", 1e-3),
        .algorithm_bytes_per_s = 1e9 * figure(reader, timing, "alg_bw", 0),
        .bus_bytes_per_s = 1e9 * figure(reader, timing, "bus_bw", 0),
        .has_operator = *redop != '\0',
        .reduces = *redop && strcmp(redop, "none") != 0,
        .rooted = is_digits(root + strspn(root, " ")),
        .out_of_place = check_of(reader, table, node_get(result, "out_of_place")),
        .in_place = check_of(reader, table, node_get(result, "in_place")),
    };
    if (!nccl_row_adds_up(row)) {
        node_fail(reader, timing, "does not add up; expected alg_bw = size / time, in GB/s and us");
    }
    table->rows = row;
}

static void read_device(Reader *reader, const Node *device, NcclTable *table)
{
    const Node *group = node_get(device, "group");
    NcclRank *rank = reader_take(reader, sizeof *rank);
    *rank = (NcclRank){table->ranks,
                       read_whole(reader, require_key(reader, device, "rank", "a number"),
                                  UNIT_NONE, 0, MAX_DEVICES - 1),
                       group ? read_whole(reader, group, UNIT_NONE, 0, MAX_DEVICES - 1) : 0,
                       word(reader, device, "hostname")};
    table->ranks = rank;
    if (!table->device && node_get(device, "device_info")) {
        table->device = word(reader, device, "device_info");
    }
}

NcclTable *read_nccl_json(Reader *reader, const TextFile *file)
{
    if (file->text[strspn(file->text, " \t\n")] != '{' ||
        !find_part(file->text, NAMES("\"nccl_version\"", "\"bus_bw\""))) {
        return NULL;
    }
    Node *root = parse_json(reader, file);
    root = root ? root : parse_yaml(reader, file, true); /* which says where it is damaged */
    tree_name_paths(reader, root, "");
    NcclTable *table = reader_take(reader, sizeof *table);
    table->origin = root->origin;
    const Node *program = first_item(node_get(root, "args"));
    const char *path = program ? read_text(reader, program) : "";
    path = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    table->program = strstr(path, "_perf") ? path : NULL;
    const Node *devices = node_get(node_get(root, "config"), "devices");
    for (const Node *device = first_item(devices); device; device = next_item(devices, device)) {
        read_device(reader, device, table);
    }
    const Node *results = require_key(reader, root, "results", "the list of sizes and times");
    for (const Node *result = first_item(results); result; result = next_item(results, result)) {
        read_result(reader, result, table);
    }
    return table;
}
