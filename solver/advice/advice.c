#include "solver/advice/advice.h"

#include "costmodel/integers.h"
#include "costmodel/run/run.h"
#include "solver/space/feasible.h"

#include <math.h>
#include <stdlib.h>

/* A nearby batch or count is worth a mention from this gain, per device. */
#define WORTHWHILE_GAIN 1.05
#define NEARBY_SHARE 0.15
#define CLOSE_SHARE 0.03
#define NEARLY_AS_GOOD 0.97 /* of the best nearby throughput */

/* The devices tried for a deadline, over those that would meet it if each kept its speed. Fewer may
 * do, as more devices have memory to spare. */
#define LEAST_FOR_DEADLINE 0.75
#define MOST_FOR_DEADLINE 4

enum { MOST_GROWTH = 8 }; /* of the devices, in looking for a count that suits the pins */

typedef struct {
    SearchOptions options;
    unsigned unpinned; /* a mask of the keys unpinned in the job being tried */
    Advice advice;
} Adviser;

bool find_best_plan(const Job *job, const SearchOptions *options, Plan *best)
{
    SearchResult result;
    bool found = search_plans(job, options, &result) && result.plan_count > 0;
    if (found) {
        *best = result.plans[0];
    }
    search_result_free(&result);
    return found;
}

static Adviser adviser_new(const SearchOptions *options)
{
    return (Adviser){.options = {.top = 1,
                                 .framework_defaults = options->framework_defaults,
                                 .stop = options->stop}};
}

/* Plans the changed job, and keeps the change if that gives a plan. */
static bool try_change(Adviser *adviser, const Job *changed, ChangeKind kind, int value)
{
    Advice *advice = &adviser->advice;
    advice->cut_short = stop_wanted(adviser->options.stop);
    Plan best;
    if (advice->count == MAX_CHANGES || advice->cut_short ||
        !find_best_plan(changed, &adviser->options, &best) || misses_deadline(changed, &best)) {
        return false;
    }
    value = kind == CHANGE_BATCH ? best.config.global_batch : value;
    double run_s = changed->training.deadline_s > 0 ? estimate_run(changed, &best).time_s : 0;
    advice->changes[advice->count++] = (Change){kind,        adviser->unpinned, value, best.config,
                                                best.step_s, best.tokens_per_s, run_s};
    return true;
}

/* Unpins one key at a time, with the keys that depend on it; then all of them. */
static void try_unpinning(Adviser *adviser, const Job *job)
{
    const int known = adviser->advice.count;
    const unsigned pinned = pinned_keys(job);
    const unsigned placing = BIT(KEY_PLACEMENT) | BIT(KEY_STRIDES);
    const unsigned pipeline = BIT(KEY_SCHEDULE) | BIT(KEY_CHUNKS) | BIT(KEY_STAGE_LAYERS);
    const unsigned degree = BIT(KEY_DP) | BIT(KEY_SHARD) | placing;
    const struct {
        LayoutKey key;
        unsigned with;
    } decisions[] = {
        {KEY_MICRO_BATCH, 0},
        {KEY_RECOMPUTE, BIT(KEY_RECOMPUTE_LAYERS)},
        {KEY_ZERO, BIT(KEY_SHARD) | placing},
        {KEY_SEQUENCE_PARALLEL, 0},
        {KEY_SCHEDULE, pipeline},
        {KEY_STAGE_LAYERS, 0},
        {KEY_TP, degree},
        {KEY_PP, degree | pipeline},
        {KEY_CP, degree},
        {KEY_EP, placing},
        {LAYOUT_KEY_COUNT, BIT(LAYOUT_KEY_COUNT) - 1},
    };
    for (size_t i = 0; i < sizeof decisions / sizeof *decisions; i++) {
        bool last = decisions[i].key == LAYOUT_KEY_COUNT;
        if (last ? pinned && adviser->advice.count == known : job_pins(job, decisions[i].key)) {
            Job changed = *job;
            adviser->unpinned = pinned & (BIT(decisions[i].key) | decisions[i].with);
            unpin_keys(&changed, adviser->unpinned);
            try_change(adviser, &changed, CHANGE_UNPIN, 0);
        }
    }
    adviser->unpinned = 0;
}

static bool try_devices(Adviser *adviser, const Job *job, int devices)
{
    Job changed = *job;
    changed.devices = (Range){devices, devices};
    return devices <= cluster_capacity(&job->cluster) &&
           try_change(adviser, &changed, CHANGE_DEVICES, devices);
}

