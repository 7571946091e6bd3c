#include "inputs/job/run_keys.h"

#include "costmodel/run/run.h"
#include "inputs/job/key_rows.h"
#include "inputs/job/levels.h"
#include "inputs/syntax/names.h"

#include <string.h>
#include <strings.h>

void read_power(Reader *reader, const Node *node, void *power_w)
{
    char *text = reader_format(reader, "%s", read_text(reader, node));
    size_t length = strlen(text);
    bool has_unit = length > 1 && strchr("wW", text[length - 1]);
    bool kilo = has_unit && strchr("kK", text[length - 2]);
    text[length - (size_t)(has_unit + kilo)] = 0;
    double power = 0;
    if (!has_unit || parse_quantity(text, UNIT_NONE, &power) || power <= 0 || power > 1e6) {
        node_fail(reader, node,
                  "cannot use '%.60s'; expected a power with its unit, such as 700 W or 1.2 kW",
                  node->text);
    }
    *(double *)power_w = kilo ? 1000 * power : power;
}

/* Returns -1 for a word that names no level. */
static int level_named(const Cluster *cluster, const char *word)
{
    int level = cluster->level_count - 1;
    while (level >= 0 && strcasecmp(cluster->levels[level].name, word) != 0) {
        level--;
    }
    return level;
}

/* The levels that a side network's traffic crosses. With `through_nics`, that is every level from
 * the second up to the one named. */
static SharedLevels read_shared(Reader *reader, const Node *node, const Cluster *cluster,
                                bool through_nics)
{
    if (!node) {
        return 0;
    }
    const char *names[MAX_LEVELS + 2] = {NULL};
    for (int level = 0; level < cluster->level_count; level++) {
        names[level] = cluster->levels[level].name;
    }
    names[cluster->level_count] = "none";
    int level = read_name(reader, node, names, ~0U);
    if (level == cluster->level_count) {
        return 0;
    }
    return through_nics && level > 0 ? (2U << level) - 2 : 1U << level;
}

/* The devices that share a bandwidth which is "per" this word. */
static double devices_per(Reader *reader, const Node *node, const Cluster *cluster,
                          const char *word)
{
    int level = level_named(cluster, word);
    double devices = 1;
    for (int inner = 0; inner <= level; inner++) {
        devices *= cluster->levels[inner].size;
    }
    if (level < 0 && name_index((const char *const[]){"host", "node", NULL}, word) >= 0) {
        return cluster->host.devices;
    }
    if (level < 0 ? name_index((const char *const[]){"device", "gpu", "chip", NULL}, word) < 0
                  : devices == 0) {
        node_clash(
            reader, node,
            "cannot be per '%.60s'; expected per host, per device or per a level with a size",
            word);
    }
    return devices;
}

/* For each host, unless it is the total. Like a level's, it is written per device by default. */
static Bandwidth read_rate(Reader *reader, const Node *node, const Cluster *cluster,
                           bool may_be_total)
{
    Bandwidth rate =
        read_bandwidth_words(reader, node, may_be_total, "per host, per device or bidirectional");
    double devices = rate.per ? devices_per(reader, node, cluster, rate.per) : 1;
    if (rate.bytes_per_s < 1 || rate.bytes_per_s > 1e21) {
        node_fail(reader, node, "%.60s is out of range; expected 1 B/s to 1e21 B/s", node->text);
    }
    rate.bytes_per_s *= rate.total ? 1 : cluster->host.devices / devices;
    return rate;
}

const Field NETWORK_FIELDS[] = {
    {"bandwidth", FORM("bandwidth")},
    {"total_bandwidth", IN(SideNetwork, total_bytes_per_s), QUANTITY(UNIT_RATE, 1, 1e21)},
    {"traffic", FORM("bandwidth")},
    {"shares", TEXT, .about = "A level that it runs over."},
    {0},
};

