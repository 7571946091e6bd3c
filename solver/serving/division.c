#include "solver/serving/division.h"

#include "costmodel/integers.h"

#include <math.h>

enum { LOAD_BITS = 7 };

/* The copies that a pool's pinned dp asks for; 0 if it is free. */
static int pinned_copies(const Job *job, Role role, const Pool *pool)
{
    const Choice *dp = &pins_of(job, role)[KEY_DP];
    return dp->count ? dp->values[0] / pool->config.shard : 0;
}

void divide_devices(const Job *job, Pool *prefill, Pool *decode, int decoders)
{
    decode->instances = decoders;
    int most = prefill_room(job, prefill, decode);
    int pinned = pinned_copies(job, ROLE_PREFILL, prefill);
    prefill->instances = !pinned ? most : pinned <= most ? pinned : 0;
}

double option_requests_per_s(const Option *option, const KvTransfer *transfer)
{
    return fmin(pool_requests_per_s(&option->pool, option->latencies.request_s),
                pool_transfers_per_s(&option->pool, transfer));
}

Service pair_service(const Job *job, const Pair *pair)
{
    return pools_service(job, &pair->prefill->pool, pair->prefill->latencies, &pair->decode->pool,
                         pair->decode->latencies, &pair->transfer);
}

/* Whether the prefill pool keeps up, and its queue stays short enough. */
static bool prefill_suffices(const Job *job, const Pair *pair)
{
    if (pair->prefill->pool.instances == 0) {
        return false;
    }
    Service service = pair_service(job, pair);
    return !service.overloaded && service.pace != PACE_PREFILL &&
           within_ttft_limit(&job->serving, service.judged.ttft_s);
}

/* The most decode instances that the prefill pool beside them can keep busy, or else 1. If it
 * `queues`, it must do that within the limit. */
static int balanced_decoders(const Job *job, const Pair *pair, bool queues)
{
    int least = 1;
    for (int most = job->devices.max / pair->decode->pool.config.devices; least < most;) {
        int tried = most - (most - least) / 2;
        divide_devices(job, &pair->prefill->pool, &pair->decode->pool, tried);
        if (option_requests_per_s(pair->prefill, &pair->transfer) >=
                option_requests_per_s(pair->decode, &pair->transfer) &&
            (!queues || prefill_suffices(job, pair))) {
            least = tried;
        } else {
            most = tried - 1;
        }
    }
    return least;
}

/* The fewest instances of the option that take the job's arrival rate. */
static int copies_for_rate(const Job *job, Option option, const KvTransfer *transfer)
{
    option.pool.instances = 1;
    int too_many = MAX_DEVICES / option.pool.config.devices + 1;
    return (int)fmin(too_many,
                     ceil(job->serving.arrivals_per_s / option_requests_per_s(&option, transfer)));
}

void shrink_prefill(const Job *job, const Pair *pair)
{
    Pool *pool = &pair->prefill->pool;
    if (job->devices.min == job->devices.max || pinned_copies(job, ROLE_PREFILL, pool)) {
        return;
    }
    int most = pool->instances;
    int least = int_min(most, copies_for_rate(job, *pair->prefill, &pair->transfer));
    while (least < most) {
        pool->instances = least + (most - least) / 2;
        if (prefill_suffices(job, pair)) {
            most = pool->instances;
        } else {
            least = pool->instances + 1;
        }
    }
    pool->instances = least;
}

bool always_queues(const Selection *selection, const Pair *pair)
{
    const Job *job = selection->context->job;
    const Serving *serving = &job->serving;
    if (selection->goal != GOAL_THROUGHPUT || !arrives_at_random(serving) ||
        serving->max_ttft_s == 0 || has_given_load(serving) || selection_is_exhaustive(selection)) {
        return false;
    }
    Pool *prefill = &pair->prefill->pool;
    double batch_s = pair->prefill->latencies.request_s;
    divide_devices(job, prefill, &pair->decode->pool, 1);
    if (prefill->instances == 0) {
        return true;
    }
    double rate =
        fmin(fmin(pair->decode->least_per_s, prefill_requests_per_s(job, prefill, batch_s)),
             fmin(pool_transfers_per_s(prefill, &pair->transfer),
                  pool_transfers_per_s(&pair->decode->pool, &pair->transfer)));
    PoolWait wait = pool_prefill_time(serving, prefill->config.micro_batch * prefill->config.shard,
                                      batch_s, rate / pool_requests_per_s(prefill, batch_s));
    return wait.judged_s + pair->transfer.time_s + pair->decode->latencies.mean.ttft_s >
           serving->max_ttft_s * (1 + TIE_TOLERANCE);
}

/* In a closed loop, wait = bunching x (requests - 1) / capacity, and requests >= rate x the time
 * that each decodes for. Random arrivals have a queue, whose wait rises with the load. */
double most_prompt_load(const Job *job, const Pair *pair)
{
    const Serving *serving = &job->serving;
    const ParallelConfig *config = &pair->prefill->pool.config;
    double batch = (double)config->micro_batch * config->shard;
    double batch_s = pair->prefill->latencies.request_s;
    double left_s = serving->max_ttft_s * (1 + TIE_TOLERANCE) - pair->transfer.time_s -
                    pair->decode->latencies.mean.ttft_s;
    if (serving->max_ttft_s == 0) {
        return 1;
    }
    if (!arrives_at_random(serving)) {
        double drain_s =
            fmax(0, left_s - batch_s) / fmax(job->software.engine.bunching, 1e-9) + batch_s / batch;
        return fmin(1, drain_s / pair->decode->latencies.request_s);
    }
    double load = 1;
    for (int bit = 0; bit < LOAD_BITS; bit++) {
        double lower = load - ldexp(0.5, -bit);
        load = pool_prefill_time(serving, batch, batch_s, lower).judged_s > left_s ? lower : load;
    }
    return load;
}

Range decoders_to_try(const Job *job, const Pair *pair, bool exact)
{
    int pinned = pinned_copies(job, ROLE_DECODE, &pair->decode->pool);
    if (pinned) {
        return (Range){pinned, pinned};
    }
    bool has_rate = job->serving.arrivals_per_s > 0;
    int first = balanced_decoders(
        job, pair, exact && job->serving.max_ttft_s > 0 && !has_given_load(&job->serving));
    const ParallelConfig *config = &pair->decode->pool.config;
    /* If fewer decode instances hold the load, the other devices go to prefill, to shorten its
     * queue. */
    int needed = has_rate ? copies_for_rate(job, *pair->decode, &pair->transfer)
                 : job->serving.concurrency && job->serving.max_ttft_s > 0
                     ? ceil_div(job->serving.concurrency, config->micro_batch * config->shard)
                     : first + 1;
    return needed <= first ? (Range){needed, needed} : (Range){first, first + 1};
}
