#include "solver/space/configs.h"

#include "costmodel/integers.h"
#include "costmodel/software/launch_checks.h"
#include "solver/space/left_out.h"
#include "solver/space/placement_spaces.h"

#include <string.h>

typedef struct {
    int count;
    int values[MAX_DIVISORS];
} Values;

static bool pinned_values(const Job *job, LayoutKey key, Values *values)
{
    const Choice *choice = &job->pins.choices[key];
    values->count = choice->count;
    memcpy(values->values, choice->values, (size_t)choice->count * sizeof(int));
    return choice->count > 0;
}

/* The pinned values, whether or not they divide n, or else n's divisors. */
static void values_dividing(const Job *job, LayoutKey key, int n, Values *values)
{
    if (!pinned_values(job, key, values)) {
        values->count = list_divisors(n, values->values);
    }
}

/* The pinned values of an enum, or else `offered`. Where the key has no effect, only the first. */
static unsigned enum_options(const Job *job, LayoutKey key, unsigned offered, bool matters)
{
    const Choice *choice = &job->pins.choices[key];
    unsigned mask = choice->count ? 0 : offered;
    for (int i = 0; i < choice->count; i++) {
        mask |= 1U << choice->values[i];
    }
    mask = mask ? mask : 1U;
    return matters ? mask : mask & -mask;
}

bool walk_passes(const ConfigWalk *walk, Rejection reason, const ParallelConfig *config)
{
    if (reason != REJECT_NONE && !walk->looks_ahead) {
        context_reject(walk->context, reason, config);
    }
    return reason == REJECT_NONE;
}

/* Over all ranks. The embedding and the head may each have a chunk to themselves. */
static int most_chunks_tried(const Job *job)
{
    return int_min(MAX_CHUNKS, job->model.layers + 2);
}

/* A quick test of whether any degrees could multiply to this count. tp must divide the model's
 * heads and widths, cp the sequence and dp a fixed batch, so the rest must go to pp; with a range
 * of batches, to pp x dp. */
static bool may_split(const Job *job, int devices)
{
    Range batch = job->training.global_batch;
    int rest = devices / int_gcd(devices, job->model.stack.degrees_divide.tp);
    rest /= int_gcd(rest, job->training.sequence);
    long long most_pp = most_chunks_tried(job);
    return batch.min == batch.max ? rest / int_gcd(rest, batch.max) <= most_pp
                                  : rest <= most_pp * batch.max;
}

/* Counts are tried from the largest. may_split() prunes only below the largest count of whole
 * hosts, so that a job without a plan still gets a rejection to report. */
static void list_devices(const ConfigWalk *walk)
{
    const Job *job = walk->context->job;
    int host = job->cluster.host.devices;
    ParallelConfig config = plain_config(job->devices.max, job->training.global_batch.max);
    config.extra_rounds = int_max(0, job->pins.rounds - 1);
    if (!walk_passes(walk, job->launchable && bar_job(job) ? REJECT_JOB : REJECT_NONE, &config)) {
        return;
    }
    bool tried = false;
    for (; config.devices >= job->devices.min; config.devices--) {
        if (searches_device_count(job, config.devices) &&
            (!tried || may_split(job, config.devices))) {
            tried |= config.devices % host == 0 || config.devices < host;
            walk->visit(walk->visitor, &config, DEPTH_DEVICES);
        }
    }
}

static void list_expert_degrees(const ConfigWalk *walk, ParallelConfig config)
{
    const Job *job = walk->context->job;
    bool experts = model_has_experts(&job->model);
    const DegreeLimits *limits = &job->model.stack.degrees_divide;
    int stage_devices = config.devices / config.pp;
    Values eps;
    Values etps = {1, {1}};
    values_dividing(job, KEY_EP, experts ? int_gcd(limits->ep, stage_devices) : 1, &eps);
    if (experts) {
        values_dividing(job, KEY_ETP, int_gcd(limits->etp, stage_devices), &etps);
    }
    for (int i = 0; i < eps.count * etps.count; i++) {
        config.ep = eps.values[i / etps.count];
        config.etp = etps.values[i % etps.count];
        if (walk_passes(walk, check_expert_degrees(job, &config), &config)) {
            walk->visit(walk->visitor, &config, DEPTH_DEGREES);
        }
    }
}

