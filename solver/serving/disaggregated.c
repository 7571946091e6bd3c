/* Each kind of instance is placed once, on devices of its own. Then every decode instance and batch
 * is paired with every prefill instance and batch that no other of its size dominates, and the
 * devices are divided between the two pools so that their rates balance. */
#include "solver/serving/selection.h"

#include "costmodel/integers.h"

#include <math.h>

#define TIE_BREAK 5e-7

/* One instance, with a batch. */
typedef struct {
    Pool pool;
    Latencies latencies;
    double device_s; /* for each request, when it is kept busy */
} Option;

typedef struct {
    Selection *selection;
    const Job *job;
    Buffer prefills; /* of Option, the cheapest first */
    int prefill_count;
    Buffer offered; /* of Pools */
    int offered_count;
    /* The instance being tried: */
    Instance instance;
    Placement placement;
    int space;
    Spans spans;
} Pairing;

static int most_requests(const Instance *instance)
{
    return instance->role == ROLE_PREFILL ? most_prompts(instance)
                                          : instance->job->software.engine.max_requests;
}

int placed_requests(const Instance *instance)
{
    return int_max(1, instance_max_requests(instance, most_requests(instance)));
}

/* Returns the requests to try, which are none if the instance does not fit or cannot be placed. */
static Range begin_instance(Pairing *pairing, const ParallelConfig *config, Role role)
{
    Context *context = pairing->selection->context;
    pairing->instance = instance_new(pairing->job, config, role);
    const Choice *pinned = &pins_of(pairing->job, role)[KEY_MICRO_BATCH];
    Range wanted = pinned->count ? (Range){pinned->values[0], pinned->values[0]}
                                 : (Range){1, most_requests(&pairing->instance)};
    Range requests = selection_requests(pairing->selection, &pairing->instance, wanted);
    if (requests.max == 0) {
        return requests;
    }
    Graph graph;
    WindowTime times[MAX_WINDOWS];
    describe_steady_state(&pairing->instance, placed_requests(&pairing->instance) * config->shard,
                          &graph);
    Workload work = instance_workload(&pairing->instance);
    const PlacementSpaces *spaces = context_spaces(context, config);
    double best_s = INFINITY;
    for (int i = 0; i < spaces->count; i++) {
        Placed placed;
        FactorCosts costs = price_factorizations(context, &spaces->spaces[i], &graph);
        if (evaluate_extreme(&graph, &costs, flow_cost_min, times) < best_s &&
            place_on_space(context, &work, &graph, &spaces->spaces[i], best_s, &placed) &&
            placed.step_s < best_s * (1 - TIE_TOLERANCE)) {
            best_s = placed.step_s;
            pairing->placement = placed.placement;
            pairing->space = i;
        }
    }
    if (isinf(best_s)) {
        context_reject(context, REJECT_PLACEMENT, config);
        return (Range){1, 0};
    }
    pairing->spans = placement_spans(&pairing->job->cluster, &work.groups, &pairing->placement);
    return requests;
}

/* For a range of requests, this is a bound: the latencies of the fewest, the output of the most. */
static Option option_of(const Pairing *pairing, Range requests)
{
    const ParallelConfig *config = &pairing->instance.config;
    Option option = {
        {*config, pairing->placement, 1},
        instance_latencies(&pairing->instance, &pairing->spans, requests.min * config->shard),
        0};
    option.pool.config.micro_batch = requests.max;
    option.device_s =
        config->devices / pool_requests_per_s(&option.pool, option.latencies.request_s);
    return option;
}

static bool dominates(const Option *a, const Option *b, bool same_dp)
{
    const ParallelConfig *first = &a->pool.config;
    const ParallelConfig *second = &b->pool.config;
    return first->devices == second->devices && a->device_s <= b->device_s * (1 + TIE_TOLERANCE) &&
           a->latencies.ttft_s <= b->latencies.ttft_s * (1 + TIE_TOLERANCE) &&
           (same_dp ? first->shard == second->shard
                    : first->shard <= second->shard); /* fewer dp ranks send faster */
}

