/* A cluster but for its levels: the accelerator, the hosts, the paths beside the tensor fabric, and
 * failures. */
#include "costmodel/run/run.h"
#include "inputs/job/key_rows.h"
#include "inputs/job/overlay.h"
#include "inputs/presets/catalogue.h"
#include "inputs/syntax/names.h"

#include <stdio.h>
#include <string.h>

/* 700 W or 10.2 kW, into a double. */
static void read_power(Reader *reader, const Node *node, void *power_w)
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

/* The levels that a side network's traffic crosses. With `through_nics`, that is every level from
 * the second up to the one named. */
static SharedLevels read_shared(Reader *reader, const Node *node, const Cluster *cluster,
                                bool through_nics)
{
    const char *names[MAX_LEVELS + 2] = {NULL};
    list_level_names(cluster, names);
    names[cluster->level_count] = "none";
    int level = node ? read_name(reader, node, names, ~0U) : cluster->level_count;
    if (level == cluster->level_count) {
        return 0;
    }
    return through_nics && level > 0 ? (2U << level) - 2 : 1U << level;
}

/* For each host, unless it is the total. Like a level's, it is written per device by default. */
static Bandwidth read_rate(Reader *reader, const Node *node, const Cluster *cluster,
                           bool may_be_total)
{
    Bandwidth rate =
        read_bandwidth_words(reader, node, may_be_total, "per host, per device or bidirectional");
    double devices = rate.per ? devices_per(cluster, rate.per) : 1;
    if (devices < 0 && name_index(NAMES("host", "node"), rate.per) >= 0) {
        devices = cluster->host.devices;
    } else if (devices <= 0) {
        node_clash(
            reader, node,
            "cannot be per '%.60s'; expected per host, per device or per a level with a size",
            rate.per);
    }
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

static const Field FAILURE_FIELDS[] = {
    {"device_mtbf", IN(Failures, device_mtbf_s), SECONDS(1, LONGEST_S)},
    {"per_device_day", NUMBER(0, SECONDS_PER_DAY)},
    {"restart", IN(Failures, restart_s), SECONDS(0, LONGEST_S)},
    {0},
};

static void read_failures(Reader *reader, const Node *map, Failures *failures)
{
    read_fields(reader, map, FAILURE_FIELDS, failures);
    const Node *rate = node_get(map, "per_device_day");
    if (!rate) {
        require_key(
            reader, map, "device_mtbf",
            "the mean time between one device's failures, such as 50000 h, or per_device_day");
    } else if (failures->device_mtbf_s > 0) {
        node_clash(reader, rate, "says what device_mtbf says; expected only one of them");
    } else {
        double per_day = read_key(reader, map, FAILURE_FIELDS, "per_device_day", 0);
        failures->device_mtbf_s =
            per_day > SECONDS_PER_DAY / LONGEST_S ? SECONDS_PER_DAY / per_day : 0;
    }
}

/* An accelerator that gives no kernel curves of its own gets this one's. */
#define FALLBACK_ACCELERATOR "h100-sxm"

/* For curves that are complete but for this: about what the measured parts reach. */
#define USUAL_GROUPED_EFFICIENCY 0.85

#define MIXER(member) IN(KernelCurves, mixers.member)
#define SCAN_ROWS(name, kind)                                                                      \
    {name "_passes", MIXER(scans[kind].passes), NUMBER(0, 1e3)},                                   \
        {name "_cell", MIXER(scans[kind].cell_s), SECONDS(0, 1)},                                  \
    {                                                                                              \
        name "_chain", MIXER(scans[kind].chain_s), SECONDS(0, 1)                                   \
    }

const Field KERNEL_FIELDS[] = {
    {"floor", IN(KernelCurves, floor_s), SECONDS(0, 1e-2)},
    {KEY(KernelCurves, memory_efficiency), SHARE(0.01, 1)},
    {KEY(KernelCurves, matmul_efficiency), SHARE(0.01, 1)},
    {KEY(KernelCurves, matmul_efficiency_8bit), SHARE(0.01, 1)},
    {KEY(KernelCurves, matmul_efficiency_4bit), SHARE(0.01, 1)},
    {"matmul_ramp", IN(KernelCurves, matmul_ramp_bytes), BYTES(0, 1e6)},
    {KEY(KernelCurves, wave_loss), SHARE(0, 1)},
    {KEY(KernelCurves, grouped_efficiency), SHARE(0.01, 1)},
    {KEY(KernelCurves, attention_forward), SHARE(0.01, 1)},
    {KEY(KernelCurves, attention_backward), SHARE(0.01, 1)},
    {KEY(KernelCurves, attention_ramp_keys), NUMBER(0, 1e6)},
    {KEY(KernelCurves, sustained_clock), SHARE(0.01, 1)},
    SCAN_ROWS("mamba2", SCAN_MAMBA2),
    SCAN_ROWS("gated_deltanet", SCAN_DELTA),
    SCAN_ROWS("kda", SCAN_KDA),
    {"scan_start", MIXER(scan_start_s), SECONDS(0, 1)},
    {"scan_backward", MIXER(scan_backward), NUMBER(2, 100)},
    {"scan_cores", MIXER(scan_cores), NUMBER(0, 1e6)},
    {"convolution_passes", MIXER(convolution_passes), NUMBER(0, 1e3)},
    {"gathered_forward", MIXER(gathered_forward), SHARE(0.01, 1)},
    {"gathered_backward", MIXER(gathered_backward), SHARE(0.01, 1)},
    {"index_efficiency", MIXER(index_efficiency), SHARE(0.01, 1)},
    {"choice_start", MIXER(choice_start_s), SECONDS(0, 1)},
    {"choice_query", MIXER(choice_query_s), SECONDS(0, 1)},
    {"choice_passes", MIXER(choice_passes), NUMBER(0, 1e3)},
    {0},
};

/* The two 16-bit formats run at one speed, so either stands for both. */
static void read_peaks(Reader *reader, const Node *map, void *member)
{
    double *peaks = member;
    check_keys(reader, map, PRECISION_NAMES);
    for (Precision precision = 0; precision < PRECISION_COUNT; precision++) {
        const Node *peak = node_get(map, PRECISION_NAMES[precision]);
        peaks[precision] = peak ? read_quantity(reader, peak, UNIT_FLOP_RATE, 1e6, 1e24) : 0;
    }
    if (peaks[PRECISION_FP16] == 0) {
        require_key(reader, map, "bf16", "the dense peak, such as 989 TFLOP/s");
        peaks[PRECISION_FP16] = peaks[PRECISION_BF16];
    } else if (peaks[PRECISION_BF16] == 0) {
        peaks[PRECISION_BF16] = peaks[PRECISION_FP16];
    }
}

/* They go into scripts as they are. */
static void read_xla_flags(Reader *reader, const Node *list, void *member)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=.,";
    char *flags = member;
    size_t used = 0;
    *flags = '\0';
    if (list->kind != NODE_LIST) {
        node_fail(reader, list, "cannot be used; expected a list of flags");
    }
    for (const Node *item = list->first; item; item = item->next) {
        const char *flag = read_text(reader, item);
        if (strncmp(flag, "--", 2) != 0 || flag[strspn(flag, plain)] ||
            used + strlen(flag) + 2 > MAX_XLA_FLAGS_BYTES) {
            node_fail(reader, item,
                      "cannot be a flag; expected --name=value in letters, digits and _-=., and "
                      "under %d bytes in all",
                      MAX_XLA_FLAGS_BYTES);
        }
        used += (size_t)snprintf(flags + used, MAX_XLA_FLAGS_BYTES - used, "%s ", flag);
    }
}