/* Counts of the forms 2^k and 3 x 2^k, in whole hosts once they pass one. */
static void try_more_devices(Adviser *adviser, const Job *job, int most)
{
    int host = job->cluster.host.devices;
    int tried = job->devices.max;
    for (int base = 1; base <= int_min(most, MAX_DEVICES / 2); base *= 2) {
        for (int halves = 2; halves <= 3; halves++) {
            int devices = base * halves / 2;
            devices = devices > host ? ceil_div(devices, host) * host : devices;
            if (devices > tried && try_devices(adviser, job, devices)) {
                return;
            }
            tried = int_max(tried, devices);
        }
    }
}

static bool try_batches(Adviser *adviser, const Job *job, double least, double most)
{
    Job changed = *job;
    changed.training.global_batch =
        (Range){int_max(1, (int)least), most < MAX_BATCH ? (int)most : MAX_BATCH};
    return try_change(adviser, &changed, CHANGE_BATCH, 0);
}

/* Rounds the job's devices down to a multiple of 1, 2, 4, ... hosts, until one count works. */
static void try_fewer_devices(Adviser *adviser, const Job *job, double least,
                              double tokens_per_s_each)
{
    int tried = job->devices.min;
    for (int multiple = job->cluster.host.devices; multiple < job->devices.min; multiple *= 2) {
        int devices = job->devices.min - job->devices.min % multiple;
        adviser->options.least_tokens_per_s = tokens_per_s_each * devices;
        if (devices < tried && devices >= least && try_devices(adviser, job, devices)) {
            return;
        }
        tried = devices;
    }
}

static void try_memory_changes(Adviser *adviser, const Job *job)
{
    Job changed = *job;
    const Host *host = &job->cluster.host;
    changed.pins.choices[KEY_OFFLOAD] =
        (Choice){3, {OFFLOAD_ACTIVATIONS, OFFLOAD_OPTIMIZER, OFFLOAD_ALL}};
    try_more_devices(adviser, job, MAX_DEVICES);
    if (!job_pins(job, KEY_OFFLOAD) && host->link_bytes_per_s > 0) {
        try_change(adviser, &changed, CHANGE_OFFLOAD, 0);
    }
    changed = *job;
    for (int *tokens = &changed.training.sequence;
         *tokens % 2 == 0 && *tokens > job->training.sequence / 8;) {
        *tokens /= 2;
        if (try_change(adviser, &changed, CHANGE_SEQUENCE, *tokens)) {
            return;
        }
    }
}

/* The features that save memory and leave the numerics alone: either of them, or else both. */
static void try_features(Adviser *adviser, const Job *job)
{
    static const unsigned sets[] = {BIT(SWITCH_CHUNKED_LOSS), BIT(SWITCH_FUSED_NORM),
                                    BIT(SWITCH_CHUNKED_LOSS) | BIT(SWITCH_FUSED_NORM)};
    unsigned off =
        (job->software.chunked_loss ? 0 : sets[0]) | (software_fuses(&job->software) ? 0 : sets[1]);
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        Job changed = *job;
        changed.software.chunked_loss |= mask_has(sets[i], SWITCH_CHUNKED_LOSS);
        changed.software.fused_norm |= mask_has(sets[i], SWITCH_FUSED_NORM);
        if ((sets[i] & off & job->software.rules.features) == sets[i] &&
            try_change(adviser, &changed, CHANGE_FEATURES, (int)sets[i])) {
            return;
        }
    }
}

Advice advise_to_fit(const Job *job, const SearchOptions *options, Rejection reason)
{
    if (job_serves(job)) {
        return (Advice){0};
    }
    Adviser adviser = adviser_new(options);
    if (reason == REJECT_MEMORY) {
        try_features(&adviser, job);
        if (job->software.behaviour.defers_scatter) {
            Job changed = *job;
            changed.software.behaviour.defers_scatter = false;
            try_change(&adviser, &changed, CHANGE_SCATTER, 0);
        }
    }
    int features = adviser.advice.count;
    try_unpinning(&adviser, job);
    unsigned pinned = pinned_keys(job) & ~BIT(KEY_OFFLOAD);
    if (pinned && reason >= REJECT_HOST_MEMORY) {
        try_more_devices(&adviser, job, MOST_GROWTH * job->devices.max);
    }
    if (adviser.advice.count > features) {
        return adviser.advice;
    }
    Job free = job_unpinned(job);
    free.pins.choices[KEY_OFFLOAD] = job->pins.choices[KEY_OFFLOAD]; /* the advice leaves it */
    adviser.unpinned = pinned;
    if (reason >= REJECT_HOST_MEMORY) {
        try_memory_changes(&adviser, &free);
    }
    if (reason < REJECT_HOST_MEMORY || job->devices.max > 8 * job->cluster.host.devices) {
        Range batch = job->training.global_batch;
        for (double reach = 1.125;
             reach < 100 && !try_batches(&adviser, &free, batch.min / reach, batch.max * reach);) {
            reach *= reach;
        }
        try_fewer_devices(&adviser, &free, 1, 0);
    }
    return adviser.advice;
}

