#include "inputs/job/levels.h"
#include "inputs/job/overlay.h"
#include "inputs/job/run_keys.h"
#include "inputs/job/sections.h"

#include <stdio.h>

/* An accelerator that gives no kernel curves of its own gets this one's. */
#define FALLBACK_ACCELERATOR "h100-sxm"

static const Field CLUSTER_FIELDS[] = {
    {.key = "accelerator", .required = true},
    {.key = "levels", .required = true},
    {.key = "host"},
    {.key = "storage"},
    {.key = "management"},
    {.key = "failures"},
    {"pue", FIELD_QUANTITY, offsetof(Cluster, pue), .least = 1, .most = 10},
    {"allocation", FIELD_NAME, offsetof(Cluster, allocation), .names = ALLOCATION_NAMES},
    {"device_rdma", FIELD_BOOLEAN, .offset = offsetof(Cluster, device_rdma)},
    {"price_per_device_hour", FIELD_QUANTITY, offsetof(Cluster, price_per_device_hour), .least = 0,
     .most = 1e9},
    {"name", FIELD_TEXT, .offset = offsetof(Cluster, name)},
    {.key = "software"},
    {.key = "slice_names"},
    {.key = "base"},
    {0},
};

static const Field HOST_FIELDS[] = {
    {"devices", FIELD_WHOLE, offsetof(Host, devices), .least = 1, .most = MAX_DEVICES},
    {"memory", FIELD_QUANTITY, offsetof(Host, memory_bytes), UNIT_BYTES, 1e6, .most = 1e18},
    {"link", FIELD_QUANTITY, offsetof(Host, link_bytes_per_s), UNIT_RATE, 1e3, .most = 1e18},
    {.key = "power"},
    {.key = "shares"},
    {0},
};

static bool has_all_curves(const Node *accelerator)
{
    bool all = node_get(accelerator, "cores") && node_get(accelerator, "tile") &&
               node_get(accelerator, "year");
    for (const Field *field = KERNEL_FIELDS; field->key; field++) {
        all &= node_get(node_get(accelerator, "kernels"), field->key) != NULL;
    }
    return all;
}

static void read_any_accelerator(Reader *reader, Node *node, Accelerator *accelerator)
{
    const Node *map = resolve(reader, node, PRESET_ACCELERATOR, "cluster.accelerator");
    if (!has_all_curves(map)) {
        Node *fallback = node_scalar(reader, FALLBACK_ACCELERATOR, map->origin);
        read_accelerator(reader, resolve(reader, fallback, PRESET_ACCELERATOR, map->path),
                         accelerator);
        snprintf(accelerator->name, MAX_NAME, "accelerator");
        accelerator->measured = false;
        reader_warn(reader, map->origin, map->path,
                    "what it does not say of its kernels is taken from %s", FALLBACK_ACCELERATOR);
    }
    read_accelerator(reader, map, accelerator);
}

/* A level without a bandwidth of its own takes that of the level below. */
static void mark_followers(const Node *list, Cluster *cluster)
{
    int level = 0;
    for (const Node *map = list->first; map; map = map->next, level++) {
        const Node *bandwidth = node_get(map, "bandwidth");
        cluster->levels[level].follows = !bandwidth || (bandwidth->overruled && level > 1);
    }
}

void read_cluster(Reader *reader, Node *map, Cluster *cluster)
{
    *cluster = (Cluster){.name = "cluster"};
    read_fields(reader, map, CLUSTER_FIELDS, cluster);
    read_any_accelerator(reader, node_get(map, "accelerator"), &cluster->accelerator);
    read_levels(reader, node_get(map, "levels"), cluster);
    mark_followers(node_get(map, "levels"), cluster);
    /* A job that offloads must say what its host has; see read_layout(). */
    int node_devices = cluster->torus.dimensions ? 1 : cluster->levels[0].size;
    cluster->host = (Host){.devices = node_devices ? node_devices : 1};
    if (node_get(map, "host")) {
        read_fields(reader, node_get(map, "host"), HOST_FIELDS, &cluster->host);
    }
    read_side_paths(reader, map, cluster);
}