static void list_pipeline_degrees(const ConfigWalk *walk, ParallelConfig config, const Values *pps)
{
    const Job *job = walk->context->job;
    long long inner = (long long)config.tp * config.cp;
    for (int i = 0; i < pps->count; i++) {
        config.pp = pps->values[i];
        bool divides = config.devices % inner == 0 && config.devices / inner % config.pp == 0;
        config.dp = divides ? (int)(config.devices / inner / config.pp) : 1;
        if (walk_passes(
                walk, divides && job_allows(job, KEY_DP, config.dp) ? REJECT_NONE : REJECT_PRODUCT,
                &config) &&
            walk_passes(walk, check_tp(job, config.tp), &config) &&
            walk_passes(walk, check_cp(job, config.cp), &config) &&
            walk_passes(walk, check_dense_degrees(job, &config), &config)) {
            walk->visit(walk->visitor, &config, DEPTH_DENSE);
        }
    }
}

static void list_degrees(const ConfigWalk *walk, ParallelConfig config)
{
    const Job *job = walk->context->job;
    if (!walk_passes(walk,
                     context_grids(walk->context, config.devices)->count ? REJECT_NONE
                                                                         : REJECT_NO_GRID,
                     &config)) {
        return;
    }
    Values tps;
    Values cps;
    Values pps;
    values_dividing(job, KEY_TP, config.devices, &tps);
    for (int i = 0; i < tps.count; i++) {
        config.tp = tps.values[i];
        values_dividing(job, KEY_CP, int_max(1, config.devices / config.tp), &cps);
        for (int j = 0; j < cps.count; j++) {
            config.cp = cps.values[j];
            values_dividing(job, KEY_PP, int_max(1, config.devices / config.tp / config.cp), &pps);
            list_pipeline_degrees(walk, config, &pps);
        }
    }
}

/* With a range of batches, the largest that the degrees allow: a step's fixed costs are then
 * spread the widest. Any micro-batch would then do, so only the usual ones are tried. */
static void list_micro_batches(const ConfigWalk *walk, ParallelConfig config)
{
    static const int usual[] = {1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64};
    const Job *job = walk->context->job;
    Range batch = job->training.global_batch;
    int most = batch.max / config.dp;
    Values sizes;
    if (batch.min == batch.max || job_pins(job, KEY_MICRO_BATCH)) {
        values_dividing(job, KEY_MICRO_BATCH, most, &sizes);
    } else {
        sizes.count = 0;
        for (size_t i = 0; i < sizeof usual / sizeof *usual && usual[i] <= most; i++) {
            sizes.values[sizes.count++] = usual[i];
        }
    }
    unsigned parallel = enum_options(job, KEY_SEQUENCE_PARALLEL, 3U, config.tp > 1);
    for (int i = 0; i < sizes.count; i++) {
        config.micro_batch = sizes.values[i];
        config.global_batch = (most - most % config.micro_batch) * config.dp;
        if (!walk_passes(walk, config.global_batch < batch.min ? REJECT_MICRO_BATCH : REJECT_NONE,
                         &config)) {
            continue;
        }
        for (config.sequence_parallel = 0; config.sequence_parallel < 2;
             config.sequence_parallel++) {
            if (mask_has(parallel, config.sequence_parallel) &&
                walk_passes(walk, check_sequence_parallel(job, &config), &config)) {
                walk->visit(walk->visitor, &config, DEPTH_MICRO_BATCH);
            }
        }
    }
}

static unsigned cp_mode_options(const Job *job, const ParallelConfig *config)
{
    return enum_options(job, KEY_CP_MODE, job->software.rules.cp_modes, config->cp > 1);
}

static unsigned dispatcher_options(const Job *job)
{
    return enum_options(job, KEY_DISPATCHER, job->software.searched_dispatchers,
                        model_has_experts(&job->model));
}