/* Counts of 4, 5, 6 or 7 times a power of two, in whole hosts once they pass one. A search that
 * need only beat the deadline's speed ends early where it cannot. */
static bool try_devices_in_time(Adviser *adviser, const Job *job, double least)
{
    const int most = adviser->advice.most_devices;
    int host = job->cluster.host.devices;
    int tried = job->devices.max;
    for (int base = 1; base <= most; base *= 2) {
        for (int quarters = 4; quarters < 8; quarters++) {
            int devices = base * quarters / 4;
            devices = int_min(most, devices > host ? ceil_div(devices, host) * host : devices);
            if (devices <= tried || devices < least) {
                continue;
            }
            adviser->options.least_tokens_per_s = deadline_tokens_per_s(job, devices);
            if (try_devices(adviser, job, devices)) {
                return true;
            }
            tried = devices;
        }
    }
    return false;
}

Advice advise_to_finish(const Job *job, const SearchOptions *options, const Plan *fastest)
{
    Adviser adviser = adviser_new(options);
    double needed =
        fastest->config.devices * estimate_run(job, fastest).time_s / job->training.deadline_s;
    int capacity = int_min(cluster_capacity(&job->cluster), MAX_DEVICES);
    adviser.advice.most_devices =
        (int)fmin(capacity, exp2(ceil(log2(fmax(job->devices.max, MOST_FOR_DEADLINE * needed)))));
    double least = LEAST_FOR_DEADLINE * needed;
    if (!try_devices_in_time(&adviser, job, least) && pinned_keys(job)) {
        Job free = job_unpinned(job);
        adviser.unpinned = pinned_keys(job);
        try_devices_in_time(&adviser, &free, least);
    }
    adviser.options.least_tokens_per_s = deadline_tokens_per_s(job, job->devices.min);
    try_unpinning(&adviser, job);
    return adviser.advice;
}

static int without_factor(int n, int prime)
{
    while (n % prime == 0) {
        n /= prime;
    }
    return n;
}

/* Models divide by powers of two, so the odd factor of the device count must go to pp, or to dp,
 * which must divide the batch. A batch with few factors of two also limits dp. */
static bool factors_badly(int devices, int batch)
{
    bool round_batch = without_factor(without_factor(batch, 2), 3) == 1;
    return batch % without_factor(devices, 2) != 0 ||
           (!round_batch && devices / int_gcd(devices, batch) > 2);
}

/* Larger batches nearly always do a little better, so the best in the range is seldom the one
 * wanted. A batch closer to the user's replaces it if it is nearly as good. */
static void try_nearby_batches(Adviser *adviser, const Job *job, const Plan *best)
{
    int batch = best->config.global_batch;
    double *least = &adviser->options.least_tokens_per_s;
    *least = WORTHWHILE_GAIN * best->tokens_per_s;
    if (!try_batches(adviser, job, batch * (1 - NEARBY_SHARE), batch * (1 + NEARBY_SHARE))) {
        return;
    }
    Change *kept = &adviser->advice.changes[adviser->advice.count - 1];
    *least = fmax(*least, NEARLY_AS_GOOD * kept->tokens_per_s);
    int reach = (int)(batch * CLOSE_SHARE);
    if (abs(kept->value - batch) > reach &&
        try_batches(adviser, job, batch - reach, batch + reach)) {
        *kept = adviser->advice.changes[--adviser->advice.count];
    }
}

Advice advise_nearby(const Job *job, const SearchOptions *options, const Plan *best)
{
    Adviser adviser = adviser_new(options);
    int devices = best->config.devices;
    int batch = best->config.global_batch;
    if (job_serves(job) || !factors_badly(devices, batch)) {
        return adviser.advice;
    }
    if (job->training.global_batch.min == job->training.global_batch.max) {
        Job sized = job_on_devices(job, devices); /* every count with every batch takes minutes */
        try_nearby_batches(&adviser, &sized, best);
    }
    if (job->devices.min == job->devices.max) {
        try_fewer_devices(&adviser, job, devices * (1 - NEARBY_SHARE),
                          WORTHWHILE_GAIN * best->tokens_per_s / devices);
    }
    return adviser.advice;
}
