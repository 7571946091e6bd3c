#include "inputs/job/key_rows.h"
#include "inputs/job/levels.h"
#include "inputs/job/run_keys.h"

static const Field HOST_FIELDS[] = {
    {KEY(Host, devices), WHOLE(1, MAX_DEVICES)},
    {"memory", IN(Host, memory_bytes), BYTES(1e6, 1e18)},
    {"link", IN(Host, link_bytes_per_s), QUANTITY(UNIT_RATE, 1e3, 1e18)},
    {"power", IN(Host, power_w), FORM("power"), .read = read_power},
    {"shares", TEXT, .about = "A level that the link runs over."},
    {0},
};

const Field CLUSTER_FIELDS[] = {
    {"accelerator", FORM("accelerator"), REQUIRED},
    {"levels", FORM("levels"), REQUIRED},
    {KEY(Cluster, host), MAPPING(HOST_FIELDS)},
    {"storage", FORM("network")},
    {"management", FORM("network")},
    {"failures", MAPPING(FAILURE_FIELDS)},
    {KEY(Cluster, pue), NUMBER(1, 10), .about = "The site's power over that of its computers."},
    {KEY(Cluster, allocation), ONE_OF(ALLOCATION_NAMES)},
    {KEY(Cluster, device_rdma), BOOLEAN, .about = "Kernels can drive the NIC."},
    {KEY(Cluster, price_per_device_hour), NUMBER(0, 1e9)},
    {KEY(Cluster, name), TEXT},
    {"software", FORM("software")},
    {"slice_names", FORM("countByName")},
    {"base", FORM("cluster")},
    {0},
};

void read_cluster(Reader *reader, Node *map, Cluster *cluster)
{
    *cluster = (Cluster){.name = "cluster"};
    read_fields(reader, map, CLUSTER_FIELDS, cluster);
    read_accelerator(reader, node_get(map, "accelerator"), &cluster->accelerator);
    read_levels(reader, node_get(map, "levels"), cluster);
    if (cluster->host.devices == 0) {
        int size = cluster->levels[0].size;
        cluster->host.devices = size && !cluster->torus.dimensions ? size : 1;
    }
    read_side_paths(reader, map, cluster);
}