unsigned block_options(const Job *job, const ParallelConfig *config, Block block)
{
    const BlockSpec *spec = &job->model.stack.blocks[block];
    if (!spec->uses_cp && !spec->uses_ep) {
        return 1;
    }
    unsigned offered = spec->uses_cp ? cp_mode_options(job, config) : dispatcher_options(job);
    unsigned allowed = 0;
    ParallelConfig trial = *config;
    for (int option = 0; offered >> option; option++) {
        take_block_option(&trial, spec, option);
        if (mask_has(offered, option) &&
            (spec->uses_cp ? check_cp_mode(job, &trial) : check_dispatcher(job, &trial)) ==
                REJECT_NONE) {
            allowed |= 1U << option;
        }
    }
    return allowed;
}

void take_block_option(ParallelConfig *config, const BlockSpec *spec, int option)
{
    config->cp_mode = spec->uses_cp ? (CpMode)option : config->cp_mode;
    config->dispatcher = spec->uses_ep ? (Dispatcher)option : config->dispatcher;
}

static void list_exchanges(const ConfigWalk *walk, ParallelConfig config)
{
    const Job *job = walk->context->job;
    unsigned modes = cp_mode_options(job, &config);
    unsigned dispatchers = dispatcher_options(job);
    for (config.cp_mode = 0; config.cp_mode < CP_MODE_COUNT; config.cp_mode++) {
        if (!mask_has(modes, (int)config.cp_mode) ||
            !walk_passes(walk, check_cp_mode(job, &config), &config)) {
            continue;
        }
        for (config.dispatcher = 0; config.dispatcher < DISPATCHER_COUNT; config.dispatcher++) {
            if (mask_has(dispatchers, (int)config.dispatcher) &&
                walk_passes(walk, check_dispatcher(job, &config), &config)) {
                walk->visit(walk->visitor, &config, DEPTH_EXCHANGES);
            }
        }
    }
}

/* From a range of batches: the largest that the schedule takes, and the largest that gives every
 * rank the same number of micro-batches to start each round with. */
static void list_batches(const ConfigWalk *walk, ParallelConfig config)
{
    const Job *job = walk->context->job;
    int step = config.dp * config.micro_batch;
    long long whole_groups = (long long)config.pp * config_rounds(&config);
    bool found = false;
    for (bool even = false; !even && config.global_batch >= job->training.global_batch.min;
         config.global_batch -= step) {
        even = config.chunks == 1 ? found : config_micro_batches(&config) % whole_groups == 0;
        bool wanted = !found || (even && config.chunks > 1);
        if (wanted && walk_passes(walk, check_micro_batches(job, &config), &config)) {
            walk->visit(walk->visitor, &config, DEPTH_PIPELINE);
            found = true;
        }
    }
}

/* The pinned split, or else an even one where the layers divide. */
static SplitRule natural_split(const Job *job, const ParallelConfig *config)
{
    bool divides = job->model.layers % ((long long)config->pp * config->chunks) == 0;
    return job_pins(job, KEY_STAGE_LAYERS) ? SPLIT_PINNED : divides ? SPLIT_EVEN : SPLIT_BY_COUNT;
}

SplitRule last_split_rule(const Job *job)
{
    return job_pins(job, KEY_STAGE_LAYERS)   ? SPLIT_PINNED
           : job->model.stack.spec_count > 1 ? SPLIT_BY_TIME
                                             : SPLIT_BY_COUNT;
}

bool next_pipeline(const Job *job, ParallelConfig *config)
{
    int most = job_pins(job, KEY_STAGE_LAYERS) ? MAX_CHUNKS : most_chunks_tried(job);
    do {
        if (config->chunks == 0 || ++config->schedule == SCHEDULE_COUNT) {
            config->schedule = 0;
            config->chunks++;
        }
        if (config->pp * config->chunks > most) {
            return false;
        }
    } while (!job_allows(job, KEY_CHUNKS, config->chunks) ||
             (config->pp > 1 && !job_allows(job, KEY_SCHEDULE, (int)config->schedule)));
    config->split = natural_split(job, config);
    return true;
}