static const Field ATTENTION_BLOCK_FIELDS[] = {
    {KEY(AttentionBlocks, queries), WHOLE(0, MAX_SEQUENCE)},
    {KEY(AttentionBlocks, keys), WHOLE(0, MAX_SEQUENCE)},
    {KEY(AttentionBlocks, computed_keys), WHOLE(0, MAX_SEQUENCE)},
    {0},
};

static const Field XLA_FIELDS[] = {
    {KEY(XlaSettings, flags), FORM("xlaFlags"), .read = read_xla_flags},
    {KEY(XlaSettings, forward), MAPPING(ATTENTION_BLOCK_FIELDS)},
    {KEY(XlaSettings, backward), MAPPING(ATTENTION_BLOCK_FIELDS)},
    {KEY(XlaSettings, fused_backward), BOOLEAN},
    {KEY(XlaSettings, tokamax), BOOLEAN},
    {0},
};

const Field ACCELERATOR_FIELDS[] = {
    {"memory", IN(Accelerator, memory_bytes), BYTES(1e6, 1e18), REQUIRED},
    {"memory_bandwidth", IN(Accelerator, memory_bytes_per_s), QUANTITY(UNIT_RATE, 1e6, 1e21),
     REQUIRED},
    {"peak", IN(Accelerator, peak_flops_per_s), FORM("peak"), .read = read_peaks, REQUIRED},
    {"runtime_memory", IN(Accelerator, runtime_bytes), BYTES(0, 1e18)},
    {"group_memory", IN(Accelerator, group_bytes), BYTES(0, 1e18)},
    {KEY(Accelerator, cores), WHOLE(1, 1e6)},
    {KEY(Accelerator, devices_per_chip), WHOLE(1, 16)},
    {KEY(Accelerator, tile), WHOLE(1, 4096)},
    {KEY(Accelerator, head_multiple), WHOLE(1, 4096),
     .about = "Attention pads the width of keys to this."},
    {KEY(Accelerator, flash_version), WHOLE(0, NEWEST_FLASH_VERSION),
     .about = "The version of flash attention that its curves need."},
    {KEY(Accelerator, year), WHOLE(2010, 2100)},
    {KEY(Accelerator, name), TEXT},
    {KEY(Accelerator, measured), BOOLEAN},
    {"power", IN(Accelerator, power_w), FORM("power"), .read = read_power},
    {KEY(Accelerator, kernels), MAPPING(KERNEL_FIELDS), .about = "How near they come to the peak."},
    {KEY(Accelerator, xla), MAPPING(XLA_FIELDS), .about = "What an export to MaxText sets."},
    {"base", FORM("accelerator")},
    {0},
};