static void keep_prefill(void *subject, int requests)
{
    Pairing *pairing = subject;
    Option option = option_of(pairing, (Range){requests, requests});
    bool same_dp = pairing->job->serving.prefill_pins[KEY_DP].count > 0;
    Option *all = buffer_reserve(&pairing->selection->context->store, &pairing->prefills,
                                 ((size_t)pairing->prefill_count + 1) * sizeof option);
    int kept = 0;
    for (int i = 0; i < pairing->prefill_count; i++) {
        if (dominates(&all[i], &option, same_dp)) {
            return;
        }
    }
    for (int i = 0; i < pairing->prefill_count; i++) {
        if (!dominates(&option, &all[i], same_dp)) {
            all[kept++] = all[i];
        }
    }
    pairing->prefill_count = kept + 1;
    for (; kept > 0 && all[kept - 1].device_s > option.device_s; kept--) {
        all[kept] = all[kept - 1];
    }
    all[kept] = option;
}

/* The copies that a pool's pinned dp asks for; 0 if it is free. */
static int pinned_copies(const Job *job, Role role, const Pool *pool)
{
    const Choice *dp = &pins_of(job, role)[KEY_DP];
    return dp->count ? dp->values[0] / pool->config.shard : 0;
}

/* Gives the prefill pool its pinned replicas, or as many as still fit; perhaps none. */
static void divide_devices(const Job *job, Pool *prefill, Pool *decode, int decoders)
{
    decode->instances = decoders;
    int most = prefill_room(job, prefill, decode);
    int pinned = pinned_copies(job, ROLE_PREFILL, prefill);
    prefill->instances = !pinned ? most : pinned <= most ? pinned : 0;
}

static double requests_per_s(const Option *option, const KvTransfer *transfer)
{
    return fmin(pool_requests_per_s(&option->pool, option->latencies.request_s),
                pool_transfers_per_s(&option->pool, transfer));
}

/* The most decode instances that the prefill pool beside them can keep busy, or else 1. */
static int balanced_decoders(const Job *job, Option *prefill, Option *decode,
                             const KvTransfer *transfer)
{
    int least = 1;
    for (int most = job->devices.max / decode->pool.config.devices; least < most;) {
        int tried = most - (most - least) / 2;
        divide_devices(job, &prefill->pool, &decode->pool, tried);
        if (requests_per_s(prefill, transfer) >= requests_per_s(decode, transfer)) {
            least = tried;
        } else {
            most = tried - 1;
        }
    }
    return least;
}

static bool is_wanted(const Selection *selection, const Option *decode, double ttft_s,
                      double tpot_s, double score)
{
    Context *context = selection->context;
    if (selection->goal == GOAL_THROUGHPUT &&
        !within_limits(&context->job->serving, ttft_s, tpot_s)) {
        context_reject(context, REJECT_LATENCY, &decode->pool.config);
        return false;
    }
    return score <= selection_cutoff(selection, &decode->pool.config, tpot_s);
}

/* Whether the pools would be good enough if they were always busy and nothing queued. */
static bool passes_bound(const Pairing *pairing, const Option *prefill, const Option *decode,
                         const KvTransfer *transfer)
{
    const Selection *selection = pairing->selection;
    const Job *job = pairing->job;
    double tpot_s = decode->latencies.tpot_s;
    double ttft_s = prefill->latencies.ttft_s + transfer->time_s;
    double rate = fmin(requests_per_s(prefill, transfer), requests_per_s(decode, transfer));
    double score = selection_minimises_latency(selection)
                       ? latency_overrun(&job->serving, ttft_s, tpot_s)
                       : job->devices.min / rate / job->serving.output_tokens;
    return is_wanted(selection, decode, ttft_s, tpot_s, score);
}