/* A bandwidth on its own stands for the whole mapping. */
static SideNetwork read_network(Reader *reader, const Node *node, const Cluster *cluster)
{
    SideNetwork network = {.described = node != NULL};
    if (!node) {
        return network;
    }
    const Node *bandwidth = node;
    if (node->kind != NODE_SCALAR) {
        read_fields(reader, node, NETWORK_FIELDS, &network);
        bandwidth = node_get(node, "bandwidth");
        network.shared = read_shared(reader, node_get(node, "shares"), cluster, true);
    }
    const Node *total = node_get(node, "total_bandwidth");
    if (bandwidth) {
        Bandwidth rate = read_rate(reader, bandwidth, cluster, !total);
        *(rate.total ? &network.total_bytes_per_s : &network.host_bytes_per_s) = rate.bytes_per_s;
    } else if (!total && !network.shared) {
        require_key(
            reader, node, "bandwidth",
            "one such as 200 Gb/s per host, or total_bandwidth, or the level that it shares");
    }
    const Node *traffic = node_get(node, "traffic");
    if (traffic) {
        network.traffic_bytes_per_s = read_rate(reader, traffic, cluster, false).bytes_per_s;
        if (network.host_bytes_per_s > 0 &&
            network.traffic_bytes_per_s > network.host_bytes_per_s) {
            node_clash(reader, traffic,
                       "%.60s is more than the link carries; expected at most its bandwidth",
                       traffic->text);
        }
    }
    return network;
}

const Field FAILURE_FIELDS[] = {
    {"device_mtbf", IN(Failures, device_mtbf_s), SECONDS(1, LONGEST_S)},
    {"per_device_day", NUMBER(0, SECONDS_PER_DAY)},
    {"restart", IN(Failures, restart_s), SECONDS(0, LONGEST_S)},
    {0},
};

static Failures read_failures(Reader *reader, const Node *map)
{
    Failures failures = {0};
    read_fields(reader, map, FAILURE_FIELDS, &failures);
    const Node *rate = node_get(map, "per_device_day");
    if (!rate) {
        require_key(
            reader, map, "device_mtbf",
            "the mean time between one device's failures, such as 50000 h, or per_device_day");
    } else if (failures.device_mtbf_s > 0) {
        node_clash(reader, rate, "says what device_mtbf says; expected only one of them");
    } else {
        double per_day = read_key(reader, map, FAILURE_FIELDS, "per_device_day", 0);
        failures.device_mtbf_s =
            per_day > SECONDS_PER_DAY / LONGEST_S ? SECONDS_PER_DAY / per_day : 0;
    }
    return failures;
}

void read_side_paths(Reader *reader, const Node *map, Cluster *cluster)
{
    const Node *host = node_get(map, "host");
    cluster->host.shared = read_shared(reader, node_get(host, "shares"), cluster, false);
    cluster->storage = read_network(reader, node_get(map, "storage"), cluster);
    cluster->management = read_network(reader, node_get(map, "management"), cluster);
    if (node_get(map, "failures")) {
        cluster->failures = read_failures(reader, node_get(map, "failures"));
    }
}

void read_objective(Reader *reader, const Node *root, const Node *cluster, Job *job)
{
    job->objective = (Objective)read_key(reader, root, JOB_FIELDS, "objective", OBJECTIVE_STEP);
    const Checkpointing *checkpoint = &job->training.checkpoint;
    const Node *asking = checkpoint->interval_s > 0
                             ? node_get(node_get(root, "training"), "checkpoint")
                         : job->cluster.failures.device_mtbf_s > 0 ? node_get(cluster, "failures")
                                                                   : NULL;
    if (!asking || job_serves(job) || job->cluster.storage.described || checkpoint->stall_s > 0) {
        return;
    }
    if (job->cluster.host.link_bytes_per_s == 0) {
        node_clash(reader, asking,
                   "needs the time of a checkpoint; expected cluster.storage, such as 200 Gb/s per "
                   "host, or training.checkpoint.stall");
    }
    reader_warn(reader, asking->origin, asking->path,
                "the cluster has no storage, so checkpoints are priced only as far as the hosts' "
                "memory; set cluster.storage, such as 200 Gb/s per host");
}
