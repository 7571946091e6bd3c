#include "inputs/job/run_keys.h"

#include "costmodel/run/run.h"
#include "inputs/syntax/names.h"

#include <string.h>
#include <strings.h>

#define LONGEST_S 1e15 /* of any time here */

double read_power(Reader *reader, const Node *node)
{
    if (!node) {
        return 0;
    }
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
    return kilo ? 1000 * power : power;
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

/* A network that hangs off an outer level is reached through the NICs and the levels between. */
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

typedef struct {
    double bytes_per_s; /* one-way; for each host, unless it is the total */
    bool total;
} Rate;

/* Like a level's bandwidth, this is one-way and per device unless it says otherwise. */
static Rate read_rate(Reader *reader, const Node *node, const Cluster *cluster, bool may_be_total)
{
    static const char *const ways[] = {"bidirectional", "bidi", "one-way", "unidirectional", NULL};
    static const char *const totals[] = {"aggregate", "total", NULL};
    const char *rest = "";
    Rate rate = {0};
    const char *problem =
        parse_leading_quantity(read_text(reader, node), UNIT_RATE, &rate.bytes_per_s, &rest);
    if (problem) {
        node_fail(reader, node, "cannot read '%.60s'; %s", node->text, problem);
    }
    char *state = NULL;
    int way = -1;
    double devices = 0;
    for (const char *word = strtok_r(reader_format(reader, "%s", rest), " ,", &state); word;
         word = strtok_r(NULL, " ,", &state)) {
        bool scoped = devices > 0 || rate.total;
        if (way < 0 && name_index(ways, word) >= 0) {
            way = name_index(ways, word);
        } else if (!scoped && may_be_total && name_index(totals, word) >= 0) {
            rate.total = true;
        } else if (!scoped && strcasecmp(word, "per") == 0) {
            const char *what = strtok_r(NULL, " ,", &state);
            devices = devices_per(reader, node, cluster, what ? what : "");
        } else {
            node_fail(reader, node,
                      "cannot read '%.60s' here; expected %sper host, per device or bidirectional",
                      word, may_be_total ? "aggregate, " : "");
        }
    }
    if (rate.bytes_per_s < 1 || rate.bytes_per_s > 1e21) {
        node_fail(reader, node, "%.60s is out of range; expected 1 B/s to 1e21 B/s", node->text);
    }
    rate.bytes_per_s /= way == 0 || way == 1 ? 2 : 1;
    rate.bytes_per_s *= rate.total ? 1 : cluster->host.devices / (devices > 0 ? devices : 1);
    return rate;
}

/* A bandwidth on its own stands for the whole mapping. */
static SideNetwork read_network(Reader *reader, const Node *node, const Cluster *cluster)
{
    SideNetwork network = {.described = node != NULL};
    if (!node) {
        return network;
    }
    const Node *bandwidth = node;
    if (node->kind != NODE_SCALAR) {
        check_keys(
            reader, node,
            (const char *const[]){"bandwidth", "total_bandwidth", "traffic", "shares", NULL});
        bandwidth = node_get(node, "bandwidth");
        network.shared = read_shared(reader, node_get(node, "shares"), cluster, true);
    }
    const Node *total = node_get(node, "total_bandwidth");
    if (bandwidth) {
        Rate rate = read_rate(reader, bandwidth, cluster, !total);
        *(rate.total ? &network.total_bytes_per_s : &network.host_bytes_per_s) = rate.bytes_per_s;
    } else if (!total && !network.shared) {
        require_key(
            reader, node, "bandwidth",
            "one such as 200 Gb/s per host, or total_bandwidth, or the level that it shares");
    }
    if (total) {
        network.total_bytes_per_s = read_quantity(reader, total, UNIT_RATE, 1, 1e21);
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

static Failures read_failures(Reader *reader, const Node *map)
{
    static const Field fields[] = {
        {"device_mtbf", FIELD_QUANTITY, offsetof(Failures, device_mtbf_s), UNIT_SECONDS, 1,
         .most = LONGEST_S},
        {.key = "per_device_day"},
        {"restart", FIELD_QUANTITY, offsetof(Failures, restart_s), UNIT_SECONDS, 0,
         .most = LONGEST_S},
        {0},
    };
    Failures failures = {0};
    read_fields(reader, map, fields, &failures);
    const Node *rate = node_get(map, "per_device_day");
    if (!rate) {
        require_key(
            reader, map, "device_mtbf",
            "the mean time between one device's failures, such as 50000 h, or per_device_day");
    } else if (failures.device_mtbf_s > 0) {
        node_clash(reader, rate, "says what device_mtbf says; expected only one of them");
    } else {
        double per_day = read_quantity(reader, rate, UNIT_NONE, 0, SECONDS_PER_DAY);
        failures.device_mtbf_s =
            per_day > SECONDS_PER_DAY / LONGEST_S ? SECONDS_PER_DAY / per_day : 0;
    }
    return failures;
}

void read_side_paths(Reader *reader, const Node *map, Cluster *cluster)
{
    const Node *host = node_get(map, "host");
    cluster->host.power_w = read_power(reader, node_get(host, "power"));
    cluster->host.shared = read_shared(reader, node_get(host, "shares"), cluster, false);
    cluster->storage = read_network(reader, node_get(map, "storage"), cluster);
    cluster->management = read_network(reader, node_get(map, "management"), cluster);
    if (node_get(map, "failures")) {
        cluster->failures = read_failures(reader, node_get(map, "failures"));
    }
}

void read_checkpointing(Reader *reader, const Node *map, Checkpointing *checkpoint)
{
    static const Field fields[] = {
        {"mode", FIELD_NAME, offsetof(Checkpointing, mode), .names = CHECKPOINT_MODE_NAMES},
        {"interval", FIELD_QUANTITY, offsetof(Checkpointing, interval_s), UNIT_SECONDS, 1e-3,
         .most = LONGEST_S},
        {"size", FIELD_QUANTITY, offsetof(Checkpointing, bytes), UNIT_BYTES, 1, .most = 1e21},
        {"stall", FIELD_QUANTITY, offsetof(Checkpointing, stall_s), UNIT_SECONDS, 1e-6,
         .most = LONGEST_S},
        {0},
    };
    read_fields(reader, map, fields, checkpoint);
}

void read_objective(Reader *reader, const Node *root, const Node *cluster, Job *job)
{
    const Node *objective = node_get(root, "objective");
    if (objective) {
        job->objective = (Objective)read_name(reader, objective, OBJECTIVE_NAMES, ~0U);
    }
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