static bool same_split(const Split *a, const Split *b)
{
    return memcmp(a->layers, b->layers, (size_t)a->count * sizeof *a->layers) == 0;
}

/* Each further rule is listed only if it gives a new split. */
static void list_splits(const ConfigWalk *walk, ParallelConfig config)
{
    Context *context = walk->context;
    const Job *job = context->job;
    config.split = natural_split(job, &config);
    if (!walk_passes(walk, check_chunks(job, &config), &config)) {
        return;
    }
    list_batches(walk, config);
    SplitRule last = last_split_rule(job);
    if (config.split >= last || !job->software.rules.uneven_stages ||
        (config.split == SPLIT_EVEN && context->options->framework_defaults)) {
        return;
    }
    const Split *first = &context_stage_layout(context, &config)->stages->split;
    for (const Split *previous = first; config.split < last;) {
        config.split++;
        const Split *split = &context_stage_layout(context, &config)->stages->split;
        if (!same_split(split, first) && !same_split(split, previous)) {
            list_batches(walk, config);
        }
        previous = split;
    }
}

static void list_pipelines(const ConfigWalk *walk, ParallelConfig config)
{
    const Job *job = walk->context->job;
    unsigned schedules = enum_options(
        job, KEY_SCHEDULE, config.pp > 1 ? job->software.rules.schedules : 1U << SCHEDULE_1F1B,
        config.pp > 1);
    Values chunks;
    if (!pinned_values(job, KEY_CHUNKS, &chunks)) {
        int most = config.pp > 1 ? int_max(2, most_chunks_tried(job) / config.pp) : 1;
        for (; chunks.count < most; chunks.count++) {
            chunks.values[chunks.count] = chunks.count + 1;
        }
    }
    for (config.schedule = 0; config.schedule < SCHEDULE_COUNT; config.schedule++) {
        for (int i = 0; i < chunks.count && mask_has(schedules, (int)config.schedule); i++) {
            config.chunks = chunks.values[i];
            list_splits(walk, config);
        }
    }
}

static void list_sharding(const ConfigWalk *walk, ParallelConfig config)
{
    const Job *job = walk->context->job;
    int gradient = config.dp * config.cp;
    unsigned stages = enum_options(job, KEY_ZERO, job->software.rules.zero, gradient > 1);
    unsigned offloads = enum_options(job, KEY_OFFLOAD, 1U << OFFLOAD_NONE, true);
    Values shards;
    values_dividing(job, KEY_SHARD, gradient, &shards);
    bool free_shard = !job_pins(job, KEY_SHARD) && gradient > 1;
    for (config.zero = 0; config.zero <= 3; config.zero++) {
        for (int i = 0; i < shards.count && mask_has(stages, config.zero); i++) {
            config.shard = shards.values[i];
            if (free_shard && (config.zero == 0) != (config.shard == 1)) {
                continue; /* a shard of one is zero 0 */
            }
            for (config.offload = 0; config.offload < OFFLOAD_COUNT; config.offload++) {
                if (mask_has(offloads, (int)config.offload) &&
                    walk_passes(walk, check_sharding(job, &config), &config)) {
                    walk->visit(walk->visitor, &config, DEPTH_SHARDING);
                }
            }
        }
    }
}

void list_children(const ConfigWalk *walk, const ParallelConfig *parent, Depth depth)
{
    static void (*const list[])(const ConfigWalk *, ParallelConfig) = {
        [DEPTH_DEVICES] = list_degrees,        [DEPTH_DENSE] = list_expert_degrees,
        [DEPTH_DEGREES] = list_micro_batches,  [DEPTH_MICRO_BATCH] = list_exchanges,
        [DEPTH_EXCHANGES] = list_sharding,     [DEPTH_SHARDING] = list_pipelines,
        [DEPTH_PIPELINE] = list_recomputation,
    };
    if (depth == DEPTH_ROOT) {
        list_devices(walk);
    } else {
        list[depth](walk, *parent);
    }
}
