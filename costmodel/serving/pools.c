#include "costmodel/serving/pools.h"

#include "costmodel/estimate.h"
#include "costmodel/integers.h"

#include <limits.h>
#include <math.h>
#include <stddef.h>

const char *const PACE_NAMES[] = {"decode", "prefill", "kv_transfer", "concurrency", NULL};

Latencies instance_latencies(const Instance *instance, const Spans *spans, int in_flight)
{
    Graph graph;
    FlowCost costs[MAX_FLOWS];
    WindowTime times[MAX_WINDOWS];
    Steady steady = describe_steady_state(instance, in_flight, &graph);
    price_flows(&instance->job->cluster, &graph, spans, costs);
    double request_s = graph_evaluate(&graph, costs, times);
    return (Latencies){times[steady.ttft].duration_s, times[steady.tpot].duration_s, request_s};
}

/* An instance was priced with the same number of devices in each innermost domain that it uses, so
 * it must find that many together. On a torus, each is a slice of its own. */
typedef struct {
    int domains;
    int devices; /* in each */
} Need;

static Need need_of(const Cluster *cluster, const Pool *pool)
{
    int devices = grid_domain_devices(cluster, &pool->placement.grid, 0);
    return (Need){ceil_div(pool->config.devices, devices), devices};
}

/* Decode instances fill the domains in turn, and prefill instances take what they leave. */
int prefill_room(const Job *job, const Pool *prefill, const Pool *decode)
{
    const Cluster *cluster = &job->cluster;
    int devices = job->devices.max;
    int size = cluster->torus.dimensions ? 0 : cluster->levels[0].size;
    long long left = devices - (long long)decode->instances * decode->config.devices;
    if (left <= 0 || size == 0 || size >= devices) {
        return left <= 0 ? 0 : (int)(left / prefill->config.devices);
    }
    Need first = need_of(cluster, decode);
    Need second = need_of(cluster, prefill);
    int parts = decode->instances * first.domains;
    int per_domain = size / first.devices;
    int filled = int_min(parts / per_domain, devices / size);
    parts -= filled * per_domain;
    int empty = devices / size - filled;
    /* What does not fill a domain goes to the next: a whole one, or the job's last few devices. */
    int shared = (empty > 0 ? size : devices % size) - parts * first.devices;
    if (shared < 0) {
        return 0;
    }
    int places = filled * (size % first.devices / second.devices) + shared / second.devices;
    places +=
        empty > 0 ? (empty - 1) * (size / second.devices) + devices % size / second.devices : 0;
    return places / second.domains;
}

ParallelConfig pools_config(const Job *job, const Pool *prefill, const Pool *decode,
                            int concurrency)
{
    ParallelConfig config = decode->config;
    config.devices = int_max(pool_devices(prefill) + pool_devices(decode), job->devices.min);
    config.dp *= decode->instances;
    config.global_batch = concurrency;
    return config;
}

double pool_requests_per_s(const Pool *pool, double request_s)
{
    return (double)pool->instances * pool->config.shard * pool->config.micro_batch / request_s;
}

double pool_transfers_per_s(const Pool *pool, const KvTransfer *transfer)
{
    return pool_devices(pool) / transfer->device_s;
}

bool pools_can_meet(const Cluster *cluster)
{
    return !cluster->torus.dimensions || (cluster->level_count > 1 && cluster->levels[1].size != 1);
}

/* Any prefill instance may feed any decode instance, so the cache crosses the outermost level that
 * the job spans. Each device of the decoding attention group receives its own part, copies
 * included, and the prefilling group's devices share the sending. */
KvTransfer kv_transfer(const Job *job, const Pool *prefill, const Pool *decode)
{
    const Cluster *cluster = &job->cluster;
    int devices = job->devices.max;
    Grid grid = decode->placement.grid;
    LevelFactors pair = factors_of_one();
    KvTransfer transfer = {.level = 1};
    if (!cluster->torus.dimensions) {
        int size = cluster->levels[0].size;
        grid_packed(cluster, devices, size ? int_min(size, devices) : devices, NULL, &grid);
        LevelFactors whole = factors_of_grid(&grid);
        transfer.level = factors_top_level(cluster, &whole);
    }
    pair.factor[level_tier(cluster, transfer.level)] = 2;
    Span span = span_of_factors(cluster, &grid, &pair);
    int senders = prefill->config.tp * prefill->config.pp;
    int receivers = decode->config.tp * decode->config.pp;
    transfer.bytes =
        request_cache_bytes(job, &decode->config, job->serving.input_tokens) * decode->config.tp;
    Collective send = {.bytes = transfer.bytes / int_min(senders, receivers), .op = OP_SEND_RECV};
    CollectiveCost cost = collective_cost(cluster, &span, send);
    transfer.time_s = cost.time_s;
    transfer.device_s = (cost.time_s - cost.latency_s) * int_min(senders, receivers);
    return transfer;
}

/* The slowest of the two pools and the links sets the rate, unless there are too few requests to
 * keep it busy. By Little's law, requests = rate x latency: those beyond that queue for prefill. */
Service pools_service(const Job *job, const Pool *prefill, Latencies prefilling, const Pool *decode,
                      Latencies decoding, const KvTransfer *transfer)
{
    Service service = {.tpot_s = decoding.tpot_s};
    double request_s = prefilling.ttft_s + transfer->time_s + decoding.request_s;
    double rates[] = {[PACE_DECODE] = pool_requests_per_s(decode, decoding.request_s),
                      [PACE_PREFILL] = pool_requests_per_s(prefill, prefilling.request_s),
                      [PACE_TRANSFER] = fmin(pool_transfers_per_s(prefill, transfer),
                                             pool_transfers_per_s(decode, transfer))};
    for (Pace pace = PACE_PREFILL; pace <= PACE_TRANSFER; pace++) {
        service.pace = rates[pace] < rates[service.pace] ? pace : service.pace;
    }
    double rate = rates[service.pace];
    service.transfers_per_s = rates[PACE_TRANSFER];
    /* A whole number of requests keeps it busy only with a short queue, which the limit may forbid.
     */
    double busy = fmin(rate * request_s, INT_MAX);
    bool may_queue = within_limits(&job->serving, ceil(busy) / rate - decoding.request_s, 0);
    int enough = (int)fmax(1, may_queue ? ceil(busy) : floor(busy));
    service.concurrency = job->serving.concurrency ? job->serving.concurrency : enough;
    service.pace = service.concurrency < floor(busy) ? PACE_REQUESTS : service.pace;
    request_s = fmax(request_s, service.concurrency / rate);
    service.ttft_s = request_s - decoding.request_s;
    service.tokens_per_s = (double)service.concurrency * job->serving.output_tokens / request_s;
    return service;
}