static void offer_pools(Pairing *pairing, const Option *prefill, const Option *decode,
                        const KvTransfer *transfer)
{
    Selection *selection = pairing->selection;
    const Job *job = pairing->job;
    Service service = pools_service(job, &prefill->pool, prefill->latencies, &decode->pool,
                                    decode->latencies, transfer);
    FrontPoint point = {.config =
                            pools_config(job, &prefill->pool, &decode->pool, service.concurrency),
                        .ttft_s = service.ttft_s,
                        .tpot_s = service.tpot_s};
    double overrun = latency_overrun(&job->serving, service.ttft_s, service.tpot_s);
    point.device_s = point.config.devices / service.tokens_per_s;
    Entry entry = {.score = selection_minimises_latency(selection) ? overrun : point.device_s,
                   .config = decode->pool.config,
                   .space = pairing->offered_count};
    /* Where prefill is the bottleneck, many decode pools tie. The lowest TPOT goes first. */
    entry.score *= 1 + TIE_BREAK * service.tpot_s / (service.tpot_s + 1);
    if (is_wanted(selection, decode, service.ttft_s, service.tpot_s, entry.score)) {
        Pools *all = buffer_reserve(&selection->context->store, &pairing->offered,
                                    ((size_t)pairing->offered_count + 1) * sizeof *all);
        all[pairing->offered_count++] = (Pools){prefill->pool, decode->pool, pairing->space};
        selection_offer(selection, &entry, &point);
    }
}

/* Returns whether any pairing of the decode option passes the bound. If the option is `exact`, and
 * no bound for a range, each such pairing is offered. */
static bool pair(Pairing *pairing, Option *decode, bool exact)
{
    Selection *selection = pairing->selection;
    const Job *job = pairing->job;
    Option *prefills = pairing->prefills.items;
    int pinned = pinned_copies(job, ROLE_DECODE, &decode->pool);
    bool found = false;
    for (Option *prefill = prefills;
         prefill < prefills + pairing->prefill_count && (exact || !found); prefill++) {
        double bound = (prefill->device_s + decode->device_s) / job->serving.output_tokens;
        if (!selection_minimises_latency(selection) &&
            bound > selection_cutoff(selection, &decode->pool.config, decode->latencies.tpot_s)) {
            break;
        }
        KvTransfer transfer = kv_transfer(job, &prefill->pool, &decode->pool);
        int first = pinned ? pinned : balanced_decoders(job, prefill, decode, &transfer);
        for (int decoders = first; decoders <= first + !pinned; decoders++) {
            divide_devices(job, &prefill->pool, &decode->pool, decoders);
            bool passes =
                prefill->pool.instances > 0 && passes_bound(pairing, prefill, decode, &transfer);
            if (passes && exact) {
                offer_pools(pairing, prefill, decode, &transfer);
            }
            found |= passes;
        }
    }
    return found;
}

static bool promising(void *subject, Range range)
{
    Pairing *pairing = subject;
    if (range.min == range.max || selection_is_exhaustive(pairing->selection)) {
        return true;
    }
    Option decode = option_of(pairing, range);
    return pair(pairing, &decode, false);
}

static void evaluate(void *subject, int requests)
{
    Pairing *pairing = subject;
    Option decode = option_of(pairing, (Range){requests, requests});
    pairing->selection->context->result->candidates++;
    pair(pairing, &decode, true);
}

const Pools *search_disaggregated(Selection *selection)
{
    Context *context = selection->context;
    const Job *job = context->job;
    Pairing pairing = {.selection = selection, .job = job};
    Instances prefills = list_instances(context, ROLE_PREFILL);
    for (int i = 0; i < prefills.count; i++) {
        if (pairing.prefill_count > 0 && deadline_passed(&selection->deadline)) {
            selection->unseen_bound = 0;
            break;
        }
        if (prefills.configs[i].devices < job->devices.max) {
            walk_requests(&(RequestWalk){FRONT_BITS, NULL, keep_prefill, &pairing},
                          begin_instance(&pairing, &prefills.configs[i], ROLE_PREFILL));
        }
    }
    if (pairing.prefill_count == 0) {
        return NULL;
    }
    Instances decodes = list_instances(context, ROLE_DECODE);
    int bits = selection->goal == GOAL_FRONT ? FRONT_BITS : POOL_BITS;
    for (int i = 0; i < decodes.count && !selection_stops(selection, 0); i++) {
        if (decodes.configs[i].devices < job->devices.max) {
            walk_requests(&(RequestWalk){bits, promising, evaluate, &pairing},
                          begin_instance(&pairing, &decodes.configs[i], ROLE_DECODE));
        }
    }
    return pairing.offered.items;
}