static bool has_all_curves(const Node *accelerator)
{
    bool all = node_get(accelerator, "cores") && node_get(accelerator, "tile") &&
               node_get(accelerator, "year");
    for (const Field *field = KERNEL_FIELDS; field->key; field++) {
        all &= node_get(node_get(accelerator, "kernels"), field->key) ||
               field->offset == offsetof(KernelCurves, grouped_efficiency) ||
               field->offset >= offsetof(KernelCurves, mixers);
    }
    return all;
}

static void read_accelerator(Reader *reader, Node *node, Accelerator *accelerator)
{
    const Node *map = resolve(reader, node, PRESET_ACCELERATOR, "cluster.accelerator");
    accelerator->devices_per_chip = 1;
    accelerator->kernels.grouped_efficiency = USUAL_GROUPED_EFFICIENCY;
    read_fields(reader, read_catalogue(reader, "mixer_kernels", "kernels"), KERNEL_FIELDS,
                &accelerator->kernels);
    if (!has_all_curves(map)) {
        read_accelerator(reader, node_scalar(reader, FALLBACK_ACCELERATOR, map->origin),
                         accelerator);
        snprintf(accelerator->name, MAX_NAME, "accelerator");
        accelerator->measured = false;
        accelerator->power_w = 0;
        reader_warn(reader, map->origin, map->path,
                    "what it does not say of its kernels is taken from %s", FALLBACK_ACCELERATOR);
    }
    read_fields(reader, map, ACCELERATOR_FIELDS, accelerator);
}

static const Field HOST_FIELDS[] = {
    {KEY(Host, devices), WHOLE(1, MAX_DEVICES)},
    {KEY(Host, vm_devices), WHOLE(1, MAX_DEVICES),
     .about = "The devices of each VM of a slice that spans hosts."},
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

/* What depends on the levels. VMs that cannot be are no error, as they may be those of a base. */
static void complete_host(Reader *reader, const Node *map, Cluster *cluster)
{
    Host *host = &cluster->host;
    if (host->devices == 0) {
        int size = cluster->levels[0].size;
        host->devices = size && !cluster->torus.dimensions ? size : 1;
    }
    host->shared = read_shared(reader, node_get(map, "shares"), cluster, false);
    const Node *vm = node_get(map, "vm_devices");
    if (vm && (!cluster->torus.dimensions || host->devices % host->vm_devices != 0)) {
        reader_warn(reader, vm->origin, vm->path,
                    "is ignored; expected a divisor of host.devices, on a torus");
        host->vm_devices = 0;
    }
}

void read_cluster(Reader *reader, Node *map, Cluster *cluster)
{
    *cluster = (Cluster){.name = "cluster"};
    read_fields(reader, map, CLUSTER_FIELDS, cluster);
    read_accelerator(reader, node_get(map, "accelerator"), &cluster->accelerator);
    read_levels(reader, node_get(map, "levels"), cluster);
    complete_host(reader, node_get(map, "host"), cluster);
    cluster->storage = read_network(reader, node_get(map, "storage"), cluster);
    cluster->management = read_network(reader, node_get(map, "management"), cluster);
    if (node_get(map, "failures")) {
        read_failures(reader, node_get(map, "failures"), &cluster->failures);
    }
}
